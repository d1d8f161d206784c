"""Counts of patterns and windows, in images with few colours."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from audit.checks.base import Check, Pending, Result, Section, judging, settled
from audit.checks.image import patterns
from audit.checks.image.content import content_base
from audit.checks.image.patterns import Exclusive, Templates
from audit.data.samples import Samples
from audit.findings.probing import weigh_views
from audit.findings.skips import does_not_apply
from audit.findings.views import View
from audit.images.modality import is_drawing
from audit.images.pixels import MAX_COLOURS, PIXELS, pixels_of
from audit.learning.run import Run

_PIECES = 6


class TemplateCheck(Check):
    name, reads = "templates", ("image",)
    section = Section[Templates | None](name, Templates, "checks/image/templates.html")

    def views(self, run: Run) -> list[View]:
        remedy = "Build the classes so that they hold each small pattern equally often."
        name = "counts of 3x3 patterns"
        view = View(self.name, name, "suspect", remedy, "logistic", (PIXELS,), _counts)
        # The strokes of honest drawings, such as letters, differ in their small patterns too.
        return [replace(view, kind="subject", base=content_base)] * is_drawing(run.modality)

    def measure(self, run: Run) -> Pending:
        if not is_drawing(run.modality):
            why = f"Templates are matched only in images of at most {MAX_COLOURS} colours."
            remedy = "If resizing blended a drawing's colours, set data.image_size to its own size."
            return settled(Result([does_not_apply(why, remedy).of(self.name)]))
        found = run.stage(self.name, 1, Templates).once(partial(_analyse, run))
        return judging(weigh_views(run, self.views(run)), partial(Result, detail=found))


def _analyse(run: Run) -> Templates:
    samples, seed, side = run.samples, run.settings.seed, run.dataset.image_size or 0
    rows = samples.balanced(np.arange(len(samples.labels)), patterns.affordable_rows(side), seed)
    sizes = [(samples, rows, range(1 + n, side + 1, _PIECES), seed) for n in range(_PIECES)]
    found = run.executor.map(_windows, sizes, "Matching templates")
    parts = [(samples, part) for part in np.array_split(rows, min(_PIECES, len(rows)))]
    totals: dict[tuple, np.ndarray] = {}
    for counted in run.executor.map(_totals, parts, "Counting patterns"):
        totals |= {pattern: totals.get(pattern, 0) + counted[pattern] for pattern in counted}
    class_rows = np.bincount(samples.labels[rows], minlength=len(samples.classes))
    return Templates(
        rows=len(rows),
        patterns=patterns.commonest_patterns(totals, class_rows, samples.classes),
        exclusive=sorted((one for piece in found for one in piece), key=lambda one: one.size),
    )


def _counts(rows: pa.Table) -> sparse.csr_matrix:
    return patterns.pattern_counts(pixels_of(rows))


def _windows(
    samples: Samples, rows: np.ndarray, sizes: Sequence[int], seed: int
) -> list[Exclusive]:
    pixels = pixels_of(samples.take(rows, [PIXELS]))
    return patterns.exclusive_windows(pixels, samples.labels[rows], sizes, seed)


def _totals(samples: Samples, rows: np.ndarray) -> dict[tuple, np.ndarray]:
    pixels = pixels_of(samples.take(rows, [PIXELS]))
    return patterns.pattern_totals(pixels, samples.labels[rows], len(samples.classes))
