"""The numbers that each image view sees."""

import numpy as np
from PIL import Image
from scipy import ndimage

from audit.images.decoding import Decoded

_CHANNELS = ("red", "green", "blue")
_PATCH = (*_CHANNELS, "texture")
_QUANTILES = (1, 10, 50, 90, 99)
_HUES = ("red", "orange", "yellow", "green", "cyan", "blue", "violet", "magenta")
_CORNERS = ("top left", "top right", "bottom left", "bottom right")
_RING_PIECES = 4
_DETAIL_SIDE = 256

NAMES = {
    "size": ("width", "height", "aspect ratio", "area"),
    "brightness": ("mean", "contrast", *(f"percentile {q}" for q in _QUANTILES)),
    "colour": (
        "red less green", "blue less yellow", "spread of red less green",
        "spread of blue less yellow", "saturation", *(f"share of {hue}" for hue in _HUES),
    ),
    "sharpness": ("edge strength", "strongest edges", "fine detail", "fine over coarse detail"),
    "noise": ("noise level", "noise in flat areas", "colour noise", "JPEG block edges"),
    "corners": tuple(f"{corner} corner, {part}" for corner in _CORNERS for part in _PATCH),
    "ring": tuple(
        f"{edge} edge, piece {piece + 1}, {channel}"
        for edge in ("top", "bottom", "left", "right")
        for piece in range(_RING_PIECES)
        for channel in _CHANNELS
    ),
}  # fmt: skip
NAMES["interior"] = NAMES["corners"]


def describe(decoded: Decoded) -> dict[str, np.ndarray]:
    pixels = np.asarray(decoded.image, dtype=np.float32)
    small = pixels[:: -(-len(pixels) // 128), :: -(-pixels.shape[1] // 128)]
    detail = _centre(pixels)
    width, height = decoded.width, decoded.height
    features = {
        "size": [width, height, width / height, width * height],
        "brightness": _brightness(small.mean(axis=2)),
        "colour": _colour(small),
        "sharpness": _sharpness(detail.mean(axis=2)),
        "noise": _noise(detail),
        "corners": _patches(pixels, 0.0),
        "interior": _patches(pixels, 0.36),
        "ring": _ring(pixels),
    }
    return {name: np.asarray(values, dtype=np.float32).ravel() for name, values in features.items()}


def _centre(pixels: np.ndarray) -> np.ndarray:
    """A crop, since resizing would wipe out noise. It starts on JPEG's block grid."""
    top, left = (max(side - _DETAIL_SIDE, 0) // 16 * 8 for side in pixels.shape[:2])
    return pixels[top : top + _DETAIL_SIDE, left : left + _DETAIL_SIDE]


def _brightness(grey: np.ndarray) -> list[float]:
    return [grey.mean(), grey.std(), *np.percentile(grey, _QUANTILES)]


def _colour(pixels: np.ndarray) -> list[float]:
    red, green, blue = pixels.transpose(2, 0, 1)
    first, second = red - green, blue - (red + green) / 2
    hue, saturation, _ = np.asarray(Image.fromarray(pixels.astype(np.uint8)).convert("HSV")).T
    bins = np.digitize(hue.ravel(), [11, 32, 53, 106, 145, 184, 205, 241]) % len(_HUES)
    shares = np.bincount(bins, saturation.ravel(), len(_HUES)) / max(saturation.sum(), 1)
    return [first.mean(), second.mean(), first.std(), second.std(), saturation.mean(), *shares]


def _sharpness(grey: np.ndarray) -> list[float]:
    """Relative to the contrast, so that a dark image does not pass for a blurred one."""
    edges = np.hypot(ndimage.sobel(grey, 0), ndimage.sobel(grey, 1))
    fine = ndimage.laplace(grey).std()
    coarse = ndimage.laplace(ndimage.uniform_filter(grey, 3)).std()
    contrast = grey.std() + 1
    strongest = np.percentile(edges, 99)
    return [edges.mean() / contrast, strongest / contrast, fine / contrast, fine / (coarse + 0.1)]


def _noise(pixels: np.ndarray) -> list[float]:
    if min(pixels.shape[:2]) < 3:
        return [0.0] * len(NAMES["noise"])
    # Second differences along both axes cancel smooth shading and straight edges.
    residual = np.diff(np.diff(pixels, 2, axis=0), 2, axis=1) / 6
    grey = np.abs(residual.mean(axis=2))
    steps = np.abs(np.diff(pixels.mean(axis=2), axis=1)).mean(axis=0)
    blocks = steps[7::8].mean() / (steps.mean() + 0.1) if len(steps) > 7 else 0.0
    colour = np.abs(residual[..., 0] - residual[..., 2]).mean()
    return [*np.percentile(grey, [50, 20]), colour, blocks]


def _depth(pixels: np.ndarray) -> int:
    return max(1, round(min(pixels.shape[:2]) / 32))


def _patches(pixels: np.ndarray, inset: float) -> list[list[float]]:
    """Four small squares, set in from the corners by a share of each side."""
    side = _depth(pixels)
    top, left = (round(inset * (length - side)) for length in pixels.shape[:2])
    mirrored = (pixels, pixels[:, ::-1], pixels[::-1], pixels[::-1, ::-1])
    patches = [one[top : top + side, left : left + side] for one in mirrored]
    return [[*patch.mean(axis=(0, 1)), patch.mean(axis=2).std()] for patch in patches]


def _ring(pixels: np.ndarray) -> np.ndarray:
    depth, turned = _depth(pixels), pixels.transpose(1, 0, 2)
    pieces = []
    for strip in (pixels[:depth], pixels[-depth:], turned[:depth], turned[-depth:]):
        line = np.repeat(strip.mean(axis=0), _RING_PIECES, axis=0)
        pieces.append(line.reshape(_RING_PIECES, -1, 3).mean(axis=1))
    return np.array(pieces)
