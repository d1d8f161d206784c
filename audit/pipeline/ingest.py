"""From a source to the sample table: read, prepare, index."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import BaseModel

from audit.checks.field_types.base import Storing
from audit.checks.near_duplicates.search import PAIRS_FILE, VERSION, find_copies, read_pairs
from audit.data.dataset import Dataset, names_of_inputs
from audit.data.families import NO_PAIRS
from audit.data.index import DIGEST, LABEL_SET, build_index, digest, index_rows
from audit.data.parts import Source
from audit.data.pixels import Scale
from audit.data.readings import readings_of
from audit.data.remarks import Quoting
from audit.data.rows_file import ROWS_FILE, write_rows
from audit.data.samples import Samples, from_vectors
from audit.data.splits import Role
from audit.learning.run import Run
from audit.pipeline.planning import modality_of
from audit.pipeline.preparing import prepare
from audit.runs.budget import Budget
from audit.runs.executor import Executor
from audit.runs.folder import RunFolder
from audit.runs.stages import key_of
from audit.settings import DataSettings, Settings
from audit.storage import Location
from audit.text.words import MAX_LENGTH

SKIPPED_ROWS = "skipped.jsonl"


class _Indexed(BaseModel):
    dataset: Dataset
    classes: list[str]  # of the index
    unquoted: dict[str, str]  # what a private report says in place of some sentences
    scale_by: str | None
    dealing: str  # a hash of each row's place, class, group and fold
    places: str  # a hash of which rows are used, and their classes


def ingest(
    source: Source, folder: RunFolder, settings: Settings, executor: Executor, budget: Budget
) -> Run:
    stage = prepare(source, folder, settings, executor, budget)
    data = source.label_settings(settings.data)
    seed = settings.seed
    prepared = stage.result()
    shards = tuple(stage.folder / name for name in prepared.shards)
    derived = {column: stage.folder.parent / at for column, at in prepared.derived.items()}
    outline = replace(source, parts=(), origins=(), stamp="")  # data in memory stays on the driver

    listed = (source.notes, source.passed_over)

    def index_with(pairs: Location | None) -> tuple[_Indexed, Samples]:
        index = folder.stage(
            "index", 8, _Indexed, stage.key, seed, data, listed, pairs and pairs.parent.name
        )
        made = index.once(
            partial(executor.call, _index, index.folder, shards, outline, seed, data, pairs)
        )
        classes = tuple(made.classes)
        return made, Samples(shards, index.folder / "index.parquet", classes, derived)

    # Bad labels are refused before the search for copies, which then changes the groups.
    indexed, samples = index_with(None)
    # Many questions are put alike, each about an image of its own.
    if settings.copies.seek and (source.task.has_images or not source.task.beside):
        found = folder.stage("pairs", VERSION, type(None), prepared.shards, indexed.places)
        find_copies(executor, samples, source.task, found)
        indexed, samples = index_with(found.folder / PAIRS_FILE)
    dataset = indexed.dataset
    dataset.image_size = prepared.side if source.task.has_images else None
    if settings.report.private:
        dataset.notes = [indexed.unquoted.get(one, one) for one in dataset.notes]
        dataset.readings = [indexed.unquoted.get(one, one) for one in dataset.readings]
    if prepared.pixel_range:
        dataset.pixel_range = prepared.pixel_range
        dataset.readings.append(Scale(*prepared.pixel_range).told)
    dataset.texts_cut = prepared.too_long
    if dataset.texts_cut and settings.suite != "probes":
        dataset.notes.append(
            f"{dataset.texts_cut:,} rows have over {MAX_LENGTH} words and marks, which is where "
            "networks stop reading; models of word pieces stop sooner. The views read all."
        )
    if class_rows := prepared.class_rows:
        dataset.sampled_from = prepared.rows
        told = (
            f"Only a sample of the {dataset.sampled_from:,} rows was audited, about {class_rows:,} "
            "of each class and split. Intervals are wider, and rare cues can be missed."
        )
        (dataset.notes if data.class_rows else budget.costs).append(told)
        data = settings.data.model_copy(update={"class_rows": class_rows})
        settings = settings.model_copy(update={"data": data})
    if dataset.measured:  # a repair's fewer rows might look like classes
        slices = dict.fromkeys(filter(None, [*settings.data.slices, indexed.scale_by]))
        own = {"target": "number", "scale_by": indexed.scale_by or "", "slices": tuple(slices)}
        settings = settings.model_copy(update={"data": settings.data.model_copy(update=own)})
    for note in dataset.notes:
        executor.progress.note(f"Warning: {note}")
    storing = Storing(data, prepared.side, prepared.pixel_range, prepared.few_colours)
    modality = modality_of(source.task, storing)
    key = key_of(
        prepared.shards, prepared.derived[DIGEST], dataset.fingerprint, indexed.dealing, seed
    )
    return Run(folder, settings, executor, samples, key, source, dataset, modality, budget)


def _index(
    folder: Location,
    shards: Sequence[Location],
    source: Source,
    seed: int,
    data: DataSettings,
    pairs: Location | None,
) -> _Indexed:
    if pairs:
        (folder / PAIRS_FILE).copy_from(pairs)
    edited = read_pairs(pairs)[0] if pairs else NO_PAIRS
    index = build_index(index_rows(shards, data), seed, data, edited, source.task)
    (folder / "index.parquet").write_table(index.table)
    write_rows(folder / ROWS_FILE, index)
    listed = [{k: one for k, one in row.items() if one} for row in index.skipped.to_pylist()]
    listed += [{"id": name, "reason": "not a sample file"} for name in source.passed_over]
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in listed)
    (folder / SKIPPED_ROWS).write_bytes(lines.encode())
    labels, roles = (index.table[name].to_numpy() for name in ("label", "role"))
    sizes = np.bincount(labels, minlength=len(index.classes))
    if index.labels:
        sizes = from_vectors(index.table[LABEL_SET]).sum(axis=0)
    readings = readings_of(source, index)
    dataset = Dataset(
        multi_label=bool(index.labels),
        name=source.name,
        kind=source.task.kind,
        rows=len(index.table),
        skipped=len(index.skipped),
        skipped_by_reason=Counter(index.skipped["reason"].to_pylist()),
        other_files=len(source.passed_over),
        classes=dict(zip(index.labels or index.classes, sizes.tolist(), strict=True)),
        roles={role.name.lower(): int((roles == role).sum()) for role in Role if role in roles},
        groups=len(np.unique(index.table["group"].to_numpy())),
        image_size=None,
        fingerprint=index.fingerprint,
        readings=readings,
        notes=index.notes,
        lopsided=index.lopsided,
        crossings=index.crossings,
        unlabelled=index.unlabelled,
        inputs=names_of_inputs(source.task, index.classes),
        about_images=bool(source.task.beside),
        measured=bool(index.graded),
        cuts=list(index.graded.cuts) if index.graded else [],
    )
    dealt = [
        digest(index.table[name].to_numpy().tobytes())
        for name in ("shard", "position", "label", "group", "role", "fold")
    ]
    told = (*readings, *index.notes)
    unquoted = {str(one): one.start for one in told if isinstance(one, Quoting)}
    return _Indexed(
        dataset=dataset,
        classes=index.classes,
        unquoted=unquoted,
        scale_by=index.graded.scale_by if index.graded else None,
        dealing=key_of(dealt),
        places=key_of(dealt[:3]),
    )
