"""Checks that each read a few statistics of the whole image."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from audit.checks.base import Check, Cue, Earlier
from audit.checks.handles.base import Handle, Sample
from audit.checks.handles.images import Levels, Size
from audit.checks.image.content import DOWNLOAD, content_base
from audit.checks.image.measures import MEASURES, NAMES
from audit.checks.image.traces import STEPS
from audit.data.features import Feature
from audit.data.task import Task
from audit.downloads import Download
from audit.findings.finding import Finding
from audit.findings.views import View, vectors_in, view_of
from audit.learning.run import Run
from audit.settings import Settings
from audit.stats.decide import Kind, Status

_CAPTURE = "Capture every class in the same way, or vary this at random during training."
_RESIZED = "Resizing leaves traces of the original size. Gather every class at the same sizes."
_PLACE = "the subject's place in the frame"
_FRAMING = "Frame every class alike, or shift images at random during training."


class Statistics(Check):
    reads = ("image",)

    def __init__(self, *views: View, handle: Callable[..., Handle] | None = None) -> None:
        self.name, self._views, self._handle = views[0].id, list(views), handle

    def downloads(self, task: Task, settings: Settings) -> list[Download]:
        return [DOWNLOAD] * bool(settings.photos.encoder)

    def features(self, task: Task, settings: Settings) -> list[Feature]:
        return [MEASURES]

    def views(self, run: Run) -> list[View]:
        return self._views

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        return Cue(view_of(finding, self._views), self._handle)


def statistic(
    check: str,
    name: str,
    column: str = "",
    ceiling: Status = "suspect",
    remedy: str = _CAPTURE,
    kind: Kind = "statistic",
) -> View:
    column = column or check
    view = View(
        check, name, ceiling, remedy, "forest", (column,), vectors_in(column), NAMES[column]
    )
    return replace(view, kind=kind, base=content_base)


def trace(finding: str, name: str, column: str = "", remedy: str = _CAPTURE) -> View:
    column = column or finding.partition(":")[2]
    steps, breadth = tuple(STEPS[column].values()), list(STEPS).index(column) - len(STEPS)
    view = statistic(finding, name, column, remedy=remedy, kind="artefact")
    return replace(view, base=None, aside=":" in finding, steps=steps, breadth=breadth)


def _levels(check: str, seen: Sequence[Sample]) -> Handle:
    usual = np.mean([one.content for one in seen], axis=(0, 1, 2))
    return Levels(f"the overall {check}", check == "colour", usual)


CHECKS = [
    Statistics(
        statistic("size", "the images' size", "size", "shortcut", _RESIZED, "incidental"),
        handle=lambda seen: Size(),
    ),
    Statistics(
        statistic("brightness", "brightness and contrast"),
        trace("brightness:levels", "the range of tones"),
        handle=partial(_levels, "brightness"),
    ),
    Statistics(
        statistic("colour", "overall colour", kind="subject"),
        trace("colour:cast", "a tint"),
        trace("colour:saturation", "the saturation"),
        handle=partial(_levels, "colour"),
    ),
    Statistics(
        statistic("sharpness", "sharpness"), trace("sharpness:edges", "the crispness of edges")
    ),
    Statistics(
        statistic("noise", "the level of noise"),
        trace("noise:floor", "grain or specks"),
        trace("noise:compression", "traces of JPEG compression"),
        trace("noise:frequency", "a periodic pattern"),
    ),
    Statistics(replace(trace("geometry", _PLACE, "position", _FRAMING), kind="detail")),
]
