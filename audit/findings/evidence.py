"""The one scorer: each row's class probabilities by a view, from probes that did not see it."""

import numpy as np
from scipy import sparse

from audit.data.samples import Samples
from audit.findings.descriptions import apart_from_interior, medians_of
from audit.findings.options import credit
from audit.findings.pointers import answers_at, write_evidence
from audit.findings.probes import features_of, fit_all_probabilities
from audit.findings.views import (
    MAX_ROWS,
    TURNS,
    Measurement,
    View,
    are_a_sample,
    scored_rows,
    searched_rows,
    turns_of,
)
from audit.findings.weighed_rows import write_weighed
from audit.stats.gains import effects_of, gains_of
from audit.stats.scoring import (
    CROSS_FIT_INFLATION,
    Score,
    Scores,
    score,
    score_classes,
    score_items,
)
from audit.storage import Location

_BYTES_AT_ONCE, _MOST_AT_ONCE, _ROWS_MEASURED = 2**29, 1_000_000, 200


class Evidence:
    """It holds the features of the rows that it may fit and of those that it may score."""

    def __init__(
        self, view: View, samples: Samples, seed: int, fitted: np.ndarray, scored: np.ndarray
    ) -> None:
        self._samples, self._seed, self._fitted = samples, seed, fitted
        self._rows = rows = np.union1d(fitted, scored)
        self._features, self._probe = features_of(view, samples, rows, np.isin(rows, fitted))

    @property
    def is_constant(self) -> bool:
        return self._features.shape[1] == 0 and self._probe == "forest"

    def of(self, rows: np.ndarray) -> np.ndarray:
        """Rows x classes, with the classes taken as equally likely."""
        own, others = (turns_of(self._samples, one) for one in (rows, self._fitted))
        return self._in_turns(rows, own, self._fitted, others)

    def out_of_fold(self, rows: np.ndarray, folds: np.ndarray) -> np.ndarray:
        return self._in_turns(rows, folds, rows, folds)

    def _in_turns(
        self, scored: np.ndarray, turns: np.ndarray, fitted: np.ndarray, fitted_turns: np.ndarray
    ) -> np.ndarray:
        samples, classes = self._samples, len(self._samples.classes)
        probabilities = np.empty((len(scored), classes), dtype=np.float32)
        for turn in np.unique(turns):
            own = fitted[fitted_turns != turn]
            if self._probe == "forest" and not samples.has_options:  # it draws rows by their place
                own = own[np.argsort(samples.digests[own], kind="stable")]
            rows = own, scored[turns == turn]
            known, new = (self._features[np.searchsorted(self._rows, one)] for one in rows)
            given = (self._probe, known, samples.labels[own], new, self._seed, classes)
            probabilities[turns == turn] = fit_all_probabilities(*given)
            del known, given  # or the next turn's copy would be held beside them
        return probabilities


def fitted_rows(view: View, samples: Samples, seed: int) -> np.ndarray:
    options = len(samples.classes) if view.per_option and not view.select else 1
    return samples.balanced(samples.training_rows(), MAX_ROWS[view.probe] // options, seed)


def measure(
    view: View, samples: Samples, seed: int, file: Location, thorough: bool = False
) -> Measurement:
    """Writes the evidence of the rows that it scores."""
    training, supplied = scored_rows(view, samples, seed, thorough)
    searched = searched_rows(samples, view.searched, seed)
    rows = np.sort(np.concatenate([training, searched, *supplied.values()]))
    evidence = Evidence(view, samples, seed, fitted_rows(view, samples, seed), rows)
    probabilities, at = evidence.of(rows), np.searchsorted(rows, training)
    answers = answers_at(samples, training)
    gains = gains_of(answers, probabilities[at])
    write_evidence(file, rows, probabilities, training, gains)
    predicted, alone = probabilities.argmax(axis=1), effects_of(answers, gains)
    alone.of_a_sample = are_a_sample(samples, rows)

    def score_of(own: np.ndarray, inflation: float = 1.0) -> Score:
        there, labels, groups = np.searchsorted(rows, own), samples.labels[own], samples.groups[own]
        if (options := samples.options(own)) is None:
            return score(labels, predicted[there], groups, inflation)
        return score_items(credit(probabilities[there], labels), options, groups, inflation)

    inflation = CROSS_FIT_INFLATION if np.ptp(turns_of(samples, training)) else 1.0
    return Measurement(
        held_out=Scores(overall=score_of(training, inflation), per_class={})
        if samples.has_options
        else score_classes(
            answers.labels, predicted[at], answers.groups, samples.classes, inflation
        ),
        alone=alone,
        supplied={name: score_of(own) for name, own in supplied.items()},
        constant=evidence.is_constant,
        apart_from_interior=apart_from_interior(view, samples, seed),
        medians=medians_of(view, samples, seed),
    )


def divided(view: View, samples: Samples, seed: int) -> tuple[np.ndarray, list[range]]:
    """The rows to fit, and blocks of rows whose features each fit one worker."""
    fitted = fitted_rows(view, samples, seed)
    some = samples.balanced(fitted, _ROWS_MEASURED, seed)
    matrix = view.encode(samples.take(some, view.columns))
    size = 2 * matrix.data.nbytes if sparse.issparse(matrix) else np.asarray(matrix).nbytes
    at_once = int(np.clip(_BYTES_AT_ONCE * len(some) // max(size, 1), len(fitted), _MOST_AT_ONCE))
    rows = len(samples.labels)
    if rows <= 2 * len(fitted):
        return fitted, [range(rows)]
    # Within a turn, so that a block takes one fit.
    ends = np.cumsum(np.bincount(turns_of(samples, np.arange(rows)) + 1, None, TURNS)).tolist()
    spans = zip([0, *ends], ends, strict=False)
    return fitted, [
        range(start, min(start + at_once, end))
        for first, end in spans
        for start in range(first, end, at_once)
    ]


def write_block(
    view: View, samples: Samples, seed: int, fitted: np.ndarray, block: range, file: Location
) -> None:
    turns = turns_of(samples, np.arange(len(samples.labels))).astype("b")
    rows = np.sort(np.argsort(turns, kind="stable")[block.start : block.stop])
    write_weighed(file, rows, Evidence(view, samples, seed, fitted, rows).of(rows))


def misleads(
    probabilities: np.ndarray, labels: np.ndarray, options: np.ndarray | None = None
) -> np.ndarray:
    """Where the cue speaks for another class, and against the row's own."""
    even = 1 / (probabilities.shape[1] if options is None else options)
    return probabilities[np.arange(len(labels)), labels] < even - 1e-6
