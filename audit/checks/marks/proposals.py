"""Windows that may hold a mark: they look alike in many images of one class, and few others."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from audit.checks.marks.mark import WINDOW, Mark, fine_detail, windows

MIN_ROWS = 8
_TRIED_A_CLASS = 2
_TRIED = 24
_COMMON, _RARER_ELSEWHERE = 0.05, 50
# An overlay's window must tell its class this many times better than the picture's usual best.
_SPIKE = 6
_RIVAL_WINDOWS = 4


class Repeats:
    """Windows under keys that equal ones share: their coarse colours, or their pattern of light
    and dark, which outlasts noise. Each is counted both anywhere and at its own place."""

    def __init__(self, images: np.ndarray, labels: np.ndarray) -> None:
        self._windows, self._labels = windows(images), labels
        colours = ((images.astype(np.uint32) + 4) // 8) @ np.array([1, 33, 1089], np.uint32)
        grey = images.sum(axis=3, dtype=np.int16)
        lightest, darkest = (pick.reduce(_cells(grey)) for pick in (np.maximum, np.minimum))
        pattern = [2 * cell > lightest + darkest for cell in _cells(grey)]
        self._keys = [_hashed(_cells(colours)), _hashed(pattern)]
        places = np.arange(lightest[0].size, dtype=np.uint32).reshape(lightest.shape[1:])
        self._keys += [_hashed([keys, places]) for keys in self._keys]

    def best(self, covered: np.ndarray) -> Iterator[Mark]:
        """Of the windows that no known mark touches."""
        free = ~np.logical_or.reduce(_cells(covered))
        for number, keys in enumerate(self._keys):
            for key, label in self._telling(np.where(free, keys, 0)):
                at = np.nonzero((keys == key) & free & (self._labels == label)[:, None, None])
                template = np.median(self._windows[tuple(one[:2000] for one in at)], axis=0)
                place = (int(at[1][0]), int(at[2][0])) if number >= 2 else None
                yield Mark(template.astype(np.float32), place, 0)

    def _telling(self, keys: np.ndarray) -> list[tuple[int, int]]:
        keys = np.sort(keys.reshape(len(keys), -1), axis=1)
        first = np.diff(keys, axis=1, prepend=0) != 0
        sizes = np.bincount(self._labels)
        owners = np.repeat(self._labels, first.sum(axis=1))
        pairs, counts = np.unique(
            keys[first].astype(np.int64) * len(sizes) + owners, False, False, True
        )
        keys, labels = np.divmod(pairs, len(sizes))
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        totals = np.repeat(np.add.reduceat(counts, starts), np.diff(starts, append=len(keys)))
        own, rest = counts / sizes[labels], (totals - counts) / (sizes.sum() - sizes[labels])
        merit = np.where(counts >= MIN_ROWS, (own - rest) * own / (own + 3 * rest), 0)
        # A rare window must be all but unknown elsewhere. It would lose to any common one.
        rare = (merit > 0) & (merit <= _COMMON) & (own > _RARER_ELSEWHERE * rest)
        chosen: list[tuple[int, int]] = []
        for order in map(np.flatnonzero, (merit > _COMMON, rare)):
            best: list[tuple[int, int]] = []
            for at in order[np.argsort(-merit[order], kind="stable")]:
                if sum(label == labels[at] for _, label in best) < _TRIED_A_CLASS:
                    best.append((keys[at], labels[at]))
                if len(best) == _TRIED:
                    break
            chosen += best
        return chosen


def overlays(images: np.ndarray, labels: np.ndarray) -> Iterator[Mark]:
    """A see-through mark never repeats exactly, but it stays in its class's mean."""
    detail = fine_detail(images)
    total, variance = detail.sum(axis=0), detail.var(axis=0) + 1
    for label in np.flatnonzero(np.bincount(labels) >= 3 * MIN_ROWS):
        own = labels == label
        inside = detail[own].sum(axis=0)
        difference = inside / own.sum() - (total - inside) / (~own).sum()
        luck = 1 / own.sum() + 1 / (~own).sum()
        effects = np.mean(_cells((difference**2 / variance).mean(axis=2)[None]), axis=0)[0]
        peaks = list(itertools.islice(_peaks(effects), _RIVAL_WINDOWS + 1))
        (top, left), effect = peaks[0]
        if len(peaks) <= _RIVAL_WINDOWS or effect < _SPIKE * max(peaks[-1][1], luck):
            continue
        window = slice(top, top + WINDOW), slice(left, left + WINDOW)
        own_mean = inside[window] / own.sum()
        if np.linalg.norm(own_mean) < np.linalg.norm(own_mean - difference[window]):
            continue  # the other classes have the mark, and this one lacks it
        template = (difference / variance)[window]
        mark = Mark(template, (top, left), 0, overlay=True)
        distances = mark.distances(images)[0]
        limit = (np.median(distances[own]) + np.median(distances[~own])) / 2
        yield Mark(template, (top, left), float(limit), overlay=True)


def _peaks(effects: np.ndarray) -> Iterator[tuple[tuple[int, int], float]]:
    """The best windows, each clear of the better ones and of the blur around them."""
    left = effects.copy()
    while left.max() > 0:
        top, across = np.unravel_index(left.argmax(), left.shape)
        yield (int(top), int(across)), float(left.max())
        taken = np.zeros(left.shape, dtype=bool)
        taken[top, across] = True
        left[ndimage.maximum_filter(taken, 2 * WINDOW + 3)] = 0


def _cells(grid: np.ndarray) -> list[np.ndarray]:
    """For each cell of the window, its value in every window."""
    reach = grid.shape[1] - WINDOW + 1
    corners = itertools.product(range(WINDOW), repeat=2)
    return [grid[:, top : top + reach, left : left + reach] for top, left in corners]


def _hashed(parts: list[np.ndarray]) -> np.ndarray:
    keys = np.ones(parts[0].shape, dtype=np.uint32)
    for part in parts:
        keys *= np.uint32(0x9E3779B1)
        keys += part
    return keys | np.uint32(2**31)  # zero is kept for windows that are left out
