"""How each option compares with the others, which a probe of single options cannot see.

Wrong options that are edits of the right one leave it in their middle.
"""

import re

import numpy as np
import pyarrow as pa

from audit.checks.text.terms import hashed, words_and_pairs
from audit.findings.options import by_item
from audit.findings.views import values_in
from audit.text.choices import each_option

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_DIGITS = 5  # that are kept, so that rounding errors break no tie


def by_words(rows: pa.Table) -> np.ndarray:
    """Options x features: the words that it shares with the others, and its number's rank."""
    from scipy.stats import rankdata

    options, counts = each_option(values_in(rows))
    held = hashed(words_and_pairs, True, rows).tocoo()
    weights = np.bincount(held.row)[held.row] ** -0.5
    items = np.arange(len(counts)).repeat(counts)
    terms = np.unique(items[held.row] * held.shape[1] + held.col, return_inverse=True)[1]
    shared = weights * (np.bincount(terms, weights)[terms] - weights)
    found = (_NUMBER.search(one.replace(",", "")) for one in options[:, 0])
    numbers = np.array([float(one[0]) if one else np.nan for one in found])
    # An item in which an option has no number gets no ranks.
    ranks = rankdata(by_item(numbers, counts, counts.max(), np.inf), axis=1)
    ranks = np.nan_to_num((ranks - 0.5) / counts[:, None] - 0.5)
    ranks = ranks[np.arange(counts.max()) < counts[:, None]]
    likeness = _standing(np.bincount(held.row, shared, len(options)), counts)
    return np.column_stack([likeness, ranks, np.abs(ranks)])


def by_meaning(vectors: list[np.ndarray]) -> np.ndarray:
    """From each item's options x the encoder's width."""
    others = [(own * (own.sum(axis=0, dtype=float) - own)).sum(axis=1) for own in vectors]
    return _standing(np.concatenate(others), np.array(list(map(len, vectors))))


def _standing(likeness: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """An option's mean likeness to the others, and whether it is the highest or the lowest."""
    means = (likeness / (counts - 1).clip(1).repeat(counts)).round(_DIGITS)
    starts = np.cumsum(counts) - counts
    ends = [
        means == pick.reduceat(means, starts).repeat(counts) for pick in (np.maximum, np.minimum)
    ]
    return np.column_stack([means, *ends])
