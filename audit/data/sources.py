"""What a run will read: SOURCE, --validation and --test as a list of parts. Reads headers only."""

import hashlib
import os
import re
from dataclasses import replace
from functools import reduce
from itertools import islice
from typing import Any

from audit.data.class_folders import classified, empty_classes, folder_parts, on_folders, text_parts
from audit.data.detection_layouts import refuse_detection
from audit.data.formats.arrays import IDX_LABELS
from audit.data.hub import SCHEME, downloaded
from audit.data.joining import Joining
from audit.data.listing import Listing, list_files
from audit.data.manifest import MANIFEST, Manifest, manifest_in
from audit.data.mask_files import masks_among
from audit.data.memory import open_in_memory, with_one_scale
from audit.data.names import is_image, may_be_a_scan
from audit.data.parts import (
    FolderPart,
    Origin,
    Part,
    Source,
    TablePart,
    implied_by,
    on_tables,
    with_training_rows,
)
from audit.data.remarks import Quoting
from audit.data.table_folders import data_tables, has_columns, labels_beside, on_paths, table_parts
from audit.data.tables import READERS, suffix_of
from audit.data.task import IMAGES
from audit.errors import InputError, without_credentials
from audit.settings import DataSettings, StoredReport, StoredSettings, validated
from audit.storage import Location

_ABOUT_THE_DATA = re.compile(r"(?i)(.*/)?(readme|licen[cs]e|citation)[^/]*")
_MANY_FILES = 10
_NOT_AUDITED = {"audio": "wav mp3 flac ogg m4a opus", "video": "mp4 avi mov mkv webm"}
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
    joining = Joining(settings.metadata_file, settings) if settings.metadata_file else None
    settings = joining.for_the_source if joining else settings
    opened = _open(source, None, settings, alone=validation is None and test is None)
    opened = with_training_rows(opened)
    for split, where in (("validation", validation), ("test", test)):
        if where is not None:
            opened = opened.joined(_open(where, split, settings), f"--{split}")
    opened = with_one_scale(opened, settings)
    opened = joining.joined(opened) if joining else opened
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
    return with_one_scale(_open(where, "outside", settings), settings)


def _open(where: Any, split: str | None, settings: DataSettings, alone: bool = False) -> Source:
    """Unless it is `alone`, settings that name columns may be meant for another split."""
    if not isinstance(where, str | os.PathLike | Location):
        return open_in_memory(where, split, settings)
    if isinstance(where, str) and where.startswith(SCHEME):
        given, title = downloaded(where)
    else:
        given = where if isinstance(where, Location) else Location.parse(where)
        title = given.name
    manifest = manifest_in(given) if given.is_folder() else Manifest()
    settings = settings.model_copy(update=manifest.data_settings)
    if manifest.sources:
        opened = _as_its_manifest_says(given, manifest, split, settings)
    else:
        opened = _listed(given, list_files(given), split, settings, alone)
    stored = opened.stored_settings
    if manifest.private:
        stored = stored.model_copy(update={"report": StoredReport(private=True)})
    return replace(
        opened, name=title, stored_settings=stored, implied={**opened.implied, **manifest.implied}
    )


def _as_its_manifest_says(
    given: Location, manifest: Manifest, split: str | None, settings: DataSettings
) -> Source:
    sources, others = [], set(list_files(given).files)
    for entry in manifest.sources:
        listing = list_files(given / entry.folder, entry.tables)
        opened = _listed(listing.root, listing, split or entry.split, settings, False)
        opened = with_training_rows(opened)
        start = f"{entry.folder}/" * (entry.folder not in ("", "."))
        others -= (own := {one for one in others if one.startswith(start)})
        files = tuple(sorted(one.removeprefix(start) for one in own))
        sources.append(replace(opened, origins=(replace(opened.origins[0], files=files),)))
    told = f"Which files hold the data, and its splits, was taken from {MANIFEST}."
    opened = reduce(lambda first, one: first.joined(one, str(given)), sources)
    return replace(opened, notes=(told, *opened.notes))


