"""Colour and texture outside the user's mask. They need no encoder, so they suit any image."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from audit.images.modality import Picture
from audit.images.objects import WORKING_SIDE

NAMES = (
    *(
        f"{level} {hue}"
        for level in ("dark", "middle", "light")
        for hue in ("red", "green", "blue")
    ),
    "texture",
    "strong texture",
)


def outside_objects(items: Sequence[Picture]) -> list[np.ndarray]:
    return [np.array([_outside(one.given, one.inside) for one in items if one.inside is not None])]


def _outside(image: Image.Image, inside: np.ndarray) -> np.ndarray:
    """Nothing of the outline or the area, since an object's shape belongs to it."""
    step = -(-max(image.size) // WORKING_SIDE)
    pixels = np.asarray(image, dtype=np.float32)[::step, ::step]
    # Masks are seldom exact, and texture is measured across neighbours.
    outside = ~ndimage.maximum_filter(inside[::step, ::step], 3 + 2 * (len(pixels) // 64))
    if outside.sum() < 4:
        return np.zeros(len(NAMES), dtype=np.float32)
    texture = np.abs(ndimage.laplace(pixels.mean(axis=2)))[outside]
    colours = np.percentile(pixels[outside], [10, 50, 90], axis=0).ravel()
    return np.array([*colours, *np.percentile(texture, [50, 90])], dtype=np.float32)
