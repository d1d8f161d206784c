"""A source is a list of parts, each of which one task can read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from audit.data.choices.layouts import require_the_question
from audit.data.columns import Columns, find_columns, is_a_group_name
from audit.data.facts import Facts
from audit.data.formats.base import HEADER_RECORDS, Header, Record, Table
from audit.data.formats.logs import Log
from audit.data.formats.text_files import SampleFile, TextFiles
from audit.data.image_folder import folder_of_images
from audit.data.names import split_in_name, with_training
from audit.data.nested import Nested, nested_in, value_at
from audit.data.tables import explained
from audit.data.task import Task
from audit.errors import InputError
from audit.settings import DataSettings, StoredSettings
from audit.storage import Location

_MOST_UNNAMED = 200


@dataclass(frozen=True)
class FolderPart:
    root: Location
    prefix: str
    files: tuple[SampleFile, ...]
    masks: str | None = None  # a folder laid out like the root
    facts: Facts | None = None


@dataclass(frozen=True)
class TablePart:
    table: Table
    root: Location  # where its images' paths start
    name: str  # below the source
    prefix: str
    header: Header
    columns: Columns
    split: str  # of the rows that do not name their own
    settings: DataSettings
    constants: Mapping[str, str | None]  # columns that its path holds, and not the table
    nested: Nested = field(default_factory=dict)
    rows_before: int = 0  # if it is a piece of a table
    facts: Facts | None = None

    def records(self, columns: Iterable[str]) -> Iterator[Record]:
        stored = {self.nested.get(one, [one])[0] for one in columns} - self.constants.keys()
        with explained(self.table):
            for record in self.table.records(sorted(stored)):
                record.update(self.constants)
                record.update({name: value_at(record, at) for name, at in self.nested.items()})
                yield record

    def split_called(self, name: str) -> str | None:
        """Of a row that has this in its split column."""
        if not (name := name.strip()):
            return self.split
        return self.settings.splits.get(name) or split_in_name(name, of_table=True)


Part = FolderPart | TablePart


@dataclass(frozen=True)
class Origin:
    """One of the things that were given: SOURCE, --validation or --test."""

    root: Location  # where its parts' names start
    parts: int  # how many of the source's are its own, in their order
    split: str | None = None  # if all its rows were given as one
    whole: bool = False  # whether the folder itself was given, and not a file in it
    files: tuple[str, ...] = ()  # all in that folder that belong to the dataset
    masks: tuple[str, ...] = ()  # those of them that were taken for masks


@dataclass(frozen=True)
class Source:
    name: str
    task: Task
    parts: tuple[Part, ...]
    stamp: str  # changes when a listed file's path, size or time does
    passed_over: tuple[str, ...] = ()  # files that are no samples
    notes: tuple[str, ...] = ()  # on how it was read
    origins: tuple[Origin, ...] = ()
    first_files: tuple[Location, ...] = ()  # one of each place that workers must see
    given: tuple[str | None, ...] = (None,)  # the source, validation and test; None in memory
    stored_settings: StoredSettings = field(default_factory=StoredSettings)
    implied: Mapping[str, Any] = field(default_factory=dict)  # settings for reading its labels

    def label_settings(self, given: DataSettings) -> DataSettings:
        usual = DataSettings()
        unset = [name for name in self.implied if getattr(given, name) == getattr(usual, name)]
        return given.model_copy(update={name: self.implied[name] for name in unset})

    @property
    def folders(self) -> list[Location]:
        return [one.root for one in self.origins if one.whole or one.files]

    @property
    def logs(self) -> list[str]:
        """Its files that also hold a model's answers."""
        tables = (part.table for part in self.parts if isinstance(part, TablePart))
        return [str(one.file) for one in tables if isinstance(one, Log)]

    def joined(self, other: "Source", called: str) -> "Source":
        require_same_task(self.task, other.task, called)
        names = ("parts", "passed_over", "notes", "origins", "first_files")
        both = {name: getattr(self, name) + getattr(other, name) for name in names}
        return replace(self, stamp=f"{self.stamp} {called} {other.stamp}", **both)


