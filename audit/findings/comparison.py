"""A release's findings beside an earlier release's, matched by id."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from audit.findings.finding import Figure, Finding
from audit.margins import STRICTER
from audit.records import Record, Shared
from audit.stats.decide import OPEN, Status, holm
from audit.stats.intervals import Z

Trend = Literal["new", "worse", "same", "better", "not checked"]


class Side(Record):
    status: Shared[Status]
    strength: float | None


class Compared(Record):
    id: Shared[str]
    before: Side | None
    after: Side | None
    trend: Shared[Trend]
    status: Shared[Status | None] = None  # of the view or class that is new or worse
    detail: Shared[str] = ""


@dataclass(frozen=True)
class _Rise:
    id: str
    where: str
    status: Status
    before: float
    after: float
    p_value: float


def compare(
    before: Sequence[Finding],
    after: Sequence[Finding],
    quiet: dict[str, Figure],
    tolerance: float,
    alpha: float,
) -> list[Compared]:
    """`quiet` holds what the earlier audit measured but gave no finding, by id."""
    earlier, later = {one.id: one for one in before}, {one.id: one for one in after}
    known = {one.id: _earlier_views(one, earlier, quiet) for one in after}
    rises = [rise for one in after for rise in _rises(one, earlier.get(one.id), known[one.id])]
    worse: dict[str, _Rise] = {}
    for rise, p_value in zip(rises, holm(np.array([one.p_value for one in rises])), strict=True):
        # Another seed gives other figures too, so the bar is higher than a finding's.
        if p_value < alpha / STRICTER and rise.after - rise.before >= tolerance:
            worse[rise.id] = min(worse.get(rise.id, rise), rise, key=lambda one: one.status)
    # A finding that is gone because its whole check did not run is no better.
    unchecked = {
        one.id: whole
        for one in before
        if one.id not in later
        and (
            whole := later.get(one.check + f"@{one.label}" * bool(one.label), later.get(one.check))
        )
        and whole.status == "skipped"
    }
    return [
        _compared(
            name,
            earlier.get(name),
            later.get(name, unchecked.get(name)),
            known.get(name, []),
            worse.get(name),
            tolerance,
        )
        for name in later | earlier
    ]


def _compared(
    name: str,
    before: Finding | None,
    after: Finding | None,
    known: list[Figure],
    rise: _Rise | None,
    tolerance: float,
) -> Compared:
    def side(one: Finding | None) -> Side | None:
        return Side(status=one.status, strength=one.strength) if one else None

    row = Compared(id=name, before=side(before), after=side(after), trend="same")
    if before is None and known:
        row.before = Side(status=known[0].status or "clear", strength=known[0].strength)
    was_open = row.before is not None and row.before.status in OPEN
    if after is None or after.status not in OPEN:
        if before and before.status != "skipped" and after and after.status == "skipped":
            row.trend = "not checked"
        elif was_open and (after is None or after.status == "clear"):
            row.trend = "better"
    elif rise:
        row.trend, row.status = "worse" if was_open else "new", rise.status
        row.detail = (
            f"The strength of {rise.where} rose from {rise.before:.2f} to {rise.after:.2f}."
        )
    elif not was_open and (after.status == "shortcut" or not known):
        row.trend, row.status = "new", after.status
        unchecked = before is not None and before.status == "skipped"
        row.detail = f"The baseline did not {'check' if unchecked else 'find'} this."
    elif before and _more_copies(before, after):
        row.trend, row.status, row.detail = "worse", after.status, "More rows are copies."
    elif before and not known and (before.status, after.status) == ("suspect", "shortcut"):
        row.trend, row.status, row.detail = "worse", after.status, "It was only suspect."
    elif known and (own := _own(after)):
        old = max(known, key=lambda one: one.strength)
        if own.strength + _margin(own) < old.strength - max(_margin(old), tolerance):
            row.trend = "better"
    return row


def _more_copies(before: Finding, after: Finding) -> bool:
    if before.rate_interval is None or after.rate_interval is None:
        return False
    return after.rate_interval[0] > before.rate_interval[1]


def _own(finding: Finding) -> Figure | None:
    figures = finding.model_dump(include={"accuracy", "interval", "chance", "strength"})
    if None in figures.values():
        return None
    name = finding.view or finding.id
    return Figure(name=name, rows=finding.rows or 0, status=finding.status, **figures)


def _views(finding: Finding | None) -> list[Figure]:
    return [*filter(None, [_own(finding)]), *finding.other_views] if finding else []


def _earlier_views(
    finding: Finding, earlier: dict[str, Finding], quiet: dict[str, Figure]
) -> list[Figure]:
    if finding.id in earlier:
        return _views(earlier[finding.id])
    if finding.id in quiet:
        return [quiet[finding.id]]
    # A trace that found nothing is listed under its check.
    listed = earlier[finding.check].other_views if finding.check in earlier else []
    return [] if finding.within else [one for one in listed if one.name == finding.view]


def _rises(after: Finding, before: Finding | None, known: list[Figure]) -> Iterator[_Rise]:
    """Each open view and class is tested, since a new cue can hide behind an older one."""
    if not known:
        return
    by_name, strongest = {one.name: one for one in known}, max(known, key=lambda one: one.strength)
    pairs = [(view.name, by_name.get(view.name, strongest), view) for view in _views(after)]
    if before and before.view == after.view:
        classes = {one.name: one for one in before.classes}
        pairs += [
            (f"{after.view or after.id} in the class {one.name!r}", classes[one.name], one)
            for one in after.classes
            if one.name in classes
        ]
    for where, old, new in pairs:
        if new.status and new.status in OPEN:
            spread = max(np.hypot(_margin(old), _margin(new)) / Z, 1e-9)
            p_value = float(special.ndtr((old.strength - new.strength) / spread))
            yield _Rise(after.id, where, new.status, old.strength, new.strength, p_value)


def _margin(figure: Figure) -> float:
    """Half the width of its strength's interval."""
    return (figure.interval[1] - figure.interval[0]) / 2 / max(1 - figure.chance, 1e-9)
