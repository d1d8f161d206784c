"""A table of facts about the rows, such as their sites, which is joined by id or file name."""

import functools
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from audit.data.formats.base import FAULT, Record, Table
from audit.data.names import is_image
from audit.errors import InputError

UNMATCHED = "unmatched"  # a row's column, which is filled if the table has no line for it

_Steps = tuple[str, ...]
_Lines = Mapping[str, list[tuple[_Steps, Record]]]  # by the last step of their key


@dataclass(frozen=True)
class Facts:
    table: Table = field(compare=False)
    stamp: str
    key: str
    columns: tuple[str, ...]  # but for the key
    parts: tuple[tuple[str, str], ...] = ()  # a row's column, and the one here that fills it

    def about(self, names: Iterable[str | None]) -> Record | None:
        """The line for a row that has one of these names."""
        found = _matching(_lines_of(self), names)
        if any(one != found[0] for one in found[1:]):
            raise InputError(
                f"{self.table} has lines that differ for {found[0][self.key]!r} in its column "
                f"{self.key!r}. Keep one line for each sample, or write whole paths."
            )
        return found[0] if found else None


def key_among(table: Table, columns: Sequence[str], rows: Sequence[Sequence[str | None]]) -> str:
    """The column that names the most of these rows, given by their names."""
    records = list(table.records(columns))
    counts = {
        column: sum(len(_matching(lines, names)) > 0 for names in rows)
        for column in columns
        for lines in [_by_last_step(records, column)]
        if 2 * len(lines) > len(records) or len(columns) == 1  # ages would match some ids too
    }
    if not any(counts.values()):
        example = next(filter(None, rows[0])) if rows else ""
        raise InputError(
            f"{table}: no column holds the samples' ids or file names, such as {example!r}. Add "
            "one, with a line for each sample."
        )
    return max(counts, key=counts.__getitem__)


@functools.lru_cache(1)
def _lines_of(facts: Facts) -> _Lines:
    return _by_last_step(facts.table.records([facts.key, *facts.columns]), facts.key)


def _by_last_step(records: Iterable[Record], column: str) -> _Lines:
    lines: dict[str, list[tuple[_Steps, Record]]] = {}
    for record in records:
        if FAULT not in record and isinstance(key := record.get(column), str | int | float):
            steps = _steps(str(key).removesuffix(".0") if isinstance(key, float) else str(key))
            lines.setdefault("/".join(steps[-1:]), []).append((steps, record))
    return {name: own for name, own in lines.items() if name}


def _matching(lines: _Lines, names: Iterable[str | None]) -> list[Record]:
    """One path may leave off the other's first folders."""
    for steps in filter(None, map(_steps, filter(None, names))):
        if found := [
            record
            for own, record in lines.get(steps[-1], ())
            if own[-len(steps) :] == steps[-len(own) :]
        ]:
            return found
    return []


def _steps(name: str) -> _Steps:
    name = unicodedata.normalize("NFC", name.strip())
    if is_image(name) or name.lower().endswith(".txt"):
        name = posixpath.splitext(name)[0]
    return tuple(one for one in re.split(r"[/\\]", name) if one not in ("", "."))
