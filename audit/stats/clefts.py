"""Directions along which rows fall into two kinds, with hardly a row in between.

In `gaps` the measure is given, and here it is learned. Labels only say where to start looking.
"""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

LEAST_ROWS = 20  # of a kind
_AXES, _STARTS, _CLIMBS, _ROUNDS = 50, 16, 30, 8
# Of the rarer kind's rows: the most in the middle third between the two.
SHARP, _IN_BETWEEN = 0.1, 0.15
_SAME = 0.9  # a correlation


class Cleft(NamedTuple):
    in_between: float
    sides: np.ndarray  # of the rows, each by a fit to the others
    weights: np.ndarray  # a row is on the upper side if `row @ weights` exceeds the limit
    limit: float
    is_a_class: bool


def clefts_of(matrix: np.ndarray, labels: np.ndarray) -> Iterator[Cleft]:
    """From each start, it splits the rows, fits a line to that split, and splits them by it."""
    from sklearn.decomposition import FastICA
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils.extmath import randomized_svd

    mean, rows = matrix.mean(axis=0), len(matrix)
    scores, spreads, axes = randomized_svd(matrix - mean, _AXES, random_state=0)
    kept = spreads > 1e-3 * spreads[0]
    if rows < 4 * _AXES or kept.sum() < 2:  # with fewer rows, a line fits any split
        return
    scores, axes = scores[:, kept], axes[kept] / spreads[kept, None]
    leverage = (scores**2).sum(axis=1) + 1 / rows
    whitened = scores[:, :_STARTS] * rows**0.5
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        lopsided = FastICA(whiten=False, max_iter=40, random_state=0).fit_transform(whitened)
    blind = (*whitened.T, *lopsided.T, *_two_humped(whitened).T)
    classes = _standardised(labels[:, None] == np.unique(labels))
    # A kind that goes with the label lies near a class, however many wider spreads hide it.
    plainest = np.argsort(-np.linalg.norm(classes.T @ scores, axis=1))[:_STARTS]
    hinted = scores @ (scores.T @ classes[:, plainest]) - leverage[:, None] * classes[:, plainest]
    for start, values in enumerate((*blind, *hinted.T)):
        for _ in range(_ROUNDS):
            target = (sides := _halves(values)) - sides.mean()
            line = target @ scores
            values = (scores @ line - leverage * target) / np.maximum(1 - leverage, 0.1)
        sides = _halves(values)
        if (rarer := min(sides.sum(), (~sides).sum())) < LEAST_ROWS:
            continue
        low, high = np.median(values[~sides]), np.median(values[sides])
        between = ((np.abs(values - (low + high) / 2) < (high - low) / 6).sum() + 1) / rarer
        is_a_class = bool(np.abs(_standardised(sides) @ classes).max() >= _SAME * rows)
        if between <= _IN_BETWEEN and (start < len(blind) or not is_a_class):
            limit = float((low + high) / 2 + line @ axes @ mean)
            yield Cleft(between, sides, line @ axes, limit, is_a_class)


def _standardised(members: np.ndarray) -> np.ndarray:
    return (members - members.mean(axis=0)) / (members.std(axis=0) + 1e-9)


def _two_humped(whitened: np.ndarray) -> np.ndarray:
    """Rows x starts: projections that keep the rows away from their middle."""
    lines = np.random.default_rng(0).normal(size=(whitened.shape[1], _STARTS))
    for _ in range(_CLIMBS):
        lines /= np.linalg.norm(lines, axis=0)
        # One Gaussian cloud would pull with 0.73, so taking most of that off speeds the climb.
        lines = whitened.T @ np.tanh(2 * whitened @ lines) / len(whitened) - 0.6 * lines
    return whitened @ lines


def _halves(values: np.ndarray) -> np.ndarray:
    """Otsu's split. It passes over a few stray values at either end."""
    ordered, below = np.sort(values), np.arange(1, len(values))
    apart = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * (len(values) - below))
    strays = 3 * LEAST_ROWS // 4 - 1
    return values > ordered[strays + apart[strays:-strays].argmax()]
