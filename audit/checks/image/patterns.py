"""Template analysis of images with few colours: which small patterns go with which class."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from audit.images.pixels import colours_of
from audit.records import Record, Shared

PATTERNS_SHOWN = 12

_BUCKETS = 2**20
_WINDOW_BUDGET = 300_000_000
_ROW_BITS = np.uint64(20)
_DOWN, _ACROSS = 0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F  # odd, so they have inverses mod 2^64
_CELLS = np.arange(9).reshape(3, 3)
_SYMMETRIES = np.array(
    [np.rot90(one, turn).ravel() for one in (_CELLS, _CELLS.T) for turn in range(4)]
)


class Pattern(Record):
    colours: Shared[list[int]]  # 0xRRGGBB, row by row
    per_image: Shared[dict[str, float]]  # each class's mean count


class Exclusive(Record):
    """Windows of one size whose content occurs in one class only."""

    size: int
    windows: float  # their share of all windows
    windows_shuffled: float  # the same with the labels shuffled
    images: float  # the share of images that hold one
    images_shuffled: float


class Templates(Record):
    rows: int
    patterns: Shared[list[Pattern]]
    exclusive: Shared[list[Exclusive]]


def affordable_rows(side: int) -> int:
    return min(_WINDOW_BUDGET // sum(size**2 for size in range(1, side + 1)), 200_000)


def pattern_counts(pixels: np.ndarray) -> sparse.csr_matrix:
    """Images x hashed 3x3 patterns, where turned and mirrored patterns count as one."""
    patterns, found = _patterns(pixels)
    weights = _mixed(np.arange(1, 10, dtype=np.uint64))
    buckets = _mixed((_mixed(patterns.astype(np.uint64) + weights)).sum(axis=1)) % _BUCKETS
    rows = np.repeat(np.arange(len(found)), found.shape[1])
    counts = np.ones(found.size, dtype=np.float32)
    return sparse.csr_matrix((counts, (rows, buckets[found.ravel()])), shape=(len(found), _BUCKETS))


def pattern_totals(pixels: np.ndarray, labels: np.ndarray, classes: int) -> dict[tuple, np.ndarray]:
    patterns, found = _patterns(pixels)
    totals = np.zeros((len(patterns), classes))
    np.add.at(totals, (found, labels[:, None]), 1)
    return dict(zip(map(tuple, patterns.tolist()), totals, strict=True))


def commonest_patterns(
    totals: dict[tuple, np.ndarray], class_rows: np.ndarray, classes: Sequence[str]
) -> list[Pattern]:
    ranked = sorted(totals, key=lambda pattern: (-totals[pattern].sum(), pattern))
    return [
        Pattern(
            colours=list(pattern),
            per_image=dict(zip(classes, totals[pattern] / np.maximum(class_rows, 1), strict=True)),
        )
        for pattern in ranked[:PATTERNS_SHOWN]
    ]


def exclusive_windows(
    pixels: np.ndarray, labels: np.ndarray, sizes: Sequence[int], seed: int
) -> list[Exclusive]:
    """A two-dimensional rolling hash makes a window of any size cost the same."""
    side = pixels.shape[1]
    sums = np.zeros((len(pixels), side + 1, side + 1), dtype=np.uint64)
    sums[:, 1:, 1:] = _mixed(colours_of(pixels).astype(np.uint64) + np.uint64(1)) * _powers(side, 1)
    for axis in (1, 2):
        np.cumsum(sums, axis=axis, out=sums)
    shuffled = np.random.default_rng(seed).permutation(labels)
    results = []
    for size in sizes:
        keys = sums[:, size:, size:] - sums[:, :-size, size:]
        keys -= sums[:, size:, :-size]
        keys += sums[:, :-size, :-size]
        keys *= _powers(side - size + 1, -1)
        # The row rides in the low bits, so that one sort brings equal windows together.
        keys = _mixed(keys) << _ROW_BITS | np.arange(len(keys), dtype=np.uint64)[:, None, None]
        keys = np.sort(keys, axis=None)
        rows = (keys % (np.uint64(1) << _ROW_BITS)).astype(np.int32)
        keys >>= _ROW_BITS
        starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
        windows, images = _exclusive_shares(labels, rows, starts)
        by_chance = _exclusive_shares(shuffled, rows, starts)
        results.append(
            Exclusive(
                size=size,
                windows=windows,
                windows_shuffled=by_chance[0],
                images=images,
                images_shuffled=by_chance[1],
            )
        )
    return results


def _exclusive_shares(
    labels: np.ndarray, rows: np.ndarray, starts: np.ndarray
) -> tuple[float, float]:
    owners = labels.astype(np.int16)[rows]
    alone = np.minimum.reduceat(owners, starts) == np.maximum.reduceat(owners, starts)
    exclusive = np.repeat(alone, np.diff(starts, append=len(rows)))
    holders = np.zeros(len(labels), dtype=bool)
    holders[rows[exclusive]] = True
    return float(exclusive.mean()), float(holders.mean())


def _patterns(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct patterns up to symmetry, and which one each image has at each place."""
    palette, shades = np.unique(colours_of(pixels), return_inverse=True)
    windows = np.lib.stride_tricks.sliding_window_view(
        shades.reshape(pixels.shape[:3]), (3, 3), (1, 2)
    )
    codes = np.zeros(windows.shape[:3], dtype=np.int64)
    for row, column in np.ndindex(3, 3):
        codes = codes * len(palette) + windows[..., row, column]
    distinct, found = np.unique(codes.reshape(len(pixels), -1), return_inverse=True)
    places = len(palette) ** np.arange(8, -1, -1)
    least = ((distinct[:, None] // places % len(palette))[:, _SYMMETRIES] @ places).min(axis=1)
    least, merged = np.unique(least, return_inverse=True)
    return palette[least[:, None] // places % len(palette)], merged[found].reshape(len(pixels), -1)


def _powers(side: int, sign: int) -> np.ndarray:
    down, across = (
        np.array([pow(base, sign * step, 2**64) for step in range(side)], dtype=np.uint64)
        for base in (_DOWN, _ACROSS)
    )
    return np.outer(down, across)


def _mixed(values: np.ndarray) -> np.ndarray:
    values = values * np.uint64(0xBF58476D1CE4E5B9)
    values ^= values >> np.uint64(32)
    return values
