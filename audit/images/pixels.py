"""Images as the sample table stores them."""

import numpy as np
import pyarrow as pa

from audit.data.samples import from_vectors

PIXELS = "pixels"
MAX_COLOURS = 8  # with more, images are no drawings


def pixels_of(rows: pa.Table) -> np.ndarray:
    """Samples x side x side x 3."""
    flat = from_vectors(rows[PIXELS])
    side = round((flat.shape[1] / 3) ** 0.5)
    return flat.reshape(-1, side, side, 3)


def colours_of(pixels: np.ndarray) -> np.ndarray:
    red, green, blue = (pixels[..., channel].astype(np.uint32) for channel in range(3))
    return red << 16 | green << 8 | blue


def palette_of(rows: pa.Table) -> set[int]:
    """A shard's colours, or enough of them to show that they are not few."""
    pixels = pixels_of(rows)
    for sample in (pixels[:4], pixels):
        palette = np.unique(colours_of(sample))
        if len(palette) > MAX_COLOURS:
            break
    return set(palette[: MAX_COLOURS + 1].tolist())


def plain_colour(images: np.ndarray) -> np.ndarray | None:
    """The colour of an empty background, if a fifth of all pixels have one colour."""
    pixels = images[:: max(len(images) // 100, 1)].reshape(-1, 3)
    _, first, counts = np.unique(pixels @ np.array([1, 256, 65536]), True, return_counts=True)
    return pixels[first[counts.argmax()]] if counts.max() >= len(pixels) / 5 else None
