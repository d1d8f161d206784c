"""Weighted rates and their differences, with intervals that respect groups."""

import numpy as np

from audit.report.tested import Rate
from audit.stats.intervals import Mean, signed


def even_weights(labels: np.ndarray) -> np.ndarray:
    return 1 / np.bincount(labels)[labels]


def rate(hits: np.ndarray, groups: np.ndarray, weights: np.ndarray | None = None) -> Rate:
    found = Mean(hits, groups, weights=weights)
    return Rate(value=found.value, interval=found.interval(), rows=len(hits))


def mean(values: np.ndarray, groups: np.ndarray, weights: np.ndarray | None = None) -> Rate:
    """Of one value a row between -1 and 1, such as the difference of two hits."""
    value, low, high = signed(values, groups, weights=weights)
    return Rate(value=value, interval=(low, high), rows=len(values))


def difference(first: Rate, second: Rate) -> Rate:
    """Of rates on different rows, by Newcombe's method."""
    value = first.value - second.value
    below = np.hypot(first.value - first.interval[0], second.interval[1] - second.value)
    above = np.hypot(first.interval[1] - first.value, second.value - second.interval[0])
    return Rate(value=value, interval=(value - below, value + above), rows=first.rows + second.rows)


def percent(one: Rate) -> str:
    return f"{one.value:.0%} ({one.interval[0]:.0%} to {one.interval[1]:.0%})"


def points(one: Rate) -> str:
    value, low, high = (round(100 * number) for number in (one.value, *one.interval))
    return f"{value:+} point{'s' * (abs(value) != 1)} ({low:+} to {high:+})"


def scaled(one: Rate, factor: float) -> Rate:
    low, high = sorted(factor * end for end in one.interval)
    return Rate(value=factor * one.value, interval=(low, high), rows=one.rows)
