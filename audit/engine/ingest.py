"""From a source to the sample table: read, prepare, index."""

import json
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from audit.data.columns import INPUTS, Kind
from audit.data.index import build_index, index_rows
from audit.data.parts import Part, Source, is_in_memory, likely_group_columns, without_rows
from audit.data.rows import content_stamp, raw_shards
from audit.data.samples import Samples
from audit.data.sampling import Sizes, sampled, sizes_of
from audit.data.splits import Role
from audit.engine.budget import Budget
from audit.engine.context import Context
from audit.engine.run_folder import RunFolder, Stage
from audit.engine.tasks import map_tasks, on_worker
from audit.errors import InputError
from audit.findings.custom import Extractors
from audit.images.modality import USUAL_SIDE, Images, natural_side, palette_of
from audit.images.templates import MAX_COLOURS
from audit.modality import Modality
from audit.report.document import Dataset
from audit.report.progress import Progress
from audit.report.rows_file import ROWS_FILE, write_rows
from audit.settings import DataSettings, Settings
from audit.storage import Location
from audit.text.modality import TOO_LONG, Texts
from audit.text.words import MAX_LENGTH

SKIPPED_ROWS = "skipped.jsonl"


def modality_of(
    kind: Kind, side: int = USUAL_SIDE, few_colours: bool = False, has_objects: bool = False
) -> Modality:
    return Images(side, few_colours, has_objects) if kind == "image" else Texts(INPUTS[kind])


def ingest(
    source: Source,
    folder: RunFolder,
    settings: Settings,
    progress: Progress,
    budget: Budget | None = None,
) -> tuple[Context, Dataset, dict[str, Location]]:
    """The context for later stages, the report's account of the data, and its files."""
    data, budget = settings.data, budget or Budget()
    largest = 224 if settings.suite == "paper" and source.kind == "image" else USUAL_SIDE
    stamps = [source.stamp, *map(content_stamp, source.parts)]
    read = data.model_dump(exclude={"max_unreadable", "unlabelled", "group_pattern", "slices"})
    sampling = (budget.minutes or data.class_rows) and (budget.minutes, settings.seed)
    prepared = folder.stage("samples", stamps, read, largest, settings.custom.views, sampling)
    if not prepared.done():
        prepared.commit(_prepare(source, prepared.folder, settings, largest, progress, budget))
    else:
        progress.reused("Reading samples")
    shards = tuple(prepared.folder / name for name in prepared.result()["shards"])
    side = prepared.result()["side"]

    indexed = folder.stage("index", prepared.key, settings.seed, data)
    if not indexed.done():
        outline = replace(source, parts=(), stamp="")  # data in memory stays on the driver
        on_worker(_index, indexed, shards, outline, side, settings.seed, data)
    dataset = Dataset.model_validate(indexed.result())
    dataset.texts_cut = prepared.result()["too_long"]
    if dataset.texts_cut and settings.suite != "probes":
        dataset.notes.append(
            f"{dataset.texts_cut:,} rows have over {MAX_LENGTH} words and marks, which is where "
            "networks stop reading; models of word pieces stop sooner. The views read all."
        )
    if class_rows := prepared.result()["class_rows"]:
        dataset.sampled_from = prepared.result()["rows"]
        told = (
            f"Only a sample of the {dataset.sampled_from:,} rows was audited, about {class_rows:,} "
            "of each class and split. Intervals are wider, and rare cues can be missed."
        )
        (dataset.notes if data.class_rows else budget.costs).append(told)
        data = data.model_copy(update={"class_rows": class_rows})
        settings = settings.model_copy(update={"data": data})
    for note in dataset.notes:
        progress.note(f"Warning: {note}")
    samples = Samples(shards, indexed.folder / "index.parquet", tuple(dataset.classes))
    modality = modality_of(source.kind, side, prepared.result()["few_colours"], data.has_objects)
    context = Context(folder, settings, progress, modality, samples, indexed.key, budget)
    return context, dataset, {name: indexed.folder / name for name in (SKIPPED_ROWS, ROWS_FILE)}


def ingest_again(
    source: Source, folder: RunFolder, settings: Settings, audited: Dataset, progress: Progress
) -> Context:
    context, dataset, _ = ingest(source, folder, settings, progress)
    if (dataset.fingerprint, dataset.image_size) != (audited.fingerprint, audited.image_size):
        raise InputError("The data is not what the run audited. Audit it again first.")
    return context


