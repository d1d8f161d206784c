"""The one rule that turns figures into statuses, and the bars that it is given."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from audit.settings import Intent
from audit.stats.scoring import Score

Status = Literal["shortcut", "suspect", "inconclusive", "clear", "skipped"]
STATUSES: tuple[Status, ...] = get_args(Status)
OPEN = ("shortcut", "suspect")

MIN_GROUPS = 10
# Some class of honest data stands out in any statistic, and often has one telling detail.
HONEST_CLASS_FACTOR = 2  # on the bar for statistics
MARKED_CLASS = 0.7  # the bar for a hull in one class
MARKED_CLASS_LOSS = 0.5  # of its recall, when the hull is removed
# How well the corners must be told from the interior to count as background.
BACKGROUND_ACCURACY = 0.85
TELLING_SCENE = 0.6  # the bar for a shortcut in a background or thing that the audit found itself
# A row's evidence is local when some model has this share of it within the intent's extent.
MAIN_EVIDENCE = 0.6
# Where evidence is not local, a detail of an honest object can still settle a choice between a
# few classes. Only among this many is that alone enough for `shortcut`.
CLASSES_BEYOND_A_DETAIL = 5


@dataclass(frozen=True)
class Bars:
    suspect: float
    shortcut: float
    ceiling: Status  # the worst status that the intent leaves


@dataclass(frozen=True, eq=False)
class Estimate:
    effect: float  # a strength, a strength less its control's, or a rate of copies
    interval: tuple[float, float]
    p_value: float  # that there is no effect at all
    groups: int | None  # that it was scored on; None if it is a count, not a sample
    bars: Bars

    @classmethod
    def of(cls, score: Score, bars: Bars) -> "Estimate":
        return cls(score.strength, score.strength_interval, score.p_value, score.groups, bars)

    @property
    def has_few_groups(self) -> bool:
        return self.groups is not None and self.groups < MIN_GROUPS


@dataclass(frozen=True)
class Decided:
    status: Status
    uncapped: Status  # were it ruled out by the intent
    p_value: float  # after Holm's correction


Decisions = Mapping[Estimate, Decided]


def decide(estimates: Sequence[Estimate], alpha: float) -> Decisions:
    """They are corrected together, so pass all of an audit's."""
    adjusted = holm(np.array([one.p_value for one in estimates]))
    return {
        one: Decided(capped(status, one.bars.ceiling), status, float(p_value))
        for one, p_value in zip(estimates, adjusted, strict=True)
        for status in [_status(one, p_value < alpha)]
    }


def _status(one: Estimate, significant: bool) -> Status:
    (low, high), bars = one.interval, one.bars
    if one.has_few_groups:
        return "inconclusive"
    if high < bars.suspect:
        return "clear"
    if not significant or one.effect < bars.suspect:
        return "inconclusive"
    return "shortcut" if one.effect >= bars.shortcut and low >= bars.suspect else "suspect"


def ceiling_of(check: str, default: Status, intent: Intent) -> Status:
    if check in intent.allow:
        return "clear"
    return "shortcut" if check in intent.rule_out else default


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=STATUSES.index)


def capped(status: Status, ceiling: Status) -> Status:
    return max(status, ceiling, key=STATUSES.index)


def holm(p_values: np.ndarray, tests: int | None = None) -> np.ndarray:
    """`tests` counts the whole family, where those that are left out had a p-value of 1."""
    order = np.argsort(p_values, kind="stable")
    remaining = (tests or len(order)) - np.arange(len(order))
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * remaining)
    return np.minimum(adjusted, 1.0)
