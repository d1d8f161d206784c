"""Fits a small model to one view, for any number of classes or options."""

import hashlib
import warnings
from typing import Any

import numpy as np
import sklearn
from scipy import sparse, special
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, normalize
from sklearn.tree import DecisionTreeClassifier

from audit.data.samples import Samples
from audit.errors import InputError
from audit.findings.cells import terms_of
from audit.findings.options import Options, are_right, option_probabilities
from audit.findings.views import MANY_CLASSES, Probe, Select, View
from audit.stats.gaps import kinds_of

_MAX_COUNTED, _SCALED_AT_ONCE = 500, 256
_SHARPNESS = 2  # of scores that stand in for probabilities, in standard deviations


def fit_predict(
    probe: Probe | Select, features: Any, labels: np.ndarray, new: Any, seed: int
) -> np.ndarray:
    """Predictions that treat the classes as equally likely, as balanced accuracy does."""
    found = fit_probabilities(probe, features, labels, new, seed)
    if isinstance(features, Options):
        return (found * (1 + 1e-6 * np.random.default_rng(seed).random(found.shape))).argmax(axis=1)
    return np.unique(labels)[found.argmax(axis=1)]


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
    if probe == "ridge" or (len(sizes) > MANY_CLASSES and not callable(probe)):
        return _by_class_means(probe, features, labels, new, seed)
    if probe == "forest":
        return normalize(_forest(features, labels, new, sizes.min(), seed) / sizes, "l1")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(class_weight="balanced", max_iter=100).fit(features, labels)
    found = model.predict_proba(new)
    return normalize(found * _evening(model, features, labels), "l1") if probe == "words" else found


def _evening(model: LogisticRegression, features: Any, labels: np.ndarray) -> np.ndarray:
    """A factor for each class. A model of many words learns a rare class's rows by heart, and then
    seldom gives that class to a new one.

    So each row's own pull on its score is taken off, by one Newton step with a diagonal Hessian,
    and the factors make all classes as likely among those scores.
    """
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    weights, fitted = (sizes.mean() / sizes[labels])[:, None], model.predict_proba(features)
    squares = features.multiply(features)
    leverage = squares @ (1 / (1 + squares.T @ (weights * fitted * (1 - fitted))))
    pull = weights * (np.eye(len(sizes))[labels] - fitted) * leverage
    unseen = fitted * np.exp(-pull.clip(-30, 30) / (2 if len(sizes) == 2 else 1))
    factors = np.ones(len(sizes))
    for _ in range(20):
        factors = sizes.mean() / ((weights[:, 0] / (unseen @ factors)) @ unseen)
    return factors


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
    # Flags cut the rows into few cells anyway, and a rare one needs a small leaf.
    leaf = 2 if np.isin(features, (0, 1)).all() else int(np.clip(rarest // 100, 2, 50))
    tree = DecisionTreeClassifier(min_samples_leaf=leaf, max_features="sqrt", random_state=random)
    votes = 0
    with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        # With few features, more trees would repeat each other.
        for _ in range(40 if features.shape[1] > 3 else 12):
            drawn = np.bincount(random.randint(len(labels), size=len(labels)), None, len(labels))
            tree.fit(features, labels, drawn.astype(float), check_input=False)
            votes = votes + tree.predict_proba(new, check_input=False)
    return np.asarray(votes)


def _by_class_means(
    probe: Probe | Select, features: Any, labels: np.ndarray, new: Any, seed: int
) -> np.ndarray:
    """For many classes, whose number the usual probes' cost grows with."""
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
        # Ridge regression on the classes, in closed form. They weigh alike in its centre too.
        centre = (members @ features).mean(axis=0).astype(np.float32)
        features, new = features - centre, new - centre
        weighted = features * np.sqrt(sizes.mean() / sizes[labels], dtype=np.float32)[:, None]
        gram = weighted.T @ weighted + max(0.1 * len(labels), features.shape[1]) * np.eye(
            features.shape[1]
        )
        weights = np.linalg.solve(gram, (members @ features).T).T
    scores = new @ weights.T
    scores = scores.toarray() if sparse.issparse(scores) else np.asarray(scores)
    if probe == "forest":
        return normalize(scores, "l1")
    spread = (scores - scores.mean(axis=1, keepdims=True)).std() + 1e-9
    return special.softmax(_SHARPNESS * scores / spread, axis=1)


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
    pieces.clear()  # the pixels of a large set take a gigabyte for each copy
    if view.probe == "column":
        return _column_features(matrix, training)
    if view.steps:
        matrix = kinds_of(matrix, view.steps, training)
    matrix = matrix[:, np.ptp(matrix[training], axis=0) > 0]
    if view.probe in ("logistic", "ridge") and matrix.shape[1]:
        matrix = _without_copies(matrix).astype(np.float32, copy=False)
        for some in np.array_split(matrix, -(-matrix.shape[1] // _SCALED_AT_ONCE), axis=1):
            some -= some[training].mean(axis=0)
            some /= some[training].std(axis=0)
    return matrix, view.probe


def _without_copies(matrix: np.ndarray) -> np.ndarray:
    """Drawings repeat the same pixel many times, which only slows the fit."""
    first = {hashlib.md5(column.tobytes()).digest(): at for at, column in enumerate(matrix.T)}
    return matrix[:, sorted(first.values())]


def _column_features(values: np.ndarray, training: np.ndarray) -> tuple[Any, Probe]:
    terms = [terms_of(column) for column in values.T if len(set(column[training])) > 1]
    if not terms:
        return np.empty((len(values), 0)), "forest"
    return sparse.hstack(terms, format="csr"), "words"