def with_training_rows(source: Source) -> Source:
    """Where a column names the splits. It reads only as far as the first training row."""
    named: dict[str, str | None] = {}
    tables = [part for part in source.parts if isinstance(part, TablePart)]
    for part in tables:
        column = part.columns.names.get("split")
        for cell in (one.get(column) for one in part.records([column])) if column else [None]:
            name = "" if cell is None else str(cell).strip()
            if (split := part.split_called(name)) in ("train", None):
                return source
            named[name] = split
    splits = with_training(named)
    if not (first := [name for name in named if name and splits[name] == "train"]):
        return source
    settings = tables[0].settings.splits | dict.fromkeys(first, "train")
    parts = (
        replace(one, settings=one.settings.model_copy(update={"splits": settings}))
        for one in tables
    )
    told = f"No row is for training, so those of the split {first[0]!r} stood in for such rows."
    return replace(source, parts=tuple(parts), notes=(*source.notes, told))


def is_in_memory(part: object) -> bool:
    """Whether it is a part that only the driver can read."""
    return isinstance(part, TablePart) and part.table.on_the_driver


def implied_by(part: Part) -> dict[str, Any]:
    """A class that a folder or a table's schema declares is one class, whatever its name."""
    if isinstance(part, FolderPart) or isinstance(part.table, TextFiles):
        return {"separator": "", "unlabelled": ()}
    names = part.header.class_names.get(part.columns.names.get("label", ""))
    return {"separator": "", "unlabelled": ("-1",) * ("-1" not in names)} if names else {}


def likely_group_columns(source: Source) -> list[str]:
    return sorted(filter(is_a_group_name, _other_columns(source)))


def unnamed_columns(source: Source) -> list[str]:
    """Those that play no part. Any of them might give the label away."""
    return _other_columns(source)[:_MOST_UNNAMED]


def _other_columns(source: Source) -> list[str]:
    tables = [part for part in source.parts if isinstance(part, TablePart)]
    own = [column for part in tables for column in part.columns.others]
    for facts in filter(None, (part.facts for part in source.parts[:1])):
        own += [one for one in facts.columns if one not in dict(facts.parts).values()]
    return list(dict.fromkeys(own))


def table_part(
    table: Table,
    root: Location,
    name: str,
    own: str,
    forced: str | None,
    settings: DataSettings,
    labelled: bool = True,
    constants: Mapping[str, str | None] | None = None,
) -> TablePart:
    """`own` is the split that its name gives, and `forced` the one that a flag does."""
    with explained(table):
        header = table.header()
        nested = nested_in(table, header.names, settings.named_columns)
    if not header.names:
        raise InputError(f"{table} is empty. Give a table with a header and rows.")
    constants = {name: one for name, one in (constants or {}).items() if name not in header.names}
    opened = {path[0] for path in nested.values()} - set(settings.named_columns)
    names = [*(one for one in header.names if one not in opened), *nested, *constants]
    header, split = replace(header, names=names), forced or own
    # Public benchmarks ship test files without labels. One given by a flag must have them.
    labelled = labelled and (split == "train" or bool(forced))
    columns = find_columns(header.names, settings, str(table), split == "train", labelled)
    if forced:
        columns.names.pop("split", None)
    prefix = f"{forced}/" if forced else ""
    part = TablePart(table, root, name, prefix, header, columns, split, settings, constants, nested)
    if columns.task.beside and settings.image_folder is None:
        first = list(islice(part.records([columns.names["image"]]), HEADER_RECORDS))
        folder = folder_of_images(root, [one.get(columns.names["image"]) for one in first])
        part = replace(part, settings=settings.model_copy(update={"image_folder": folder}))
    asked = columns.task.fields[0].columns or settings.context or columns.task.beside
    if columns.task.has_options and not asked:
        first = list(islice(part.records(names), HEADER_RECORDS))
        require_the_question(first, columns.task, columns.others, str(table))
    return part


def on_tables(parts: Sequence[TablePart]) -> list[str]:
    """What was taken for what."""
    told = [note for part in parts for note in part.header.notes]
    told += [part.columns.told for part in parts]
    folders = (part.settings.image_folder for part in parts if part.columns.task.beside)
    told += [f"The images were taken from the folder {one!r}." for one in folders if one]
    return list(dict.fromkeys(told))


def without_rows(source: Source) -> InputError:
    return InputError(f"{source.name} has a header but no rows. Check the file.")


def require_same_task(expected: Task, found: Task, what: str) -> None:
    if found != expected:
        raise InputError(
            f"{what} holds {found.noun}, but the rest holds {expected.noun}. Audit them separately."
        )
