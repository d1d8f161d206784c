"""The numbers that each image view sees, for a stack of images of one size.

A plain ground is left out. Or each would only tell how much of the frame the subject covers.
"""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from audit.checks.image import traces
from audit.checks.image.stacks import (
    PLANE,
    averaged,
    beside,
    filtered,
    grey_of,
    percentiles,
    plain_ground,
    residual,
)
from audit.data.features import Feature
from audit.images.modality import Picture

_CHANNELS = ("red level", "green level", "blue level")
_PATCH = (*_CHANNELS, "texture")
_QUANTILES, _ENDS = (10, 50, 90), (1, 99)
_HUES = ("red", "orange", "yellow", "green", "cyan", "blue", "violet", "magenta")
_HUE_BINS = np.digitize(np.arange(256), [11, 32, 53, 106, 145, 184, 205, 241]) % len(_HUES)
_CORNERS = ("top left", "top right", "bottom left", "bottom right")
_RING_PIECES = 4
_SOBEL = np.outer([1.0, 2, 1], [-1, 0, 1])
_LAPLACE = np.array([[0.0, 1, 0], [1, -4, 1], [0, 1, 0]])
_DETAIL_SIDE = 256
_LEVELS = 8
EDGE_SHARE = 1 / 32  # of a side: the depth of the ring and the corners

NAMES = {
    "size": ("the width", "the height", "the aspect ratio", "the number of pixels"),
    "brightness": (
        *(f"{one} (without any plain ground)" for one in (
            "the mean brightness", "the contrast",
            *(f"percentile {q} of the brightness" for q in _QUANTILES),
        )),
        *(f"percentile {q} of the brightness" for q in _ENDS),
    ),
    "colour": (
        "the tint from green to red", "the tint from yellow to blue",
        "the spread from green to red", "the spread from yellow to blue", "the saturation",
        *(f"the share of {hue}" for hue in _HUES),
    ),
    "sharpness": (
        "the mean edge strength", "the strength of the strongest edges",
        "the amount of fine detail", "the ratio of fine to coarse detail",
    ),
    "noise": (
        "the median noise", "the noise in flat areas", "the colour noise",
        "the strength of JPEG's block edges",
    ),
    "corners": tuple(f"the {part} at the {corner}" for corner in _CORNERS for part in _PATCH),
    "ring": tuple(
        f"the {channel} in quarter {piece + 1} of the {edge} edge"
        for edge in ("top", "bottom", "left", "right")
        for piece in range(_RING_PIECES)
        for channel in _CHANNELS
    ),
}  # fmt: skip
NAMES |= {"interior": NAMES["corners"], "exact corners": NAMES["corners"]}
NAMES |= {name: tuple(steps) for name, steps in traces.STEPS.items()}