def _prepare(
    source: Source,
    folder: Location,
    settings: Settings,
    largest: int,
    progress: Progress,
    budget: Budget,
) -> dict:
    data, shared = (
        settings.data,
        (source.kind, settings.data.metadata, likely_group_columns(source)),
    )
    pieces = [(part, *shared, folder, number) for number, part in enumerate(source.parts)]
    in_files = [piece for piece in pieces if not is_in_memory(piece[0])]
    read = iter(map_tasks(_read_part, in_files, progress, "Reading the source"))
    written = [_read_part(*one) if is_in_memory(one[0]) else next(read) for one in pieces]
    shards = [
        (name, part.root)
        for part, (names, _) in zip(source.parts, written, strict=True)
        for name in names
    ]
    if not shards:
        raise without_rows(source)
    side, first = data.image_size or largest, (folder / "raw" / shards[0][0], shards[0][1])
    if source.kind == "image" and data.image_size is None:
        side = on_worker(_natural_side, *first, largest)
    modality = modality_of(source.kind, side, has_objects=data.has_objects)
    sizes: Sizes = Counter()
    for _, counted in written:
        sizes.update(counted)
    class_rows = data.class_rows if (data.class_rows or np.inf) < max(sizes.values()) else None
    if budget.minutes and not data.class_rows:
        pace = on_worker(_seconds_a_row, modality, settings.custom.views, *first)
        class_rows = budget.class_rows(sizes, source.kind, pace, bool(settings.search.models))
    sample = class_rows and partial(sampled, sizes=sizes, class_rows=class_rows, seed=settings.seed)
    found = map_tasks(
        _prepare_shard,
        [(modality, settings.custom.views, sample, folder, *shard) for shard in shards],
        progress,
        "Preparing samples",
    )
    (folder / "raw").remove()
    colours = set().union(*(palette for palette, _ in filter(None, found)))
    return {
        "shards": [name for (name, _), kept in zip(shards, found, strict=True) if kept],
        "side": side,
        "few_colours": source.kind == "image" and len(colours) <= MAX_COLOURS,
        "too_long": sum(count for _, count in filter(None, found)),
        "rows": sizes.total(),
        "class_rows": class_rows,
    }


def _read_part(
    part: Part,
    kind: Kind,
    metadata: Sequence[str],
    others: Sequence[str],
    folder: Location,
    number: int,
) -> tuple[list[str], Sizes]:
    names: list[str] = []
    sizes: Sizes = Counter()
    for shard in raw_shards(part, kind, metadata, others):
        names.append(f"{number:05}-{len(names):05}.parquet")
        (folder / "raw" / names[-1]).write_table(shard)
        sizes.update(sizes_of(shard))
    return names, sizes


def _natural_side(shard: Location, root: Location, largest: int) -> int:
    return natural_side(shard.read_table(), root, largest)


def _seconds_a_row(
    modality: Modality, custom: Extractors, shard: Location, root: Location
) -> float:
    rows = shard.read_table().slice(0, 32)
    modality.prepare(rows.slice(0, 1), root, custom)  # the first call also imports
    started = time.monotonic()
    modality.prepare(rows, root, custom)
    return (time.monotonic() - started) / len(rows)


def _prepare_shard(
    modality: Modality,
    custom: Extractors,
    sample: Callable[[pa.Table], pa.Table] | None,
    folder: Location,
    name: str,
    root: Location,
) -> tuple[set[int], int] | None:
    """The colours of its images, and how many of its texts networks cannot read whole."""
    rows = (folder / "raw" / name).read_table()
    if sample and not len(rows := sample(rows)):
        return None
    prepared = modality.prepare(rows, root, custom)
    (folder / name).write_table(prepared)
    if isinstance(modality, Images):
        return palette_of(prepared), 0
    return set(), int(prepared[TOO_LONG].to_numpy().sum())


def _index(
    stage: Stage,
    shards: Sequence[Location],
    source: Source,
    side: int,
    seed: int,
    data: DataSettings,
) -> None:
    index = build_index(index_rows(shards), seed, data)
    (stage.folder / "index.parquet").write_table(index.table)
    write_rows(stage.folder / ROWS_FILE, index)
    listed = index.skipped.to_pylist()
    listed += [{"id": name, "reason": "not a sample file"} for name in source.passed_over]
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in listed)
    (stage.folder / SKIPPED_ROWS).write_bytes(lines.encode())
    labels, roles = (index.table[name].to_numpy() for name in ("label", "role"))
    dataset = Dataset(
        name=source.name,
        kind=source.kind,
        rows=len(index.table),
        skipped=len(index.skipped),
        skipped_by_reason=Counter(index.skipped["reason"].to_pylist()),
        other_files=len(source.passed_over),
        classes=dict(zip(index.classes, np.bincount(labels).tolist(), strict=True)),
        roles={role.name.lower(): int((roles == role).sum()) for role in Role if role in roles},
        groups=len(np.unique(index.table["group"].to_numpy())),
        image_size=side if source.kind == "image" else None,
        fingerprint=index.fingerprint,
        notes=[*source.notes, *index.notes],
    )
    stage.commit(dataset.model_dump(mode="json"))
