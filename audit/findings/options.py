"""A probe for items: it scores each option by one rule, so only their differences can tell."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special


@dataclass(frozen=True)
class Options:
    """Features with a row for each option. It is indexed by item."""

    matrix: Any
    counts: np.ndarray
    width: int  # the most options that any item of the data has

    def __getitem__(self, items: np.ndarray) -> "Options":
        chosen = np.zeros(len(self.counts), dtype=bool)
        chosen[items] = True  # so they must be ascending
        return Options(self.matrix[np.repeat(chosen, self.counts)], self.counts[chosen], self.width)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.counts), self.matrix.shape[1]

    def with_features(self, kept: np.ndarray) -> "Options":
        return Options(self.matrix[:, kept], self.counts, self.width)


def places_of(counts: np.ndarray) -> np.ndarray:
    """Each option's place in its item."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def are_right(counts: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return places_of(counts) == np.repeat(answers, counts)


def by_item(values: np.ndarray, counts: np.ndarray, width: int, missing: float) -> np.ndarray:
    laid_out = np.full((len(counts), width), missing)
    laid_out[np.arange(width) < counts[:, None]] = values
    return laid_out


def option_probabilities(fitted: Options, answers: np.ndarray, new: Options) -> np.ndarray:
    """Items x places, by logistic regression on the right option less each wrong one."""
    from sklearn.linear_model import LogisticRegression

    scores, right = np.zeros(new.matrix.shape[0]), are_right(fitted.counts, answers)
    rivals = fitted.counts - 1
    if fitted.shape[1] and rivals.sum() > 1:
        leads = fitted.matrix[np.flatnonzero(right).repeat(rivals)] - fitted.matrix[~right]
        # Without an intercept a sign changes nothing, but the library needs two classes.
        signs = np.resize(np.array([1, -1], dtype=np.float32), leads.shape[0])
        model = LogisticRegression(fit_intercept=False, max_iter=100)
        model.fit(sparse.diags(signs) @ leads, signs, np.repeat(1 / rivals, rivals))
        scores = model.decision_function(new.matrix)
    return special.softmax(by_item(scores, new.counts, new.width, -np.inf), axis=1)


def credit(scores: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Options that tie share it. Or the first would win, and storing the right one first tell."""
    best = np.isclose(scores, scores.max(axis=1, keepdims=True), rtol=1e-6, atol=0)
    return best[np.arange(len(answers)), answers] / best.sum(axis=1)
