"""Which reader a file gets, and what its failures mean."""

import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from audit.data.formats.arrays import IDX_IMAGES, Idx
from audit.data.formats.base import Table, TableFile
from audit.data.formats.delimited import Delimited
from audit.data.formats.json_rows import JsonRows
from audit.data.formats.logs import InspectLog, as_a_log
from audit.data.formats.npz import Npz
from audit.data.formats.parquet import Arrow, Parquet
from audit.data.formats.webdataset import WebDataset
from audit.data.formats.workbook import Workbook
from audit.errors import InputError
from audit.settings import DataSettings
from audit.storage import Location

READERS: dict[str, type[TableFile]] = {
    **dict.fromkeys(("csv", "tsv", "txt"), Delimited),
    **dict.fromkeys(("jsonl", "ndjson", "json"), JsonRows),
    "parquet": Parquet,
    "arrow": Arrow,
    "xlsx": Workbook,
    "npz": Npz,
    "tar": WebDataset,
    "eval": InspectLog,
}
_BROKEN_FILE = (
    OSError, EOFError, KeyError, SyntaxError, ValueError,
    pa.ArrowException, struct.error, tarfile.TarError, zipfile.BadZipFile, zlib.error,
)  # fmt: skip


def suffix_of(name: str) -> str:
    return name.lower().removesuffix(".gz").rpartition(".")[2]


def reader_of(name: str) -> type[TableFile] | None:
    return Idx if IDX_IMAGES.search(name) else READERS.get(suffix_of(name))


def table_at(file: Location, settings: DataSettings) -> TableFile:
    """For a file that has a reader."""
    reader = reader_of(file.name)
    assert reader
    with explained(table := reader(file, settings)):
        return as_a_log(table) if isinstance(table, JsonRows) else table


@contextmanager
def explained(table: Table) -> Iterator[None]:
    try:
        yield
    except _BROKEN_FILE as error:
        if isinstance(error, InputError) or not isinstance(table, TableFile):
            raise
        raise InputError(
            f"Cannot read {table} ({error}). Check that the file is whole, and of the kind "
            "that its name says."
        ) from error
