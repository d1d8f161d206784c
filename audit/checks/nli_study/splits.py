"""Splits on which a shortcut helps less, and how each model fares on them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from audit.errors import InputError
from audit.records import Record, Shared
from audit.stats.intervals import Mean, difference_interval

FILTERED_ABOVE = 1.2
ENTAILMENT, NON_ENTAILMENT = "entailment", "non-entailment"
SLICE_COLUMNS = ("heuristic", "subcase")


class Accuracy(Record):
    """Plain accuracy, so that it can stand beside the majority baseline."""

    accuracy: float
    interval: tuple[float, float]
    drop: float  # from the base split
    drop_interval: tuple[float, float]


class Subset(Record):
    column: Shared[str]
    value: Shared[str]
    label: Shared[str]
    rows: int
    accuracy: Shared[dict[str, float]]  # by the models' part


class ChallengeSplit(Record):
    name: Shared[str]
    note: Shared[str]  # how it was made; if it was skipped, why, and the remedy
    skipped: bool = False
    verified: bool = True  # whether its labels are still the dataset's own
    file: Shared[str | None] = None
    rows: int = 0
    majority: float | None = None
    results: Shared[dict[str, Accuracy]] = {}  # by the models' part
    slices: Shared[list[Subset]] = []


@dataclass(frozen=True)
class Split:
    name: str
    note: str
    ids: np.ndarray
    inputs: np.ndarray  # rows x sentences
    labels: np.ndarray  # names
    groups: np.ndarray
    extra: dict[str, np.ndarray] = field(default_factory=dict)
    verified: bool = True

    def subset(self, name: str, note: str, rows: np.ndarray) -> "Split":
        arrays = {part: getattr(self, part)[rows] for part in ("ids", "inputs", "labels", "groups")}
        extra = {column: values[rows] for column, values in self.extra.items()}
        return replace(self, name=name, note=note, extra=extra, **arrays)


def matched_labels(labels: Sequence[str], classes: Sequence[str], where: str) -> np.ndarray:
    """An outside set's labels under the run's class names, or folded as HANS has them."""
    known = {name.casefold(): name for name in classes}
    if ENTAILMENT in known:
        for spelling in (NON_ENTAILMENT, "not_entailment", "non_entailment"):
            known.setdefault(spelling, NON_ENTAILMENT)
    if unknown := sorted({label for label in labels if label.casefold() not in known}):
        raise InputError(
            f"{where} has the labels {unknown[:5]}, but the classes are {list(classes[:5])}. Use "
            f"the same names. With a class called {ENTAILMENT}, {NON_ENTAILMENT} is known too."
        )
    exact = set(classes)
    return np.array(
        [one if one in exact else known[one.casefold()] for one in labels], dtype=object
    )


def hits_of(labels: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Any other prediction counts as non-entailment where that is the label."""
    entailed = np.array([name.casefold() == ENTAILMENT for name in predicted], dtype=bool)
    return np.where(labels == NON_ENTAILMENT, ~entailed, labels == predicted)


def describe(
    split: Split, hits: dict[str, np.ndarray], base: Split, base_hits: dict[str, np.ndarray]
) -> ChallengeSplit:
    results = {
        part: Accuracy(
            accuracy=hits[part].mean(),
            interval=Mean(hits[part], split.groups).interval(),
            drop=base_hits[part].mean() - hits[part].mean(),
            drop_interval=difference_interval(
                base_hits[part], base.groups, hits[part], split.groups
            ),
        )
        for part in hits
    }
    return ChallengeSplit(
        name=split.name,
        note=split.note,
        verified=split.verified,
        rows=len(split.labels),
        majority=np.unique(split.labels, return_counts=True)[1].max() / len(split.labels),
        results=results,
        slices=slices_of(split, hits),
    )


def slices_of(split: Split, hits: dict[str, np.ndarray]) -> list[Subset]:
    slices = []
    for column in SLICE_COLUMNS:
        values = split.extra.get(column, np.array([]))
        for value, label in sorted(set(zip(values, split.labels, strict=False))):
            inside = (values == value) & (split.labels == label)
            accuracy = {part: float(hits[part][inside].mean()) for part in hits}
            slices.append(
                Subset(
                    column=column, value=value, label=label, rows=inside.sum(), accuracy=accuracy
                )
            )
    return slices
