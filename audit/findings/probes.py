"""Fits a small model to one view, and scores it on rows that it did not see."""

import hashlib
import warnings
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, normalize
from sklearn.tree import DecisionTreeClassifier

from audit.data.samples import Samples, from_vectors
from audit.errors import InputError
from audit.findings.options import Options, are_right, credit, option_probabilities
from audit.findings.views import MANY_CLASSES, MAX_ROWS, Measurement, Probe, Select, View
from audit.stats.scoring import (
    CROSS_FIT_INFLATION,
    Score,
    Scores,
    balanced_accuracy,
    score,
    score_classes,
    score_items,
)

CROSS_FIT_BELOW = 20_000
_ENOUGH_SCORED, _ENOUGH_GROUPS = 3_600, 300
_PATCHES = 4
_MAX_COUNTED = 500
_MAX_SCORED_ROWS = 30_000


def measure(view: View, samples: Samples, seed: int) -> Measurement:
    fitted, held_out = samples.divided()
    cross_fit = not view.learned and (
        len(fitted) + len(held_out) < CROSS_FIT_BELOW
        or _worth(samples.strata[held_out], samples.groups[held_out]) < _ENOUGH_GROUPS
    )
    if cross_fit:
        fitted, held_out = samples.training_rows(), held_out[:0]
    most = MAX_ROWS[view.probe] // (
        len(samples.classes) if view.per_option and not view.select else 1
    )
    fitted, most_scored = (
        samples.balanced(fitted, most, seed),
        min(MAX_ROWS[view.probe], _MAX_SCORED_ROWS),
    )
    held_out = samples.balanced(held_out, most_scored, seed)
    supplied = {
        name: samples.balanced(rows, most_scored, seed) for name, rows in samples.supplied().items()
    }
    rows = np.sort(np.concatenate([fitted, held_out, *supplied.values()]))
    labels, groups, folds = samples.labels[rows], samples.groups[rows], samples.folds[rows]
    training = folds >= 0
    features, probe = features_of(view, samples, rows, training)

    def predict(fit: np.ndarray, scored: np.ndarray) -> np.ndarray:
        """Classes or, for items, how much of a hit each is."""
        given = (probe, features[fit], labels[fit], features[scored], seed)
        if view.per_option:
            return credit(fit_probabilities(*given), labels[scored])
        return fit_predict(*given)

    def score_at(at: np.ndarray, inflation: float = 1.0) -> Score:
        if view.per_option and (options := samples.options(rows[at])) is not None:
            return score_items(predicted[at], options, groups[at], inflation)
        return score(labels[at], predicted[at], groups[at], inflation)

    turns = [training & (folds % 5 == turn) for turn in range(5)]
    turns = [turn for turn in turns if turn.any()] if cross_fit else [np.isin(rows, held_out)]
    # A view of the full input gives no finding by default, and is the dearest to fit.
    wanted = _ENOUGH_SCORED // (2 if view.full_input else 1)
    turns = _enough(turns, samples.strata[rows], groups, wanted)
    predicted = np.empty(len(rows), dtype=float if view.per_option else int)
    for turn in turns:
        predicted[turn] = predict(training & ~turn, turn)
    if supplied:
        predicted[~training] = predict(training, ~training)

    scored = np.logical_or.reduce(turns)
    inflation = CROSS_FIT_INFLATION if len(turns) > 1 else 1.0
    members = {name: np.isin(rows, split) for name, split in supplied.items()}
    return Measurement(
        held_out=Scores(overall=score_at(scored, inflation), per_class={})
        if view.per_option
        else score_classes(
            labels[scored], predicted[scored], groups[scored], samples.classes, inflation
        ),
        supplied={name: score_at(at) for name, at in members.items()},
        constant=features.shape[1] == 0 and view.probe != "words",
        apart_from_interior=_apart_from_interior(view, samples, seed),
        medians=_medians(view, samples, seed),
    )


def _enough(
    turns: list[np.ndarray], labels: np.ndarray, groups: np.ndarray, wanted: int
) -> list[np.ndarray]:
    """Further turns would only narrow an interval that is narrow already."""
    for count in range(1, len(turns)):
        at = np.logical_or.reduce(turns[:count])
        rarest = np.bincount(labels, at)[np.unique(labels)].min()
        if (
            min(at.sum(), 12 * rarest) >= wanted
            and _worth(labels[at], groups[at]) >= _ENOUGH_GROUPS
        ):
            return turns[:count]
    return turns


def _worth(labels: np.ndarray, groups: np.ndarray) -> float:
    """How many equal groups they are worth to a balanced accuracy."""
    shares = np.bincount(groups, 1 / np.bincount(labels)[labels])
    return shares.sum() ** 2 / (shares @ shares)


