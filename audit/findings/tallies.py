"""Which rows have a cue. Every rate that a cause quotes is a count of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import pyarrow as pa

from audit.data.samples import Samples

ROWS_COUNTED = 100_000
Count = tuple[int, int]  # the rows that have the cue, and those that were looked at


class Side(IntEnum):
    NEITHER = 0
    AGREES = 1
    MISLEADS = 2
    CONTRASTS = 3  # it lacks the cue, as its class mostly does


@dataclass(frozen=True)
class Tally:
    rows: np.ndarray  # ascending, of every split
    has: np.ndarray
    sides: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, has: np.ndarray, *sides: np.ndarray) -> "Tally":
        """`sides` mark the rows that agree, those that mislead, and any that contrast."""
        return cls(rows, has, np.select(sides, list(Side)[1 : len(sides) + 1]).astype(np.int8))


def counted_rows(samples: Samples) -> np.ndarray:
    """All of them, but for a very large split."""
    splits = [samples.training_rows(), *samples.supplied().values()]
    return np.sort(np.concatenate([samples.balanced(one, ROWS_COUNTED, 0) for one in splits]))


def over_rows(
    samples: Samples, rows: np.ndarray, columns: Sequence[str], read: Callable[[pa.Table], Any]
) -> np.ndarray:
    return np.concatenate([read(samples.take(part, columns)) for part in samples.by_shard(rows)])


def count(has: np.ndarray) -> Count:
    return int(has.sum()), len(has)


def rate(counted: Count) -> float:
    return counted[0] / max(counted[1], 1)


def share(rate: float) -> str:
    """Rounding must not make "all" or "none" of it."""
    if 0 < rate < 0.001 or 0.999 < rate < 1:
        return "under 0.1%" if rate < 0.5 else "over 99.9%"
    return f"{rate:.1%}" if 0 < min(rate, 1 - rate) < 0.01 else f"{rate:.0%}"


def in_each_split(
    samples: Samples, rows: np.ndarray, has: np.ndarray, groups: Sequence[np.ndarray], noun: str
) -> str:
    """The counts behind a headline, and the same in each supplied split.

    The arrays have an entry for each of `rows`, in which an item recurs for each of its options.
    """
    training, supplied = samples.folds[rows] >= 0, samples.supplied()
    first, *others = ("{:,} of {:,}".format(*count(has[one & training])) for one in groups)
    told = f"That is {first} {'training ' * bool(supplied)}{noun}"
    told += "".join(f", and {one}" for one in others)
    if len(np.unique(rows[training])) < len(samples.training_rows()):
        told += ", in a sample"
    for name, own in supplied.items():
        counts = [count(has[one & np.isin(rows, own)]) for one in groups]
        if all(total for _, total in counts):
            there = (f"{one[0]:,} of {one[1]:,} ({share(rate(one))})" for one in counts)
            told += f". In the {name} split it is {', and '.join(there)}"
    return f"{told}."
