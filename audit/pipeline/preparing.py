"""The stage that reads a source into shards, and derives the features that they lack."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from audit.checks import active
from audit.data.columns import MASK
from audit.data.features import Feature, derive
from audit.data.index import PROBLEM, index_columns
from audit.data.parts import Part, Source, likely_group_columns, unnamed_columns, without_rows
from audit.data.pixels import Scale
from audit.data.rows import content_stamp, inputs_stamp, raw_shards
from audit.data.sampling import Sizes, sampled, sizes_of
from audit.data.task import Task
from audit.images.modality import USUAL_SIDE, natural_side, spans_in
from audit.images.pixels import MAX_COLOURS, palette_of
from audit.learning.modality import Modality
from audit.pipeline.planning import modality_of
from audit.runs.budget import Budget
from audit.runs.executor import Executor
from audit.runs.folder import RunFolder
from audit.runs.stages import Stage, is_written
from audit.settings import DataSettings, Settings
from audit.storage import Location
from audit.text.modality import TOO_LONG

_SHARDS_SAMPLED, _IMAGES_SAMPLED = 8, 64


class Prepared(BaseModel):
    shards: list[str]
    derived: dict[str, str]  # by column: the folder of its feature, beside the stage's own
    side: int
    pixel_range: tuple[float, float] | None
    few_colours: bool
    too_long: int
    rows: int
    class_rows: int | None


@dataclass(frozen=True)
class _Deriver:
    task: Task
    modality: Modality
    features: Mapping[str, Feature]  # by the name of their folder; the modality's own comes first
    folder: Location
    sample: Callable[[pa.Table], pa.Table] | None = None

    def shard(self, name: str, root: Location) -> tuple[str, set[int], int] | None:
        """Its name, the colours of its images, and how many texts networks cannot read whole."""
        raw = (self.folder / "raw" / name).read_table()
        if self.sample and not len(raw := self.sample(raw)):
            return None
        # Named by its inputs, so that a feature outlasts any other change to the source.
        name = f"{name}-{inputs_stamp(raw, self.task, root)}.parquet"
        files = [(self.folder.parent / at / name, one) for at, one in self.features.items()]
        if missing := [(file, feature) for file, feature in files if not is_written(file)]:
            tables, problems = derive([one for _, one in missing], self.modality.open(raw, root))
            for (file, _), table in zip(missing, tables, strict=True):
                file.write_table(table.append_column(PROBLEM, problems))
        stored = files[0][0].read_table()
        listed = {one: raw[one] for one in raw.column_names if one not in (*self.task.inputs, MASK)}
        listed |= {
            one: stored[one]
            for one in index_columns(stored.column_names)
            if one in stored.column_names
        }
        (self.folder / name).write_table(pa.table(listed))
        if not len(usable := stored.filter(stored[PROBLEM].is_null())):
            return name, set(), 0
        if self.task.has_images:
            return name, palette_of(usable), 0
        return name, set(), int(usable[TOO_LONG].to_numpy().sum())

    def seconds_a_row(self, name: str, root: Location) -> float:
        rows, features = (self.folder / "raw" / name).read_table()[:32], [*self.features.values()]
        derive(features, self.modality.open(rows[:1], root))  # the first call also imports
        started = time.monotonic()
        derive(features, self.modality.open(rows, root))
        return (time.monotonic() - started) / len(rows)


def prepare(
    source: Source, folder: RunFolder, settings: Settings, executor: Executor, budget: Budget
) -> Stage[Prepared]:
    data, task = settings.data, source.task
    wanted = [one for check in active(task, settings) for one in check.features(task, settings)]
    largest = 224 if settings.suite == "paper" and task.has_images else USUAL_SIDE
    stamps = [source.stamp, *map(content_stamp, source.parts)]
    later = {
        "max_unreadable",
        "unlabelled",
        "answers",
        "group_pattern",
        "slices",
        "separator",
        "one_label",
    }
    read = data.model_dump(exclude=later)
    sampling = (budget.minutes or data.class_rows) and (budget.minutes, settings.seed)
    own = [*_by_folder(folder, [modality_of(task).stored(), *wanted])]
    stage = folder.stage("samples", 3, Prepared, stamps, read, largest, own, sampling)
    if stage.done():
        executor.progress.reused("Reading samples")
        return stage

    shards, sizes = _read(source, stage.folder / "raw", data, executor)
    side, (first, root) = data.image_size or largest, shards[0]
    if task.has_images and data.image_size is None:
        side = executor.call(natural_side, stage.folder / "raw" / first, root, largest)
    pixel_range = data.pixel_range
    if task.has_images and not pixel_range:
        pixel_range = _pixel_range([(stage.folder / "raw" / n, at) for n, at in shards], executor)
    modality = modality_of(task, side, False, data.has_objects, pixel_range)
    features = _by_folder(folder, [modality.stored(), *wanted], pixel_range)
    deriver = _Deriver(task, modality, features, stage.folder)
    class_rows = data.class_rows if (data.class_rows or np.inf) < max(sizes.values()) else None
    if budget.minutes and not data.class_rows:
        pace, networks = executor.call(deriver.seconds_a_row, first, root), settings.search.models
        class_rows = budget.class_rows(sizes, task, pace, bool(networks), executor.at_once())
    if class_rows:
        sample = partial(sampled, sizes=sizes, class_rows=class_rows, seed=settings.seed)
        deriver = replace(deriver, sample=sample)
    found = list(filter(None, executor.map(deriver.shard, shards, "Preparing samples")))
    (stage.folder / "raw").remove()
    colours = set().union(*(palette for _, palette, _ in found))
    prepared = Prepared(
        shards=[name for name, _, _ in found],
        derived={column: at for at, one in features.items() for column in one.columns},
        side=side,
        pixel_range=pixel_range,
        few_colours=task.has_images and len(colours) <= MAX_COLOURS,
        too_long=sum(count for _, _, count in found),
        rows=sizes.total(),
        class_rows=class_rows,
    )
    stage.commit(prepared)
    return stage


def _by_folder(folder: RunFolder, features: Sequence[Feature], *read: Any) -> dict[str, Feature]:
    """`read` is whatever else decides how the inputs are read."""
    stages = (
        folder.stage(one.name, one.version, type(None), one.columns, read) for one in features
    )
    return {stage.folder.name: one for stage, one in zip(stages, features, strict=True)}


def _pixel_range(
    shards: list[tuple[Location, Location]], executor: Executor
) -> tuple[float, float] | None:
    """Only if a sample has images of over 8 bits are all of them read for it."""
    some = shards[:: -(-len(shards) // _SHARDS_SAMPLED)]
    if not executor.call(_has_deep_images, some):
        return None
    found = executor.map(spans_in, shards, "Finding the range of the pixels")
    return astuple(Scale.of_files([one for own in found for one in own]))


def _has_deep_images(shards: list[tuple[Location, Location]]) -> bool:
    return any(spans_in(*one, _IMAGES_SAMPLED // len(shards)) for one in shards)


def _read(
    source: Source, folder: Location, data: DataSettings, executor: Executor
) -> tuple[list[tuple[str, Location]], Sizes]:
    """Each raw shard's name and the folder that its paths start in, and the classes' sizes."""
    shared = (
        source.task,
        data.metadata,
        likely_group_columns(source),
        unnamed_columns(source),
        folder,
    )
    pieces = [(part, *shared, number) for number, part in enumerate(source.parts)]
    shards: list[tuple[str, Location]] = []
    sizes: Sizes = Counter()
    for own, counted in executor.map_parts(_read_part, pieces, "Reading the source"):
        shards += own
        sizes.update(counted)
    if not shards:
        raise without_rows(source)
    return shards, sizes


def _read_part(
    part: Part,
    task: Task,
    metadata: Sequence[str],
    groups: Sequence[str],
    unnamed: Sequence[str],
    folder: Location,
    number: int,
) -> tuple[list[tuple[str, Location]], Sizes]:
    shards: list[tuple[str, Location]] = []
    sizes: Sizes = Counter()
    for shard in raw_shards(part, task, metadata, groups, unnamed):
        shards.append((name := f"{number:05}-{len(shards):05}", part.root))
        (folder / name).write_table(shard)
        sizes.update(sizes_of(shard))
    return shards, sizes
