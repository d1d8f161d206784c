"""A weighted sum of the pixels. Many honest tasks are linear, so by default it only informs."""

import numpy as np
import pyarrow as pa

from audit.checks.base import Check
from audit.findings.views import View
from audit.images.modality import is_drawing
from audit.images.pixels import PIXELS, pixels_of
from audit.learning.modality import Modality
from audit.learning.run import Run

_MAX_LINEAR_SIDE = 40


class Linear(Check):
    name, reads = "linear", ("image",)

    def views(self, run: Run) -> list[View]:
        return [linear_view(run.modality)]


def linear_view(images: Modality) -> View:
    return View(
        id="linear",
        name="a weighted sum of the pixels",
        ceiling="clear",
        remedy="Build the classes so that every pixel has the same distribution in each.",
        probe="logistic",
        columns=(PIXELS,),
        encode=_exact_pixels if is_drawing(images) else _coarse_pixels,
        full_input=True,
    )


def _exact_pixels(rows: pa.Table) -> np.ndarray:
    """In a drawing every pixel can count, and pooling would blur a sum of them."""
    pixels = pixels_of(rows).reshape(len(rows), -1, 3)
    return (pixels @ np.array([0.3, 0.6, 0.1], dtype=np.float32)).round().astype(np.uint8)


def _coarse_pixels(rows: pa.Table) -> np.ndarray:
    """Brightness and two colour differences, which are constant in grey images and so dropped."""
    pixels = pixels_of(rows)
    factor = -(-pixels.shape[1] // _MAX_LINEAR_SIDE)
    starts = np.arange(0, pixels.shape[1], factor)
    pooled = np.add.reduceat(np.add.reduceat(pixels, starts, 1, np.float32), starts, 2)
    red, green, blue = pooled.reshape(len(pooled), -1, 3).transpose(2, 0, 1)
    return np.hstack([red + green + blue, red - green, blue - green])
