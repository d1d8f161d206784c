"""From votes to the pairs that are worth comparing. Each worker counts for one span of the rows."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from audit.checks.near_duplicates.pairs import columns_of, tallied
from audit.data.samples import Samples
from audit.runs.executor import Executor
from audit.storage import Location

_CANDIDATES_A_ROW = 4  # enough to hold a family together
_ROWS_A_SPAN = 200_000

Reader = Callable[[], np.ndarray]  # gives pairs x 2, ascending


def elected(
    executor: Executor, samples: Samples, ballots: Sequence[Location], least: int
) -> list[Reader]:
    """For each row, the few others with the most votes. Each pair is in one reader."""
    starts = range(0, executor.call(lambda: len(samples.labels)), _ROWS_A_SPAN)
    counted, kept = (
        [ballots[0].parent / f"{start}.{kind}" for start in starts] for kind in ("counted", "kept")
    )

    def for_each_span(step: Callable, files: list[Location], title: str) -> None:
        pieces = list(zip(starts, files, strict=True))
        executor.map(step, pieces, title) if pieces[1:] else executor.call(step, *pieces[0])

    for_each_span(partial(_count, ballots, least), counted, "Counting votes")
    for_each_span(partial(_keep, samples, counted), kept, "Choosing pairs")
    return [partial(_pairs, kept, start) for start in starts]


def all_elected(
    executor: Executor, samples: Samples, ballots: Sequence[Location], least: int
) -> np.ndarray:
    return np.vstack([executor.call(one) for one in elected(executor, samples, ballots, least)])


def _count(ballots: Sequence[Location], least: int, start: int, file: Location) -> None:
    table = tallied(*_read(ballots, _in_span("first", start)))
    file.write_table(table.filter(pc.field("votes") >= least))


def _keep(samples: Samples, counted: Sequence[Location], start: int, file: Location) -> None:
    first, second, votes = _read(counted, _in_span("first", start) | _in_span("second", start))
    own, other = np.concatenate([first, second]), np.concatenate([second, first])
    order = np.lexsort((samples.digests[other], -np.tile(votes, 2), own))
    own, other = own[order], other[order]
    rank = np.arange(len(own)) - np.searchsorted(own, own)
    kept = (rank < _CANDIDATES_A_ROW) & (start <= own) & (own < start + _ROWS_A_SPAN)
    file.write_table(tallied(own[kept], other[kept]))


def _pairs(kept: Sequence[Location], start: int) -> np.ndarray:
    return np.column_stack(columns_of(tallied(*_read(kept, _in_span("first", start))))[:2])


def _in_span(column: str, start: int) -> pc.Expression:
    return (pc.field(column) >= start) & (pc.field(column) < start + _ROWS_A_SPAN)


def _read(files: Sequence[Location], wanted: pc.Expression) -> list[np.ndarray]:
    options = {"filters": wanted, "partitioning": None, "use_threads": False}
    tables = (pq.read_table(one.path, filesystem=one.filesystem, **options) for one in files)
    return columns_of(pa.concat_tables(tables))
