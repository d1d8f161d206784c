"""Reading a sample table: the index in memory, the inputs shard by shard."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.data.splits import Role, deal_folds, roles_of
from audit.storage import Location

_INDEX_COLUMNS = ["shard", "position", "label", "group", "fold", "role", "digest", "copy"]
_INDEX_COLUMNS += ["family", "leaked", "options"]
_ROWS_WORTH_KEEPING = 100_000
_LAST_INDEX: dict[tuple, dict[str, np.ndarray]] = {}


@dataclass(frozen=True)
class Samples:
    """A row is a position in the index. Only the locations travel to a worker."""

    shards: tuple[Location, ...]
    index_file: Location
    classes: tuple[str, ...]
    derived: Mapping[str, Location]  # the folder of each column that a feature made

    def __getstate__(self) -> dict[str, Any]:
        return {name: self.__dict__[name] for name in self.__dataclass_fields__}

    @cached_property
    def _index(self) -> dict[str, np.ndarray]:
        info = self.index_file.info()
        key = (str(self.index_file), info.size, info.mtime_ns)
        # Or each of a worker's many tasks would read it again, which grows with the rows squared.
        if (index := _LAST_INDEX.get(key)) is None:
            table = self.index_file.read_table(_INDEX_COLUMNS)
            index = {name: table[name].to_numpy() for name in _INDEX_COLUMNS}
            _LAST_INDEX.clear()
            if len(table) > _ROWS_WORTH_KEEPING:
                _LAST_INDEX[key] = index
        return index

    @property
    def labels(self) -> np.ndarray:
        return self._index["label"]

    @property
    def has_options(self) -> bool:
        return bool(self._index["options"][0])

    def options(self, rows: np.ndarray) -> np.ndarray | None:
        """How many options each of these items has. None where rows are not items."""
        return self._index["options"][rows] if self.has_options else None

    @cached_property
    def strata(self) -> np.ndarray:
        """What is balanced: the classes, but not the places of right options."""
        return np.zeros_like(self.labels) if self.has_options else self.labels

    @property
    def groups(self) -> np.ndarray:
        return self._index["group"]

    @property
    def folds(self) -> np.ndarray:
        return self._index["fold"]

    @property
    def digests(self) -> np.ndarray:
        return self._index["digest"]

    @property
    def roles(self) -> np.ndarray:
        return self._index["role"]

    @property
    def copies(self) -> np.ndarray:
        """Whether an earlier row of the same role has the same input and label."""
        return self._index["copy"]

    @property
    def families(self) -> np.ndarray:
        """Shared by a row and its copies, exact or edited, in whatever split."""
        return self._index["family"]

    @property
    def leaked(self) -> np.ndarray:
        """Whether a row has a copy in an earlier split, or a training row in a later one."""
        return self._index["leaked"]

    def in_shard(self, number: int) -> np.ndarray:
        bounds = np.array([number, number + 1], dtype=self._index["shard"].dtype)
        return np.arange(*np.searchsorted(self._index["shard"], bounds))

    def positions(self, rows: np.ndarray) -> np.ndarray:
        """In their shards, which also hold the rows that were skipped."""
        return self._index["position"][rows]

    def rows(self, *roles: Role) -> np.ndarray:
        return np.flatnonzero(np.isin(self._index["role"], roles))

    def training_rows(self) -> np.ndarray:
        return self.rows(Role.FIT, Role.CHOOSE, Role.HELD_OUT)

    def supplied(self) -> dict[str, np.ndarray]:
        """The rows of each split that came with the data, other than its training split."""
        splits = {role.name.lower(): self.rows(role) for role in (Role.VALIDATION, Role.TEST)}
        return {name: rows for name, rows in splits.items() if len(rows)}

    def ids(self, rows: np.ndarray) -> list[str]:
        return self.index_file.read_table(["id"])["id"].take(rows).to_pylist()

    def rows_in(self, whole: "Samples") -> np.ndarray:
        """Where its rows are in a table that holds them all, in the same order."""
        own, ids = (one.index_file.read_table(["id"])["id"] for one in (self, whole))
        return pc.index_in(own, ids.combine_chunks()).to_numpy()

    def write_rows(self, rows: np.ndarray, file: Location, **columns: np.ndarray) -> None:
        """An index of these rows alone, with some of its columns replaced."""
        table = self.index_file.read_table().take(rows)
        file.write_table(pa.table({name: table[name] for name in table.column_names} | columns))

    def write_index(self, labels: np.ndarray, file: Location) -> None:
        """Its own index, with other labels."""
        self.write_rows(np.arange(len(labels)), file, label=labels)

    def write_labelled_as(self, whole: "Samples", file: Location) -> None:
        self.write_index(whole.labels[self.rows_in(whole)], file)

    def dealt(self, rows: np.ndarray, labels: np.ndarray, seed: int) -> dict[str, np.ndarray]:
        """The columns that make these rows, with those labels, training rows of their own."""
        groups = np.unique(self.groups[rows], return_inverse=True)[1]
        folds = deal_folds(groups, labels, self.digests[rows], seed)
        return {"label": labels.astype(np.int32), "fold": folds, "role": roles_of(folds)}

    def by_shard(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Ascending `rows`, cut where the shard changes."""
        if len(rows):
            yield from np.split(rows, np.flatnonzero(np.diff(self._index["shard"][rows])) + 1)

    def take(self, rows: np.ndarray, columns: Sequence[str]) -> pa.Table:
        """The given rows, in the given order."""
        order = np.argsort(rows, kind="stable")
        pieces = [self._read(at, columns) for at in self.by_shard(rows[order])]
        return pa.concat_tables(pieces).take(np.argsort(order))

    def folder_of(self, column: str) -> Location:
        return self.derived.get(column, self.shards[0].parent)

    def _read(self, rows: np.ndarray, columns: Sequence[str]) -> pa.Table:
        """Of one shard."""
        shard, positions = self.shards[self._index["shard"][rows[0]]].name, self.positions(rows)
        read = [(self.folder_of(one) / shard).read_rows(one, positions) for one in columns]
        return pa.table(read, list(columns))

    def balanced(self, rows: np.ndarray, limit: int, seed: int) -> np.ndarray:
        """At most `limit` of `rows`, ascending, with the classes as even as they can be."""
        if len(rows) <= limit:
            return rows
        by_content = rows[np.argsort(self.digests[rows], kind="stable")]
        shuffled = np.random.default_rng(seed).permutation(by_content)
        order = np.argsort(self.strata[shuffled], kind="stable")
        labels = self.strata[shuffled[order]]
        turn = np.arange(len(rows)) - np.searchsorted(labels, labels)
        return np.sort(shuffled[order[np.lexsort((order, turn))[:limit]]])


def part_of(shard: Location) -> int:
    """Which of the source's parts it came from."""
    return int(shard.name.partition("-")[0])


def to_vectors(matrix: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix[0].size)


def to_bytes(matrix: np.ndarray) -> pa.Array:
    """For 8-bit values. Parquet reads these many times faster than lists of numbers."""
    content = pa.py_buffer(np.ascontiguousarray(matrix))
    return pa.Array.from_buffers(pa.binary(matrix[0].size), len(matrix), [None, content])


def from_vectors(column: pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_fixed_size_binary(column.type):
        content = bytearray().join(column.to_pylist())
        return np.frombuffer(content, np.uint8).reshape(len(column), column.type.byte_width)
    return (
        column.combine_chunks()
        .flatten()
        .to_numpy(zero_copy_only=False, writable=True)
        .reshape(len(column), -1)
    )
