"""What the hull needs of the trained models, wherever they run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from audit.settings import Method
from audit.stats.scoring import Score, balanced_accuracy, score


@dataclass(frozen=True)
class Rows:
    """Samples that the panel holds under a name."""

    name: str
    labels: np.ndarray
    groups: np.ndarray
    shapes: np.ndarray
    options: np.ndarray | None = None  # how many each has, if they are items

    @property
    def strata(self) -> np.ndarray:
        return self.labels if self.options is None else np.zeros_like(self.labels)

    @property
    def classes(self) -> list[int]:
        """Those that can have a hull of their own."""
        return np.unique(self.labels).tolist() if self.options is None else []

    def score(self, predicted: np.ndarray) -> Score:
        return score(self.labels, predicted, self.groups, options=self.options)

    def accuracy(self, predicted: np.ndarray) -> float:
        return balanced_accuracy(self.labels, predicted, self.options)

    def belief(self, probabilities: np.ndarray) -> np.ndarray:
        """The probability given to each row's true label."""
        return probabilities[np.arange(len(self.labels)), self.labels]

    def donors(self, seed: int) -> np.ndarray:
        """For each row, a row of another class (or any row, where there is no other class)."""
        random = np.random.default_rng(seed)
        donors = np.empty(len(self.labels), dtype=int)
        for label in np.unique(self.labels):
            own = self.labels == label
            donors[own] = random.choice(np.flatnonzero(own if own.all() else ~own), own.sum())
        return donors


@dataclass(frozen=True)
class Attribution:
    """One model's maps by one method, already reduced to masks."""

    masks: np.ndarray  # masses x rows x units
    deletion: np.ndarray  # per row: how much more its top units matter than displaced ones


class Panel(Protocol):
    def attribute(
        self,
        rows: Rows,
        methods: dict[str, Method],
        masses: list[float],
        targets: np.ndarray | None = None,
    ) -> dict[str, Attribution | None]:
        """Each named model's evidence for `targets`, or else for its own prediction. None where
        the method cannot run."""

    def predict(
        self, rows: Rows, models: Sequence[str], kept: np.ndarray, donors: np.ndarray | None = None
    ) -> np.ndarray:
        """Rows x classes: the models' mean probabilities, from each row's `kept` units or its
        donor's."""
