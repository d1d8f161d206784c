"""Table files as a header and a stream of records."""

import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from audit.errors import InputError
from audit.storage import Location

Record = dict[str, Any]

SUFFIXES = ("csv", "tsv", "jsonl", "ndjson", "json", "parquet")
SETTINGS_KEY = "shortcut-audit"
_BATCH_ROWS = 256
_HEADER_RECORDS = 100


def table_format(name: str) -> str | None:
    suffix = name.lower().removesuffix(".gz").rpartition(".")[2]
    return suffix if suffix in SUFFIXES else None


def read_header(file: Location) -> list[str]:
    with _explained(file):
        if table_format(file.name) == "parquet":
            names = _parquet_schema(file).names
        elif table_format(file.name) in ("csv", "tsv"):
            with _delimited(file) as relation:
                names = relation.columns
        else:
            first = itertools.islice(_json_lines(file), _HEADER_RECORDS)
            names = list(dict.fromkeys(name for record in first for name in record))
    if not names:
        raise InputError(f"{file} is empty. Give a table with a header and rows.")
    return names


def read_records(file: Location, columns: Sequence[str]) -> Iterator[Record]:
    """Records that hold at least `columns`, where the file gives them a value."""
    with _explained(file):
        if table_format(file.name) == "parquet":
            with file.filesystem.open_input_file(file.path) as opened:
                for batch in pq.ParquetFile(opened).iter_batches(_BATCH_ROWS, columns=columns):
                    yield from batch.to_pylist()
        elif table_format(file.name) in ("csv", "tsv"):
            with _delimited(file) as relation:
                for batch in relation.to_arrow_reader(_BATCH_ROWS):
                    yield from batch.to_pylist()
        else:
            yield from _json_lines(file)


def stored_class_names(file: Location, column: str) -> list[str]:
    """The names that Hugging Face keeps in a Parquet file for an integer label."""
    features = stored_json(file, "huggingface").get("info", {}).get("features", {})
    return features.get(column, {}).get("names", [])


def stored_json(file: Location, key: str) -> Any:
    if table_format(file.name) != "parquet":
        return {}
    return json.loads((_parquet_schema(file).metadata or {}).get(key.encode(), "{}"))


def _parquet_schema(file: Location) -> pa.Schema:
    return pq.read_schema(file.path, filesystem=file.filesystem)


def _json_lines(file: Location) -> Iterator[Record]:
    with file.open_text() as lines:
        for number, line in enumerate(lines, start=1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise InputError(
                    f"{file}, line {number}: not a JSON object. Write one whole object a line."
                )
            yield record


@contextmanager
def _delimited(file: Location) -> Iterator[duckdb.DuckDBPyRelation]:
    with file.text_copy() as path, duckdb.connect(config={"threads": 1}) as connection:

        def read(**dialect: Any) -> duckdb.DuckDBPyRelation:
            # Left to guess, DuckDB may take "#" for a comment or drop leading rows.
            return connection.read_csv(
                path, header=True, all_varchar=True, skiprows=0, comment="", **dialect
            )

        def count(**dialect: Any) -> int | None:
            try:
                return read(**dialect).shape[0]
            except duckdb.Error:
                return None

        quoted: dict[str, Any] = {"quotechar": '"', "escapechar": '"'}
        if table_format(file.name) == "csv":
            yield read(**quoted)
            return
        # Many TSV files are written without quoting, where a stray quote would swallow rows.
        plain = {"sep": "\t", "quotechar": "", "escapechar": ""}
        quoted["sep"] = "\t"
        yield read(**(quoted if count(**plain) in (None, count(**quoted)) else plain))


@contextmanager
def _explained(file: Location) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    except duckdb.Error as error:
        cause = " ".join(str(error).splitlines()[:3])
        raise InputError(
            f"{file} is not a regular table. Check that the first line is the header, that every "
            f"row has as many fields, and that quotes are closed. ({cause[:300]})"
        ) from error
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {file}: {error}. Check that the file is whole.") from error
