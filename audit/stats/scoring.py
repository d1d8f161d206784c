"""Balanced accuracy with its interval and its test against chance, overall and per class."""

import functools
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel
from scipy import sparse, special

NO_ANSWER = -1  # a prediction that is wrong for every class

# Cross-fitted folds train on each other's rows. Under no effect that raises the variance of an
# accuracy by up to 1 + 2/pi, which resampling the predictions cannot see.
CROSS_FIT_INFLATION = 1.3

Z = 1.959964
_RESAMPLES = 1000
_MAX_RESAMPLED_GROUPS = 2000


class Score(BaseModel):
    accuracy: float
    interval: tuple[float, float]
    chance: float
    p_value: float
    rows: int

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
    labels: np.ndarray, predicted: np.ndarray, groups: np.ndarray, inflation: float = 1.0
) -> Score:
    """Classes without a row are left out, and chance follows."""
    present, labels = np.unique(labels, return_inverse=True)
    hits = predicted == present[labels]
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(labels)
    recalls = np.bincount(labels, hits) / sizes
    accuracy = float(recalls.mean())

    # Resampling gives no width at 0 or 1, and too little with few rows: Wilson's is the floor.
    effective_rows = len(sizes) ** 2 / (1 / sizes).sum()
    resampled = _middle_95(_resampled_rates(labels, hits, groups).mean(axis=0))
    wilson = wilson_interval(accuracy, effective_rows)
    low = accuracy - inflation * (accuracy - min(resampled[0], wilson[0]))
    high = accuracy + inflation * (max(resampled[1], wilson[1]) - accuracy)

    # A guesser that ignores its input hits a class as often as it names it.
    weights = 1 / (sizes[labels] * len(sizes))
    named = np.array([weights[predicted == label].sum() for label in present])
    excess = np.bincount(groups, weights * (hits - named[labels]))
    spread = inflation * np.sqrt((excess**2).sum())
    z = (accuracy - 1 / len(sizes)) / spread if spread > 1e-12 else 0.0
    return Score(
        accuracy=accuracy,
        interval=(max(low, 0.0), min(high, 1.0)),
        chance=1 / len(sizes),
        p_value=float(special.ndtr(-z)),
        rows=len(labels),
    )


def score_classes(
    labels: np.ndarray,
    predicted: np.ndarray,
    groups: np.ndarray,
    classes: Sequence[str],
    inflation: float = 1.0,
    always: bool = False,
) -> Scores:
    """Two classes get scores of their own only if `always`: they differ only under NO_ANSWER."""
    present = np.unique(labels)
    per_class = {
        classes[label]: score(labels == label, predicted == label, groups, inflation)
        for label in (present if len(present) > 2 - always else [])
    }
    return Scores(overall=score(labels, predicted, groups, inflation), per_class=per_class)


def balanced_accuracy(labels: np.ndarray, predicted: np.ndarray) -> float:
    sizes = np.bincount(labels)
    return float((np.bincount(labels, predicted == labels)[sizes > 0] / sizes[sizes > 0]).mean())


def wilson_interval(rate: float, rows: float) -> tuple[float, float]:
    centre = rate + Z**2 / (2 * rows)
    half = Z * np.sqrt(rate * (1 - rate) / rows + Z**2 / (4 * rows**2))
    scale = 1 + Z**2 / rows
    return max(float((centre - half) / scale), 0.0), min(float((centre + half) / scale), 1.0)


def paired_p_value(differences: np.ndarray, groups: np.ndarray) -> float:
    """One-sided: is the mean of these per-row differences above zero?"""
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], differences)
    spread = np.sqrt((sums**2).sum())
    return float(special.ndtr(-sums.sum() / spread)) if spread > 0 else 1.0


def holm(p_values: np.ndarray, tests: int | None = None) -> np.ndarray:
    """`tests` counts the whole family, where those that are left out had a p-value of 1."""
    order = np.argsort(p_values, kind="stable")
    remaining = (tests or len(order)) - np.arange(len(order))
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * remaining)
    return np.minimum(adjusted, 1.0)


def rate_interval(hits: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """For a plain accuracy, which is the balanced accuracy of a single class."""
    return score(np.zeros(len(hits), dtype=int), np.where(hits, 0, NO_ANSWER), groups).interval


def difference_interval(
    first: np.ndarray, first_groups: np.ndarray, second: np.ndarray, second_groups: np.ndarray
) -> tuple[float, float]:
    """For the first hit rate less the second. Groups in both sets are resampled together."""
    sides = np.repeat([0, 1], [len(first), len(second)])
    groups = np.unique(np.concatenate([first_groups, second_groups]), return_inverse=True)[1]
    rates = _resampled_rates(sides, np.concatenate([first, second]), groups)
    return _middle_95(rates[0] - rates[1])


def _resampled_rates(labels: np.ndarray, hits: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Classes x resamples."""
    order, weights = _draws(int(groups.max()) + 1)
    pools = order[groups] % _MAX_RESAMPLED_GROUPS
    right = sparse.csr_matrix((hits.astype(float), (labels, pools)))
    total = sparse.csr_matrix((np.ones(len(hits)), (labels, pools)))
    return (right @ weights) / (total @ weights)


@functools.lru_cache(maxsize=1)  # every class of a view is scored over the same groups
def _draws(groups: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    # Pooling groups at random keeps the variance, and bounds the cost.
    order = random.permutation(groups)
    # Exponential weights (the Bayesian bootstrap) never leave a class without rows.
    return order, random.standard_exponential((min(groups, _MAX_RESAMPLED_GROUPS), _RESAMPLES))


def _middle_95(values: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)
