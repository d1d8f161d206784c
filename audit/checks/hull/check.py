"""The hull as a check."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import ndimage

from audit.checks.base import (
    Check,
    Cue,
    Earlier,
    Method,
    Pending,
    Raised,
    Result,
    Section,
    hiding,
    pointers_in,
    settled,
)
from audit.checks.handles.base import Handle, Sample, contents
from audit.checks.handles.images import Region
from audit.checks.hull.conclusion import ALONE, conclude, no_hull, rows_to_decide
from audit.checks.hull.file import HULL_FILE, SampleHull, read_hulls, usual_region
from audit.checks.hull.of_photos import cue_of_photos, hull_of_photos
from audit.checks.hull.place import finding_beneath, may_be_the_subject, where_it_lies
from audit.checks.hull.stage import HELD_OUT, Hull, claim_of, find_hull
from audit.checks.photos.encoding import are_photos
from audit.checks.text.partial_input import field_view, weigh_alone
from audit.checks.text.tokens import finding_of_the_text, token_view, word_cue
from audit.data.parts import Source
from audit.data.task import Task
from audit.findings.finding import Finding, what_is_scarce
from audit.findings.pointers import Pointers
from audit.findings.probing import evidence_of_view
from audit.findings.skips import could_not_run, does_not_apply, turned_off, without_time
from audit.findings.traits import Trait, probe_trait
from audit.findings.views import View
from audit.images.editing import Edit, fill_of
from audit.images.pixels import PIXELS, pixels_of
from audit.learning.masks import intersect
from audit.learning.run import Run
from audit.margins import MIN_GROUPS
from audit.runs.progress import Progress
from audit.runs.stages import key_of
from audit.settings import BUILT_IN_METHODS, Settings
from audit.stats.decide import Decisions, worst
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
    preview="checks/hull/preview.html",
)


class HullCheck(Check):
    name, reads, section, repair_rank = "hull", ("image", "text"), HULL, 3
    breadth, needs_networks, in_each_split = 5, True, False

    def plan(self, source: Source, settings: Settings, progress: Progress) -> None:
        for name in set(settings.hull.methods) - set(BUILT_IN_METHODS):
            from audit.learning.by_captum import method_named  # which loads torch

            method_named(name)

    def measure(self, run: Run) -> Pending:
        admitted = run.suite.admitted
        if not run.settings.search.models and are_photos(run):
            return hull_of_photos(run)
        if run.settings.suite == "probes":
            skip = turned_off("The probes suite trains no networks.", "Run with --suite small.")
            if run.budget.untrained:
                skip = without_time("use --suite probes")
            return settled(Result([(run.untrained or skip).of(self.name)]))
        first, folder = find_hull(run, admitted)
        if first is None:
            return _without_a_hull(run)
        claim = replace(claim_of(run), extent=first.hull.min_extent)
        found, alpha = first.confirmation, run.settings.thresholds.alpha
        if run.task.has_images and may_be_the_subject(run, folder, first.hull):
            found = found.at_most("suspect")

        def describe(decisions: Decisions) -> Result:
            finding, first.hull.confirmed = conclude(found, decisions, claim, alpha)
            if not finding.skip:
                ranked = [one.name for one in finding.classes]
                finding.splits = first.splits
                finding.summary += where_it_lies(run, folder, ranked)
            if finding.status == "inconclusive":
                sizes = (len(run.samples.training_rows()), run.settings.hull.rows)
                finding.rows_needed = rows_to_decide(found, decisions, *sizes)
            if claim.extent is not None and claim.ceiling == "shortcut":
                spread = not (found.local or found.overall.has_few_groups)
                known = {
                    "shortcut": True,
                    "clear": False,
                    "inconclusive": False if spread else None,
                }
                uncapped = worst(decisions[one].uncapped for one in found.estimates)
                first.hull.local = None if finding.skip else known.get(uncapped)
            return Result(
                [finding, *_lost_models(run)], first.hull, {HULL_FILE: folder / HULL_FILE}
            )

        return Pending(found.estimates, describe)

    def pointers(self, found: Raised) -> Pointers | None:
        if HULL_FILE not in found.result.files:
            return None
        view = None if found.run.task.has_images else token_view(found.run)
        if not view:
            region = _region(read_hulls(found.result.files[HULL_FILE].parent))
            view = None if region is None else _region_view(region)
        return pointers_in(found.run, evidence_of_view(found.run, view) if view else None)

    def trait(self, found: Raised, pointers: Pointers | None) -> Trait | None:
        """The pointers of a text's hull are those of all its words, so they would overstate it."""
        if not (pointers and found.run.task.has_images):
            return None
        cue = "the small place that different models all rely on"
        return probe_trait(cue, found.run.samples.classes, pointers)

    def lies_on(self, found: Raised) -> str | None:
        if not found.run.task.has_images:
            return finding_of_the_text(found.run.task)
        if HULL_FILE not in found.result.files:
            return found.result.repeats
        ranked = [one.name for one in found.finding.classes]
        return finding_beneath(found.run, found.result.files[HULL_FILE].parent, ranked)

    def repairs(self, finding: Finding, task: Task) -> tuple[Method, ...]:
        return ("mask", "crop") if task.has_images and finding.view == ALONE else ()

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        if finding.id != self.name:
            return Cue()
        if not (hull := HULL.of(earlier.document)):
            return cue_of_photos(run, earlier)
        if not run.task.has_images:
            return word_cue(run, "the hull's words", [one.word for one in hull.words])
        stored = read_hulls(earlier.folder)
        if (region := _region(stored)) is None:
            return Cue(None, partial(_handle, {one.id: intersect(one.masks) for one in stored}))
        return Cue(
            _region_view(region),
            lambda seen: Region("the hull", lambda sample: region, fill_of(contents(seen))),
            hiding(lambda images: Edit(images.shape[1], region, fill=fill_of(images))),
        )