def _describe(items: Sequence[Picture]) -> list[np.ndarray]:
    images = [one.decoded for one in items]
    pixels = np.array([one.image for one in images])  # only the parts in use become floats
    small = pixels[:, :: -(-pixels.shape[1] // 128), :: -(-pixels.shape[2] // 128)]
    small, detail = small.astype(np.float32), _centre(pixels).astype(np.float32)
    small_grey, detail_grey = grey_of(small), grey_of(detail)
    width, height = np.array([(one.width, one.height) for one in images]).T
    ground = plain_ground(small_grey)
    features = {
        "size": [width, height, width / height, width * height],
        "brightness": _brightness(small_grey, ground),
        "colour": _colour(small),
        "sharpness": _sharpness(detail_grey, ground),
        "noise": _noise(detail, detail_grey, ground),
        "corners": _coarse(corners := _patches(pixels, 0.0)),
        "exact corners": corners,
        "interior": _coarse(_patches(pixels, 0.36)),
        "ring": _coarse([np.where(np.isnan(ground), one, ground) for one in _ring(pixels)]),
        **traces.traces(small, detail_grey),
    }
    return [np.array(features[name], dtype=np.float32).T for name in NAMES]


MEASURES = Feature("measures", 6, tuple(NAMES), _describe)


def _coarse(levels: list[np.ndarray]) -> list[np.ndarray]:
    """Blur and JPEG's ringing carry a few levels of the object out to the edge."""
    return [one // _LEVELS * _LEVELS for one in levels]


def _centre(pixels: np.ndarray) -> np.ndarray:
    """A crop, since resizing would wipe out noise. It starts on JPEG's block grid."""
    top, left = (max(side - _DETAIL_SIDE, 0) // 16 * 8 for side in pixels.shape[1:3])
    return pixels[:, top : top + _DETAIL_SIDE, left : left + _DETAIL_SIDE]


def _brightness(grey: np.ndarray, ground: np.ndarray) -> list[np.ndarray]:
    own = beside(ground, grey)
    levels = [*percentiles(grey, _QUANTILES, own), *percentiles(grey, _ENDS)]
    return [grey.mean(PLANE, where=own), _contrast(grey, ground), *levels]


def _contrast(grey: np.ndarray, ground: np.ndarray) -> np.ndarray:
    middle = np.where(np.isnan(ground), grey.mean(PLANE), ground)[:, None, None]
    return np.sqrt(((grey - middle) ** 2).mean(PLANE, where=beside(ground, grey)))


def _colour(pixels: np.ndarray) -> list[np.ndarray]:
    """Weighted by brightness and divided by it, so that one tint is the same on any subject."""
    flat = pixels.reshape(len(pixels), -1, 3)
    red, green, blue = np.moveaxis(flat, 2, 0)
    light = red + green + blue + 1e-3
    weights = light**2 / (light**2).sum(axis=1, keepdims=True)
    tints = [100 * one / light for one in (red - green, blue - (red + green) / 2)]
    means = [(weights * one).sum(axis=1) for one in tints]
    spreads = [
        np.sqrt((weights * (one - mean[:, None]) ** 2).sum(axis=1))
        for one, mean in zip(tints, means, strict=True)
    ]
    hue, saturation, _ = np.moveaxis(
        np.asarray(Image.fromarray(flat.astype(np.uint8)).convert("HSV")), 2, 0
    )
    bins = _HUE_BINS[hue] + len(_HUES) * np.arange(len(pixels))[:, None]
    totals = np.bincount(bins.ravel(), (weights * saturation).ravel(), len(_HUES) * len(pixels))
    totals = totals.reshape(len(pixels), -1).T
    shares = totals / np.maximum(totals.sum(axis=0), 1e-9)
    # Rounded, or the error of 8-bit values would show how dark the subject is.
    return [*np.round([*means, *spreads], 0), totals.sum(axis=0).round(), *shares.round(2)]


def _sharpness(grey: np.ndarray, ground: np.ndarray) -> list[np.ndarray]:
    """Relative to the contrast, so that a dark image does not pass for a blurred one."""
    edges = np.sqrt(filtered(grey, _SOBEL) ** 2 + filtered(grey, _SOBEL.T) ** 2)
    own, contrast = beside(ground, grey), _contrast(grey, ground) + 1
    fine, coarse = (filtered(x, _LAPLACE).std(PLANE, where=own) for x in (grey, averaged(grey, 3)))
    (strongest,) = percentiles(edges, [99], own)
    return [
        edges.mean(PLANE, where=own) / contrast,
        strongest / contrast,
        fine / contrast,
        fine / (coarse + 0.1),
    ]


def _noise(pixels: np.ndarray, grey: np.ndarray, ground: np.ndarray) -> list[np.ndarray]:
    nothing = np.zeros(len(pixels))
    if min(grey.shape[1:]) < 3:
        return [nothing] * len(NAMES["noise"])
    steps = np.abs(np.diff(grey, axis=2)).mean(axis=1)
    blocks = steps[:, 7::8].mean(1) / (steps.mean(1) + 0.1) if steps.shape[1] > 7 else nothing
    own = beside(ground, grey[:, 1:-1, 1:-1])
    colour = residual(pixels[..., 0] - pixels[..., 2]).mean(PLANE, where=own)
    return [*percentiles(residual(grey), [50, 20], own), colour, blocks]


def _depth(pixels: np.ndarray) -> int:
    return max(1, round(min(pixels.shape[1:3]) * EDGE_SHARE))


def _patches(pixels: np.ndarray, inset: float) -> list[np.ndarray]:
    """Four small squares, set in from the corners by a share of each side."""
    side = _depth(pixels)
    top, left = (round(inset * (length - side)) for length in pixels.shape[1:3])
    mirrored = (pixels, pixels[:, :, ::-1], pixels[:, ::-1], pixels[:, ::-1, ::-1])
    patches = [one[:, top : top + side, left : left + side].astype(np.float32) for one in mirrored]
    return [one for patch in patches for one in (*patch.mean(PLANE).T, grey_of(patch).std(PLANE))]


def _ring(pixels: np.ndarray) -> list[np.ndarray]:
    depth, turned = _depth(pixels), pixels.swapaxes(1, 2)
    pieces: list[np.ndarray] = []
    for strip in (pixels[:, :depth], pixels[:, -depth:], turned[:, :depth], turned[:, -depth:]):
        line = np.repeat(strip.mean(axis=1, dtype=np.float32), _RING_PIECES, axis=1)
        pieces += list(
            line.reshape(len(line), _RING_PIECES, -1, 3).mean(axis=2).reshape(len(line), -1).T
        )
    return pieces
