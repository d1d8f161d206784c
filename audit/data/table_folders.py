"""Which tables of a folder are the dataset, and which split each is."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath

from audit.data.columns import header_score
from audit.data.listing import Listing
from audit.data.names import split_in_name
from audit.data.parts import TablePart, require_same_task, table_part
from audit.data.tables import explained, reader_of, suffix_of
from audit.errors import InputError
from audit.settings import DataSettings

# What Hugging Face, Kaggle and GLUE put beside their data.
_NO_DATA = re.compile(
    r"(?i)(dataset_(infos?|dict)|state|.*-metadata)\.json|sample_?submission\..*|dev_ids\.tsv"
    r"|cache-.*\.arrow"
)


def data_tables(listing: Listing, settings: DataSettings) -> list[str]:
    names = [name for name in listing.files if reader_of(name)]
    if not listing.whole:
        return names
    names = [name for name in names if not _NO_DATA.fullmatch(PurePosixPath(name).name)]
    # Beside other tables, a .txt file is a licence or a second copy.
    if others := [name for name in names if suffix_of(name) != "txt"]:
        names = others
    else:
        names = [name for name in names if _split(name) or has_columns(listing, name, settings)]
    if any("/" not in name and _split(name) == "train" for name in names):
        # GLUE keeps the files that it was made from in a folder below.
        names = [name for name in names if "/" not in name or _split(name.partition("/")[0])]
    return names


def has_columns(listing: Listing, name: str, settings: DataSettings) -> bool:
    """Whether its label and its input are recognised."""
    reader = reader_of(name)
    assert reader
    table = reader(listing.root / name, settings)
    try:
        with explained(table):
            return header_score(table.header().names, settings) == 2
    except InputError:
        return False


def table_parts(
    listing: Listing, names: list[str], split: str | None, settings: DataSettings
) -> list[TablePart]:
    _refuse_copies(listing, names)
    splits = {name: _split(name) for name in names}
    if len(set(splits.values())) == 1:
        splits = dict.fromkeys(names)  # one split alone is the data to audit
    elif not split and "train" in splits.values() and None in splits.values():
        stray = next(name for name in names if not splits[name])
        raise InputError(
            f"{listing.root / stray} names no split, but the files beside it do. Rename or move "
            "it, or give the training file as SOURCE and the others as --validation and --test."
        )

    def parts_of(labelled: bool) -> list[TablePart]:
        parts: list[TablePart] = []
        for name in names:
            file, reader = listing.root / name, reader_of(name)
            assert reader
            given = (file.parent, name, splits[name] or "train", split, settings, labelled)
            parts.append(table_part(reader(file, settings), *given))
            require_same_task(parts[0].columns.task, parts[-1].columns.task, str(file))
        return parts

    stems = [PurePosixPath(name).name.partition(".")[0] for name in names]
    # Names that differ by a number or a split are those of shards.
    shards = any(re.search(r"\d", one) or _split(one) for one in stems)
    if len(set(stems)) > 1 and not (shards or settings.label):
        parts = parts_of(labelled=False)
        if not any("label" in one.columns.names or one.columns.task.has_options for one in parts):
            return [replace(one, label=stem) for one, stem in zip(parts, stems, strict=True)]
    return parts_of(labelled=True)


def _split(name: str) -> str | None:
    return split_in_name(name, of_table=True)


def _refuse_copies(listing: Listing, names: list[str]) -> None:
    stems = Counter(
        name.removesuffix(".gz").rpartition(".")[0] or name.removesuffix(".gz") for name in names
    )
    if (commonest := stems.most_common(1)[0])[1] > 1:
        raise InputError(
            f"{listing.root} holds {commonest[0]!r} in more than one format, so its rows would "
            "count twice. Give one file, or a quoted pattern such as 'folder/*.csv'."
        )
