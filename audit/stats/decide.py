"""The one rule that turns effects into statuses, and its margins. docs/method.md explains it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from scipy import special

from audit.margins import DECISIVE, MARKED, MIN_GROUPS, STRICTER, TELLING
from audit.settings import Intent, Thresholds
from audit.stats.intervals import Z
from audit.stats.scoring import Score

Status = Literal["shortcut", "suspect", "inconclusive", "clear", "skipped"]
STATUSES: tuple[Status, ...] = get_args(Status)
OPEN = ("shortcut", "suspect")

# The more of the subject a cue sees, the more honest classes differ in it.
Kind = Literal[
    "ruled out", "stamp", "artefact", "manner", "incidental", "detail", "statistic", "subject",
    "sort", "scene", "keyword", "keywords",
]  # fmt: skip

_POWER = 0.8  # that a stated smallest cue is seen with. It decides no status


@dataclass(frozen=True)
class Bars:
    suspect: float  # the margin
    shortcut: float
    ceiling: Status  # the worst status that the intent leaves
    large: float = 0  # what `clear` must rule out, if that is more than the margin

    @property
    def bound(self) -> float:
        return max(self.large, self.suspect)


class Margins(NamedTuple):
    rows: Bars
    sure: Bars  # for the rows where the cue is sure of one class
    alone: "Margins | None"  # for a cue that has a base, without it


def bars_of(kind: Kind, ceiling: Status, given: Thresholds) -> Margins:
    least, low, middle, high = (
        given.suspect,
        given.local_suspect,
        given.statistics,
        given.local_shortcut,
    )
    never = np.inf
    # The margin, and that for one class. The least `shortcut`, and what `clear` rules out.
    # Then, for a cue that has a base, both margins without it.
    margin, sure, shortcut, large, *alone = {
        "ruled out": (least, low, given.shortcut, given.shortcut),
        "stamp": (least, least / 2, given.shortcut, given.shortcut),  # none is honest, however rare
        "artefact": (low, low, middle, high),
        "manner": (low, high, high, high),  # a few of one class's writers can share theirs
        "incidental": (low, middle, high, high),
        "detail": (middle, middle, high, high, max(high, MARKED), never),
        "statistic": (middle, middle, high, DECISIVE, DECISIVE, never),
        "subject": (high, high, high, DECISIVE, DECISIVE, never),
        "sort": (low, middle, high, high, never, never),  # alone, it may be a sort of subject
        "scene": (high, DECISIVE, max(high, TELLING), DECISIVE),
        "keyword": (DECISIVE, TELLING, DECISIVE, never, DECISIVE, never),
        "keywords": (DECISIVE, never, DECISIVE, never),  # of several classes
    }[kind]
    own = [Bars(one, max(one, shortcut), ceiling, never) for one in alone]
    return Margins(
        Bars(margin, shortcut, ceiling, large),
        Bars(sure, shortcut, ceiling),
        Margins(own[0], own[1], None) if own else None,
    )


@dataclass(frozen=True, eq=False)
class Estimate:
    effect: float  # 0 for none, and 1 for a cue that is always right. For copies, their rate
    interval: tuple[float, float]  # at 95%
    p_value: float  # that there is no effect at all
    groups: int | None  # that it was scored on; None if it is a count, not a sample
    bars: Bars

    @classmethod
    def of(cls, score: Score, bars: Bars) -> "Estimate":
        return cls(score.strength, score.strength_interval, score.p_value, score.groups, bars)

    @classmethod
    def around(cls, effect: float, error: float, groups: int, bars: Bars) -> "Estimate":
        # Folds train on each other's rows, which can double the variance where there is no effect.
        p_value = float(special.ndtr(-effect / error / np.sqrt(2)))
        return cls(effect, (effect - Z * error, effect + Z * error), p_value, groups, bars)

    @classmethod
    def counted(cls, rate: float, bars: Bars) -> "Estimate":
        return cls(rate, (rate, rate), 0, None, bars)

    @property
    def error(self) -> float:
        return max(self.effect - self.interval[0], 1e-9) / Z

    @property
    def has_few_groups(self) -> bool:
        return self.groups is not None and self.groups < MIN_GROUPS

    @property
    def is_within_bounds(self) -> bool:
        return self.interval[0] < self.bars.suspect and self.interval[1] < self.bars.bound

    @property
    def p_beyond_the_margin(self) -> float:
        if self.groups is None and self.interval[0] >= self.bars.suspect:
            return self.p_value
        return max(
            self.p_value, float(special.ndtr((self.bars.suspect - self.effect) / self.error))
        )


@dataclass(frozen=True)
class Decided:
    status: Status
    uncapped: Status  # were it ruled out by the intent
    p_value: float  # that the effect is within its margin, after Holm's correction
    errors: float  # an effect this many errors beyond the margin is raised four times in five
    growth: float  # about how many times the groups would decide it


Decisions = Mapping[Estimate, Decided]


def decide(estimates: Sequence[Estimate], alpha: float) -> Decisions:
    """They are corrected together, so pass all of an audit's."""
    adjusted = holm(np.array([one.p_beyond_the_margin for one in estimates]))
    errors = float(special.ndtri(1 - alpha / max(len(estimates), 1)) + special.ndtri(_POWER))
    decisions = {}
    for one, p_value in zip(estimates, adjusted.tolist(), strict=True):
        status, bars = _status(one, p_value, alpha), one.bars
        # The error at which it would be raised, or cleared.
        beyond = one.effect - bars.suspect
        enough = beyond / errors if beyond > 0 else (bars.bound - one.effect) / Z
        growth = max((one.error / max(enough, 1e-9)) ** 2, MIN_GROUPS / (one.groups or MIN_GROUPS))
        decisions[one] = Decided(capped(status, bars.ceiling), status, p_value, errors, growth)
    return decisions


def _status(one: Estimate, p_value: float, alpha: float) -> Status:
    if one.has_few_groups:
        return "inconclusive"
    if p_value < alpha / STRICTER and one.effect >= one.bars.shortcut:
        return "shortcut"
    if p_value < alpha:
        return "suspect"
    return "clear" if one.is_within_bounds else "inconclusive"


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
