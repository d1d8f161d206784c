"""A source as pieces that workers read side by side, each into raw shards."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from audit.data.columns import MASK_PATH
from audit.data.formats.base import TableFile
from audit.data.parts import (
    FolderPart,
    Part,
    Source,
    likely_group_columns,
    unnamed_columns,
    without_rows,
)
from audit.data.rows import content_stamp, raw_rows, raw_shards
from audit.data.sampling import Sizes, sizes_of
from audit.data.tables import explained
from audit.data.task import Task
from audit.runs.executor import Executor, Flow, Returned
from audit.storage import Location


class Piece(NamedTuple):
    part: Part
    name: str  # starts with the number of the source's part that it is of
    rows: int | None
    is_stamped: bool  # whether the listing's sizes and times cover all that it holds


class Shard(NamedTuple):
    name: str
    rows: pa.Table
    root: Location  # where its paths start


@dataclass(frozen=True)
class _Reader:
    task: Task
    columns: tuple[Sequence[str], ...]  # named metadata, likely groups, and the unnamed rest
    most: int | None = None  # shards of a piece

    def __call__(self, part: Part, name: str) -> Iterator[tuple[Shard]]:
        for number, rows in enumerate(
            islice(raw_shards(part, self.task, *self.columns), self.most)
        ):
            yield (Shard(f"{name}-{number:05}", rows, part.root),)


class Reading:
    def __init__(self, source: Source, metadata: Sequence[str], executor: Executor) -> None:
        self._source, self._executor = source, executor
        columns = (metadata, likely_group_columns(source), unnamed_columns(source))
        self._read = _Reader(source.task, columns)
        numbered = [(part, number) for number, part in enumerate(source.parts)]
        files = [one for one in numbered if _is_a_file(one[0])]
        divided = iter(executor.map(_pieces_of, files, "Reading the source"))
        self._pieces = [
            piece
            for one in numbered
            for piece in (next(divided) if _is_a_file(one[0]) else _pieces_of(*one))
        ]

    def each(self, work: Callable[[Shard], Returned], title: str) -> list[Returned]:
        """What `work` gives for each shard."""
        if not (done := self._streamed(self._pieces, work, title)):
            raise without_rows(self._source)
        return done

    def first(self, work: Callable[[Shard], Returned], title: str) -> Returned:
        for piece in self._pieces:
            flow = Flow([piece[:2]], work, replace(self._read, most=1), batches=1)
            if done := self._executor.stream(flow, title):
                return done[0]
        raise without_rows(self._source)

    def sizes(self) -> Sizes:
        return sum(self.each(lambda shard: sizes_of(shard.rows), "Counting rows"), Counter())

    def stamps(self) -> list[str]:
        """They change with the source's content."""
        task, others = self._source.task, [one for one in self._pieces if not one.is_stamped]

        def stamp(shard: Shard) -> str:
            return content_stamp(shard.rows, task, shard.root)

        return [self._source.stamp, *self._streamed(others, stamp, "Looking for changes")]

    def _streamed(
        self, pieces: Sequence[Piece], work: Callable[[Shard], Returned], title: str
    ) -> list[Returned]:
        size = self._source.task.examined.shard_rows
        counts = [-(-one.rows // size) for one in pieces if one.rows is not None]
        batches = sum(counts) if len(counts) == len(pieces) else None
        flow = Flow([one[:2] for one in pieces], work, self._read, batches=batches)
        return self._executor.stream(flow, title)


def _is_a_file(part: Part) -> bool:
    return not isinstance(part, FolderPart) and isinstance(part.table, TableFile)


def _pieces_of(part: Part, number: int) -> list[Piece]:
    if isinstance(part, FolderPart):
        return [Piece(part, f"{number:05}", len(part.files), not part.masks)]
    pieces, before = list[Piece](), 0
    is_stamped = _is_a_file(part) and not ("image" in part.columns.names and _names_files(part))
    with explained(part.table):
        for table, rows in part.table.pieces():
            own = replace(part, table=table, rows_before=before)
            pieces.append(Piece(own, f"{number:05}-{len(pieces):05}", rows, is_stamped))
            before += rows or 0
    return pieces


def _names_files(part: Part) -> bool:
    return any("image" not in row or row.get(MASK_PATH) for row, _ in islice(raw_rows(part), 1))
