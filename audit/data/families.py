"""Families of copies: rows that are one input, edited or not."""

import numpy as np

from audit.data.splits import FOLDS

NO_PAIRS = np.empty((0, 2), dtype=int)


def family_limit(training_rows: int) -> int:
    """A chain of copies, such as a video's frames, must not become most of a fold."""
    return int(np.clip(training_rows // (2 * FOLDS), 12, 1000))


def joined(groups: np.ndarray, pairs: np.ndarray, limit: int) -> np.ndarray:
    """Merges the groups of each pair of rows in turn, unless that gives over `limit` rows."""
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    parent = np.arange(len(sizes))

    def root(group: int) -> int:
        while parent[group] != group:
            parent[group] = group = parent[parent[group]]
        return group

    ends = groups[pairs]
    for first, second in ends[ends[:, 0] != ends[:, 1]].tolist():
        first, second = root(first), root(second)
        if first != second and sizes[first] + sizes[second] <= limit:
            parent[second] = first
            sizes[first] += sizes[second]
    while (parent != parent[parent]).any():
        parent = parent[parent]
    return np.unique(parent[groups], return_inverse=True)[1]


def has_copy_in(
    others: np.ndarray, families: np.ndarray, digests: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """For each row. A pair counts even where the limit kept it out of one family."""
    ends = digests[pairs]
    partners = ends[:, ::-1][np.isin(ends, digests[others])]
    return np.isin(families, families[others]) | np.isin(digests, partners)
