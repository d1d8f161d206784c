"""Writes records in the format of the table that they came from."""

import csv
import gzip
import io
import json
import struct
import tarfile
from collections.abc import Iterable, Sequence
from typing import Any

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


def write_records(
    part: TablePart,
    records: Iterable[Record],
    folder: Location,
    stem: str | None,
    added: Sequence[str],
) -> None:
    """Under the table's own name, unless a `stem` is given. Data from memory, Arrow files
    and folders of texts become Parquet."""
    if not (rows := list(records)):
        return
    table = part.table
    name = table.file.name if isinstance(table, TableFile) else "rows.parquet"
    if isinstance(table, Arrow | TextFiles):
        name = f"{table.file.name.removesuffix('.arrow')}.parquet"
    zipped = ".gz" * name.lower().endswith(".gz")
    if stem:
        ending = "-images-idx3-ubyte" if isinstance(table, Idx) else f".{suffix_of(name)}"
        name = stem + ending + zipped
    columns = list(dict.fromkeys([*filter(str.strip, part.header.names), *added]))
    files = {name: b""}
    match table:
        case Delimited():
            files[name] = _delimited(rows, columns, table.dialect()[0])
        case JsonRows():
            lines = [json.dumps(row) for row in rows]
            text = "[\n" + ",\n".join(lines) + "\n]" if table.is_document() else "\n".join(lines)
            files[name] = f"{text}\n".encode()
        case Spreadsheet():
            files[name] = _workbook(rows, columns)
        case Npz():
            files[name] = _npz(rows)
        case Idx():
            files[name], files[IDX_IMAGES.sub(r"labels\1idx1-ubyte", name)] = _idx(rows)
        case WebDataset():
            files[name] = _tar(rows)
        case _:
            files[name] = _parquet(rows, part, added)
    for file, content in files.items():
        (folder / file).write_bytes(gzip.compress(content, 6, mtime=0) if zipped else content)


def _delimited(rows: list[Record], columns: list[str], delimiter: str) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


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


def _parquet(rows: list[Record], part: TablePart, added: Sequence[str]) -> bytes:
    if isinstance(part.table, Parquet):
        schema = part.table.schema()
        fields = [one for one in schema if one.name not in added]
        schema = pa.schema(
            fields + [(name, pa.scalar(rows[0][name]).type) for name in added], schema.metadata
        )
        table = pa.Table.from_pylist(rows, schema)
    else:
        table = pa.table({name: _column([row.get(name) for row in rows]) for name in rows[0]})
    buffer = io.BytesIO()
    pq.write_table(table, buffer, compression="zstd")
    return buffer.getvalue()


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


def _tar(rows: list[Record]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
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
    return buffer.getvalue()