def fit_predict(
    probe: Probe | Select, features: Any, labels: np.ndarray, new: Any, seed: int
) -> np.ndarray:
    """Predictions that treat the classes as equally likely, as balanced accuracy does."""
    if isinstance(features, Options):
        found = fit_probabilities(probe, features, labels, new, seed)
        return (found * (1 + 1e-6 * np.random.default_rng(seed).random(found.shape))).argmax(axis=1)
    classes = np.unique(labels)
    if len(classes) > MANY_CLASSES and features.shape[1] and not callable(probe):
        return classes[_predict_among_many(probe, features, labels, new, seed)]
    return classes[fit_probabilities(probe, features, labels, new, seed).argmax(axis=1)]


def fit_probabilities(
    probe: Probe | Select, features: Any, labels: np.ndarray, new: Any, seed: int
) -> np.ndarray:
    """Of the classes among `labels`, in their order. For items, of every place."""
    if isinstance(features, Options):
        if callable(probe):
            kept = probe(features.matrix, 1 * ~are_right(features.counts, labels))
            features, new = features.with_features(kept), new.with_features(kept)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return option_probabilities(features, labels, new)
    if callable(probe):
        kept = probe(features, labels)
        features, new = features[:, kept], new[:, kept]
    sizes = np.unique(labels, return_counts=True)[1]
    if features.shape[1] == 0 or len(sizes) == 1:
        return np.full((new.shape[0], len(sizes)), 1 / len(sizes))
    if probe == "forest":
        return normalize(_forest(features, labels, new, sizes.min(), seed) / sizes, "l1")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(class_weight="balanced", max_iter=100)
        return model.fit(features, labels).predict_proba(new)


def fit_all_probabilities(
    probe: Probe | Select, features: Any, labels: np.ndarray, new: Any, seed: int, classes: int
) -> np.ndarray:
    """With a column for every class: 0 for one that is not among `labels`."""
    found = np.zeros((new.shape[0], classes))
    seen = slice(None) if isinstance(features, Options) else np.unique(labels)
    found[:, seen] = fit_probabilities(probe, features, labels, new, seed)
    return found


