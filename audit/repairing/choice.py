"""Which method suits which finding, and when none can help."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from audit.errors import InputError, some_of
from audit.findings.finding import Finding

Method = Literal["mask", "crop", "thin", "aflite", "z-filter", "weights", "deduplicate"]

OF_THE_SOURCE = ("metadata", "file_metadata", "size")
_IN_PLACES = ("marks", "background", "border", "hull")
_IN_WORDS = ("hypothesis_only", "premise_only", "tokens", "surface")
_WHY: dict[Method, str] = {
    "mask": "The cue lies in pixels of its own, so it can be hidden without losing a row.",
    "crop": "The cue lies near the edge, so it can be cut off without losing a row.",
    "thin": "The cue is spread over many words that the task needs, so rows are thinned out where "
    "it favours their label, until like rows have each label about equally often.",
    "aflite": "The rows that probes find easiest are dropped until those are at chance.",
    "z-filter": "Rows are dropped whose words would tie a word significantly to their label.",
    "weights": "The cue is a property of whole samples that cannot be cut out, so the rows that "
    "contradict it count for more.",
    "deduplicate": "Training rows that repeat a validation or test row are dropped.",
}
_FEWEST_EXCEPTIONS = 0.02


@dataclass(frozen=True)
class Choice:
    finding: Finding
    method: Method

    @property
    def why(self) -> str:
        return _WHY[self.method]


def candidates(
    findings: Sequence[Finding], kind: str, named: str | None, method: str | None
) -> list[Choice]:
    """The shortcuts that the method suits, the one to repair first."""
    if method not in (None, *get_args(Method)):
        raise InputError(f"There is no method {method!r}. Use {', '.join(get_args(Method))}.")
    opened = [one for one in findings if one.status in ("shortcut", "suspect")]
    chosen = [one for one in opened if (one.id == named if named else one.status == "shortcut")]
    if not chosen:
        problem = f"{named!r} is no open finding" if named else "The run found no shortcut"
        remedy = f"Name one with --finding: {some_of([one.id for one in opened], 12)}"
        raise InputError(f"{problem}. {remedy if opened else 'There is nothing to repair'}.")
    order = (*_IN_PLACES, *_IN_WORDS) if kind == "image" else _IN_WORDS
    chosen.sort(key=lambda one: order.index(one.check) if one.check in order else len(order))
    choices = [
        Choice(one, suited)
        for one in chosen
        for suited in [m for m in _methods(one, kind) if method in (None, m)][:1]
    ]
    if not choices:
        methods = ", ".join(_methods(chosen[0], kind)) or "no method: name another --finding"
        raise InputError(f"That cannot be repaired so. {chosen[0].id!r} takes {methods}.")
    return choices


def _methods(finding: Finding, kind: str) -> list[Method]:
    """The best first."""
    if finding.within:
        return []
    if finding.check == "duplicates":
        return ["deduplicate"]
    if finding.check == "hull":
        return ["mask", "crop"] if kind == "image" and finding.id == "hull" else []
    if finding.check == "custom":
        return []  # a run folder's code is never run
    if finding.check in _IN_PLACES:
        return ["mask", "crop", "weights", "thin", "aflite"]
    if finding.check in _IN_WORDS:
        return (
            ["thin", "aflite", "weights"]
            if finding.check == "surface"
            else ["thin", "aflite", "z-filter", "weights"]
        )
    return ["weights", "thin", "aflite"]


def inseparable(probabilities: np.ndarray, labels: np.ndarray) -> list[int]:
    """Classes that the cue tells from the rest with hardly an exception on either side."""
    predicted = probabilities.argmax(axis=1)
    return [
        int(label)
        for label in np.unique(labels)
        if max(
            (predicted != label)[labels == label].mean(),
            (predicted == label)[labels != label].mean(),
        )
        < _FEWEST_EXCEPTIONS
    ]


def what_to_collect(finding: Finding, name: str, own: Sequence[str], others: Sequence[str]) -> str:
    """`own` and `others` are the values of a metadata column in that class and outside it."""
    cause = (
        f"The class {name!r} and {finding.view} cannot be told apart: hardly a row has one without "
        "the other, so no filter, weight or crop can help."
    )
    if own and others:
        sources = f"{name!r} from {some_of(others)}, and other classes from {some_of(own)}"
        return f"{cause} Collect {sources}."
    return f"{cause} Collect {name!r} as the other classes were made, and those as {name!r} was."
