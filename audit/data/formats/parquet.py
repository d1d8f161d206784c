"""Parquet, with what Hugging Face and this package store in its metadata."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from audit.data.formats.base import Header, Record, TableFile

SETTINGS_KEY = "shortcut-audit"
BATCH_ROWS = 256


class Parquet(TableFile):
    def header(self) -> Header:
        return header_of(pq.read_schema(self.file.path, filesystem=self.file.filesystem))

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        with self.file.filesystem.open_input_file(self.file.path) as opened:
            for batch in pq.ParquetFile(opened).iter_batches(BATCH_ROWS, columns=columns):
                yield from batch.to_pylist()


def header_of(schema: pa.Schema) -> Header:
    def stored(key: str) -> Any:
        return json.loads((schema.metadata or {}).get(key.encode(), "{}"))

    features = stored("huggingface").get("info", {}).get("features", {})
    names = {
        column: feature["names"]
        for column, feature in features.items()
        if isinstance(feature, dict) and isinstance(feature.get("names"), list)
    }
    return Header(schema.names, class_names=names, stored_settings=stored(SETTINGS_KEY))
