"""Each part of a row alone. Where rows have an image and text, neither should be enough."""

from collections.abc import Sequence
from dataclasses import replace

from audit.checks.base import Cue, Earlier, Pending, Raised, Result, judging
from audit.checks.field_types import type_of
from audit.checks.reference import full_input_view
from audit.checks.text.partial_input import EachColumn, Look, field_view, weigh_alone
from audit.data.task import Task
from audit.findings.finding import Finding
from audit.findings.judge import Weighed, weigh
from audit.findings.pointers import Pointers
from audit.findings.probing import weigh_views
from audit.findings.traits import Trait
from audit.findings.views import Measurement, View
from audit.learning.run import Run
from audit.settings import Settings

_REMEDY = (
    "Add rows that keep {0}, and have another answer because of {1}. Report this baseline beside "
    "every accuracy."
)
_BY_THE_QUESTION = ("partial_input", "tokens", "giveaway", "hull", "surface")


class EachInput(EachColumn):
    def applies(self, task: Task, settings: Settings) -> bool:
        return bool(task.beside) or super().applies(task, settings)

    def looks(self, run: Run) -> list[Look]:
        task = run.task
        looks = super().looks(run) if super().applies(task, run.settings) else []
        if task.beside and not (task.has_images or task.has_context):
            view = field_view(run, task.examined, self._id(task))
            looks.insert(0, (replace(view, remedy=self._remedy(run)), None))
        return looks

    def views(self, run: Run) -> list[View]:
        return super().views(run) + self._whole(run)

    def measure(self, run: Run) -> Pending:
        weighed = [one for look in self.looks(run) for one in weigh_alone(run, *look)]
        weighed += [one for view in self._whole(run) for one in _by_each_model(run, view)]
        return judging(weighed, lambda findings: Result(findings + self._unread(run)))

    def trait(self, found: Raised, pointers: Pointers | None) -> Trait | None:
        is_whole = any(one.id == found.finding.id for one in self._whole(found.run))
        return None if is_whole else super().trait(found, pointers)

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        for view in self._whole(run):
            if view.id == finding.id:
                return Cue(view)
        cue = super().cue(finding, run, earlier)
        # Its handle replaces the other texts, and here the rest of the row is an image.
        return Cue(cue.view) if finding.id == self._id(run.task) and run.task.beside else cue

    def _whole(self, run: Run) -> list[View]:
        """All of the texts without the image, or the image without them."""
        task = run.task
        if not (task.beside and (task.has_images or (task.has_context and task.fields[0].columns))):
            return []
        name = "the image alone" if task.has_images else "the text without the image"
        view = replace(full_input_view(run), id=self._id(task), name=name, full_input=False)
        return [replace(view, ceiling="shortcut", remedy=self._remedy(run))]

    def _id(self, task: Task) -> str:
        return f"{self.name}:{'+'.join(name for one in task.fields for name in one.columns)}"

    def _remedy(self, run: Run) -> str:
        return _REMEDY.format(*("the text", "the image")[:: -1 if run.task.has_images else 1])


def _by_each_model(run: Run, view: View) -> list[Weighed]:
    """The pretrained ones read few rows, so they can only raise a finding."""
    weighed, kind = weigh_views(run, [view]), type_of(run.task)
    if reader := kind.reader(run) or kind.spare_reader(run):
        own, read, model = reader
        named = replace(view, name=f"{view.name}, read by {model}", aside=True)
        named = replace(named, probe=read.probe, columns=read.columns, encode=read.encode)
        weighed += weigh_views(own, [named])
    for one in run.suite.best(run.full_part)[:1]:
        measured = Measurement.model_validate(one.outcome, from_attributes=True)
        named = replace(view, name=f"{view.name}, read by {one.outcome.model}")
        weighed.append(weigh(named, measured, run.settings))
    return weighed


def for_open_answers(findings: Sequence[Finding], settings: Settings) -> None:
    """A question rightly tells a colour from a number, so its words cannot convict."""
    for one in findings:
        ruled_out = one.check in settings.intent.rule_out
        if one.status == "shortcut" and one.check in _BY_THE_QUESTION and not ruled_out:
            one.status = "suspect"
            one.next_step = (
                "A question honestly narrows what its answer can be. To judge this, audit the "
                "questions of one kind alone, such as those that are answered yes or no."
            )
