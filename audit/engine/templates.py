"""The stage that counts patterns and windows in images with few colours."""

from collections.abc import Sequence

import numpy as np

from audit.data.samples import Samples
from audit.engine.context import Context
from audit.engine.tasks import map_tasks
from audit.images import templates
from audit.images.templates import Exclusive, Templates
from audit.images.views import PIXELS, pixels_of

_PIECES = 6


def analyse_templates(context: Context, side: int) -> Templates:
    samples, seed = context.samples, context.settings.seed
    stage = context.stage("templates")
    if not stage.done():
        rows = samples.balanced(
            np.arange(len(samples.labels)), templates.affordable_rows(side), seed
        )
        sizes = [
            (samples, rows, range(first, side + 1, _PIECES), seed)
            for first in range(1, _PIECES + 1)
        ]
        found = map_tasks(_windows, sizes, context.progress, "Matching templates")
        parts = [(samples, part) for part in np.array_split(rows, min(_PIECES, len(rows)))]
        totals: dict[tuple, np.ndarray] = {}
        for counted in map_tasks(_totals, parts, context.progress, "Counting patterns"):
            totals |= {pattern: totals.get(pattern, 0) + counted[pattern] for pattern in counted}
        class_rows = np.bincount(samples.labels[rows], minlength=len(samples.classes))
        result = Templates(
            rows=len(rows),
            patterns=templates.commonest_patterns(totals, class_rows, samples.classes),
            exclusive=sorted((one for piece in found for one in piece), key=lambda one: one.size),
        )
        stage.commit(result.model_dump(mode="json"))
    return Templates.model_validate(stage.result())


def _windows(
    samples: Samples, rows: np.ndarray, sizes: Sequence[int], seed: int
) -> list[Exclusive]:
    pixels = pixels_of(samples.take(rows, [PIXELS]))
    return templates.exclusive_windows(pixels, samples.labels[rows], sizes, seed)


def _totals(samples: Samples, rows: np.ndarray) -> dict[tuple, np.ndarray]:
    pixels = pixels_of(samples.take(rows, [PIXELS]))
    return templates.pattern_totals(pixels, samples.labels[rows], len(samples.classes))
