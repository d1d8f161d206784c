"""Weighted rates and their differences, with intervals that respect groups."""

import numpy as np

from audit.report.tested import Rate
from audit.stats.scoring import Z, wilson_interval


def even_weights(labels: np.ndarray) -> np.ndarray:
    return 1 / np.bincount(labels)[labels]


def rate(hits: np.ndarray, groups: np.ndarray, weights: np.ndarray | None = None) -> Rate:
    value, variance, rows = _moments(hits, groups, weights)
    if variance > 1e-12:
        rows = min(rows, value * (1 - value) / variance)
    return Rate(value=value, interval=wilson_interval(value, rows), rows=len(hits))


def mean(values: np.ndarray, groups: np.ndarray, weights: np.ndarray | None = None) -> Rate:
    """Of one value a row between -1 and 1, such as the difference of two hits."""
    value, variance, rows = _moments(values, groups, weights)
    # As if two more rows had differed, or rows that all agree would give no width.
    half = Z * np.sqrt(variance + 2 / rows**2)
    interval = (max(value - half, -1.0), min(value + half, 1.0))
    return Rate(value=value, interval=interval, rows=len(values))


def difference(first: Rate, second: Rate) -> Rate:
    """Of rates on different rows, by Newcombe's method."""
    value = first.value - second.value
    below = np.hypot(first.value - first.interval[0], second.interval[1] - second.value)
    above = np.hypot(first.interval[1] - first.value, second.value - second.interval[0])
    return Rate(value=value, interval=(value - below, value + above), rows=first.rows + second.rows)


def _moments(
    values: np.ndarray, groups: np.ndarray, weights: np.ndarray | None
) -> tuple[float, float, float]:
    """The mean, its variance, and how many equal rows the weights are worth."""
    shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    value = float(np.clip(shares @ values, -1, 1))
    residuals = np.bincount(np.unique(groups, return_inverse=True)[1], shares * (values - value))
    return value, float(residuals @ residuals), float(1 / (shares @ shares))
