"""What a check is. CONTRIBUTING.md shows how to add one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeVar, get_origin

import numpy as np
from pydantic import TypeAdapter

from audit.checks.handles.base import Handle, Sample, contents
from audit.data.features import Feature
from audit.data.parts import Source
from audit.data.task import Task
from audit.downloads import Download
from audit.findings.finding import Finding
from audit.findings.judge import Weighed, estimates_of, findings_of
from audit.findings.pointers import Pointers, Stored
from audit.findings.probing import weigh_views
from audit.findings.skips import Skip
from audit.findings.traits import Trait
from audit.findings.values import trait_of
from audit.findings.views import View, view_of
from audit.images.editing import Edit, cropping
from audit.learning.run import Run
from audit.records import Record
from audit.runs.progress import Progress
from audit.settings import Intent, Settings
from audit.stats.decide import OPEN, Decisions, Estimate
from audit.storage import Location
from audit.text.editing import Rewrite

Detail = TypeVar("Detail")
Method = Literal[
    "mask", "crop", "strip", "shuffle",
    "weights", "balance", "thin", "aflite", "deduplicate", "resplit",
]  # fmt: skip
EDITS: tuple[Method, ...] = ("mask", "crop", "strip", "shuffle")
BY_WEIGHT: tuple[Method, ...] = ("weights", "balance", "thin")
BY_ROWS: tuple[Method, ...] = (*BY_WEIGHT, "aflite")
BY_ITEMS: tuple[Method, ...] = ("thin", "weights", "balance")
IN_PIXELS: tuple[Method, ...] = ("mask", "crop", *BY_ROWS)
Edits = Mapping[Method, Callable[[Sequence[Sample]], Edit | Rewrite]]  # from training rows
LEAST_EXTENT = 0.03  # of an image, unless the intent gives another


@dataclass(frozen=True)
class Section(Generic[Detail]):
    """A check's own part of the report."""

    key: str  # in report.json
    record: Any  # a `Record`, or a list of them
    template: str  # its path in the package `audit`
    files: tuple[str, ...] = ()  # that the check may put in the run folder
    link: str = ""  # from its finding on the page
    shared: bool = False  # for a list: whether a private report has its records at all
    extras: Callable[[Location, Any], dict] = lambda run, document: {}  # for the template
    preview: str = ""  # a template that stands in for the samples of its cause

    def of(self, document: Record) -> Detail:
        return getattr(document, self.key)

    def parsed(self, content: Any) -> Any:
        if content is None:
            return [] if get_origin(self.record) is list else None
        return TypeAdapter(self.record).validate_python(content)


@dataclass(frozen=True)
class Result:
    findings: Sequence[Finding] = ()
    detail: Any = None  # for its section
    files: Mapping[str, Location] = field(default_factory=dict)
    repeats: str | None = None  # the id of a finding that it only shows again


@dataclass(frozen=True)
class Pending:
    """What a check measured. It describes that once the whole audit's statuses are decided."""

    estimates: Sequence[Estimate]
    describe: Callable[[Decisions], Result]


def settled(result: Result) -> Pending:
    return Pending((), lambda decisions: result)


@dataclass(frozen=True)
class Cue:
    """How `stress` and `repair` take hold of what a finding is about. It travels to workers."""

    view: View | None = None  # its probe says on which rows the cue agrees with the label
    handle: Callable[[Sequence[Sample]], Handle | None] | None = None  # from training rows
    edits: Edits = field(default_factory=dict)
    rows: np.ndarray | None = None  # that it was sought in, if not all
    evidence: np.ndarray | None = None  # their class probabilities, where no view gives those


def hiding(make: Callable[[np.ndarray], Edit]) -> Edits:
    """`make` gets training images."""
    return {
        "mask": lambda seen: make(contents(seen)),
        "crop": lambda seen: cropping(make(contents(seen))),
    }


class Earlier(NamedTuple):
    """A finished audit."""

    document: Record
    folder: Location
    wanted: np.ndarray | None = None  # rows to find a cue in, beyond the sample that it searched


class Raised(NamedTuple):
    """An open finding, with all that its check made."""

    finding: Finding
    run: Run
    result: Result


class Check:
    """By default a check scores its views, and gives a finding for each of their ids."""

    name: str
    reads: tuple[str, ...] = ()  # the types of examined input that it is for, if not all
    section: Section | None = None
    gives_findings = True
    methods: tuple[Method, ...] = BY_ROWS  # that can repair it, the best first
    repair_rank = 9  # of several shortcuts, `repair` takes the lowest
    breadth = 2  # how much of a sample it sees. Of findings with one cause, the narrowest leads
    needs_networks = False
    reads_labels = True  # if not, it runs once where rows have several labels
    in_each_split = True  # whether it also searches each supplied split alone
    one_cue = True  # all views of a finding see the same cue

    def applies(self, task: Task, settings: Settings) -> bool:
        """If not, the report does not mention it."""
        return not self.reads or task.examined.type in self.reads

    def skipped(self, task: Task, settings: Settings) -> Skip | None:
        """Where the task and the settings tell. Otherwise `measure` gives the skipped finding."""
        return None

    def plan(self, source: Source, settings: Settings, progress: Progress) -> None:
        """Refuses or warns before any work starts."""

    def downloads(self, task: Task, settings: Settings) -> list[Download]:
        return []

    def features(self, task: Task, settings: Settings) -> list[Feature]:
        return []

    def views(self, run: Run) -> list[View]:
        return []

    def measure(self, run: Run) -> Pending:
        return judging(weigh_views(run, self.views(run)))

    def pointers(self, found: Raised) -> Pointers | None:
        """Where the cue points in each row."""
        weighed = weighed_for(found)
        return pointers_in(found.run, weighed.evidence if weighed else None)

    def trait(self, found: Raised, pointers: Pointers | None) -> Trait | None:
        """For a headline. Without one, the finding's first sentence serves."""
        run, view = found.run, view_of(found.finding, self.views(found.run))
        if not (view and pointers):
            return None
        return run.executor.call(trait_of, view, run.samples, pointers, run.settings.report.private)

    def lies_on(self, found: Raised) -> str | None:
        """The id of a finding whose cue this one shows again."""
        return None

    def repairs(self, finding: Finding, task: Task) -> tuple[Method, ...]:
        return self.methods

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        return Cue(view_of(finding, self.views(run)))


def weighed_for(found: Raised) -> Weighed | None:
    """The view that it shows. If a network read that, the probe of the same input."""
    own = {name: one for (of, name), one in found.run.weighed.items() if of == found.finding.id}
    return own.get(found.finding.view or "", next(iter(own.values()), None))


def pointers_in(run: Run, stored: Stored | None) -> Pointers | None:
    return run.executor.call(stored.pointers, run.samples) if stored else None


def least_extent(task: Task, intent: Intent) -> float | None:
    """The label is meant to need more than this share of the examined input.

    Beside a context, no part of that should be enough. A single text has no default.
    """
    return (
        None
        if task.has_parts and not task.has_images
        else intent.min_extent or (LEAST_EXTENT if task.has_images else None)
    )


def told_first(findings: Sequence[Finding], sentence: Callable[[], str]) -> Sequence[Finding]:
    """Starts each open finding with what the cue is."""
    for one in findings:
        if one.status in OPEN:
            one.summary = f"{sentence()} {one.summary}".lstrip()
    return findings


def judging(weighed: Sequence[Weighed], finish: Callable[..., Result] = Result) -> Pending:
    """`finish` gets the views' findings."""
    return Pending(estimates_of(weighed), lambda decisions: finish(findings_of(weighed, decisions)))
