"""Filters and summaries of a stack of grey images. OpenCV's are many times as fast as SciPy's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

PLANE = (1, 2)  # the axes of one image in a stack
_ALIKE = 4  # levels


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


def percentiles(
    stack: np.ndarray, wanted: Sequence[int], among: np.ndarray | bool = True
) -> list[np.ndarray]:
    """The nearest pixel's value. Sorting is faster than NumPy's selection."""
    ordered = np.sort(np.where(among, stack, np.inf).reshape(len(stack), -1))
    last = np.broadcast_to(among, stack.shape).reshape(len(stack), -1).sum(axis=1) - 1
    return [ordered[np.arange(len(stack)), np.rint(one / 100 * last).astype(int)] for one in wanted]


def plain_ground(grey: np.ndarray) -> np.ndarray:
    """The level that most of each image's edge has, or NaN."""
    edge = np.hstack([grey[:, 0], grey[:, -1], grey[:, :, 0], grey[:, :, -1]])
    level = np.median(edge, axis=1, keepdims=True)
    return np.where((np.abs(edge - level) <= _ALIKE).mean(axis=1) >= 0.5, level[:, 0], np.nan)


def beside(ground: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Which pixels are not a plain ground. In a blank image, all count."""
    plain = np.abs(grey - ground[:, None, None]) <= _ALIKE
    return ~plain | plain.all(PLANE, keepdims=True)
