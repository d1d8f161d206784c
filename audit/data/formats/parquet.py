"""Parquet and Arrow files, with what Hugging Face and this package store in its metadata."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from audit.data.formats.base import Header, Record, TableFile

SETTINGS_KEY = "shortcut-audit"
BATCH_ROWS = 256


class Parquet(TableFile):
    def schema(self) -> pa.Schema:
        return pq.read_schema(self.file.path, filesystem=self.file.filesystem)

    def header(self) -> Header:
        return header_of(self.schema())

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        with self.file.filesystem.open_input_file(self.file.path) as opened:
            for batch in pq.ParquetFile(opened).iter_batches(BATCH_ROWS, columns=columns):
                yield from batch.to_pylist()


class Arrow(Parquet):
    """As Hugging Face's `save_to_disk` writes them."""

    def schema(self) -> pa.Schema:
        with self.file.open_stream() as stream:
            return pa.ipc.open_stream(stream).schema

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        with self.file.open_stream() as stream:
            for batch in pa.ipc.open_stream(stream):
                yield from batch.select(list(columns)).to_pylist()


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