def _forest(
    features: np.ndarray, labels: np.ndarray, new: np.ndarray, rarest: int, seed: int
) -> np.ndarray:
    """A random forest. scikit-learn's own spends longer on checks than on trees this small."""
    features, new = (np.ascontiguousarray(one, np.float32) for one in (features, new))
    random, labels = np.random.RandomState(seed), np.unique(labels, return_inverse=True)[1]
    leaf = int(np.clip(rarest // 100, 2, 50))
    tree = DecisionTreeClassifier(min_samples_leaf=leaf, max_features="sqrt", random_state=random)
    votes = 0
    with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        # With few features, more trees would repeat each other.
        for _ in range(40 if features.shape[1] > 3 else 12):
            drawn = np.bincount(random.randint(len(labels), size=len(labels)), None, len(labels))
            tree.fit(features, labels, drawn.astype(float), check_input=False)
            votes = votes + tree.predict_proba(new, check_input=False)
    return np.asarray(votes)


def _predict_among_many(
    probe: Probe, features: Any, labels: np.ndarray, new: Any, seed: int
) -> np.ndarray:
    """Places among the sorted classes. The usual probes' cost grows with their number."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    members = sparse.csr_matrix((1 / sizes[labels], (labels, np.arange(len(labels)))))
    if probe == "forest":
        # Each row votes for its class in the leaves that it shares, so no tree holds a table
        # of classes. The trees split on where the classes lie.
        means = (members @ ((features - features.mean(0)) / (features.std(0) + 1e-9)))[labels]
        forest = ExtraTreesRegressor(30, min_samples_leaf=3, max_features=0.5, random_state=seed)
        leaves = OneHotEncoder(handle_unknown="ignore").fit(
            forest.fit(features, means.squeeze()).apply(features)
        )
        own, new = (leaves.transform(forest.apply(one)) for one in (features, new))
        weights = members @ normalize(own, "l1", axis=0)
    elif probe == "words":
        weights = normalize(members @ features)  # the nearest centroid
    else:
        # Ridge regression on the classes, in closed form.
        weighted = features * np.sqrt(sizes.mean() / sizes[labels], dtype=np.float32)[:, None]
        gram = weighted.T @ weighted + 0.1 * len(labels) * np.eye(features.shape[1])
        weights = np.linalg.solve(gram, (members @ features).T).T
    scores = (new[at : at + 2000] @ weights.T for at in range(0, new.shape[0], 2000))
    return np.concatenate([np.asarray(one.argmax(axis=1)).ravel() for one in scores])


def features_of(
    view: View, samples: Samples, rows: np.ndarray, training: np.ndarray
) -> tuple[Any, Probe | Select]:
    """The view's matrix, scaled for its probe. No label is looked at."""
    pieces = [view.encode(samples.take(part, view.columns)) for part in samples.by_shard(rows)]
    if not view.per_option or (counts := samples.options(rows)) is None:
        return _scaled(view, pieces, training)
    matrix, probe = _scaled(view, pieces, np.repeat(training, counts))
    return Options(matrix, counts, len(samples.classes)), probe


def _scaled(view: View, pieces: list, training: np.ndarray) -> tuple[Any, Probe | Select]:
    if view.select:
        return sparse.vstack(pieces, format="csr"), view.select
    if view.probe == "words":
        counts = sparse.vstack(pieces, format="csr")
        counts = counts[:, np.flatnonzero(counts[training].getnnz(axis=0) >= 2)]
        if counts.shape[1]:
            counts = TfidfTransformer().fit(counts[training]).transform(counts)
        return counts, "words"
    if sparse.issparse(pieces[0]):
        counts = sparse.vstack(pieces, format="csr")
        commonest = np.argsort(-counts[training].getnnz(axis=0), kind="stable")[:_MAX_COUNTED]
        pieces = [counts[:, np.sort(commonest)].toarray()]
    if len({piece.shape[1] for piece in pieces}) > 1:
        raise InputError(f"{view.name.capitalize()} must give as many numbers for every sample.")
    matrix = np.concatenate(pieces)
    if view.probe == "column":
        return _column_features(matrix, training)
    matrix = matrix[:, np.ptp(matrix[training], axis=0) > 0]
    if view.probe == "logistic" and matrix.shape[1]:
        matrix = _without_copies(matrix).astype(np.float32)
        matrix -= matrix[training].mean(axis=0)
        matrix /= matrix[training].std(axis=0)
    return matrix, view.probe


def _without_copies(matrix: np.ndarray) -> np.ndarray:
    """Drawings repeat the same pixel many times, which only slows the fit."""
    first = {hashlib.md5(column.tobytes()).digest(): at for at, column in enumerate(matrix.T)}
    return matrix[:, sorted(first.values())]


def _column_features(values: np.ndarray, training: np.ndarray) -> tuple[Any, Probe]:
    values = values[:, [len(set(column[training])) > 1 for column in values.T]]
    if values.shape[1] == 0:
        return np.empty((len(values), 0)), "forest"
    try:
        numbers = np.where(values == "", "nan", values).astype(float)
    except ValueError:
        if values.shape[1] == 1 and len(set(values[training, 0])) > training.sum() / 4:
            # Nearly unique texts, such as dates and serial numbers, leak through their order.
            return np.unique(values, return_inverse=True)[1].reshape(-1, 1), "forest"
        return OneHotEncoder(handle_unknown="ignore").fit(values[training]).transform(
            values
        ), "words"
    # Ranks, because a forest's float32 cannot tell neighbouring timestamps apart.
    return np.column_stack([np.unique(one, return_inverse=True)[1] for one in numbers.T]), "forest"


def _apart_from_interior(view: View, samples: Samples, seed: int) -> float | None:
    if view.interior is None:
        return None
    rows = samples.balanced(samples.training_rows(), 600, seed)
    table = samples.take(rows, [*view.columns, view.interior])
    # Patch by patch, since one odd corner says nothing about what the others show.
    patches = [view.encode(table), from_vectors(table[view.interior])]
    features = np.concatenate(patches).reshape(2 * len(rows) * _PATCHES, -1)
    inside = np.repeat([0, 1], len(rows) * _PATCHES)
    fit = np.tile(samples.folds[rows] % 3 > 0, 2).repeat(_PATCHES)
    predicted = fit_predict("forest", features[fit], inside[fit], features[~fit], seed)
    return balanced_accuracy(inside[~fit], predicted)


def _medians(view: View, samples: Samples, seed: int) -> dict[str, dict[str, float]]:
    """Each class's median of the three features whose medians differ most."""
    if not view.features or view.probe == "column":
        return {}
    rows = samples.balanced(samples.training_rows(), 5000, seed)
    features, labels = view.encode(samples.take(rows, view.columns)), samples.labels[rows]
    present = np.unique(labels)
    medians = np.array([np.median(features[labels == label], axis=0) for label in present])
    spread = medians.std(axis=0) / (features.std(axis=0) + 1e-9)
    return {
        view.features[feature]: {
            samples.classes[label]: float(median)
            for label, median in zip(present, medians[:, feature], strict=True)
        }
        for feature in np.argsort(-spread, kind="stable")[:3]
        if spread[feature] > 1e-3
    }
