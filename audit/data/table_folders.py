"""Which tables of a folder are the dataset, and which split each is."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

import pyarrow as pa

from audit.data.columns import header_score
from audit.data.formats.base import TableFile
from audit.data.formats.parallel import Lines, Parallel, names_of_labels
from audit.data.listing import Listing
from audit.data.names import split_in_name, with_training
from audit.data.parts import TablePart, require_same_task, table_part
from audit.data.remarks import Quoting
from audit.data.tables import explained, reader_of, suffix_of, table_at
from audit.errors import InputError, some_of
from audit.settings import DataSettings

# What Hugging Face, Kaggle and GLUE put beside their data.
_NO_DATA = re.compile(
    r"(?i)(dataset_(infos?|dict)|state|.*-metadata)\.json|sample_?submission\..*|dev_ids\.tsv"
    r"|cache-.*\.arrow"
)
_FILES_LOOKED_BESIDE = 10  # each takes a dozen requests to a bucket


def data_tables(listing: Listing, settings: DataSettings) -> list[str]:
    names = [name for name in listing.files if reader_of(name)]
    if not listing.whole:
        return names
    names = [name for name in names if not _NO_DATA.fullmatch(PurePosixPath(name).name)]
    if paired := [name for name in names if labels_beside(listing, name)]:
        return paired + [one for one in names if one not in paired and suffix_of(one) != "txt"]
    # Beside other tables, a .txt file is a licence or a second copy.
    if others := [name for name in names if suffix_of(name) != "txt"]:
        names = others
    else:
        names = [name for name in names if _split(name) or has_columns(listing, name, settings)]
    if any("/" not in name and _split(name) == "train" for name in names):
        # GLUE keeps the files that it was made from in a folder below.
        names = [name for name in names if "/" not in name or _split(name.partition("/")[0])]
    return names


def labels_beside(listing: Listing, name: str) -> list[str]:
    """The file that holds this one's labels, if there is one."""
    named = names_of_labels(name)
    if listing.whole or len(listing.files) > _FILES_LOOKED_BESIDE:
        return [one for one in named if one in listing.files][:1]
    return [one for one in named if (listing.root / one).exists()][:1]


def _table(listing: Listing, name: str, settings: DataSettings) -> TableFile:
    table = table_at(listing.root / name, settings)
    for labels in labels_beside(listing, name):
        with explained(table):
            if suffix_of(name) == "txt":
                table = Lines(table.file, settings)
            elif header_score(table.header().names, settings) == 2:
                continue
        table = Parallel(table, listing.root / labels)
    return table


def has_columns(listing: Listing, name: str, settings: DataSettings) -> bool:
    """Whether its label and its input are recognised."""
    try:
        with explained(table := _table(listing, name, settings)):
            return header_score(table.header().names, settings) == 2
    except InputError:
        return False


def table_parts(
    listing: Listing, names: list[str], split: str | None, settings: DataSettings
) -> list[TablePart]:
    _refuse_copies(listing, names)
    splits = {name: _split(name) for name in names}
    if not split and "train" in splits.values() and None in splits.values():
        stray = next(name for name in names if not splits[name])
        raise InputError(
            f"{listing.root / stray} names no split, but the files beside it do. Rename or move "
            "it, or give the training file as SOURCE and the others as --validation and --test."
        )
    splits = with_training(splits)

    def parts_of(labelled: bool, labels: Mapping[str, str]) -> list[TablePart]:
        parts: list[TablePart] = []
        for name in names:
            file = listing.root / name
            constants = _partitions(name) | ({"label": labels[name]} if labels else {})
            given = (file.parent, name, splits[name] or "train", split, settings, labelled)
            parts.append(table_part(_table(listing, name, settings), *given, constants))
            require_same_task(parts[0].columns.task, parts[-1].columns.task, str(file))
        return parts

    if not settings.label and (labels := _labels_in(names)):
        parts = parts_of(False, {})
        if not any("label" in one.columns.names or one.columns.task.has_options for one in parts):
            return parts_of(True, labels)
    return parts_of(True, {})


def on_paths(parts: Sequence[TablePart]) -> list[str]:
    """What the tables' paths were taken to say."""
    told: list[str] = []
    if held := sorted({name for part in parts for name in part.constants}):
        told.append(f"These columns were read from the tables' paths: {some_of(held)}.")
    if len(first := {part.split: part.name for part in reversed(parts)}) > 1:
        start = "The splits were taken from the files' names"
        named = ", ".join(f"{name!r} is {split}" for split, name in reversed(first.items()))
        told.append(Quoting.instead(f"{start}: {named}.", f"{start}."))
    return told


def _labels_in(names: list[str]) -> dict[str, str]:
    """By table, if the files or else their folders are named as classes would be."""
    stems = [PurePosixPath(name).name.partition(".")[0] for name in names]
    # Names that differ by a number or a split are those of shards.
    if len(set(stems)) > 1 and not any(re.search(r"\d", one) or _split(one) for one in stems):
        return dict(zip(names, stems, strict=True))
    folders = [PurePosixPath(name).parent.name for name in names]
    named = all(one and "=" not in one and not _split(one) for one in folders)
    return dict(zip(names, folders, strict=True)) if named and len(set(folders)) > 1 else {}


def _partitions(name: str) -> dict[str, str | None]:
    """The columns in a path such as label=cat/part-0.parquet."""
    if not (keys := re.findall(r"(?:^|/)([^/=]+)=(?=[^/]*/)", name)):
        return {}
    from pyarrow import dataset

    hive = dataset.HivePartitioning(pa.schema([(key, pa.string()) for key in keys]))
    return dataset.get_partition_keys(hive.parse(name))


def _split(name: str) -> str | None:
    """In label=train/, train is a class."""
    return split_in_name(re.sub(r"(?i)(?<![^/])(?!split=)[^/=]+=[^/]*/", "", name), of_table=True)


def _refuse_copies(listing: Listing, names: list[str]) -> None:
    stems = Counter(
        name.removesuffix(".gz").rpartition(".")[0] or name.removesuffix(".gz") for name in names
    )
    if (commonest := stems.most_common(1)[0])[1] > 1:
        raise InputError(
            f"{listing.root} holds {commonest[0]!r} in more than one format, so its rows would "
            "count twice. Give one file, or a quoted pattern such as 'folder/*.csv'."
        )
