"""A finding, the order of findings, and the verdict over them."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from audit.records import Record, Shared
from audit.stats.decide import STATUSES, Status, worst
from audit.stats.scoring import Score

MAX_CLASSES_SHOWN = 20
_AMPLE_GROUPS = 200

Verdict = Literal["shortcut", "suspect", "inconclusive", "none_found"]
SkipKind = Literal["does_not_apply", "turned_off", "could_not_run"]


class Figure(Record):
    """The score of a class, a split, a model or another view."""

    name: Shared[str]
    accuracy: float
    interval: tuple[float, float]
    chance: float
    strength: float
    rows: int
    status: Shared[Status | None] = None

    @classmethod
    def of(cls, name: str, score: Score, status: Status | None = None) -> "Figure":
        figures = score.model_dump(exclude={"p_value", "groups"})
        return cls(name=name, strength=score.strength, status=status, **figures)


class Finding(Record):
    id: Shared[str]
    check: Shared[str]
    status: Shared[Status]
    skip: Shared[SkipKind | None] = None  # why it is skipped; older reports do not say
    summary: Shared[str]
    next_step: Shared[str] = ""
    view: Shared[str | None] = None
    accuracy: float | None = None
    interval: tuple[float, float] | None = None
    chance: float | None = None
    strength: float | None = None
    share: float | None = None
    share_of: Shared[str | None] = None
    p_value: float | None = None
    rows: int | None = None
    groups: int | None = None  # that those rows form
    added: float | None = None  # the share of its base's doubt that the cue removes
    correlation: float | None = None  # of its guesses with a label that is a number
    margin: float | None = None  # that its effect, the square root of `added`, is tested against
    ruled_out: float | None = None  # the effect above which a clear finding's is
    smallest_cue: float | None = None  # how often a cue must be right for a clear check to see it
    rows_needed: int | None = None  # more, to decide it
    rate_interval: tuple[float, float] | None = None  # of copies across splits
    label: Shared[str | None] = None  # that it is about, where rows have several
    within: Shared[str | None] = None  # the slice that it was found in
    classes: Shared[list[Figure]] = []
    splits: Shared[list[Figure]] = []
    other_views: Shared[list[Figure]] = []
    medians: Shared[dict[str, dict[str, float]]] = {}  # feature -> class -> median
    examples: list[list[str]] = []  # sets of sample ids

    @property
    def own_id(self) -> str:
        """Its id in the audit of its label alone."""
        return self.id.removesuffix(f"@{self.label}") if self.label else self.id

    @property
    def could_not_run(self) -> bool:
        return self.skip == "could_not_run"


def scored(score: Score, p_value: float) -> dict[str, Any]:
    """A finding's figures."""
    return score.model_dump() | {"strength": score.strength, "p_value": p_value}


def what_is_scarce(score: Score) -> tuple[str, str]:
    """What there is too little of to decide, and the remedy."""
    if score.rows >= 2 * score.groups and score.groups < _AMPLE_GROUPS:
        return f"groups ({score.groups})", "Add groups. More rows of the same groups will not help."
    return "rows", "Add rows, above all to the smallest classes."


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    def order(finding: Finding) -> tuple[int, bool, float, str]:
        strength = finding.strength
        return STATUSES.index(finding.status), strength is None, -(strength or 0), finding.id

    return sorted(findings, key=order)


def verdict_of(findings: Sequence[Finding], learned: bool) -> Verdict:
    """`learned` says that the labels are known to mean something."""
    status = worst(one.status for one in findings)
    if status == "shortcut" or status == "suspect":
        return status
    looked = learned and not any(one.could_not_run for one in findings)
    return "inconclusive" if status == "inconclusive" or not looked else "none_found"
