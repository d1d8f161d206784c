"""WebDataset shards: tar files in which a sample's files follow each other, and share a name."""

import itertools
import json
import re
import tarfile
from collections.abc import Iterator, Sequence

from audit.data.formats.base import (
    FAULT,
    HEADER_RECORDS,
    MAX_LINE,
    Fault,
    Header,
    Record,
    TableFile,
)
from audit.data.names import is_hidden, is_image
from audit.errors import InputError

_SORT = "A sample's files must follow each other: pack them with tar --sort=name."


class WebDataset(TableFile):
    def header(self) -> Header:
        first = list(itertools.islice(self.records([]), HEADER_RECORDS))
        if first and all(record.keys() <= {"id", "image", FAULT} for record in first):
            raise InputError(
                f"{self} has no .cls or .json file beside its images, as a WebDataset shard does. "
                f"If it holds class folders, unpack it. {_SORT}"
            )
        return Header(list(dict.fromkeys(k for one in first for k in one if k is not FAULT)))

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        # Members are read from the stream, and never written anywhere.
        with self.file.open_stream() as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            files = (
                (one, *_key_and_kind(one.name))
                for one in archive
                if one.isfile() and not is_hidden(one.name.removeprefix("./"))
            )
            incomplete: set[str] = set()
            for key, members in itertools.groupby(files, lambda file: file[1]):
                described: Record = {}
                record: Record = {"id": key}
                for member, _, kind in members:
                    content = archive.extractfile(member)
                    assert content
                    if is_image(member.name):
                        # Beside a.jpg, a.mask.png is no sample.
                        if "." not in kind or "image" not in record:
                            record["image"] = content.read()
                    elif kind in ("cls", "label", "json"):
                        described |= self._fields(kind, content.read(MAX_LINE))
                if key in incomplete:
                    raise InputError(f"{self}: the files of {key!r} lie apart. {_SORT}")
                if ("image" in record) != bool(described):
                    incomplete.add(key)
                if "image" in record or described:
                    yield described | record

    def _fields(self, kind: str, content: bytes) -> Record:
        try:
            text = content.decode(self.settings.encoding)
            return dict(json.loads(text)) if kind == "json" else {"label": text}
        except (ValueError, TypeError, RecursionError):
            return {FAULT: Fault.UNREADABLE_LABEL}


def _key_and_kind(name: str) -> tuple[str, str]:
    """Words after a dot say what kind of file it is, whereas numbers belong to the sample."""
    kind = re.search(r"(\.[a-z][a-z_]*)*(\.[^./]*)?$", name, re.IGNORECASE)
    start = kind.start() if kind else len(name)
    return name[:start].removeprefix("./"), name[start + 1 :].lower()
