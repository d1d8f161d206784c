"""The one rule that turns figures into statuses, and the bars that it is given."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from audit.settings import Intent, Thresholds
from audit.stats.scoring import Score

Status = Literal["shortcut", "suspect", "inconclusive", "clear", "skipped"]
STATUSES: tuple[Status, ...] = get_args(Status)
OPEN = ("shortcut", "suspect")

# Honest classes differ in statistics too, and the more so the more of the subject those see.
Statistic = Literal["beside the subject", "of the capture", "of the subject", "of its outline"]
_HONEST_SHARES = {"of the subject": 0.7, "of its outline": 0.8}  # of the full input's strength
_TELLING_ASIDE = 0.5
_UNUSUAL_CLASS, _ALL_BUT_PERFECT = 3, 0.98

MIN_GROUPS = 10
NEAR_MISS = 0.1  # an interval that passes its bar by less leaves the verdict alone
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
    share: float = 0  # of the full input's strength, which `suspect` takes as well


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
    ruled_out: float | None = None  # the least effect that is, where it only just fails to be clear


Decisions = Mapping[Estimate, Decided]


def decide(estimates: Sequence[Estimate], alpha: float, reference: float = 0) -> Decisions:
    """They are corrected together, so pass all of an audit's.

    `reference` is the strength of the best model of the full input.
    """
    return decide_tasks([(estimates, reference)], alpha)


def decide_tasks(tasks: Sequence[tuple[Sequence[Estimate], float]], alpha: float) -> Decisions:
    """For several tasks on the same rows, each with its own reference."""
    everything = [one for estimates, _ in tasks for one in estimates]
    adjusted = dict(
        zip(everything, holm(np.array([one.p_value for one in everything])), strict=True)
    )
    return {k: one for task in tasks for k, one in _decided(*task, adjusted, alpha).items()}


def _decided(
    estimates: Sequence[Estimate],
    reference: float,
    adjusted: Mapping[Estimate, float],
    alpha: float,
) -> Decisions:
    # The full input holds every statistic, so it tells at least as much as the best of them.
    reference = max([reference, *(one.interval[0] for one in estimates if one.bars.share)])
    decisions = {}
    for one in estimates:
        p_value = adjusted[one]
        least, high = max(one.bars.suspect, one.bars.share * reference), one.interval[1]
        status = _status(one, least, p_value < alpha)
        near = not one.has_few_groups and high < least + min(least, NEAR_MISS)
        ruled_out = high if near and status == "inconclusive" else None
        decisions[one] = Decided(
            capped(status, one.bars.ceiling), status, float(p_value), ruled_out
        )
    return decisions


def _status(one: Estimate, least: float, significant: bool) -> Status:
    low, high = one.interval
    if one.has_few_groups:
        return "inconclusive"
    if high < least:
        return "clear"
    if not significant or one.effect < least:
        return "inconclusive"
    return "shortcut" if one.effect >= one.bars.shortcut and low >= least else "suspect"


def bars_of(
    statistic: Statistic | None, ceiling: Status, thresholds: Thresholds, classes: Sequence[float]
) -> tuple[Bars, Bars]:
    """For a view, and for each class in it. `classes` are their strengths."""
    if statistic is None:
        return (Bars(thresholds.suspect, thresholds.shortcut, ceiling),) * 2
    if statistic == "beside the subject":
        overall = Bars(thresholds.shortcut, max(_TELLING_ASIDE, thresholds.shortcut), ceiling)
        return overall, Bars(_TELLING_ASIDE, MARKED_CLASS, ceiling)
    share, of_a_class = (
        _HONEST_SHARES.get(statistic, 0),
        HONEST_CLASS_FACTOR * thresholds.statistics,
    )
    if share and classes:  # where the usual class differs, some class differs a lot
        of_a_class += _UNUSUAL_CLASS * max(float(np.median(classes)), 0)
    return (
        Bars(thresholds.statistics, thresholds.shortcut, ceiling, share),
        Bars(min(of_a_class, _ALL_BUT_PERFECT), thresholds.shortcut, ceiling),
    )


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
