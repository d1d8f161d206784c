"""The report's data model, which is report.json. The terminal and the page are drawn from it."""

from typing import Any

from pydantic import ValidationError

from audit.errors import InputError
from audit.findings.comparison import Compared
from audit.findings.finding import Figure, Finding, Record, Verdict
from audit.findings.gate import Gate, Waived
from audit.findings.slices import Slicing
from audit.hull.diagnosis import HullSummary
from audit.images.marks.account import RecurringMark
from audit.images.templates import Templates
from audit.learning.trials import Epoch, Outcome
from audit.storage import Location
from audit.stressing.records import StressedModel
from audit.text.cues import Cue
from audit.text.hull_words import HullWord
from audit.text.reliance import Reliance
from audit.text.stress import StressSplit

FORMAT_VERSION = 1
REPORT_JSON = "report.json"
WHOLE_JSON = "private.json"  # with what a private report leaves out


class Dataset(Record):
    name: str
    kind: str
    rows: int
    skipped: int
    skipped_by_reason: dict[str, int]
    other_files: int
    classes: dict[str, int]
    roles: dict[str, int]
    groups: int
    image_size: int | None
    fingerprint: str
    texts_cut: int = 0
    sampled_from: int | None = None  # all the rows, if only a sample was read
    notes: list[str] = []


class Hull(HullSummary):
    sample_ids: list[str]
    words: list[HullWord] = []
    outside_object: float | None = None  # the share of its pixels


class TrialRecord(Record):
    model: str
    part: str
    learning_rate: float
    weights: str
    seconds: float
    curve: list[Epoch]
    failure: str | None
    resumed_after: int | None = None
    share_trained: float | None = None
    validation: float | None
    held_out: float | None
    splits: list[Figure]
    admitted: bool

    @classmethod
    def of(cls, outcome: Outcome, admitted: bool) -> "TrialRecord":
        return cls(
            **outcome.model_dump(exclude={"validation", "held_out", "supplied", "row_seconds"}),
            validation=outcome.validation.accuracy if outcome.validation else None,
            held_out=outcome.held_out.overall.accuracy if outcome.held_out else None,
            splits=[Figure.of(*split) for split in outcome.supplied.items()],
            admitted=admitted,
        )


class Rung(Record):
    """One level. Figures are on its test rows, or on held-out rows where it has none."""

    level: int
    linear: Figure
    results: list[Figure]  # each climbing model's best trial
    learned: list[str]
    trials: list[TrialRecord]


class Ladder(Record):
    needed: float  # the accuracy at which a level counts as learned
    top: int
    rungs: list[Rung]
    highest: dict[str, int | None]
    diagnostic_passed: bool


class Twins(Record):
    """One checkpoint and recipe, trained on both sentences and on the hypothesis alone."""

    model: str
    split: str
    pair: Figure
    hypothesis: Figure
    share: float | None
    held_out: Figure  # the hypothesis model, on the rows that the findings use


class Study(Record):
    model: str  # the one that is attributed and stressed
    twins: list[Twins]
    reliance: Reliance | None
    stress: list[StressSplit]


class Debiased(Record):
    method: str
    overall: Figure
    misled: Figure | None  # on the rows where the cue speaks against the label


class Debiasing(Record):
    model: str
    against: str  # a finding's id
    split: str
    results: list[Debiased]


class Comparison(Record):
    """With the baseline, which the first three fields describe."""

    name: str
    verdict: Verdict
    rows: int
    notes: list[str]
    findings: list[Compared]


class Spent(Record):
    minutes: float
    minutes_used: float
    costs: list[str]  # what was given up, in words


class Document(Record):
    format_version: int = FORMAT_VERSION
    verdict: Verdict
    dataset: Dataset
    findings: list[Finding]
    hull: Hull | None
    reference: Figure | None  # the full-input model that shares are measured against
    cues: list[Cue]
    search: list[TrialRecord]
    study: Study | None = None
    templates: Templates | None = None
    ladder: Ladder | None = None
    marks: list[RecurringMark] = []
    debiasing: Debiasing | None = None
    slices: list[Slicing] = []
    baseline: Comparison | None = None
    gate: Gate | None = None
    waivers: list[Waived] = []
    stress: list[StressedModel] = []
    budget: Spent | None = None
    settings: dict[str, Any]
    versions: dict[str, str]


def read_document(run: Location, whole: bool = False) -> Document:
    file = run / REPORT_JSON
    if not file.exists():
        raise InputError(
            f"{run} has no {REPORT_JSON}. Give the --out folder of a finished run; an unfinished "
            "one resumes when its command is repeated."
        )
    file = run / WHOLE_JSON if whole and (run / WHOLE_JSON).exists() else file
    try:
        content = file.read_json()
    except ValueError as error:
        raise InputError(
            f"{file} is not JSON. Repeat the run's command to write it again."
        ) from error
    if isinstance(content, dict):
        require_known_format(content, run)
    try:
        return Document.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{file} is not a shortcut-audit report. Check the folder.") from error


def require_known_format(content: dict[str, Any], run: Location) -> None:
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{run} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade shortcut-audit."
        )
