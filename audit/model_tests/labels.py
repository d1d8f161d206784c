"""From a model's outputs to the run's classes, by name and never by position."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from audit.checks.nli_study.splits import ENTAILMENT, NON_ENTAILMENT
from audit.data.labels import folded_label
from audit.data.measurements import numbers_of
from audit.errors import InputError, some_of

Labels = str | Sequence[str] | Mapping[str, str] | None

_NOT_ENTAILED = ("neutral", "contradiction", "non entailment", "not entailment")
_HOW = "Give --labels the classes in the order of the outputs, or pairs such as LABEL_0={}"


class Matching:
    def __init__(self, classes: Sequence[str], given: Labels, cuts: Sequence[float] = ()) -> None:
        """`cuts` part the classes of a label that is a number."""
        self.classes, self.cuts = list(classes), cuts
        self._known = {_key(name): name for name in classes}
        if ENTAILMENT in self._known:
            # A three-way model can answer a two-way task, and HANS asks one of every run.
            other = next(filter(None, map(self._known.get, _NOT_ENTAILED[2:])), NON_ENTAILMENT)
            folded = _NOT_ENTAILED if other in classes else _NOT_ENTAILED[2:]
            self._known = dict.fromkeys(folded, other) | self._known
        self.order, pairs = self._parsed(given)
        self._pairs = {_key(own): name for own, name in pairs.items()}
        if unknown := [name for name in pairs.values() if self._class(name) is None]:
            raise InputError(f"--labels names {some_of(unknown)}, but {self._classes_are()}.")

    def _parsed(self, given: Labels) -> tuple[list[str], dict[str, str]]:
        if isinstance(given, Mapping):
            return [], {str(own): str(name) for own, name in given.items()}
        if isinstance(given, str):
            given = next(csv.reader([given.replace("\n", ",")], skipinitialspace=True))
        entries = [str(one) for one in ([] if given is None else given)]
        if all("=" in one and self._class(one) is None for one in entries):
            return [], dict(one.split("=", 1) for one in entries)
        return entries, {}

    def of_outputs(self, count: int, own: Sequence[str] | None) -> list[str | None]:
        """The class of each output, or None. `own` are the model's names for them."""
        if self.order and len(self.order) != count:
            raise InputError(
                f"The model has {count} outputs, but --labels lists {len(self.order)}. Name each, "
                f"or give pairs such as 0={self.classes[0]}."
            )
        names = self.order or own or [f"LABEL_{n}" for n in range(count)]
        matched = [
            self._class(name) if self.order else self._paired(name, str(n)) or self._described(name)
            for n, name in enumerate(names)
        ]
        if missing := [name for name in self.classes if name not in matched]:
            unnamed = all(re.fullmatch(r"LABEL_\d+", name) for name in names)
            raise InputError(
                f"The model's outputs are {'only ' * unnamed}named {some_of(names)}, "
                f"and none is mapped to {some_of(missing)}. Labels are matched by name, never by "
                f"position, so a mapping is needed. {_HOW.format(missing[0])}."
            )
        return matched

    def of_names(self, answers: Iterable[str]) -> list[str]:
        answers = list(answers)
        matched = {one: self._answered(one) for one in dict.fromkeys(answers)}
        if unknown := [one for one, name in matched.items() if name is None]:
            raise InputError(
                f"The model answers {some_of(unknown)}, but {self._classes_are()}. Labels are "
                f"matched by name, never by position, so a mapping is needed. "
                f"{_HOW.format(self.classes[0])}."
            )
        return [str(matched[one]) for one in answers]

    def of_scores(self, scores: np.ndarray, own: Sequence[str] | None) -> list[str]:
        """Outputs that stand for no class are left out."""
        matched = self.of_outputs(scores.shape[1], own)
        usable = [n for n, name in enumerate(matched) if name is not None]
        return [str(matched[usable[best]]) for best in scores[:, usable].argmax(axis=1)]

    def _answered(self, answer: str) -> str | None:
        if self.cuts and np.isfinite(value := numbers_of(np.array([answer], object))[0]):
            return self.classes[np.searchsorted(self.cuts, value)]
        number = re.fullmatch(r"(?:label )?(\d+)", _key(answer))
        if number and self.order:
            return self._class(self.order[at]) if (at := int(number[1])) < len(self.order) else None
        spellings = [number[1], f"LABEL_{number[1]}"] if number else []
        return self._paired(answer, *spellings) or self._described(answer)

    def _paired(self, *spellings: str) -> str | None:
        keys = (_key(one) for spelling in spellings for one in _with_synonyms(spelling))
        name = next(filter(None, map(self._pairs.get, keys)), None)
        return name and self._class(name)

    def _described(self, name: str) -> str | None:
        return next(filter(None, map(self._class, _with_synonyms(name))), None)

    def _class(self, name: str) -> str | None:
        return name if name in self.classes else self._known.get(_key(name))

    def _classes_are(self) -> str:
        return f"the run's classes are {some_of(self.classes, 10)}"


def likelier_order(labels: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> str | None:
    """A warning, if the answers fit the labels far better under other names."""
    from scipy.optimize import linear_sum_assignment

    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, (predicted, labels), 1)
    answers, meant = linear_sum_assignment(counts, maximize=True)
    gain = (counts[answers, meant].sum() - counts.trace()) / len(labels)
    if gain < max(0.2, 2 * np.sqrt(len(classes) / len(labels))):
        return None
    moved = [f"{classes[a]} as {classes[b]}" for a, b in zip(answers, meant, strict=True) if a != b]
    return (
        f"Accuracy would be {100 * gain:.0f} points higher if its answers were read otherwise: "
        f"{some_of(moved)}. Check --labels."
    )


def _with_synonyms(name: str) -> list[str]:
    """ImageNet's names are lists of them."""
    return [name, *name.split(", ")]


def _key(name: str) -> str:
    return re.sub(r"(?<=\S)[\s_-]+(?=\S)", " ", folded_label(name))
