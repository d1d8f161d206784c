"""Gives a source the table of facts that data.metadata_file names."""

from dataclasses import replace
from itertools import islice

from audit.data.columns import METADATA_PREFIX
from audit.data.facts import Facts, key_among
from audit.data.formats.base import Table
from audit.data.headers import Lookup
from audit.data.parts import Source
from audit.data.rows import names_of, raw_rows
from audit.data.tables import explained, reader_of
from audit.errors import InputError
from audit.settings import DataSettings
from audit.storage import Location

_ROWS_TRIED = 200  # of each part


class Joining:
    def __init__(self, where: str, settings: DataSettings) -> None:
        self._file, self._settings = Location.parse(where), settings
        if (reader := reader_of(self._file.name)) is None or not self._file.exists():
            raise InputError(
                f"Cannot read {self._file}. Give --metadata a CSV, TSV, JSONL, Parquet or xlsx "
                "file. To judge a column of the source itself, name it in data.metadata."
            )
        plain = DataSettings(encoding=settings.encoding)
        self._table: Table = reader(self._file, plain)
        with explained(self._table):
            names = [one for one in self._table.header().names if one.strip()]
        self._header = Lookup(names, str(self._file))

    @property
    def for_the_source(self) -> DataSettings:
        """Without the columns that are here."""
        given, find = self._settings, self._header.find
        group = None if find(given.group or "") else given.group
        metadata = tuple(one for one in given.metadata if not find(one))
        return given.model_copy(update={"group": group, "metadata": metadata})

    def joined(self, source: Source) -> Source:
        given, header, info = self._settings, self._header, self._file.info()
        step = max(len(source.parts) // 20, 1)
        rows = [
            names_of(part, row)
            for part in source.parts[::step]
            for row, _ in islice(raw_rows(part), _ROWS_TRIED)
        ]
        with explained(self._table):
            key = key_among(self._table, header.names, rows)
        wanted = {METADATA_PREFIX + one: one for one in given.metadata} | {"group": given.group}
        parts = [(part, own) for part, one in wanted.items() if (own := header.find(one or ""))]
        stamp = ascii([str(self._file), info.size, info.mtime_ns])
        columns = tuple(one for one in header.names if one != key)
        facts = Facts(self._table, stamp, key, columns, tuple(parts))
        told = f"The table of metadata was joined by its column {key!r}."
        return replace(
            source,
            parts=tuple(replace(one, facts=facts) for one in source.parts),
            stamp=f"{source.stamp} {stamp}",
            notes=(*source.notes, told),
            first_files=(*source.first_files, self._file),
        )
