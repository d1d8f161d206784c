"""Columns that play no part, and give the label away."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
from scipy import sparse

from audit.data.groups import codes_of
from audit.data.labels import folded_label
from audit.findings.cells import terms_of
from audit.margins import SURE
from audit.stats.scoring import Score, score

MAX_ROWS = 50_000
_CODE = re.compile(r"(?=.*[\d/@])\S+(\s+\S+){0,5}")  # a number, a date, a path or an address
_SERIAL = re.compile(r"([^\W\d]+-?)?\d{1,8}")
_UNSEEN_GROUPS = 2  # at chance, which are added to each term, so that a rare one is not sure


def telling_columns(
    columns: Mapping[str, pa.ChunkedArray],
    labels: np.ndarray,
    folds: np.ndarray,
    groups: np.ndarray,
    least: float,
) -> dict[str, Score]:
    """Those that, looked up among half of these training rows, give the others' label, or are
    sure of a part of one class."""
    fitted, scores = folds % 2 == 0, {}
    held = labels[~fitted]
    for name, column in columns.items():
        cells = np.array(column.fill_null("").to_pylist(), dtype=object)
        # Prose, such as a title, is another input. Its words may rightly give the label.
        written = cells[cells != ""]
        is_prose = 2 * sum(not _CODE.fullmatch(one) for one in written) > len(written)
        terms = terms_of(cells, only_values=is_prose)
        predicted, sure = _looked_up(terms[fitted], labels[fitted], groups[fitted], terms[~fitted])
        found = score(held, predicted, groups[~fitted])
        told = np.bincount(held, sure & (predicted == held)) / np.bincount(held).clip(1)
        if max(found.strength_interval[0], told.max(initial=0)) >= least:
            scores[name] = found
    return dict(sorted(scores.items(), key=lambda one: -one[1].accuracy))


def repeats_the_label(column: pa.ChunkedArray, labels: np.ndarray, classes: Sequence[str]) -> bool:
    """It names the classes, as one rater's labels do, or has a value for each. Or it names each
    row, by its class or by its number in a file that is sorted by class."""
    cells = [folded_label(one) for one in column.fill_null("").to_pylist()]
    values, codes = list(filter(None, cells)), codes_of(column)
    names = list(map(folded_label, classes))
    pairs = len(np.unique(np.column_stack([codes, labels]), axis=0))
    if set(values) <= set(names) or pairs == len(set(codes)) == len(set(labels)):
        return True
    whole = [re.compile(rf"(?<![^\W_]){re.escape(one)}(?![^\W_])") for one in names]
    are_paths = all(whole[label].search(one) for label, one in zip(labels, cells, strict=True))
    return len(set(values)) == len(values) and (are_paths or _are_serial(values))


def _are_serial(values: Sequence[str]) -> bool:
    """Such as "17" or "item_17". A longer number is a time, or an id of the data's source."""
    found = list(map(_SERIAL.fullmatch, values))
    return all(found) and len({one[1] for one in found if one}) <= 1


def _looked_up(
    known: sparse.csr_matrix, labels: np.ndarray, groups: np.ndarray, new: sparse.csr_matrix
) -> tuple[np.ndarray, np.ndarray]:
    """Each new row's class by the surest of its terms, and whether that is sure."""
    if not known.nnz or not new.nnz:
        return np.zeros(new.shape[0], int), np.zeros(new.shape[0], bool)
    rows, weights = np.arange(len(labels)), 1 / np.bincount(labels)[labels]
    votes, by_group = (
        sparse.csr_matrix(known.T @ sparse.csr_matrix((weights, (rows, one))))
        for one in (labels, groups)
    )
    shares = votes.max(axis=1).toarray().ravel() / np.asarray(votes.sum(axis=1)).ravel().clip(1e-12)
    seen = by_group.getnnz(axis=1)
    sureness = (shares * seen + _UNSEEN_GROUPS / votes.shape[1]) / (seen + _UNSEEN_GROUPS)
    order = np.argsort(sureness, kind="stable")
    surest = order[new.multiply(order.argsort()).max(axis=1).toarray().ravel().astype(int)]
    return np.asarray(votes.argmax(axis=1)).ravel()[surest], sureness[surest] >= SURE
