"""Parquet and Arrow files, with what Hugging Face and this package store in its metadata."""

import copy
import json
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from audit.data.formats.base import Header, Record, Table, TableFile, gathered

SETTINGS_KEY = "shortcut-audit"
BATCH_ROWS = 256


class Parquet(TableFile):
    row_groups: range | None = None  # if it is a piece

    def schema(self) -> pa.Schema:
        return pq.read_schema(self.file.path, filesystem=self.file.filesystem)

    def header(self) -> Header:
        return header_of(self.schema())

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        with self.file.filesystem.open_input_file(self.file.path) as opened:
            file = pq.ParquetFile(opened)
            # Asked for several row groups, Arrow would keep all that it has read.
            for group in self.row_groups or range(file.num_row_groups):
                for batch in file.iter_batches(BATCH_ROWS, [group], columns, use_threads=False):
                    yield from batch.to_pylist()

    def pieces(self) -> Sequence[tuple[Table, int | None]]:
        found = pq.read_metadata(self.file.path, filesystem=self.file.filesystem)
        groups = map(found.row_group, range(found.num_row_groups))
        pieces = []
        for row_groups, rows in gathered([(one.num_rows, one.total_byte_size) for one in groups]):
            pieces.append((piece := copy.copy(self), rows))
            piece.row_groups = row_groups
        return pieces


class Arrow(Parquet):
    """As Hugging Face's `save_to_disk` writes them."""

    def schema(self) -> pa.Schema:
        with self.file.open_stream() as stream:
            return pa.ipc.open_stream(stream).schema

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        with self.file.open_stream() as stream:
            for batch in pa.ipc.open_stream(stream):
                yield from batch.select(list(columns)).to_pylist()

    def pieces(self) -> Sequence[tuple[Table, int | None]]:
        return [(self, None)]


def header_of(schema: pa.Schema) -> Header:
    def stored(key: str) -> Any:
        return json.loads((schema.metadata or {}).get(key.encode(), "{}"))

    features = stored("huggingface").get("info", {}).get("features", {})
    names = {
        column: feature["names"]
        for column, outer in features.items()
        for feature in [outer.get("feature", outer) if isinstance(outer, dict) else outer[0]]
        if isinstance(feature, dict) and isinstance(feature.get("names"), list)
    }
    return Header(schema.names, class_names=names, stored_settings=stored(SETTINGS_KEY))
