"""Rows vote for each other through their vectors, in parts that each fit one worker."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from audit.checks.near_duplicates.neighbours import centres_of, nearest, neighbours_of
from audit.checks.near_duplicates.pairs import distinct_rows, tallied
from audit.data.samples import Samples
from audit.runs.executor import Executor
from audit.storage import Location

_PART = 200_000  # vectors
_SAMPLE = 20_000
_BORDER = 1.05  # a vector goes to a second part too, if that is at most this much further


def stored(vectors: np.ndarray) -> bytes:
    return vectors.astype(np.float16).tobytes()


@dataclass(frozen=True)
class Vectors:
    """A column with any number of unit vectors in each row."""

    column: str
    width: int
    most_in_a_row: int
    # A vector votes for those that are this much nearer than its last neighbour. So what many
    # rows share, such as a logo or the shape of a digit, does not vote.
    nearer: float
    surely_near: float = 0  # a distance that counts in any crowd

    def of(self, samples: Samples, rows: np.ndarray) -> pa.Table:
        values = samples.take(rows, [self.column])[0].to_pylist()
        owners = rows.repeat([len(one) // (2 * self.width) for one in values])
        kind, content = pa.binary(2 * self.width), pa.py_buffer(b"".join(values))
        vectors = pa.FixedSizeBinaryArray.from_buffers(kind, len(owners), [None, content])
        return pa.table({"row": owners, "vector": vectors})

    def matrix(self, table: pa.Table) -> np.ndarray:
        content = b"".join(table["vector"].to_pylist())
        return np.frombuffer(content, np.float16).reshape(-1, self.width).astype(np.float32)


@dataclass(frozen=True)
class Ballots:
    votes: list[Location]
    strangers: list[Location]  # for each row, its last neighbour: like it, and hardly a copy


def vote(executor: Executor, samples: Samples, vectors: Vectors, folder: Location) -> Ballots:
    rows, title = executor.call(distinct_rows, samples), "Seeking copies"
    blocks = np.array_split(rows, -(-len(rows) * vectors.most_in_a_row // _PART))
    readers: list[Callable[[], pa.Table]] = [lambda: vectors.of(samples, rows)]
    if len(blocks) > 1:
        centres = executor.call(_centres, samples, vectors, rows, len(blocks))
        pieces = [(samples, vectors, one, centres, folder, at) for at, one in enumerate(blocks)]
        sent = executor.map(_scatter, pieces, "Sorting vectors")
        files = [[one[part] for one in sent if part in one] for part in range(len(centres))]
        readers = [_reader(one) for one in files if one]
    names = [(folder / f"{at}.votes", folder / f"{at}.strangers") for at in range(len(readers))]
    executor.map(
        _vote,
        [(samples, vectors, one, *own) for one, own in zip(readers, names, strict=True)],
        title,
    )
    return Ballots(*map(list, zip(*names, strict=True)))


def _reader(files: list[Location]) -> Callable[[], pa.Table]:
    return lambda: pa.concat_tables(one.read_table() for one in files)


def _in_order(samples: Samples, table: pa.Table) -> pa.Table:
    """By content, so that the order of the source does not matter."""
    return table.take(np.argsort(samples.digests[table["row"].to_numpy()], kind="stable"))


def _centres(samples: Samples, vectors: Vectors, rows: np.ndarray, count: int) -> np.ndarray:
    some = rows[np.argsort(samples.digests[rows])[: _SAMPLE // vectors.most_in_a_row]]
    matrix = vectors.matrix(vectors.of(samples, some))
    return centres_of(matrix, count) if len(matrix) else np.zeros((1, vectors.width), np.float32)


def _scatter(
    samples: Samples,
    vectors: Vectors,
    rows: np.ndarray,
    centres: np.ndarray,
    folder: Location,
    number: int,
) -> dict[int, Location]:
    if not len(table := vectors.of(samples, rows)):
        return {}
    distances, parts = nearest(centres, vectors.matrix(table), 2)
    inside = distances[:, -1] > _BORDER * distances[:, 0]
    parts[inside, -1] = parts[inside, 0]
    files = {int(part): folder / f"parts/{part}-{number}" for part in np.unique(parts)}
    for part, file in files.items():
        file.write_table(table.filter((parts == part).any(axis=1)))
    return files


def _vote(
    samples: Samples,
    vectors: Vectors,
    read: Callable[[], pa.Table],
    votes: Location,
    strangers: Location,
) -> None:
    table = _in_order(samples, read())
    rows = table["row"].to_numpy()
    distances, places = neighbours_of(vectors.matrix(table))
    last = np.isfinite(distances).sum(axis=1, keepdims=True) - 1
    usual = np.take_along_axis(distances, last, 1)
    voters, turns = np.nonzero(distances < np.maximum(vectors.nearer * usual, vectors.surely_near))
    votes.write_table(tallied(rows[voters], rows[places[voters, turns]]))
    firsts = np.unique(rows, return_index=True)[1]
    far = rows[np.take_along_axis(places, last, 1)[firsts, 0]]
    strangers.write_table(pa.table({"row": rows[firsts], "stranger": far}))