def _listed(
    given: Location, listing: Listing, split: str | None, settings: DataSettings, alone: bool
) -> Source:
    prefix = f"{split}/" if split else ""
    parts, used, notes = _parts(given, listing, split, settings, alone)
    if undecoded := sum("\ufffd" in name for name in used):
        notes.append(
            f"{undecoded:,} files cannot be read, as their names are not UTF-8. Rename them."
        )
    first = parts[0]
    if any(IDX_LABELS.search(name) for name in listing.files):
        used = [*used, *filter(IDX_LABELS.search, listing.files)]
    infos = ((name, listing.files.get(name) or (listing.root / name).info()) for name in used)
    stamps = [(name, info.size, info.mtime_ns) for name, info in infos]
    passed_over = sorted(listing.files.keys() - set(used))
    stored = {}
    if isinstance(first, TablePart):
        stored = first.header.stored_settings
        # A manifest's images are samples, although they are not read as files of the source.
        passed_over = [
            n for n in passed_over if not ("image" in first.columns.names and is_image(n))
        ]
    files = tuple(listing.files) if listing.whole else ()
    masks = tuple(filter(is_image, passed_over)) if isinstance(first, FolderPart) else ()
    if others := [prefix + name for name in passed_over if not (masks and is_image(name))]:
        notes.append(Quoting.of(f"{len(others):,} other files are not samples", others))
    return Source(
        name=given.name,
        task=first.columns.task if isinstance(first, TablePart) else IMAGES,
        parts=tuple(parts),
        stamp=hashlib.sha256(ascii([str(given), stamps]).encode()).hexdigest(),
        passed_over=tuple(prefix + name for name in passed_over),
        notes=tuple(notes),
        origins=(Origin(listing.root, len(parts), split, listing.whole, files, masks),),
        implied=implied_by(first),
        first_files=tuple(islice(filter(Location.exists, map(listing.root.__truediv__, used)), 1)),
        stored_settings=validated(StoredSettings, stored, f"settings stored in {given}"),
    )


def _parts(
    given: Location, listing: Listing, split: str | None, settings: DataSettings, alone: bool
) -> tuple[list[Part], list[str], list[str]]:
    """The parts, the files that they come from, and what the user should know."""
    if texts := _text_files(listing, settings):
        files = classified(listing.root, texts, split)
        return list(text_parts(listing.root, files, split, settings)), texts, on_folders(files)
    images, tables = list(filter(is_image, listing.files)), data_tables(listing, settings)
    tables = [one for one in tables if (listing.root / one).path != settings.metadata_file]
    if not images and len(scans := list(filter(may_be_a_scan, listing.files))) >= _MANY_FILES:
        images = scans
    named = sorted(settings.model_dump(exclude_defaults=True, include=_COLUMN_SETTINGS))
    masks = masks_among(listing.root, images, settings)
    images = sorted(set(images) - set(masks))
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
        used = [*tables, *(one for name in tables for one in labels_beside(listing, name))]
        return list(found), used, on_tables(found) + on_paths(found)
    for kind, endings in _NOT_AUDITED.items():
        if not images and any(suffix_of(name) in endings.split() for name in listing.files):
            raise InputError(f"{given} holds {kind}, and only images and text can be audited.")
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
    notes = on_folders(files)
    if masks:
        notes.append(Quoting.of(f"{len(masks):,} images were taken for masks, not samples", masks))
    if empty := empty_classes(files, listing.folders):
        notes.append(Quoting.of("These folders hold no samples, so they are no classes", empty))
    if beside := [name for name in tables if "/" not in name and suffix_of(name) != "txt"]:
        notes.append(Quoting.of("If a table here holds the labels, give it as SOURCE", beside))
    prefix, size = f"{split}/" if split else "", sum(listing.files[name].size for name in images)
    return (
        list(folder_parts(listing.root, files, prefix, settings.object_mask, size)),
        images,
        notes,
    )


def _text_files(listing: Listing, settings: DataSettings) -> list[str]:
    """If the samples are files of text in class folders."""
    texts = [name for name in listing.files if "/" in name and name.lower().endswith(".txt")]
    texts = [name for name in texts if not _ABOUT_THE_DATA.fullmatch(name)]
    others = any(is_image(name) for name in listing.files)
    if others or len(texts) < max(_MANY_FILES, len(listing.files) / 2):
        return []
    return [] if all(has_columns(listing, name, settings) for name in texts[:3]) else texts
