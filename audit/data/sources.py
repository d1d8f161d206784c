"""What a run will read: SOURCE, --validation and --test as a list of parts. Reads headers only."""

import hashlib
import os
from dataclasses import replace
from itertools import islice
from typing import Any

from audit.data.class_folders import classified, empty_classes, folder_parts, text_parts
from audit.data.detection_layouts import refuse_detection
from audit.data.formats.arrays import IDX_LABELS
from audit.data.hub import SCHEME, downloaded
from audit.data.listing import Listing, list_files
from audit.data.memory import open_in_memory, share_one_scale
from audit.data.names import is_image, may_be_a_scan
from audit.data.parts import Part, Source, TablePart, require_same_task
from audit.data.table_folders import data_tables, has_columns, table_parts
from audit.data.tables import READERS, suffix_of
from audit.data.task import IMAGES
from audit.errors import InputError, some_of, without_credentials
from audit.settings import DataSettings, StoredSettings, validated
from audit.storage import Location

MANIFEST = ".manifest.json"  # of a generated source
_MANY_FILES = 10
_COLUMN_SETTINGS = {
    "label",
    "label_columns",
    "image_folder",
    "premise",
    "hypothesis",
    "text",
    "context",
    "choices",
    "columns",
    "image",
    "group",
    "metadata",
    "object_box",
}


def open_source(source: Any, validation: Any, test: Any, settings: DataSettings) -> Source:
    opened = _open(source, None, settings, alone=validation is None and test is None)
    for split, where in (("validation", validation), ("test", test)):
        if where is None:
            continue
        extra = _open(where, split, settings)
        require_same_task(opened.task, extra.task, f"--{split}")
        joined = ("parts", "passed_over", "notes", "folders", "first_files")
        opened = replace(
            opened,
            stamp=f"{opened.stamp} {split} {extra.stamp}",
            **{name: getattr(opened, name) + getattr(extra, name) for name in joined},
        )
    share_one_scale(opened.parts)
    given = [one for one in (source, validation, test) if one is not None]
    if all(isinstance(one, str | os.PathLike | Location) for one in given):
        return replace(opened, given=tuple(map(_to_find_again, (source, validation, test))))
    return opened


def _to_find_again(where: Any) -> str | None:
    if where is None or "://" in str(where):
        return where and without_credentials(str(where))
    return Location.parse(str(where)).path


def open_split(where: Any, settings: DataSettings) -> Source:
    """A set that is only scored."""
    return _open(where, "outside", settings)


def _open(where: Any, split: str | None, settings: DataSettings, alone: bool = False) -> Source:
    """Unless it is `alone`, settings that name columns may be meant for another split."""
    if not isinstance(where, str | os.PathLike | Location):
        return open_in_memory(where, split, settings)
    if isinstance(where, str) and where.startswith(SCHEME):
        given, title = downloaded(where)
    else:
        given = where if isinstance(where, Location) else Location.parse(where)
        title = given.name
    listing = list_files(given)
    if listing.whole:
        _refuse_unfinished(given)
    prefix = f"{split}/" if split else ""
    parts, used, notes = _parts(given, listing, split, settings, alone)
    if undecoded := sum("\ufffd" in name for name in used):
        notes.append(
            f"{undecoded:,} files cannot be read, as their names are not UTF-8. Rename them."
        )
    first = parts[0]
    if any(IDX_LABELS.search(name) for name in listing.files):
        used = [*used, *filter(IDX_LABELS.search, listing.files)]
    stamps = [(name, listing.files[name].size, listing.files[name].mtime_ns) for name in used]
    passed_over = sorted(listing.files.keys() - set(used))
    stored = {}
    if isinstance(first, TablePart):
        stored = first.header.stored_settings
        # A manifest's images are samples, although they are not read as files of the source.
        passed_over = [
            n for n in passed_over if not first.columns.task.has_images or not is_image(n)
        ]
    return Source(
        name=title,
        task=first.columns.task if isinstance(first, TablePart) else IMAGES,
        parts=tuple(parts),
        stamp=hashlib.sha256(ascii([str(given), stamps]).encode()).hexdigest(),
        passed_over=tuple(prefix + name for name in passed_over),
        notes=tuple(notes),
        folders=(given,) if listing.whole else (),
        first_files=tuple(islice(filter(Location.exists, map(listing.root.__truediv__, used)), 1)),
        stored_settings=validated(StoredSettings, stored, f"settings stored in {given}"),
    )


