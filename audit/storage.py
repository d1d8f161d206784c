"""Paths on any filesystem that Arrow supports."""

import io
import json
import os
import posixpath
import re
import shutil
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.fs as pafs
import pyarrow.parquet as pq

from audit.errors import InputError, RunError

PARTIAL = ".partial"
_LARGE_ROW, _GROUP_BYTES = 2**13, 2**18
_OPTIONS = re.compile(r"\?\w+=[^&?]*(&\w+=[^&?]*)*$")


def _escaped(uri: str) -> str:
    """A path may be written as it is. Only a last `?name=value` holds a bucket's options."""
    options = None if uri.lower().startswith("file:") else _OPTIONS.search(uri)
    path, query = (uri[: options.start()], options[0]) if options else (uri, "")
    scheme, host, path = re.split(r"(://[^/]*)", path, maxsplit=1)
    path = re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", path)
    return scheme + host + quote(path, "/%:@+=", errors="surrogateescape") + query


@dataclass(frozen=True)
class Location:
    """A file or folder. It pickles, so that workers can be handed one."""

    filesystem: pafs.FileSystem
    path: str

    @classmethod
    def parse(cls, where: str | os.PathLike[str]) -> "Location":
        text = os.fspath(where)
        if "://" not in text:
            return cls(pafs.LocalFileSystem(), os.path.abspath(os.path.expanduser(text)))
        try:
            filesystem, path = pafs.FileSystem.from_uri(_escaped(text))
            filesystem.get_file_info(path)
        except (OSError, pa.ArrowException) as error:
            raise InputError(
                f"Cannot open {text} ({error}). Check the URI, the endpoint and the credentials."
            ) from None
        return cls(filesystem, path.rstrip("/"))

    def __truediv__(self, name: str) -> "Location":
        return Location(self.filesystem, posixpath.normpath(posixpath.join(self.path, name)))

    def __str__(self) -> str:
        return self.path if self.is_local else f"{self.filesystem.type_name}://{self.path}"

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, pafs.LocalFileSystem)

    @property
    def is_zipped(self) -> bool:
        return self.name.lower().endswith(".gz")

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> "Location":
        return Location(self.filesystem, posixpath.dirname(self.path))

    def holds(self, inner: "Location") -> bool:
        """Whether that is this folder or lies in it. A link can lead into it, or out of it."""
        own, other = (
            os.path.realpath(one.path) if one.is_local else str(one) for one in (self, inner)
        )
        return f"{other}/".startswith(f"{own}/")

    def info(self) -> pafs.FileInfo:
        return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        return self.info().type != pafs.FileType.NotFound

    def is_folder(self) -> bool:
        return self.info().type == pafs.FileType.Directory

    def entries(self, recursive: bool = False) -> list[pafs.FileInfo]:
        selector = pafs.FileSelector(self.path, recursive=recursive, allow_not_found=True)
        return sorted(self.filesystem.get_file_info(selector), key=lambda entry: entry.path)

    def remove(self) -> None:
        if self.is_folder():
            self.filesystem.delete_dir(self.path)
        elif self.exists():
            self.filesystem.delete_file(self.path)

    def read_bytes(self) -> bytes:
        with self.filesystem.open_input_stream(self.path, compression=None) as stream:
            return stream.read()

    def write_bytes(self, content: bytes) -> None:
        """Readers see the old content or the new, never a part."""
        with self.output() as stream:
            stream.write(content)

    def copy_from(self, source: "Location") -> None:
        if not self.is_local:  # an upload would end, and be kept, where the reading fails
            return self.write_bytes(source.read_bytes())
        with source.filesystem.open_input_stream(source.path, None) as stream, self.output() as to:
            shutil.copyfileobj(stream, to, 2**20)

    @contextmanager
    def output(self) -> Iterator[IO[bytes]]:
        """A bucket keeps what was written before a failure, so a manifest must vouch for it."""
        # A bucket has no rename, and needs none: an object appears when its upload ends.
        target = Location(self.filesystem, f"{self.path}.{uuid.uuid4().hex}{PARTIAL}")
        target = target if self.is_local else self
        try:
            if self.is_local:
                self.filesystem.create_dir(self.parent.path)
            with self.filesystem.open_output_stream(target.path, compression=None) as stream:
                yield stream
            if self.is_local:
                self.filesystem.move(target.path, self.path)
        except BaseException as error:
            with suppress(OSError):
                if self.is_local:  # in a bucket, that is the intact old object
                    target.remove()
            if not isinstance(error, OSError):
                raise
            raise RunError(
                f"Cannot write {self} ({error}). Free some space or mend the storage, and repeat "
                "the command to resume."
            ) from error

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    def write_json(self, content: Any) -> None:
        self.write_bytes(json.dumps(content, indent=1, allow_nan=False).encode())

    def read_table(self, columns: list[str] | None = None) -> pa.Table:
        with self.filesystem.open_input_file(self.path) as file:
            return pq.ParquetFile(file).read(columns=columns, use_threads=False)

    def read_rows(self, column: str, rows: np.ndarray) -> pa.ChunkedArray:
        """It reads only the row groups that hold them."""
        with self.filesystem.open_input_file(self.path) as opened:
            about = (file := pq.ParquetFile(opened)).metadata
            sizes = np.array([about.row_group(at).num_rows for at in range(about.num_row_groups)])
            group = np.searchsorted(sizes.cumsum(), rows, side="right")
            needed = np.isin(np.arange(len(sizes)), group)
            read = file.read_row_groups(np.flatnonzero(needed), [column], use_threads=False)
            return read[0].take(rows - (sizes * ~needed).cumsum()[group])

    def write_table(self, table: pa.Table) -> None:
        """Large rows, such as images, get small row groups, so that a few are cheap to read."""
        buffer, row_bytes = io.BytesIO(), table.nbytes // max(len(table), 1)
        group = -(-_GROUP_BYTES // row_bytes) if row_bytes >= _LARGE_ROW else None
        # Measurements seldom repeat, so a dictionary of them would only cost time and space.
        # Vectors get none either, since Parquet knows them by a longer path than their name.
        repeating = [one.name for one in table.schema if not pa.types.is_floating(one.type)]
        pq.write_table(table, buffer, group, compression="zstd", use_dictionary=repeating)
        self.write_bytes(buffer.getvalue())

    def open_stream(self) -> IO[bytes]:
        """Decompressed, when the name says so."""
        compression = "gzip" if self.is_zipped else None
        return self.filesystem.open_input_stream(self.path, compression, buffer_size=2**16)

    def read_span(self, start: int, size: int) -> bytes:
        with self.filesystem.open_input_file(self.path) as file:
            return file.read_at(size, start)

    def open_text(self, encoding: str, span: tuple[int, int] | None = None) -> io.TextIOWrapper:
        """Bytes that do not decode become lone surrogates, so that their line can be named."""
        stream = io.BytesIO(self.read_span(*span)) if span else self.open_stream()
        return io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")

    def listed(self, path: str) -> "Location":
        """The file that a manifest in this folder means, even one that another system wrote."""
        tidied = path.strip().replace("\\", "/").replace("\0", "")
        forms = (unicodedata.normalize(form, tidied) for form in ("NFC", "NFD"))
        names = list(dict.fromkeys([*[path] * ("\0" not in path), tidied, *forms]))
        files = (self / name for name in names if len(names) > 1)
        return next(filter(Location.exists, files), self / tidied)