def _region(stored: Sequence[SampleHull]) -> np.ndarray | None:
    labels = np.array([one.label for one in stored])
    return usual_region(labels, np.array([intersect(one.masks) for one in stored]))


def _region_view(region: np.ndarray) -> View:
    encode, version = partial(_within, region), key_of(np.flatnonzero(region).tolist())
    return View("hull", "the hull", "shortcut", "", "forest", (PIXELS,), encode, version=version)


def _lost_models(run: Run) -> list[Finding]:
    """Those whose every trial failed. One rate that diverges is a part of the search."""
    scored = {(one.outcome.model, part) for part in run.parts for one in run.suite.best(part)}
    lost = {
        one.model: f"{one.model} {one.failure}"
        for one in (trained.outcome for trained in run.suite.trained)
        if one.failure and (one.model, one.part) not in scored
    }
    why = f"Every trial of some models failed: {'; '.join(lost.values())}."
    remedy = "Give them more memory, or lower learning rates."
    skip = could_not_run(why, remedy, "leave them out of search.models")
    return [skip.of("hull:models")] if lost else []


def _without_a_hull(run: Run) -> Pending:
    suite, remedy = run.suite, "name stronger models in search.models."
    why = f"{'Only one' if suite.admitted else 'No'} model learned the data, and a hull takes two."
    # It says nothing either way. The verdict asks that some model of the full input has learned.
    step = f"Check the labels, add rows, raise search.epochs, or {remedy}"
    finding = does_not_apply(why, step).of("hull")
    chosen_on = [one.outcome.validation for one in suite.best("examined")]
    if len(suite.admitted) > 1:
        why = "Fewer than two of the admitted models could be attributed."
        finding = no_hull(why, f'Set hull.method = "auto", or {remedy}')
    elif chosen_on and (score := chosen_on[0]) and score.groups < MIN_GROUPS:
        scarce, remedy = what_is_scarce(score)
        finding = no_hull(f"There are too few {scarce} to choose models on.", remedy)
    failed = any(one.outcome.failure for one in suite.trained)
    if suite.admitted or failed or not run.task.has_parts:
        return settled(Result([finding, *_lost_models(run)]))
    # In sound pairs no model can learn from the hypothesis, and that bounds any hull in it.
    weighed = weigh_alone(run, field_view(run, run.task.examined, "hull"))
    bounds = [replace(one.overall, p_value=1) for one in weighed if not one.view.aside]
    needless = no_hull(
        f"No model learned from {run.dataset.called('examined')} alone, so there is no hull.",
        "",
        "clear",
    )
    return Pending(
        bounds,
        lambda decisions: Result(
            [needless if all(decisions[one].uncapped == "clear" for one in bounds) else finding]
        ),
    )


def _handle(hulls: dict[str, np.ndarray], seen: Sequence[Sample]) -> Handle:
    """For a hull that moves about, and so is known only in the attributed rows."""
    grown = {name: ndimage.maximum_filter(one, 3) for name, one in hulls.items()}
    nothing, fill = np.zeros(seen[0].as_stored.shape[:2], dtype=bool), fill_of(contents(seen))
    return Region("the hull", lambda sample: grown.get(sample.id, nothing), fill, complete=False)


def _within(region: np.ndarray, rows: pa.Table) -> np.ndarray:
    pixels = pixels_of(rows)[:, region]
    return pixels[:, :: -(-pixels.shape[1] // _PIXELS_PROBED)].reshape(len(rows), -1)
