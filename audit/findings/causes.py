"""One fault moves many views. Findings that are right on the same rows are one cause."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from audit.findings.finding import Finding
from audit.findings.pointers import Pointers
from audit.records import Record, Shared
from audit.stats.decide import Status

_KEPT_IF_APART = 0.7  # of a cue's skill, where another cue fails
_ERRORS = 1.645  # or a weak cue would be explained by luck
_FEWEST_FAILURES = 8
_ABOUT_AS_STRONG = 0.85


class Example(Record):
    id: str
    label: str
    points_to: str
    value: str = ""  # of the cue
    picture: str = ""  # a data URI
    texts: list[list[str]] = []  # each cut so that every second piece is the cue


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
    agreeing: list[Example] = []
    misleading: list[Example] = []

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


def explains(first: Pointers, second: Pointers) -> bool:
    """Whether the second cue loses much of its skill on the rows where the first one fails."""
    second = second.training
    shared, here, there = np.intersect1d(first.rows, second.rows, return_indices=True)
    if not len(shared):
        return False
    fails = (first.best[here] != first.labels[here]) | ~first.sure[here]
    if fails.sum() < _FEWEST_FAILURES:
        return True
    skills, strata = _skills(second)[there], first.labels[here] * (first.options[here] == 0)
    weights = 1 / np.bincount(strata)[strata]
    kept, usual = (np.average(skills[at], weights=weights[at]) for at in (fails, slice(None)))
    error = np.linalg.norm(weights[fails] * (skills[fails] - kept)) / weights[fails].sum()
    return bool(kept < min(_KEPT_IF_APART * usual, usual - _ERRORS * error))


def _skills(pointers: Pointers) -> np.ndarray:
    """Whether it is right on each row, less how often it gives that answer for other rows."""
    labels = pointers.labels
    hits, classes = (
        pointers.sure & (pointers.best == labels),
        max(labels.max(), pointers.best.max()) + 1,
    )
    if pointers.options.any():
        return hits - pointers.sure / pointers.options
    others = np.maximum(len(labels) - np.bincount(labels, None, classes), 1)
    return hits - (np.bincount(pointers.best, pointers.sure & ~hits, classes) / others)[labels]


def grouped(
    findings: Sequence[Finding],
    explained: Callable[[Finding, Finding], bool],
    breadth: Callable[[Finding], tuple[int, int]],
) -> list[list[Finding]]:
    """Open `findings`, the worst first, as causes that each start with their leader.

    Of those that explain the worst one and are about as strong, the narrowest leads.
    """
    causes, left = [], list(findings)
    while left:
        worst = left[0]
        rivals = [
            one
            for one in left[1:]
            if one.status == worst.status
            and (one.strength or 0) >= _ABOUT_AS_STRONG * (worst.strength or 0)
            and explained(one, worst)
        ]
        leader = min([worst, *rivals], key=breadth)
        members = [
            one
            for one in left
            if one is not leader
            and (one is worst or explained(leader, one) or explained(worst, one))
        ]
        causes.append([leader, *members])
        left = [one for one in left if one not in causes[-1]]
    return causes


def leaders_of(causes: Sequence[Cause]) -> dict[str, str]:
    """For each open finding, in the causes' order, the one that leads its cause."""
    return {name: one.finding for one in causes for name in (one.finding, *one.explains)}
