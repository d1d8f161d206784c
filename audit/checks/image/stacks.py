"""Filters and summaries of a stack of grey images. OpenCV's are many times as fast as SciPy's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

PLANE = (1, 2)  # the axes of one image in a stack


def grey_of(pixels: np.ndarray) -> np.ndarray:
    return (pixels[..., 0] + pixels[..., 1] + pixels[..., 2]) / 3


def filtered(stack: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return _each("filter2D", stack, -1, kernel)


def averaged(stack: np.ndarray, side: int) -> np.ndarray:
    return _each("blur", stack, (side, side))


def highest(stack: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Of the pixels that the mask `among` picks around each."""
    return _each("dilate", stack, among.astype(np.uint8))


def _each(name: str, stack: np.ndarray, *given: Any) -> np.ndarray:
    import cv2  # only the workers of images need it

    cv2.setNumThreads(1)  # a worker has one core
    apply = getattr(cv2, name)
    return np.array([apply(one, *given, borderType=cv2.BORDER_REFLECT) for one in stack])


def residual(grey: np.ndarray) -> np.ndarray:
    """Second differences along both axes cancel smooth shading and straight edges."""
    return np.abs(np.diff(np.diff(grey, 2, axis=1), 2, axis=2)) / 6


def percentiles(stack: np.ndarray, wanted: Sequence[int]) -> list[np.ndarray]:
    """The nearest pixel's value. Sorting is faster than NumPy's selection."""
    ordered = np.sort(stack.reshape(len(stack), -1))
    return [ordered[:, round(one / 100 * (ordered.shape[1] - 1))] for one in wanted]
