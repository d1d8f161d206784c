"""Which class a cue points to in each row, by probes that did not see the row."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from audit.data.samples import Samples
from audit.findings.probing import view_stage
from audit.findings.views import MANY_CLASSES, MAX_ROWS, View
from audit.runs.context import Context
from audit.runs.stages import Stage

FEWEST_EXCEPTIONS = 0.02
_TURNS = 3
_LEAD = 1.1  # of the likeliest class over the next, for the cue to have an opinion
_ROWS_A_FITTED_ROW = 10


@dataclass(frozen=True)
class Pointers:
    """It holds all that causes need of these rows, so that the driver reads no index."""

    rows: np.ndarray  # ascending
    labels: np.ndarray
    options: np.ndarray  # 0 where rows are not items
    is_training: np.ndarray
    best: np.ndarray  # the class that the cue points to
    own: np.ndarray  # the probability that it gives the row's label, if classes are equally likely
    sure: np.ndarray  # a mark on one class says nothing about which other class a row has

    @classmethod
    def at(cls, samples: Samples, rows: np.ndarray, *pointing: np.ndarray) -> "Pointers":
        options = np.zeros(len(rows), int) if (own := samples.options(rows)) is None else own
        return cls(rows, samples.labels[rows], options, samples.folds[rows] >= 0, *pointing)

    @classmethod
    def of(cls, samples: Samples, rows: np.ndarray, probabilities: np.ndarray) -> "Pointers":
        # Ties are broken at random, or the first class would win them all.
        jitter = 1 + 1e-6 * np.random.default_rng(0).random(probabilities.shape)
        own = probabilities[np.arange(len(rows)), samples.labels[rows]]
        second, first = np.sort(probabilities, axis=1)[:, -2:].T
        best = (probabilities * jitter).argmax(axis=1)
        return cls.at(samples, rows, best, own.astype(np.float32), first > _LEAD * second)

    @classmethod
    def of_presence(cls, samples: Samples, present: np.ndarray) -> "Pointers":
        """For a thing that each row has or lacks."""
        return cls.of(samples, np.arange(len(present)), by_presence(samples, present))

    def where(self, kept: np.ndarray) -> "Pointers":
        return Pointers(*(one[kept] for one in vars(self).values()))

    @property
    def training(self) -> "Pointers":
        return self.where(self.is_training)

    def among(self, part: Samples, whole: Samples) -> "Pointers":
        """These are of `part`, a table that holds some rows of `whole` in their order."""
        return replace(self, rows=part.rows_in(whole)[self.rows])


def by_presence(samples: Samples, present: np.ndarray) -> np.ndarray:
    """Rows x classes, with the classes taken as equally likely."""
    training, classes = samples.training_rows(), len(samples.classes)
    counts = np.bincount(samples.labels[training], present[training], classes)
    rates = (counts + 0.5) / (np.bincount(samples.labels[training], None, classes) + 1)
    likelihoods = np.where(present[:, None], rates, 1 - rates)
    return likelihoods / likelihoods.sum(axis=1, keepdims=True)


def pointers_of(context: Context, view: View, limit: int) -> Pointers:
    """For at most `limit` rows."""
    samples, seed = context.samples, context.settings.seed
    limit = min(limit, _ROWS_A_FITTED_ROW * _most_fitted(view, samples))
    stage = context.stage("pointers", 3, type(None), view_stage(context, view).key, limit)
    return context.executor.call(_stored, stage, view, samples, limit, seed)


def _stored(stage: Stage[None], view: View, samples: Samples, limit: int, seed: int) -> Pointers:
    file = stage.folder / "pointers.parquet"
    stage.once(lambda: file.write_table(pa.table(vars(_pointed(view, samples, limit, seed)))))
    return Pointers(*(one.to_numpy() for one in file.read_table().columns))


def inseparable(predicted: np.ndarray, labels: np.ndarray) -> list[int]:
    """Classes that the cue tells from the rest with hardly an exception on either side."""
    return [
        int(label)
        for label in np.unique(labels)
        if max(
            (predicted != label)[labels == label].mean(),
            (predicted == label)[labels != label].mean(),
        )
        < FEWEST_EXCEPTIONS
    ]


def _most_fitted(view: View, samples: Samples) -> int:
    return MAX_ROWS[view.probe] // (len(samples.classes) if view.per_option else 1)


def _pointed(view: View, samples: Samples, limit: int, seed: int) -> Pointers:
    from audit.findings.probes import features_of, fit_all_probabilities, fit_predict

    training, supplied = samples.training_rows(), np.flatnonzero(samples.folds < 0)
    supplied = samples.balanced(supplied, max(limit // 2, limit - len(training)), seed)
    rows = np.union1d(samples.balanced(training, limit - len(supplied), seed), supplied)
    labels, folds = samples.labels[rows], samples.folds[rows]
    features, probe = features_of(view, samples, rows, folds >= 0)
    many = len(samples.classes) > MANY_CLASSES and not view.per_option
    best, own = np.zeros(len(rows), int), np.full(len(rows), np.nan, np.float32)
    sure, turns = np.ones(len(rows), bool), np.where(folds >= 0, folds % _TURNS, -1)
    for turn in np.unique(turns):
        scored, others = turns == turn, rows[(turns != turn) & (folds >= 0)]
        if not len(others):
            continue
        fitted = np.isin(rows, samples.balanced(others, _most_fitted(view, samples), seed))
        given = (probe, features[fitted], labels[fitted], features[scored], seed)
        if many:  # those probes give no probabilities
            best[scored] = fit_predict(*given)
            own[scored] = best[scored] == labels[scored]
            continue
        found = fit_all_probabilities(*given, len(samples.classes))
        pointed = Pointers.of(samples, rows[scored], found)
        best[scored], own[scored], sure[scored] = pointed.best, pointed.own, pointed.sure
    return Pointers.at(samples, rows, best, own, sure).where(~np.isnan(own))
