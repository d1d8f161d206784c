"""The hull as a check."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import ndimage

from audit.checks.base import Check, Cue, Method, Pending, Result, Section, settled
from audit.checks.handles import Handle, Region, Sample, contents
from audit.checks.hull.file import HULL_FILE, read_hulls, usual_region
from audit.checks.hull.retrained import retrained_hull
from audit.checks.hull.stage import HELD_OUT, Hull, find_hull
from audit.checks.reference import reference_model
from audit.checks.text.tokens import word_cue
from audit.data.task import Task
from audit.findings.finding import Finding, skipped
from audit.findings.judge import Decisions
from audit.findings.views import View
from audit.images.editing import Edit, fill_of
from audit.images.pixels import PIXELS, pixels_of
from audit.learning.masks import intersect
from audit.learning.run import Run
from audit.records import Record
from audit.storage import Location

_PIXELS_PROBED = 200


def _pictures(run: Location, document: Any) -> dict:
    """For the page: the gallery, and where the hull lies in each class."""
    hulls, by_class = read_hulls(run), defaultdict(list)
    for one in hulls:
        if one.split == HELD_OUT and one.text is None:
            by_class[one.label].append(intersect(one.masks))
    own = next(one for one in document.findings if one.id == "hull")
    shown = [one.name for one in own.classes if one.name in by_class] or by_class
    return {
        "gallery": sorted((one for one in hulls if one.in_gallery), key=lambda one: one.label),
        "means": {name: np.mean(by_class[name], axis=0) for name in sorted(shown)},
    }


HULL = Section[Hull | None](
    "hull",
    Hull,
    "checks/hull/hull.html",
    (HULL_FILE,),
    "See the hull and its controls.",
    extras=_pictures,
)


class HullCheck(Check):
    name, section, repair_rank = "hull", HULL, 3

    def measure(self, run: Run) -> Pending:
        suite = run.suite
        if run.settings.suite == "probes":
            told = ("The probes suite trains no networks.", "Run with --suite small.")
            if run.budget.untrained:
                told = ("No time was left for it.", "Raise --time-budget.")
            return settled(Result([skipped(self.name, *told)]))
        first, folder = find_hull(run, suite.admitted)
        findings = retrained_hull(run, first, folder)
        files = {HULL_FILE: folder / HULL_FILE} if first.hull else {}
        failed = any(one.outcome.failure for one in suite.trained)
        needless = not suite.admitted and not failed and reference_model(run)

        def describe(decisions: Decisions) -> Result:
            # In sound pairs no model can learn from the hypothesis, and that is the answer.
            alone = {one.status for one in decisions.values() if one.view.id == "hypothesis_only"}
            if needless and alone == {"clear"}:
                summary = "No model learned from the hypothesis alone, so there is no hull to find."
                return Result([Finding(id="hull", check="hull", status="clear", summary=summary)])
            return Result(findings, first.hull, files)

        return Pending((), describe)

    def repairs(self, finding: Finding, task: Task) -> tuple[Method, ...]:
        return ("mask", "crop") if task.has_images and finding.id == self.name else ()

    def cue(self, finding: Finding, run: Run, document: Record, folder: Location) -> Cue:
        if finding.id != self.name or not (hull := HULL.of(document)):
            return Cue()
        if not run.task.has_images:
            return word_cue(run.task, "the hull's words", [one.word for one in hull.words])
        hulls = read_hulls(folder)
        if (region := usual_region(hulls)) is None:
            return Cue(None, partial(_handle, {one.id: intersect(one.masks) for one in hulls}))
        view = View(
            "hull", "the hull", "shortcut", "", "forest", (PIXELS,), partial(_within, region)
        )
        return Cue(
            view,
            lambda seen: Region("the hull", lambda sample: region, fill_of(contents(seen))),
            lambda images: Edit(images.shape[1], region, fill=fill_of(images)),
        )


def _handle(hulls: dict[str, np.ndarray], seen: Sequence[Sample]) -> Handle:
    """For a hull that moves about, and so is known only in the attributed rows."""
    grown = {name: ndimage.maximum_filter(one, 3) for name, one in hulls.items()}
    nothing, fill = np.zeros(seen[0].content.shape[:2], dtype=bool), fill_of(contents(seen))
    return Region("the hull", lambda sample: grown.get(sample.id, nothing), fill, complete=False)


def _within(region: np.ndarray, rows: pa.Table) -> np.ndarray:
    pixels = pixels_of(rows)[:, region]
    return pixels[:, :: -(-pixels.shape[1] // _PIXELS_PROBED)].reshape(len(rows), -1)
