"""Pairs of rows as tables: proposed by votes, then compared."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from audit.data.samples import Samples
from audit.runs.executor import Executor


def distinct_rows(samples: Samples) -> np.ndarray:
    """The first row of each input. Exact copies would crowd the edited ones out."""
    return np.sort(np.unique(samples.digests, return_index=True)[1])


def tallied(first: np.ndarray, second: np.ndarray, votes: np.ndarray | None = None) -> pa.Table:
    """Each pair once, with the sum of its votes."""
    low, high = np.minimum(first, second).astype(np.int64), np.maximum(first, second)
    pairs, of_vote = np.unique(low << 32 | high, return_inverse=True)
    low, high = (one.astype(np.int32) for one in np.divmod(pairs, 2**32))
    counts = np.bincount(of_vote, votes, len(pairs)).astype(np.int32)
    return pa.table({"first": low, "second": high, "votes": counts}).filter(low != high)


def columns_of(table: pa.Table) -> list[np.ndarray]:
    return [one.to_numpy() for one in table.columns]


def compared(
    executor: Executor,
    compare: Callable[[np.ndarray], np.ndarray],
    pairs: np.ndarray,
    at_once: int,
    title: str,
) -> np.ndarray:
    """`compare` for all pairs, in pieces whose rows lie in few shards."""
    order = np.lexsort((pairs[:, 1], pairs[:, 0] // (8 * at_once)))
    pieces = [(pairs[order[at : at + at_once]],) for at in range(0, len(pairs), at_once)]
    return np.concatenate(executor.map(compare, pieces, title))[np.argsort(order)]
