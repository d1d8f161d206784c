"""Traces of a camera or of processing, measured so that the subject barely affects them.

Subjects shade into each other, whereas two ways of making an image leave a gap between them. So a
probe gets only the side of each gap that an image lies on.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft, ndimage

from audit.checks.image.stacks import PLANE, averaged, grey_of, highest, percentiles, residual

# Each measure, with the step below which subjects and rounding alone make gaps. One change often
# leaves several traces: blur also dims highlights. So a trace comes before those that it moves.
STEPS = {
    "frame": {
        "the depth of a plain bar": 0.01,
        "the contrast of a line across the whole image": 3,
        "the edge's distance from both black and white": 0.02,
    },
    "cast": {
        "the red in what should be grey": 0.012,
        "the blue in what should be grey": 0.012,
        "the red against the blue in what should be grey": 0.012,
        "the red against the blue in the highlights": 0.012,
    },
    "floor": {
        "the noise in the flattest area": 0.12,
        "the colour noise in the flattest area": 0.12,
        "the height of specks": 0.03,
    },
    "saturation": {"its mean, as a share of the contrast": 0.005},
    "position": {"its shift to the right": 0.01, "its shift downwards": 0.01},
    "edges": {
        "the fineness of the detail across": 0.033,
        "the fineness of the detail down": 0.033,
        "the steepest edge across": 0.03,
        "the steepest edge down": 0.03,
    },
    "compression": {"the detail lost on JPEG's grid": 0.025, "the step at JPEG's grid": 0.2},
    "frequency": {
        "its frequency across": 0.015,
        "its frequency down": 0.015,
        "the strength of regular columns": 0.012,
        "the strength of regular rows": 0.012,
    },
    "levels": {
        "the black level": 5,
        "the white level": 5,
        "the level of the middle tones": 0.012,
        "the mean, from black to white": 0.04,
        "the share of levels left unused": 0.03,
    },
}
_MAX_SPECTRUM_SIDE = 128
_VISIBLE = 8  # levels
_SHIFT = 0.04  # of a side. Subjects lie too unevenly for a shift to leave a gap by itself
_CRISP = 0.7  # of the contrast in one step. Steeper edges only tell where pixels happened to fall
_PEAK = 36  # times the power around it
_REPEATS = 6  # across the image. The two edges of a stroke make a few too


def traces(small: np.ndarray, detail: np.ndarray) -> dict[str, list[np.ndarray]]:
    """Of whole images made small, in colour, and of grey crops at full size."""
    if min(*detail.shape[1:], *small.shape[1:3]) < 16:
        return {name: [np.zeros(len(small))] * len(steps) for name, steps in STEPS.items()}
    grey, (red, green, blue) = grey_of(small), np.moveaxis(small, 3, 0)
    most, least = (pick(pick(red, green), blue) for pick in (np.maximum, np.minimum))
    mean = _from_black_to_white(grey.mean(PLANE), grey)
    corner = detail[:, :_MAX_SPECTRUM_SIDE, :_MAX_SPECTRUM_SIDE]
    return {
        "cast": _cast((red, green, blue), grey),
        "floor": [_floor(detail), _floor(red - blue), _specks(detail)],
        "edges": _edges(detail),
        "compression": _compression(detail),
        "frequency": [*_peak(corner), *(_regularity(corner, axis) for axis in PLANE[::-1])],
        "frame": _frame(grey),
        "position": _position(grey),
        "saturation": [(most - least).mean(PLANE) / (most.max(PLANE) - least.min(PLANE) + 1)],
        "levels": [least.min(PLANE), most.max(PLANE), _middle(grey), mean, _unused(green)],
    }


def _floor(grey: np.ndarray) -> np.ndarray:
    """Foliage is as rough at half the size, whereas noise averages out."""
    half = averaged(grey, 2)[:, 1::2, 1::2]
    fine, coarse = (
        averaged(residual(one), side).min(PLANE) for one, side in ((grey, 8), (half, 4))
    )
    return (fine - coarse / 2).clip(0)


def _specks(grey: np.ndarray) -> np.ndarray:
    """How far single pixels stand out from all their neighbours. Any image can have one or two."""
    around = np.arange(9).reshape(3, 3) != 4
    apart = np.maximum(grey - highest(grey, around), -grey - highest(-grey, around))[:, 1:-1, 1:-1]
    third = np.partition(apart.reshape(len(grey), -1), -3)[:, -3]
    return third.clip(0) / (np.ptp(grey, PLANE) + 1)


def _edges(grey: np.ndarray) -> list[np.ndarray]:
    slopes = {axis: np.diff(grey, axis=axis) for axis in PLANE[::-1]}
    fine = [np.diff(one, axis=at).std(PLANE) / (one.std(PLANE) + 0.1) for at, one in slopes.items()]
    steepest = [np.abs(one).max(PLANE) / (np.ptp(grey, PLANE) + 1) for one in slopes.values()]
    return [*fine, *np.minimum(steepest, _CRISP)]


def _compression(grey: np.ndarray) -> list[np.ndarray]:
    """JPEG's blocks against blocks that straddle them, which show the same subject."""

    def evenness(offset: int) -> np.ndarray:
        down, across = ((side - offset) // 8 for side in grey.shape[1:])
        blocks = grey[:, offset : offset + 8 * down, offset : offset + 8 * across]
        blocks = blocks.reshape(len(grey), down, 8, across, 8).swapaxes(2, 3)
        waves = np.abs(fft.dctn(blocks, axes=(3, 4), norm="ortho")).reshape(len(grey), -1, 64)[
            ..., 1:
        ]
        mean = waves.mean(axis=2)
        # Blank blocks would only count how much of the image is blank.
        weights = np.minimum(mean, 2) + 1e-6
        return np.average(np.log1p(waves).mean(axis=2) - np.log1p(mean), 1, weights)

    steps = np.minimum(np.abs(np.diff(grey, axis=2)), 8).mean(axis=1)
    beside = (np.roll(steps, 1, axis=1) + np.roll(steps, -1, axis=1)) / 2
    lost = np.minimum(evenness(1), evenness(4)) - evenness(0)
    step = (steps - beside)[:, 7:-1:8].mean(axis=1)
    return [lost.clip(0), step.clip(0)]


def _peak(grey: np.ndarray) -> list[np.ndarray]:
    """A periodic pattern. The subject's own edges are held back, or they would drown it."""
    fine = _fine(grey)
    fine = np.tanh(fine / 4) * (highest(np.abs(fine), np.ones((3, 3))) < 4 * _VISIBLE)
    power = np.abs(fft.fft2(fine - fine.mean(PLANE, keepdims=True))) ** 2
    wrapped = np.pad(power, [(0, 0), (4, 4), (4, 4)], "wrap")
    near, far = (averaged(wrapped, n)[:, 4:-4, 4:-4] * n**2 for n in (3, 9))
    down, across = (
        one.ravel() for one in np.meshgrid(*map(fft.fftfreq, grey.shape[1:]), indexing="ij")
    )
    around = np.maximum((far - near) / 72, percentiles(power, [50])[0][:, None, None]) + 1
    repeats = np.hypot(down, across) >= max(0.1, _REPEATS / min(grey.shape[1:]))
    height = (power / around).reshape(len(grey), -1) * (repeats & (across >= 0))
    best, found = height.argmax(axis=1), height.max(axis=1) >= _PEAK
    down = np.where(across[best], down[best], np.abs(down[best]))
    return [across[best] * found, down * found]


def _regularity(grey: np.ndarray, axis: int) -> np.ndarray:
    """Resampling and scanning make every few lines rougher than the others."""
    roughness = np.minimum(np.abs(np.diff(grey, 2, axis=axis)), 2 * _VISIBLE).mean(axis=3 - axis)
    ripple, lines = roughness - ndimage.uniform_filter1d(roughness, 5), roughness.shape[1]
    waves = np.abs(fft.rfft(ripple, 4 * lines))[:, lines // 2 :] / lines
    return (waves.max(axis=1) - np.percentile(waves, 75, axis=1)) / (roughness.mean(axis=1) + 0.5)


def _fine(grey: np.ndarray) -> np.ndarray:
    return grey - averaged(grey, 3)


def _cast(channels: Sequence[np.ndarray], grey: np.ndarray) -> list[np.ndarray]:
    """Fine detail and highlights are grey in most scenes."""
    fine = _fine(np.tanh(_fine(grey) / 4))
    detail, highlights = (
        np.array([red - green, blue - green, red - blue]) / (np.abs([red, green, blue]).max(0) + 1)
        for red, green, blue in (
            [(one * fine).sum(PLANE) for one in channels],
            [one.max(PLANE) for one in channels],
        )
    )
    return [*_agreed(detail, highlights), highlights[2]]


def _frame(grey: np.ndarray) -> list[np.ndarray]:
    """A subject can touch the edge, but it seldom runs straight along the whole of it."""
    turned, bars = grey.swapaxes(1, 2), []
    for inward in (grey, grey[:, ::-1], turned, turned[:, ::-1]):
        unlike = (np.abs(inward - inward[:, :1, :1]) > _VISIBLE / 2).mean(axis=2)
        depth = (unlike > 0).argmax(axis=1)
        first, rest = (
            unlike[np.arange(len(grey)), depth],
            unlike.sum(1) / (unlike > 0).sum(1).clip(1),
        )
        bars.append((np.minimum(first, rest) >= 0.9) * depth / inward.shape[1])
    steps = [
        np.sort(np.abs(np.diff(one, axis=1)))[..., one.shape[2] // 10] for one in (grey, turned)
    ]
    lines = [one.max(axis=1) - np.percentile(one, 75, axis=1) for one in steps]
    edge = np.hstack([one[:, at] for one in (grey, turned) for at in (0, -1)])
    darkest, lightest = (_from_black_to_white(pick(edge, 1), grey) for pick in (np.min, np.max))
    return [np.max(bars, axis=0), np.maximum(*lines), np.minimum(darkest, 1 - lightest)]


def _position(grey: np.ndarray) -> list[np.ndarray]:
    """Datasets centre a subject by its mass or by its box, so both must be off."""
    shifts = []
    for across, along in (PLANE, PLANE[::-1]):
        steps, side = np.abs(np.diff(grey, axis=along)), grey.shape[along]
        mass, changes = steps.sum(axis=across) + 1e-3, steps.max(axis=across) > _VISIBLE
        centre = mass @ np.arange(1, side) / mass.sum(axis=1) / side - 0.5
        before, after = changes.argmax(axis=1) / side, changes[:, ::-1].argmax(axis=1) / side
        shifts.append(_agreed(centre, (before - after) / 2))
    return [np.trunc(one / _SHIFT) * _SHIFT + 0.0 for one in shifts]


def _middle(grey: np.ndarray) -> np.ndarray:
    """Half way up the image's slopes, however much of it is dark."""
    slopes = np.abs(np.diff(grey, axis=2)) + 1e-6
    return _from_black_to_white(np.average(grey[..., 1:] + grey[..., :-1], PLANE, slopes) / 2, grey)


def _unused(channel: np.ndarray) -> np.ndarray:
    """Stretching the tones, or keeping only a few, leaves levels unused between the others."""
    counts = np.array([np.bincount(one.ravel().astype(int), None, 256) for one in channel])
    below, above = (
        ndimage.uniform_filter1d(counts, 15, output=float, mode="constant", origin=side)
        for side in (7, -7)
    )
    crowded = np.minimum(below, above) >= 3  # elsewhere a level is unused by chance
    return (crowded & (counts == 0)).sum(axis=1) / (crowded.sum(axis=1) + 30)


def _from_black_to_white(levels: np.ndarray, grey: np.ndarray) -> np.ndarray:
    return (levels - grey.min(PLANE)) / (np.ptp(grey, PLANE) + 1)


def _agreed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of two measures of one thing, which different subjects mislead, the one nearer to 0."""
    return np.median([first, second, np.zeros_like(first)], axis=0) + 0.0  # never -0
