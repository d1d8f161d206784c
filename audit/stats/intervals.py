"""The one way to put an interval on a mean: groups are the units, and one more is allowed for.

A few groups can all agree by luck, and then their spread says nothing. So the upper end is taken
as if one more group had been wholly right, and the lower as if one had been wholly wrong. For
single rows that is close to Clopper and Pearson's interval.
"""

import numpy as np
from scipy import special

Z = 1.959964


class Mean:
    """Of values from 0 to 1, over strata that weigh alike."""

    def __init__(
        self,
        values: np.ndarray,
        groups: np.ndarray,
        strata: np.ndarray | int = 0,
        weights: np.ndarray | None = None,
        inflation: float = 1.0,
    ) -> None:
        weights = np.ones(len(values)) if weights is None else weights
        count = int(np.max(strata)) + 1
        cells, cell_of = np.unique(groups.astype(np.int64) * count + strata, return_inverse=True)
        self._group, self._stratum = (
            np.unique(one, return_inverse=True)[1] for one in np.divmod(cells, count)
        )
        self._sizes = np.bincount(cell_of, weights)
        self._sums = np.bincount(cell_of, weights * values)
        self._inflation, self.groups = inflation, int(self._group.max()) + 1
        self._totals = np.bincount(self._stratum, self._sizes)
        self._means = np.bincount(self._stratum, self._sums) / self._totals
        self.value = float(self._means.mean())

    def interval(self) -> tuple[float, float]:
        """At 95%."""
        tail = special.ndtr(-Z * self._inflation)
        low = special.betaincinv(*self._with_another(0), tail)
        high = special.betaincinv(*self._with_another(1), 1 - tail)
        return min(float(low), self.value), max(float(high), self.value)

    def p_value(self, null: float) -> float:
        """One-sided: is the mean above `null`?"""
        z = special.ndtri(special.betainc(*self._with_another(0), null))
        return float(special.ndtr(z / self._inflation))

    def _with_another(self, extreme: int) -> tuple[float, float]:
        """The Beta distribution of the mean, with a copy of the group that could move it most."""
        room = self._sizes * (np.abs(extreme - self._means) / self._totals)[self._stratum]
        copied = self._group == np.bincount(self._group, room).argmax()
        group = np.append(self._group, np.full(copied.sum(), self.groups))
        stratum, sizes = (np.append(one, one[copied]) for one in (self._stratum, self._sizes))
        sums = np.append(self._sums, extreme * self._sizes[copied])
        totals = np.bincount(stratum, sizes)
        means, shares = np.bincount(stratum, sums) / totals, sizes / totals[stratum]
        # A group pulls its stratum's mean towards itself, which hides part of its residual. Where
        # it is the whole stratum nothing is known, so the largest spread is assumed.
        residuals = (sums / sizes - means[stratum]) * shares / np.sqrt(np.maximum(1 - shares, 1e-9))
        by_group = np.bincount(group, np.where(shares < 1, residuals, 0.5)) / len(means)
        mean = float(np.clip(means.mean(), 1e-12, 1 - 1e-12))
        size = max(mean * (1 - mean) / max(float(by_group @ by_group), 1e-18) - 1, 1e-3)
        return mean * size, (1 - mean) * size


def signed(
    differences: np.ndarray,
    groups: np.ndarray,
    strata: np.ndarray | int = 0,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """The mean of values from -1 to 1, and the two ends of its interval."""
    mean = Mean((differences + 1) / 2, groups, strata, weights)
    return 2 * np.array([mean.value, *mean.interval()]) - 1


def difference_interval(
    first: np.ndarray, first_groups: np.ndarray, second: np.ndarray, second_groups: np.ndarray
) -> tuple[float, float]:
    """For the first hit rate less the second. A group that is in both sets counts once."""
    sides = np.repeat([0, 1], [len(first), len(second)])
    groups = np.append(first_groups, second_groups)
    low, high = Mean(np.append(first, 1.0 - second), groups, sides).interval()
    return 2 * low - 1, 2 * high - 1


def count_interval(hits: int, rows: int) -> tuple[float, float]:
    """For a share of independent rows."""
    return Mean(np.arange(rows) < hits, np.arange(rows)).interval()
