"""Rows in one file and their labels in another, line by line, as in TweetEval and PIQA."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from audit.data.formats.base import BOM, Changes, Header, Record, TableFile
from audit.errors import InputError
from audit.storage import Location

_ROWS = re.compile(r"(?i)(.*?)[-_.]?(texts?|sentences|inputs?)?\.(txt|jsonl)")
_ENDINGS = ("labels.txt", "label.txt", "labels.lst", "labels")


def names_of_labels(name: str) -> list[str]:
    """That the file of labels beside this one may have."""
    if not (found := _ROWS.fullmatch(name)):
        return []
    marks = "_-." if found[1].rpartition("/")[2] else [""]
    return [found[1] + mark + ending for mark in marks for ending in _ENDINGS]


class Lines(TableFile):
    """A table of one column, without a header."""

    def header(self) -> Header:
        return Header(["text"])

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        return ({"text": line.removeprefix(BOM).rstrip("\r\n")} for line in self.lines())

    def rewrite(self, to: Location, changes: Changes, added: str | None) -> None:
        with self.text_output(to) as write:
            for line, change in zip(self.lines(), changes, strict=False):
                end = line[len(line.rstrip("\r\n")) :]
                if change is not None:
                    write(f"{change['text']}{end}" if change else line)


class Parallel(TableFile):
    def __init__(self, rows: TableFile, labels: Location) -> None:
        super().__init__(rows.file, rows.settings)
        self._rows, self._labels = rows, Lines(labels, rows.settings)
        self._spelling = names_of_labels(rows.file.name).index(labels.name)

    def header(self) -> Header:
        header = self._rows.header()
        told = "The labels were taken line by line from the file of labels beside each table."
        return replace(header, names=[*header.names, "label"], notes=[*header.notes, told])

    def files_at(self, file: Location) -> list[Location]:
        return [file, file.parent / names_of_labels(file.name)[self._spelling]]

    def takes_a_column(self) -> bool:
        return not isinstance(self._rows, Lines)

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        rows = self._rows.records([one for one in columns if one != "label"])
        for row, label in itertools.zip_longest(rows, self._labels.records([])):
            if row is not None and label is not None:
                yield row | {"label": label["text"]}
            elif (row or label or {}).get("text", "a row").strip():  # not a blank line at the end
                raise InputError(
                    f"{self} has {'more' if label is None else 'fewer'} rows than "
                    f"{self._labels.file.name} has lines, so the labels cannot be matched. Write "
                    "one row and one label a line."
                )

    def rewrite(self, to: Location, changes: Changes, added: str | None) -> None:
        of_rows, of_labels = itertools.tee(changes)
        own = (one and {k: v for k, v in one.items() if k != "label"} for one in of_rows)
        self._rows.rewrite(to, own, added)
        keys = (one and ({"text": one["label"]} if "label" in one else {}) for one in of_labels)
        self._labels.rewrite(self.files_at(to)[1], keys, None)
