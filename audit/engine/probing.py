"""The stages that need no network: one probe for each view, and the cue counts."""

from collections import Counter

import numpy as np

from audit.data.samples import Samples
from audit.engine.context import Context
from audit.engine.run_folder import Stage
from audit.engine.tasks import map_tasks
from audit.findings.judge import Measured
from audit.findings.probes import Measurement, measure
from audit.findings.views import View
from audit.text.cues import (
    TOP_CUES,
    Counts,
    Cue,
    count_words,
    first_of_each_label,
    significant_cues,
)


def measure_views(context: Context, views: list[View]) -> list[Measured]:
    stages = [context.stage("view", view.id, view.name) for view in views]
    todo = [
        (view, context.samples, context.settings.seed, stage)
        for view, stage in zip(views, stages, strict=True)
        if not stage.done()
    ]
    if not todo:
        context.progress.reused("Scoring views")
    todo.sort(key=lambda piece: not piece[0].full_input)  # the slowest first
    map_tasks(_measure, todo, context.progress, "Scoring views")
    return [
        (view, Measurement.model_validate(stage.result()))
        for view, stage in zip(views, stages, strict=True)
    ]


def find_cues(context: Context, column: str) -> list[Cue]:
    samples, alpha = context.samples, context.settings.thresholds.alpha
    stage = context.stage("cues", alpha)
    if not stage.done():
        rows = samples.training_rows()
        pieces = [(samples, part, column) for part in samples.by_shard(rows)]
        counts: Counts = Counter()
        for part in map_tasks(_count, pieces, context.progress, "Counting cues"):
            counts.update(part)
        cues = significant_cues(counts, np.bincount(samples.labels[rows]), samples.classes, alpha)
        stage.commit([cue.model_dump() for cue in first_of_each_label(cues, TOP_CUES)])
    return [Cue.model_validate(cue) for cue in stage.result()]


def _measure(view: View, samples: Samples, seed: int, stage: Stage) -> None:
    stage.commit(measure(view, samples, seed).model_dump(mode="json"))


def _count(samples: Samples, rows: np.ndarray, column: str) -> Counts:
    texts = samples.take(rows, [column])[column].to_pylist()
    return count_words(texts, samples.labels[rows].tolist())
