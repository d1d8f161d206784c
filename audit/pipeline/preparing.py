"""The stage that reads a source into shards, and derives the features that they lack."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
from pydantic import BaseModel

from audit.checks import active
from audit.checks.field_types import type_of
from audit.checks.field_types.base import Storing, Survey
from audit.data.columns import MASK
from audit.data.features import Feature, Item, derive
from audit.data.index import PROBLEM, index_columns
from audit.data.parts import Source
from audit.data.pixels import Scale
from audit.data.rows import inputs_stamp
from audit.data.sampling import sampled
from audit.data.task import Task
from audit.errors import ExplainedError
from audit.images.modality import USUAL_SIDE, Picture, natural_side, spans_in
from audit.images.pixels import MAX_COLOURS
from audit.learning.modality import Modality
from audit.pipeline.planning import modality_of
from audit.pipeline.reading import Reading, Shard
from audit.runs.budget import Budget
from audit.runs.executor import Executor
from audit.runs.folder import RunFolder
from audit.runs.stages import Stage, is_written
from audit.settings import Settings
from audit.storage import Location

_USED_LATER = {"max_unreadable", "unlabelled", "answers", "group_pattern", "slices"}
_USED_LATER |= {"separator", "one_label", "target", "scale_by"}


class Prepared(BaseModel):
    shards: list[str]
    derived: dict[str, str]  # by column: the folder of its feature, beside the stage's own
    side: int
    pixel_range: tuple[float, float] | None
    few_colours: bool
    too_long: int
    rows: int
    class_rows: int | None


class _Derived(NamedTuple):
    name: str | None  # None if none of the shard's rows were sampled
    rows: int  # before that
    survey: Survey = Survey()


class _DeepImageError(ExplainedError):
    """An image has over 8 bits, so the range of all must be found first."""


@dataclass(frozen=True)
class _Deriver:
    task: Task
    modality: Modality
    features: Mapping[str, Feature]  # by the name of their folder; the modality's own comes first
    folder: Location
    has_range: bool
    sample: Callable[[pa.Table], pa.Table] | None = None

    def __call__(self, shard: Shard) -> _Derived:
        if not len(raw := self.sample(shard.rows) if self.sample else shard.rows):
            return _Derived(None, len(shard.rows))
        # Named by its inputs, so that a feature outlasts any other change to the source.
        name = f"{shard.name}-{inputs_stamp(raw, self.task, shard.root)}.parquet"
        files = [(self.folder.parent / at / name, one) for at, one in self.features.items()]
        if missing := [(file, feature) for file, feature in files if not is_written(file)]:
            items = map(self._in_range, self.modality.open(raw, shard.root))
            tables, problems = derive([one for _, one in missing], items)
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
        usable = stored.filter(stored[PROBLEM].is_null())
        survey = type_of(self.task).survey(usable) if len(usable) else Survey()
        return _Derived(name, len(shard.rows), survey)

    def _in_range(self, item: Item | str) -> Item | str:
        if isinstance(item, Picture) and item.decoded.span and not self.has_range:
            raise _DeepImageError(item.id)
        return item

    def seconds_a_row(self, shard: Shard) -> float:
        rows, features = shard.rows[:32], [*self.features.values()]
        derive(features, self.modality.open(rows[:1], shard.root))  # the first call also imports
        started = time.monotonic()
        derive(features, self.modality.open(rows, shard.root))
        return (time.monotonic() - started) / len(rows)


def prepare(
    source: Source, folder: RunFolder, settings: Settings, executor: Executor, budget: Budget
) -> Stage[Prepared]:
    data, task = settings.data, source.task
    wanted = [one for check in active(task, settings) for one in check.features(task, settings)]
    largest = 224 if settings.suite == "paper" and task.has_images else USUAL_SIDE
    reading, read = Reading(source, data.metadata, executor), data.model_dump(exclude=_USED_LATER)
    sampling = (budget.minutes or data.class_rows) and (budget.minutes, settings.seed)
    own = [*_by_folder(folder, [modality_of(task).stored(), *wanted])]
    stage = folder.stage("samples", 6, Prepared, reading.stamps(), read, largest, own, sampling)
    if stage.done():
        executor.progress.reused("Reading samples")
        return stage

    side = data.image_size or largest
    if task.has_images and data.image_size is None:
        side = reading.first(lambda one: natural_side(*one[1:], largest), "Sizing the images")

    def deriver_for(pixel_range: tuple[float, float] | None) -> _Deriver:
        modality = modality_of(task, Storing(data, side, pixel_range))
        features = _by_folder(
            folder, [modality.stored(), *wanted], pixel_range, data.mask_background
        )
        return _Deriver(task, modality, features, stage.folder, bool(pixel_range))

    pixel_range, class_rows, sample = data.pixel_range, None, None
    deriver = deriver_for(pixel_range)
    if sampling:
        sizes = reading.sizes()
        if data.class_rows:
            class_rows = data.class_rows if data.class_rows < max(sizes.values()) else None
        else:
            pace, networks = reading.first(deriver.seconds_a_row, "Timing"), settings.search.models
            class_rows = budget.class_rows(sizes, task, pace, bool(networks), executor.at_once())
        if class_rows:
            sample = partial(sampled, sizes=sizes, class_rows=class_rows, seed=settings.seed)
    try:
        found = reading.each(replace(deriver, sample=sample), "Preparing samples")
    except _DeepImageError:
        spans = reading.each(lambda one: spans_in(*one[1:]), "Finding the range of the pixels")
        pixel_range = astuple(Scale.of_files([one for own in spans for one in own]))
        deriver = deriver_for(pixel_range)
        found = reading.each(replace(deriver, sample=sample), "Preparing samples")
    colours = set[int]().union(*(one.survey.colours for one in found))
    prepared = Prepared(
        shards=[one.name for one in found if one.name],
        derived={column: at for at, one in deriver.features.items() for column in one.columns},
        side=side,
        pixel_range=pixel_range,
        few_colours=task.has_images and len(colours) <= MAX_COLOURS,
        too_long=sum(one.survey.too_long for one in found),
        rows=sum(one.rows for one in found),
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
