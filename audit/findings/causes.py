"""One fault moves many views. A finding that adds nothing to another has the same cause."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from audit.findings.finding import Finding
from audit.findings.pointers import Pointers, on_shared_rows
from audit.margins import MODERATE
from audit.records import Record, Shared
from audit.stats.decide import Status
from audit.stats.gains import effects_of, gains_of

_ERRORS = 2  # a cue beside its own cause must not stand apart by luck
_BEYOND_LUCK = 3  # errors of a correlation
_KEPT = 0.8  # of its effect, which is about two thirds of its gain
_ABOUT_AS_STRONG = 0.75
_AMONG_TRACES = 0.5  # a side effect of a process can be easier to read than the process itself


class Shown(Record):
    picture: str = ""  # a data URI
    texts: list[list[str]] = []  # each cut so that every second piece is the cue


class Example(Shown):
    id: str
    label: str
    points_to: str
    value: str = ""  # of the cue


class Cause(Record):
    finding: Shared[str]  # the id of the one that leads
    status: Shared[Status]
    headline: Shared[str]
    explains: Shared[list[str]] = []  # the ids of the others
    meaning: Shared[str] = ""  # for a test score
    next_step: Shared[str] = ""
    repairable: bool = False
    folder: Shared[str] = ""  # of its label's own run, where rows have several labels
    counted: Shared[str] = ""  # what the rates are of
    rates: Shared[dict[str, float]] = {}
    counts: Shared[dict[str, tuple[int, int]]] = {}  # behind each rate that is a count
    measure: Shared[str] = ""  # what the examples' values are of
    agreeing: list[Example] = []
    misleading: list[Example] = []
    contrasting: list[Example] = []

    @classmethod
    def alone(cls, finding: Finding) -> "Cause":
        """In the finding's own words. A full stop inside quotes ends no sentence."""
        first = re.match(r"""(?:"[^"]*"|(?<!\w)'[^']*'|.)*?\.(?= |$)|.*""", finding.summary)
        headline = first[0] if first else ""
        return cls(
            finding=finding.id,
            status=finding.status,
            headline=headline,
            meaning=finding.summary.removeprefix(headline).strip(),
            next_step=finding.next_step,
        )


def explains(first: Pointers, second: Pointers, margin: float, *bases: Pointers) -> bool:
    """Whether they go together within a class, or the second adds little once the first is known.

    Only the latter can tell where a cue is on every row of its class.
    """
    own, other, *known = on_shared_rows(second, first, *bases)
    if len(np.unique(own.labels)) < 2:
        return False
    if go_together(own, other):
        return True
    base = [one.probabilities for one in known]
    gains = gains_of(own.answers, own.probabilities, other.probabilities, *base)
    usual = gains_of(own.answers, own.probabilities, *base)
    before = effects_of(own.answers, usual)
    after = effects_of(own.answers, gains._replace(doubt=usual.doubt))
    # A cue of its own removes as large a share of the doubt that the first leaves. But beside a
    # base, what is honest in the second would grow with that share.
    left = after if base else effects_of(own.answers, gains)
    tests = [
        (before.overall, after.overall, left.overall),
        *((before.sure[n], after.sure[n], left.sure[n]) for n in after.sure),
    ]
    whole, kept, still = max(tests, key=lambda one: one[0].value)  # where it tells most
    least = still.value - _ERRORS * still.error
    # So it is its own even where it lies too near a high margin to pass that again.
    undiminished = still.value > _KEPT * whole.value and least > whole.value / 2
    return kept.value <= _KEPT * whole.value and least <= margin and not undiminished


def go_together(first: Pointers, second: Pointers) -> bool:
    """Whether their probabilities correlate, once each class's mean is taken off."""
    first, second = on_shared_rows(first, second)
    if len(first.rows) <= _BEYOND_LUCK**2:
        return False
    _, labels, sizes = np.unique(first.labels, return_inverse=True, return_counts=True)

    def apart(probabilities: np.ndarray) -> np.ndarray:
        means = np.column_stack([np.bincount(labels, one) / sizes for one in probabilities.T])
        return (probabilities - means[labels]) * first.answers.weights[:, None] ** 0.5

    own, other = apart(first.probabilities), apart(second.probabilities)
    correlation = (own * other).sum() / (np.linalg.norm(own) * np.linalg.norm(other) + 1e-6)
    return bool(correlation >= max(MODERATE, _BEYOND_LUCK / len(first.rows) ** 0.5))


def grouped(
    findings: Sequence[Finding],
    explained: Callable[[Finding, Finding], bool],
    breadth: Callable[[Finding], tuple[int, int]],
) -> list[list[Finding]]:
    """Open `findings`, the worst first, as causes that each start with their leader.

    Of those that explain the worst one and are about as strong, the narrowest leads, unless a
    still narrower one explains it in turn. Traces have a breadth below 0, and between two of them
    it does not matter which explains the other.
    """
    causes, left = [], list(findings)
    while left:
        chain = left[:1]
        traces = breadth(chain[0])[0] < 0
        while rivals := [
            one
            for one in left
            if breadth(one) < breadth(chain[-1])
            and _rivals(one, chain[0], _AMONG_TRACES if traces else _ABOUT_AS_STRONG)
            and (explained(one, chain[-1]) or (traces and explained(chain[-1], one)))
        ]:
            chain.append(min(rivals, key=breadth))
        leader = chain.pop()
        members = [
            one
            for one in left
            if one is not leader
            and (one in chain or any(explained(own, one) for own in (leader, *chain)))
        ]
        causes.append([leader, *members])
        left = [one for one in left if one not in causes[-1]]
    return causes


def _rivals(one: Finding, worst: Finding, share: float) -> bool:
    """A wide view also sees the subject, so its accuracy can be high where it adds no more."""
    strong = (one.strength or 0) >= share * (worst.strength or 0)
    adds = one.added and worst.added and one.added >= share**2 * worst.added
    return one.status == worst.status and bool(strong or adds)


def leaders_of(causes: Sequence[Cause]) -> dict[str, str]:
    """For each open finding, in the causes' order, the one that leads its cause."""
    return {name: one.finding for one in causes for name in (one.finding, *one.explains)}
