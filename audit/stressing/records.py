"""A tested model, as report.json holds it."""

from typing import Literal

from audit.findings.finding import Record, Status
from audit.text.stress import StressSplit

Answer = Literal["relies", "does_not", "cannot_tell"]


class Rate(Record):
    """A share of rows, or a difference of two."""

    value: float
    interval: tuple[float, float]
    rows: int


class Control(Record):
    name: str
    accuracy: Rate
    excess: Rate  # its accuracy less the edit's


class Condition(Record):
    edit: str
    accuracy: Rate
    change: Rate  # from the same rows unchanged
    controls: list[Control]


class Tested(Record):
    id: str
    status: Status
    answer: Answer
    summary: str
    edited: str | None = None  # what the conditions take to be the cue
    words: list[str] = []
    agrees: Rate | None = None
    misleads: Rate | None = None
    gap: Rate | None = None
    worst_group: str | None = None
    worst: Rate | None = None
    conditions: list[Condition] = []
    attribution: Rate | None = None  # the share that lies in the cue
    extent: float | None = None  # the share of the input that the cue takes


class Shown(Record):
    label: str
    predicted: str
    pictures: list[str] = []  # data URIs: the input with the cue marked, and the attribution
    text: str | None = None
    scores: list[float] = []


class StressedModel(Record):
    name: str
    summary: str
    split: str | None = None
    rows: int = 0
    accuracy: float | None = None  # balanced
    interval: tuple[float, float] | None = None
    chance: float | None = None
    findings: list[Tested] = []
    splits: list[StressSplit] = []
    gallery: list[Shown] = []
    notes: list[str] = []
