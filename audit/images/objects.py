"""Where the object is: as the user marked it, or as its colour suggests."""

import re

import numpy as np
import pyarrow as pa
from PIL import Image
from scipy import ndimage

from audit.data.columns import BOX, MASK, MASK_PATH
from audit.images.decoding import Decoded
from audit.images.masks import Background, Marked, read_mask
from audit.storage import Location

OBJECT = "object"
WORKING_SIDE = 256


def given_object(
    rows: pa.Table, row: int, root: Location, decoded: Decoded, background: Background
) -> Marked | str:
    """The object over the decoded image, or why the row has none."""
    content, path, box = (rows[name][row].as_py() for name in (MASK, MASK_PATH, BOX))
    return object_of(content, path and root.listed(path), box, decoded, background)


def object_of(
    content: bytes | None,
    file: Location | None,
    box: str | None,
    decoded: Decoded,
    background: Background,
) -> Marked | str:
    size = decoded.image.size
    if box:
        numbers = [float(one) for one in re.findall(r"-?\d*\.?\d+(?:e-?\d+)?", box)]
        if len(numbers) != 4 or numbers[0] >= numbers[2] or numbers[1] >= numbers[3]:
            return "object box is not left, top, right, bottom"
        whole = (1, 1) if max(numbers) <= 1 else (decoded.width, decoded.height)
        corners = np.array(numbers).clip(0) / np.tile(whole, 2) * np.tile(size, 2)
        inside = np.zeros(size[::-1], dtype=bool)
        inside[
            int(corners[1]) : int(np.ceil(corners[3])), int(corners[0]) : int(np.ceil(corners[2]))
        ] = True
        return Marked(inside)
    if file and file.info().is_file:
        content = file.read_bytes()
    return (content and read_mask(content, size, background)) or "no readable object mask or box"


def guessed_object(image: Image.Image) -> np.ndarray:
    """For one object on a plain ground: what differs in hue from the edge, or else in shade."""
    small = image.copy()
    small.thumbnail((WORKING_SIDE, WORKING_SIDE))
    pixels = ndimage.gaussian_filter(
        np.asarray(small, dtype=np.float32), (small.width / 200,) * 2 + (0,)
    )
    ground = np.median(np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]), axis=0)
    # A shadow scales the ground's colour, so distance is taken from the ray through it.
    ray = (ground + 1) / np.linalg.norm(ground + 1)
    apart = np.linalg.norm(pixels - (pixels @ ray)[..., None] * ray, axis=2)
    if np.percentile(apart, 95) < 8:
        apart = np.linalg.norm(pixels - ground, axis=2)
    inside = ndimage.binary_fill_holes(apart > _otsu(np.sqrt(apart)) ** 2)
    margin = 1 + 2 * (small.width // 100)
    parts = ndimage.label(ndimage.minimum_filter(inside, margin))[0]
    sizes = np.bincount(parts.ravel()) * (np.arange(parts.max() + 1) > 0)
    inside = (sizes > sizes.max() / 10)[parts]
    return np.asarray(Image.fromarray(inside).resize(image.size, Image.Resampling.NEAREST))


def _otsu(values: np.ndarray) -> float:
    counts, edges = np.histogram(values, 64)
    below, mass = np.cumsum(counts)[:-1], np.cumsum(counts * edges[:-1])
    between = (mass[-1] * below - mass[:-1] * values.size) ** 2 / np.maximum(
        below * (values.size - below), 1
    )
    return float(edges[between.argmax() + 1])
