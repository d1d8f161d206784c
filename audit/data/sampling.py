"""A sample of a source's rows that any worker can draw again."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from audit.data.choices.keys import READINGS
from audit.data.index import digest

Sizes = Counter[tuple]  # rows by split and label


def sizes_of(shard: pa.Table) -> Sizes:
    return Counter(_strata(shard))


def sampled(shard: pa.Table, sizes: Mapping[tuple, int], class_rows: int, seed: int) -> pa.Table:
    """About `class_rows` of each class in each split, so rare classes stay whole."""
    draws = np.array([digest(f"{seed} {place}".encode()) for place in shard["place"].to_pylist()])
    shares = np.array([class_rows / sizes[stratum] for stratum in _strata(shard)])
    return shard.filter(draws / 2**63 < shares)


def _strata(shard: pa.Table) -> list[tuple]:
    # Items drawn by their answers would hide how often each place is right.
    labels = [""] * len(shard) if READINGS in shard.column_names else shard["label"].to_pylist()
    return list(zip(shard["split"].to_pylist(), labels, strict=True))
