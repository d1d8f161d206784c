"""The background as a check."""

from dataclasses import replace

import numpy as np

from audit.checks.background import colours
from audit.checks.background.cue import around_found_subjects
from audit.checks.background.gallery import Backgrounds, settings_of
from audit.checks.background.stage import REGIONS, SURROUNDINGS, surroundings
from audit.checks.base import (
    BY_WEIGHT,
    IN_PIXELS,
    Cue,
    Earlier,
    Method,
    Pending,
    Raised,
    Result,
    Section,
    hiding,
    judging,
    settled,
)
from audit.checks.image.border import REMEDY, background_handle, cutting_out
from audit.checks.photos.check import PhotoCheck
from audit.checks.photos.encoding import photos_of
from audit.checks.regions import regions_file
from audit.data.features import Feature
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.finding import Finding
from audit.findings.judge import Weighed
from audit.findings.pointers import Pointers
from audit.findings.probing import weigh_views
from audit.findings.skips import Skip, allowing, could_not_run, does_not_apply
from audit.findings.traits import Trait, probe_trait
from audit.findings.views import View, vectors_in
from audit.learning.run import Run
from audit.settings import Settings
from audit.stats.decide import OPEN

_FILE = regions_file("background")
_MASKS = "Give data.object_mask or data.object_box."
_LEAST_VISIBLE, _LEAST_ROWS = 0.5, 40
BACKGROUNDS = Section[Backgrounds | None](
    "backgrounds",
    Backgrounds,
    "checks/background/background.html",
    (_FILE,),
    "See the backgrounds.",
)
_OUTSIDE = View(
    "background", "everything outside the object", "shortcut", REMEDY, "forest", ("background",),
    vectors_in("background"), colours.NAMES,
)  # fmt: skip
_ENCODED = View(
    "background", "the background alone", "shortcut", REMEDY, "logistic", (SURROUNDINGS,),
    vectors_in(SURROUNDINGS),
)  # fmt: skip


class BackgroundCheck(PhotoCheck):
    name, section, repair_rank = "background", BACKGROUNDS, 1
    breadth = 1

    def features(self, task: Task, settings: Settings) -> list[Feature]:
        own = Feature(self.name, 1, (self.name,), colours.outside_objects)
        return super().features(task, settings) + [own] * settings.data.has_objects

    def views(self, run: Run) -> list[View]:
        return [_OUTSIDE] * run.settings.data.has_objects

    def measure(self, run: Run) -> Pending:
        given, weighed = run.settings.data.has_objects, weigh_views(run, self.views(run))
        if isinstance(photos := photos_of(run), Skip):
            if given:
                return _by_colours_alone(weighed, photos)
            remedy = photos.remedy if photos.switch else f"{photos.remedy} {_MASKS}".strip()
            return self.without_photos(run, replace(photos, remedy=remedy))
        if not (given or photos.subjects.exist):
            why = "These photos have no subject that stands apart, like scenes or tissue."
            return settled(Result([does_not_apply(why, f"If they do: {_MASKS}").of(self.name)]))
        rest = surroundings(photos)
        rows = rest.samples.training_rows()
        visible = len(rows) / len(photos.run.samples.training_rows())
        if visible < _LEAST_VISIBLE or not _can_be_scored(rest.samples):
            why = f"Only {len(rows):,} photos show enough background beside their subject."
            remedy = "Add photos that show more of it."
            skip = could_not_run(why, remedy, allowing(self.name))
            if visible < _LEAST_VISIBLE:  # close-ups have no background
                skip = does_not_apply(why, remedy)
            if given:
                return _by_colours_alone(weighed, skip)
            return settled(Result([skip.of(self.name)]))
        # Honest subjects have their usual places, and a found outline can miss a part of one.
        (own,) = weigh_views(rest, [_ENCODED if given else replace(_ENCODED, kind="scene")])

        def finish(findings: list[Finding]) -> Result:
            (finding,), raised = findings, findings[0].status in OPEN
            ranked = [one.name for one in finding.classes] or run.samples.classes
            classes = settings_of(rest, ranked, named=raised)
            if named := [f"{one.guesses[0]} for {one.label!r}" for one in classes if one.guesses]:
                finding.summary += f" At a guess, it is {', '.join(named[:6])}."
            if finding.status == "inconclusive" and photos.are_a_sample:
                finding.next_step, finding.rows_needed = "Raise photos.rows.", None
            detail = Backgrounds(subjects_given=given, visible=visible, classes=classes)
            return Result(findings, detail, {_FILE: rest.samples.folder_of(SURROUNDINGS) / REGIONS})

        return judging([own, *weighed], finish)

    def trait(self, found: Raised, pointers: Pointers | None) -> Trait | None:
        assert pointers
        trait = probe_trait("the background", found.run.samples.classes, pointers)
        settings = found.result.detail.classes if found.result.detail else []
        for one in settings:
            if one.label == trait.label and one.guesses:
                return replace(trait, cue=f"the background, perhaps {one.guesses[0]}")
        return trait

    def repairs(self, finding: Finding, task: Task) -> tuple[Method, ...]:
        """The finding lists the view of the user's masks, if there are any.

        Without them an edit would rest on a guessed outline, which nothing else can vouch for.
        """
        views = [finding.view, *(one.name for one in finding.other_views)]
        return IN_PIXELS if _OUTSIDE.name in views else BY_WEIGHT

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        if self.views(run):
            return Cue(_OUTSIDE, background_handle, hiding(cutting_out))
        photos = self.photos_for(run, earlier)
        return around_found_subjects(run, photos, _ENCODED) if photos else Cue()


def _by_colours_alone(weighed: list[Weighed], skip: Skip) -> Pending:
    """With the user's masks, one of the two views needs no encoder."""
    unread = [skip.of("background:encoder")] * (skip.kind == "could_not_run")
    return judging(weighed, lambda findings: Result(findings + unread))


def _can_be_scored(samples: Samples) -> bool:
    rows = samples.training_rows()
    return len(rows) >= _LEAST_ROWS and len(np.unique(samples.folds[rows] % 5)) > 1
