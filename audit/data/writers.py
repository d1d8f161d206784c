"""Writes records in the format of the table that they came from."""

import csv
import gzip
import io
import json
import struct
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from audit.data.formats.arrays import IDX_IMAGES, Idx, Npz
from audit.data.formats.base import Record, TableFile
from audit.data.formats.grids import Delimited, Spreadsheet
from audit.data.formats.json_rows import JsonRows
from audit.data.formats.parquet import Arrow, Parquet
from audit.data.formats.text_files import TextFiles
from audit.data.formats.webdataset import WebDataset
from audit.data.parts import TablePart
from audit.data.tables import suffix_of
from audit.storage import Location

_BYTES_AT_ONCE, _BYTES_A_CELL = 32 * 2**20, 64


def write_records(
    part: TablePart,
    records: Iterable[Record],
    folder: Location,
    stem: str | None,
    added: Sequence[str],
) -> None:
    """Under the table's own name, unless a `stem` is given. Data from memory, Arrow files
    and folders of texts become Parquet."""
    if (first := next(rest := iter(records), None)) is None:
        return
    rows = chain([first], rest)
    table = part.table
    name = table.file.name if isinstance(table, TableFile) else "rows.parquet"
    if isinstance(table, Arrow | TextFiles):
        name = f"{table.file.name.removesuffix('.arrow')}.parquet"
    zipped = ".gz" * name.lower().endswith(".gz")
    if stem:
        ending = "-images-idx3-ubyte" if isinstance(table, Idx) else f".{suffix_of(name)}"
        name = stem + ending + zipped
    columns = list(dict.fromkeys([*filter(str.strip, part.header.names), *added]))
    with _opened(folder / name) as stream:
        match table:
            case Delimited():
                _delimited(stream, rows, columns, table.dialect()[0])
            case JsonRows():
                _json(stream, rows, table.is_document())
            case Spreadsheet():
                stream.write(_workbook(list(rows), columns))
            case Npz():
                stream.write(_npz(list(rows)))
            case Idx():
                images, labels = _idx(list(rows))
                stream.write(images)
                with _opened(folder / IDX_IMAGES.sub(r"labels\1idx1-ubyte", name)) as beside:
                    beside.write(labels)
            case WebDataset():
                _tar(stream, rows)
            case _:
                _parquet(stream, rows, part, added)


@contextmanager
def _opened(file: Location) -> Iterator[Any]:
    with file.output() as stream:
        if not file.is_zipped:
            yield stream
            return
        with gzip.GzipFile("", "wb", 6, stream, mtime=0) as zipped:
            yield zipped


def _batches(rows: Iterable[Record]) -> Iterator[list[Record]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(map(_size, row.values()))
        if size > _BYTES_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _size(value: Any) -> int:
    content = value.get("bytes") if isinstance(value, dict) else value
    return _BYTES_A_CELL + (len(content) if isinstance(content, str | bytes) else 0)


def _delimited(stream: IO[bytes], rows: Iterable[Record], columns: list[str], mark: str) -> None:
    for number, batch in enumerate(_batches(rows)):
        writer = csv.DictWriter(text := io.StringIO(), columns, "", "ignore", delimiter=mark)
        if not number:
            writer.writeheader()
        writer.writerows(batch)
        stream.write(text.getvalue().encode())


def _json(stream: IO[bytes], rows: Iterable[Record], as_array: bool) -> None:
    start, between, end = ("[\n", ",\n", "\n]\n") if as_array else ("", "\n", "\n")
    for number, batch in enumerate(_batches(rows)):
        stream.write(
            ((between if number else start) + between.join(map(json.dumps, batch))).encode()
        )
    stream.write(end.encode())


def _workbook(rows: list[Record], columns: list[str]) -> bytes:
    import openpyxl

    book, buffer = openpyxl.Workbook(), io.BytesIO()
    sheet = book.worksheets[0]
    for values in [columns, *([row.get(name) for name in columns] for row in rows)]:
        sheet.append(values)
    for cell in (cell for row in sheet.iter_rows() for cell in row):
        if isinstance(cell.value, str):
            cell.data_type = "s"  # or text that starts with = would become a formula
    book.save(buffer)
    return buffer.getvalue()


def _parquet(
    stream: IO[bytes], rows: Iterable[Record], part: TablePart, added: Sequence[str]
) -> None:
    batches = _batches(rows)
    if not isinstance(part.table, Parquet):
        # Only all of a column shows its kind.
        whole = list(rows)
        table = pa.table({name: _column([row.get(name) for row in whole]) for name in whole[0]})
        pq.write_table(table, stream, compression="zstd")
        return
    first, schema = next(batches), part.table.schema()
    fields = [one for one in schema if one.name not in added]
    fields += [(name, pa.scalar(first[0][name]).type) for name in added]
    schema = pa.schema(fields, schema.metadata)
    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for batch in chain([first], batches):
            writer.write_table(pa.Table.from_pylist(batch, schema))


def _column(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except pa.ArrowException:  # a DataFrame's column can mix kinds
        return pa.array([None if one is None else str(one) for one in values])


def _stacked(rows: list[Record]) -> np.ndarray:
    images = [Image.open(io.BytesIO(row["image"])) for row in rows]
    mode = "L" if all(one.mode == "L" for one in images) else "RGB"
    return np.array([one.convert(mode) for one in images])


def _npz(rows: list[Record]) -> bytes:
    arrays, buffer = {}, io.BytesIO()
    for split in dict.fromkeys(row["split"] for row in rows):
        own, prefix = [row for row in rows if row["split"] == split], f"{split}_".lstrip("_")
        arrays[f"{prefix}images"] = _stacked(own)
        arrays[f"{prefix}labels"] = np.array([np.atleast_1d(row["label"]) for row in own])
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def _idx(rows: list[Record]) -> tuple[bytes, bytes]:
    images = _stacked(rows)
    labels = struct.pack(">2I", 0x801, len(rows)) + bytes(row["label"] for row in rows)
    return struct.pack(">4I", 0x803, *images.shape) + images.tobytes(), labels


def _tar(stream: IO[bytes], rows: Iterable[Record]) -> None:
    with tarfile.open(fileobj=stream, mode="w|") as archive:
        for row in rows:
            image = row.pop("image")
            members = {str(Image.open(io.BytesIO(image)).format).lower(): image}
            members["json"] = json.dumps(row).encode()
            if "label" in row:
                members["cls"] = str(row["label"]).encode()
            for kind, content in members.items():
                member = tarfile.TarInfo(f"{row['id']}.{kind}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
