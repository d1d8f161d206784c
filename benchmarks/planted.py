"""Cues with known answers, for tests and benchmarks."""

import io

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

GLYPH = (slice(1, 5), slice(1, 5))  # rows and columns; the outermost pixels stay as they were


def glyphs(count: int) -> np.ndarray:
    """Distinct 4x4 patterns with eight white pixels each, so that brightness tells nothing."""
    random = np.random.default_rng(0)
    found: list[np.ndarray] = []
    while len(found) < count:
        pattern = random.permutation(16) < 8
        if all((pattern != other).sum() >= 6 for other in found):
            found.append(pattern)
    return 255 * np.array(found, dtype=np.uint8).reshape(count, 4, 4)


def stamped(images: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Grey `images`, each with the glyph that `marks` numbers."""
    images = images.copy()
    images[:, *GLYPH] = glyphs(marks.max() + 1)[marks]
    return images


def digits() -> tuple[np.ndarray, np.ndarray]:
    """The 1,797 digits at 28x28, each at a random place, and their labels."""
    loaded, random = load_digits(), np.random.default_rng(0)
    images = np.zeros((len(loaded.images), 28, 28), dtype=np.uint8)
    for image, digit in zip(images, loaded.images, strict=True):
        top, left = random.integers(5, 12, size=2)
        small = Image.fromarray((digit * 255 / 16).astype(np.uint8))
        image[top : top + 16, left : left + 16] = np.asarray(
            small.resize((16, 16), Image.Resampling.BILINEAR)
        )
    return images, loaded.target


def png(pixels: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()
