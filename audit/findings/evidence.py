"""How strongly a view gives each row's label away, by probes that did not see the row."""

import numpy as np

from audit.data.samples import Samples
from audit.errors import InputError
from audit.findings.probes import features_of, fit_all_probabilities
from audit.findings.views import MANY_CLASSES, View


class Evidence:
    def __init__(self, view: View, samples: Samples, seed: int) -> None:
        if len(samples.classes) > MANY_CLASSES and not view.per_option:
            raise InputError(
                f"Rows can be weighed against a cue among at most {MANY_CLASSES} classes. Merge "
                "classes, or work on a part of them."
            )
        self._samples, self._seed = samples, seed
        rows = np.arange(len(samples.labels))
        self._features, self._probe = features_of(view, samples, rows, samples.folds >= 0)

    def of_all_rows(self) -> np.ndarray:
        """Rows x classes, with the classes taken as equally likely."""
        training, folds = self._samples.training_rows(), self._samples.folds
        probabilities = np.empty((len(folds), len(self._samples.classes)), dtype=np.float32)
        probabilities[training] = self.out_of_fold(training, folds[training] % 5)
        if len(supplied := np.flatnonzero(folds < 0)):
            probabilities[supplied] = self._fitted(training, supplied)
        return probabilities

    def out_of_fold(self, rows: np.ndarray, folds: np.ndarray) -> np.ndarray:
        probabilities = np.empty((len(rows), len(self._samples.classes)), dtype=np.float32)
        for fold in np.unique(folds):
            probabilities[folds == fold] = self._fitted(rows[folds != fold], rows[folds == fold])
        return probabilities

    def _fitted(self, fitted: np.ndarray, scored: np.ndarray) -> np.ndarray:
        given = (self._features[fitted], self._samples.labels[fitted], self._features[scored])
        return fit_all_probabilities(self._probe, *given, self._seed, len(self._samples.classes))


def misleads(
    probabilities: np.ndarray, labels: np.ndarray, options: np.ndarray | None = None
) -> np.ndarray:
    """Where the cue speaks for another class, and against the row's own."""
    even = 1 / (probabilities.shape[1] if options is None else options)
    return probabilities[np.arange(len(labels)), labels] < even - 1e-6