def _parts(
    given: Location, listing: Listing, split: str | None, settings: DataSettings, alone: bool
) -> tuple[list[Part], list[str], list[str]]:
    """The parts, the files that they come from, and what the user should know."""
    if texts := _text_files(listing, settings):
        files = classified(listing.root, texts, split)
        return list(text_parts(listing.root, files, split, settings)), texts, []
    images, tables = list(filter(is_image, listing.files)), data_tables(listing, settings)
    if not images and len(scans := list(filter(may_be_a_scan, listing.files))) >= _MANY_FILES:
        images = scans
    named = sorted(settings.model_dump(exclude_defaults=True, include=_COLUMN_SETTINGS))
    files = classified(listing.root, images, split) if images else []
    if images and not named and not any("metadata." in one for one in tables):
        refuse_detection(given, listing.files, images, {file.label for file in files})
    has_classes = len({file.label for file in files} - {""}) > 1
    usable = [name for name in tables[:50] if images and has_columns(listing, name, settings)]
    # Hugging Face's image folders keep their labels in a file of this name.
    described = [name for name in usable if name.rpartition("/")[2].startswith("metadata.")]
    unlabelled = not has_classes and (usable or not images or split is None)
    if tables and (unlabelled or (usable and (named or described))):
        tables = described or tables
        found = table_parts(listing, tables, split, settings)
        notes = [note for part in found for note in part.header.notes]
        if named := [part.label for part in found if part.label]:
            notes.append(f"No column holds labels, so the files' names do: {some_of(named)}.")
        return list(found), tables, notes
    if not images or not (listing.whole or len(images) > 1):
        raise InputError(
            f"{given} holds no images and no tables. Check the path."
            if listing.whole
            else f"{given} is not a known kind of file. Give a folder of classes, an IDX file of "
            f"images, or a file whose name ends in {', '.join(READERS)} (or one of these and .gz)."
        )
    if named and alone:
        raise InputError(
            f"{given} is a folder of images, so it has no columns, but {', '.join(named)} names "
            "one. Drop the setting, or give a table that lists the images. To take groups from "
            "file names, set data.group_pattern."
        )
    if not any(file.label for file in files):
        raise InputError(
            f"{given} has no class folders. Put each class's images in a folder of its own, or "
            "give a table that lists the images and their labels."
        )
    notes = []
    if empty := empty_classes(files, listing.folders):
        notes.append(f"These folders hold no images, so they are no classes: {some_of(empty)}.")
    if beside := [name for name in tables if "/" not in name and suffix_of(name) != "txt"]:
        notes.append(
            f"The classes are the folders' names. If {beside[0]!r} holds the labels, give it as "
            "SOURCE."
        )
    prefix, size = f"{split}/" if split else "", sum(listing.files[name].size for name in images)
    return (
        list(folder_parts(listing.root, files, prefix, settings.object_mask, size)),
        images,
        notes,
    )


def _text_files(listing: Listing, settings: DataSettings) -> list[str]:
    """If the samples are files of text in class folders."""
    texts = [name for name in listing.files if "/" in name and name.lower().endswith(".txt")]
    others = any(is_image(name) for name in listing.files)
    if others or len(texts) < max(_MANY_FILES, len(listing.files) / 2):
        return []
    return [] if all(has_columns(listing, name, settings) for name in texts[:3]) else texts


def _refuse_unfinished(root: Location) -> None:
    if (root / MANIFEST).exists() and b'"complete": false' in (root / MANIFEST).read_bytes():
        raise InputError(
            f"{root} is only partly generated or repaired. Repeat the command that wrote it."
        )
