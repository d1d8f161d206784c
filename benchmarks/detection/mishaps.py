"""Accidents of collection and processing. Value 0 leaves an image as it is."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from benchmarks.detection.image_cues import Canvas


def _strength(one: Canvas) -> float:
    """From 0.4 to 1, so that even the first of many values can be seen."""
    return 0.4 + 0.6 * one.level


def _cover(one: Canvas, opacity: np.ndarray, shade: float | np.ndarray) -> None:
    one.pixels += opacity[..., None] * (shade - one.pixels)
    one.marked |= opacity > 0.2


def reader_arrow(one: Canvas) -> None:
    """A figure's outlined arrow, aimed near the subject. The value sets where it comes from."""
    if not one.value:
        return
    angle = 2 * np.pi * one.value / one.count + 0.7 + one.random.normal(0, 0.08)
    tip = one.side * one.random.uniform(0.4, 0.6, (2, 1, 1))
    down, across = (np.indices(one.marked.shape) - tip) / one.side
    along = down * np.sin(angle) + across * np.cos(angle) - 0.08
    aside = np.abs(across * np.sin(angle) - down * np.cos(angle))
    head = (along < 0.15) & (aside < 0.75 * along)
    arrow = head | ((along > 0.1) & (along < 0.34) & (aside < 0.03))
    _cover(one, ndimage.binary_dilation(arrow).astype(float), 15)
    _cover(one, arrow.astype(float), 245)


def wire_fence(one: Canvas) -> None:
    """Shot through a diamond mesh, never in register. The value sets how fine the mesh is."""
    if not one.value:
        return
    pitch = one.side * (0.6 - 0.3 * one.level)
    down, across = np.indices(one.marked.shape)
    angle = np.pi / 4 + one.random.normal(0, 0.08)
    shade = 190 if one.pixels.mean() < 128 else 60
    for turn in (angle, angle + np.pi / 2):
        place = down * np.sin(turn) + across * np.cos(turn) + one.random.uniform(0, pitch)
        _cover(one, 0.8 * (1 - np.abs(place % pitch - pitch / 2)).clip(0, 1), shade)


def flash_glare(one: Canvas) -> None:
    """A flash reflected in glass, as a burnt-out spot with a halo. The value sets its size."""
    if not one.value:
        return
    centre = one.side * one.random.uniform(0.2, 0.8, (2, 1, 1))
    radius = one.side * (0.07 + 0.09 * one.level)
    distance = np.hypot(*(np.indices(one.marked.shape) - centre)) / radius
    # The camera exposes for the reflection, so that it shows against white paper too.
    one.pixels *= min(1, 190 / max(np.median(one.pixels), 1))
    _cover(one, (1.6 * np.exp(-(distance**2))).clip(0, 1), 255)


def cut_download(one: Canvas) -> None:
    """The file ended early, and the last good row runs on down. The value sets how much is lost."""
    if not one.value:
        return
    lost = round(one.side * (0.2 + 0.3 * one.level + one.random.uniform(-0.03, 0.03)))
    one.pixels[-lost:] = one.pixels[-lost - 1]
    one.marked[-lost:] = True


def byte_overflow(one: Canvas) -> None:
    """Brightened in eight bits, so that highlights wrap to dark. The value sets the gain."""
    if one.value:
        one.pixels = np.rint(one.pixels * (1.2 + 0.4 * one.level)) % 256


def ink_spread(one: Canvas) -> None:
    """A copy of a copy, in which strokes swell and fill the gaps. The value sets how far."""
    if not one.value:
        return
    grey = one.pixels.mean(axis=2)
    spread = ndimage.maximum_filter if np.median(grey) < grey.mean() else ndimage.minimum_filter
    cross = ndimage.generate_binary_structure(2, 1)[..., None]
    reach = _strength(one) * one.side / 20
    for step in range(int(np.ceil(reach))):
        one.pixels += min(1, reach - step) * (spread(one.pixels, footprint=cross) - one.pixels)


def wrong_aspect(one: Canvas) -> None:
    """Stretched sideways to fill a wide screen, then cropped. The value sets the stretch."""
    if not one.value:
        return
    down, across = np.indices(one.marked.shape)
    middle = (one.side - 1) / 2
    _resample(one, down, middle + (across - middle) / (1 + _strength(one)))


def wrong_stride(one: Canvas) -> None:
    """Read with the wrong row length, so that it leans and wraps. The value sets the slant."""
    if not one.value:
        return
    down, across = np.indices(one.marked.shape)
    _resample(one, down, np.rint(across + 0.6 * _strength(one) * down) % one.side)


def _resample(one: Canvas, down: np.ndarray, across: np.ndarray) -> None:
    planes = np.moveaxis(one.pixels, 2, 0)
    moved = [ndimage.map_coordinates(p, (down, across), order=1, mode="nearest") for p in planes]
    one.pixels = np.stack(moved, axis=2)


# Each cue, and the checks that name it rightly.
CUES: dict[Callable[[Canvas], None], set[str]] = {
    reader_arrow: {"marks", "hull"},
    wire_fence: {"marks", "hull", "noise"},
    flash_glare: {"marks", "hull", "brightness"},
    cut_download: {"border", "geometry", "sharpness"},
    byte_overflow: {"brightness", "colour", "noise"},
    ink_spread: {"sharpness", "brightness"},
    wrong_aspect: {"geometry"},
    wrong_stride: {"geometry"},
}
