"""How strongly a view gives each row's label away, by probes that did not see the row."""

import numpy as np
from scipy import sparse

from audit.data.samples import Samples
from audit.errors import InputError
from audit.findings.probes import features_of, fit_all_probabilities
from audit.findings.views import MANY_CLASSES, MAX_ROWS, View
from audit.findings.weighed_rows import write_weighed
from audit.storage import Location

_BYTES_AT_ONCE, _MOST_AT_ONCE, _ROWS_MEASURED = 2**29, 1_000_000, 200
_LEAST_FITTED, _TURNS = 30_000, 5


class Evidence:
    """It holds the features of the rows that it may fit and of those that it may score."""

    def __init__(
        self, view: View, samples: Samples, seed: int, fitted: np.ndarray, scored: np.ndarray
    ) -> None:
        if len(samples.classes) > MANY_CLASSES and not view.per_option:
            raise InputError(
                f"Rows can be weighed against a cue among at most {MANY_CLASSES} classes. Merge "
                "classes, or work on a part of them."
            )
        self._samples, self._seed, self._fitted = samples, seed, fitted
        self._rows = rows = np.union1d(fitted, scored)
        self._features, self._probe = features_of(view, samples, rows, np.isin(rows, fitted))

    def of(self, rows: np.ndarray) -> np.ndarray:
        """Rows x classes, with the classes taken as equally likely."""
        own, others = (_turns(self._samples, one) for one in (rows, self._fitted))
        return self._in_turns(rows, own, self._fitted, others)

    def out_of_fold(self, rows: np.ndarray, folds: np.ndarray) -> np.ndarray:
        return self._in_turns(rows, folds, rows, folds)

    def _in_turns(
        self, scored: np.ndarray, turns: np.ndarray, fitted: np.ndarray, fitted_turns: np.ndarray
    ) -> np.ndarray:
        classes = len(self._samples.classes)
        probabilities = np.empty((len(scored), classes), dtype=np.float32)
        for turn in np.unique(turns):
            rows = fitted[fitted_turns != turn], scored[turns == turn]
            known, new = (self._features[np.searchsorted(self._rows, one)] for one in rows)
            given = (self._probe, known, self._samples.labels[rows[0]], new, self._seed, classes)
            probabilities[turns == turn] = fit_all_probabilities(*given)
        return probabilities


def _turns(samples: Samples, rows: np.ndarray) -> np.ndarray:
    return np.where(samples.folds[rows] >= 0, samples.folds[rows] % _TURNS, -1)


def divided(view: View, samples: Samples, seed: int) -> tuple[np.ndarray, list[range]]:
    """The rows to fit, and blocks of rows whose features each fit one worker."""
    fitted = samples.balanced(
        samples.training_rows(), max(MAX_ROWS[view.probe], _LEAST_FITTED), seed
    )
    some = samples.balanced(fitted, _ROWS_MEASURED, seed)
    matrix = view.encode(samples.take(some, view.columns))
    size = 2 * matrix.data.nbytes if sparse.issparse(matrix) else np.asarray(matrix).nbytes
    at_once = int(np.clip(_BYTES_AT_ONCE * len(some) // max(size, 1), len(fitted), _MOST_AT_ONCE))
    rows = len(samples.labels)
    if rows <= 2 * len(fitted):
        return fitted, [range(rows)]
    # Within a turn, so that a block takes one fit.
    ends = np.cumsum(np.bincount(_turns(samples, np.arange(rows)) + 1)).tolist()
    spans = zip([0, *ends], ends, strict=False)
    return fitted, [
        range(start, min(start + at_once, end))
        for first, end in spans
        for start in range(first, end, at_once)
    ]


def write_block(
    view: View, samples: Samples, seed: int, fitted: np.ndarray, block: range, file: Location
) -> None:
    by_turn = np.argsort(_turns(samples, np.arange(len(samples.labels))).astype("b"), kind="stable")
    rows = np.sort(by_turn[block.start : block.stop])
    write_weighed(file, rows, Evidence(view, samples, seed, fitted, rows).of(rows))


def misleads(
    probabilities: np.ndarray, labels: np.ndarray, options: np.ndarray | None = None
) -> np.ndarray:
    """Where the cue speaks for another class, and against the row's own."""
    even = 1 / (probabilities.shape[1] if options is None else options)
    return probabilities[np.arange(len(labels)), labels] < even - 1e-6
