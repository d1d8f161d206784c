"""Which method suits which finding, and when none can help."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from audit.checks import check_of
from audit.checks.base import EDITS, Check, Method
from audit.data.task import Task
from audit.errors import InputError, some_of
from audit.findings.causes import leaders_of
from audit.findings.finding import Finding
from audit.report.document import Document
from audit.stats.decide import OPEN

OF_THE_SOURCE = ("metadata", "file_metadata", "size")
_WHY: dict[Method, str] = {
    "mask": "The cue lies in pixels of its own, so it can be hidden without losing a row.",
    "crop": "The cue lies near the edge, so it can be cut off without losing a row.",
    "strip": "The giveaway is taken out of every text, or written alike in all.",
    "shuffle": "The options of each item are put in a random order, so no item is lost.",
    "balance": "Only as many rows stay that follow the cue as there are that contradict it.",
    "thin": "The cue cannot be cut out, so rows are thinned out where it favours their label, "
    "until like rows have each label about equally often.",
    "aflite": "The rows that probes find easiest are dropped until those are at chance.",
    "weights": "No sample is changed. The rows that contradict the cue count for more.",
    "deduplicate": "Training rows that are copies of a validation or test row are dropped.",
    "resplit": "Rows are moved between the splits until each family of copies lies in one.",
}


@dataclass(frozen=True)
class Choice:
    finding: Finding
    method: Method
    named: bool = False  # the user asked for this method

    @property
    def why(self) -> str:
        return _WHY[self.method]


def candidates(
    document: Document, task: Task, named: str | None, method: str | None
) -> list[Choice]:
    """The shortcuts that the method suits, in the order to try them.

    By default an edit is followed by a method that changes no sample, in case it is unsafe.
    """
    if method not in (None, *get_args(Method)):
        raise InputError(f"There is no method {method!r}. Use {', '.join(get_args(Method))}.")
    opened = [one for one in document.findings if one.status in OPEN]
    chosen = [one for one in opened if (one.id == named if named else one.status == "shortcut")]
    if not chosen:
        problem = f"{named!r} is no open finding" if named else "The run found no shortcut"
        remedy = f"Name one with --finding: {some_of([one.id for one in opened], 12)}"
        raise InputError(f"{problem}. {remedy if opened else 'There is nothing to repair'}.")
    leaders, strengths = leaders_of(document.causes), {one.id: one.strength or 0 for one in opened}
    # A faint side effect comes last, since removing it would leave its cause.
    faint = [
        name for name, own in strengths.items() if 2 * own < strengths.get(leaders.get(name, ""), 0)
    ]
    chosen.sort(key=lambda one: (one.id in faint, (check_of(one) or Check).repair_rank))
    choices = [
        Choice(one, suited, method is not None)
        for one in chosen
        for suited in _to_try(methods_for(one, task), method)
    ]
    if not choices:
        methods = ", ".join(methods_for(chosen[0], task)) or "no method: name another --finding"
        raise InputError(f"That cannot be repaired so. {chosen[0].id!r} takes {methods}.")
    return choices


def _to_try(methods: Sequence[Method], named: str | None) -> list[Method]:
    if named:
        return [one for one in methods if one == named]
    return list(dict.fromkeys([*methods[:1], *[one for one in methods if one not in EDITS][:1]]))


def methods_for(finding: Finding, task: Task) -> tuple[Method, ...]:
    return check.repairs(finding, task) if (check := check_of(finding)) else ()


def what_to_collect(finding: Finding, name: str, own: Sequence[str], others: Sequence[str]) -> str:
    """`own` and `others` are the values of a metadata column in that class and outside it."""
    cause = (
        f"The class {name!r} and {finding.view} cannot be told apart: hardly a row has one without "
        "the other, so no filter, weight or crop can help."
    )
    if own and others:
        sources = f"{name!r} from {some_of(others)}, and other classes from {some_of(own)}"
        return f"{cause} Collect {sources}."
    return f"{cause} {rows_to_collect(name)}"


def rows_to_collect(name: str) -> str:
    return f"Collect {name!r} as the other classes were made, and those as {name!r} was."
