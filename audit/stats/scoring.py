"""Balanced accuracy with its interval and its test against chance, overall and per class."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel
from scipy import special

from audit.stats.intervals import Mean

NO_ANSWER = -1  # a prediction that is wrong for every class

# Cross-fitted folds train on each other's rows. Under no effect that raises the variance of an
# accuracy by up to 1 + 2/pi, which the predictions alone do not show.
CROSS_FIT_INFLATION = 1.3


class Score(BaseModel):
    accuracy: float
    interval: tuple[float, float]
    chance: float
    p_value: float
    rows: int
    groups: int

    def strength_of(self, accuracy: float) -> float:
        return (accuracy - self.chance) / (1 - self.chance) if self.chance < 1 else 0.0

    @property
    def strength(self) -> float:
        return self.strength_of(self.accuracy)

    @property
    def strength_interval(self) -> tuple[float, float]:
        if self.chance == 1:
            return 0.0, 1.0  # rows of one class can show nothing
        return self.strength_of(self.interval[0]), self.strength_of(self.interval[1])


class Scores(BaseModel):
    overall: Score
    per_class: dict[str, Score]  # each class against the rest


def score(
    labels: np.ndarray,
    predicted: np.ndarray,
    groups: np.ndarray,
    inflation: float = 1.0,
    options: np.ndarray | None = None,
) -> Score:
    """Classes without a row are left out, and chance follows. Items give their `options`."""
    if options is not None:
        return score_items(predicted == labels, options, groups, inflation)
    mean = Mean(predicted == labels, groups, labels, inflation=inflation)
    return _against(mean, chance_of(labels), len(labels))


def score_items(
    hits: np.ndarray, options: np.ndarray, groups: np.ndarray, inflation: float = 1.0
) -> Score:
    """Plain accuracy, since a place is no class."""
    return _against(Mean(hits, groups, inflation=inflation), chance_of(hits, options), len(hits))


def chance_of(labels: np.ndarray, options: np.ndarray | None = None) -> float:
    return 1 / len(np.unique(labels)) if options is None else float((1 / options).mean())


def _against(mean: Mean, chance: float, rows: int) -> Score:
    return Score(
        accuracy=mean.value,
        interval=mean.interval(),
        chance=chance,
        p_value=mean.p_value(chance),
        rows=rows,
        groups=mean.groups,
    )


def score_classes(
    labels: np.ndarray,
    predicted: np.ndarray,
    groups: np.ndarray,
    classes: Sequence[str],
    inflation: float = 1.0,
    always: bool = False,
    options: np.ndarray | None = None,
) -> Scores:
    """Two classes get scores of their own only if `always`: they differ only under NO_ANSWER."""
    present = np.unique(labels) if options is None else labels[:0]
    per_class = {
        classes[label]: score(labels == label, predicted == label, groups, inflation)
        for label in (present if len(present) > 2 - always else [])
    }
    return Scores(overall=score(labels, predicted, groups, inflation, options), per_class=per_class)


def balanced_accuracy(
    labels: np.ndarray, predicted: np.ndarray, options: np.ndarray | None = None
) -> float:
    if options is not None:
        return float((predicted == labels).mean())
    sizes = np.bincount(labels)
    return float((np.bincount(labels, predicted == labels)[sizes > 0] / sizes[sizes > 0]).mean())


def paired_p_value(differences: np.ndarray, groups: np.ndarray) -> float:
    """One-sided: is the mean of these per-row differences above zero?"""
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], differences)
    spread = np.sqrt((sums**2).sum())
    return float(special.ndtr(-sums.sum() / spread)) if spread > 0 else 1.0
