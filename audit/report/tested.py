"""A tested model, as report.json holds it."""

from typing import Literal

from audit.checks.nli_study.splits import ChallengeSplit
from audit.findings.finding import Figure
from audit.records import Record, Shared
from audit.stats.decide import Status

Answer = Literal["relies", "does_not", "cannot_tell"]


class Rate(Record):
    """A share of rows, or a difference of two."""

    value: float
    interval: tuple[float, float]
    rows: int


class Control(Record):
    name: Shared[str]
    accuracy: Rate
    excess: Rate  # its accuracy less the edit's


class Condition(Record):
    edit: Shared[str]
    accuracy: Rate
    change: Rate  # from the same rows unchanged
    controls: Shared[list[Control]]


class Tested(Record):
    id: Shared[str]
    status: Shared[Status]
    answer: Shared[Answer]
    summary: Shared[str]
    cause: Shared[str | None] = None  # the id of the finding that leads its cause
    edited: Shared[str | None] = None  # what the conditions take to be the cue
    words: list[str] = []
    agrees: Rate | None = None
    misleads: Rate | None = None
    leaked: Rate | None = None  # on rows that have a copy in an earlier split
    fresh: Rate | None = None
    gap: Rate | None = None
    gap_causes: Shared[list[str]] = []  # those that could explain it, if it is significant
    worst_group: Shared[str | None] = None
    worst: Rate | None = None
    conditions: Shared[list[Condition]] = []
    attribution: Rate | None = None  # the share that lies in the cue
    attribution_error: float | None = None  # the median share of the score that it misses
    extent: float | None = None  # the share of the input that the cue takes


class Shown(Record):
    label: str
    predicted: str
    pictures: list[str] = []  # data URIs: the input with the cue marked, and the attribution
    text: str | None = None
    scores: list[float] = []


class StressedModel(Record):
    name: Shared[str]
    summary: Shared[str]
    split: Shared[str | None] = None
    rows: int = 0
    accuracy: float | None = None  # balanced
    interval: tuple[float, float] | None = None
    chance: float | None = None
    worst_group: Shared[str | None] = None
    worst: Rate | None = None
    blind: Shared[list[Figure]] = []  # without each row's image, and with another's
    findings: Shared[list[Tested]] = []
    splits: Shared[list[ChallengeSplit]] = []
    gallery: list[Shown] = []
    right: list[str] = []  # ids, unless the rows are very many
    wrong: list[str] = []
    notes: Shared[list[str]] = []

    def by_cause(self) -> list[Tested]:
        """Each cause's leading finding, and others that show a reliance which that one does not."""
        relied_on = {one.id for one in self.findings if one.answer == "relies"}
        return [
            one
            for one in self.findings
            if one.cause in (None, one.id) or (one.id in relied_on and one.cause not in relied_on)
        ]
