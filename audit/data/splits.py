"""Groups of rows that must stay together, dealt into stratified folds."""

from array import array
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

FOLDS = 10
_DEALT_SINGLY = 100_000


class Role(IntEnum):
    FIT = 0
    CHOOSE = 1  # validation rows: rates, checkpoints, models, methods and thresholds
    HELD_OUT = 2  # untouched until a figure is reported
    VALIDATION = 3  # supplied
    TEST = 4  # supplied


def link_groups(binding: Sequence[np.ndarray], sentences: Sequence[np.ndarray]) -> np.ndarray:
    """A group number for each row, from keys that give each row a code (negative for none).

    Rows that share a binding key always share a group. Those that share a sentence do so up to
    a size limit, because stock sentences would chain most of a dataset into one group.
    """
    rows = len(binding[0])
    coded = ((codes, np.flatnonzero(codes >= 0)) for codes in binding)
    links = np.vstack([at[with_first(codes[at])] for codes, at in coded]).T
    graph = sparse.coo_matrix((np.ones(links.shape[1]), links), shape=(rows, rows))
    groups = connected_components(graph, directed=False)[1]
    for codes in sentences:
        groups = _merge_within_limit(groups, codes)
    return np.unique(groups, return_inverse=True)[1]


def with_first(codes: np.ndarray) -> np.ndarray:
    """Pairs x 2: each row that repeats a code, and the first row with that code."""
    _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    later = np.flatnonzero(firsts[places] != np.arange(len(codes)))
    return np.column_stack([later, firsts[places[later]]])


def _merge_within_limit(groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
    rows = len(groups)
    chain_limit = int(np.clip(rows // 100, 12, 100))
    sizes = array("i", np.bincount(groups))  # lists of numbers would take ten times the memory
    parent = array("i", range(len(sizes)))

    def root(group: int) -> int:
        while parent[group] != group:
            parent[group] = parent[parent[group]]
            group = parent[group]
        return group

    order = np.argsort(codes, kind="stable")
    bounds = np.flatnonzero(np.diff(codes[order], prepend=codes.min() - 1, append=codes.max() + 1))
    for start in np.flatnonzero(np.diff(bounds) > 1):
        members = order[bounds[start] : bounds[start + 1]]
        roots = sorted({root(group) for group in groups[members].tolist()})
        merged = sum(sizes[group] for group in roots)
        # One sentence may hold a tenth of the rows, but may not pull in many more than its own.
        if merged <= max(chain_limit, min(2 * len(members), rows // FOLDS)):
            for group in roots[1:]:
                parent[group] = roots[0]
            sizes[roots[0]] = merged
    return np.fromiter(map(root, range(len(parent))), np.int32)[groups]


def deal_folds(
    groups: np.ndarray, labels: np.ndarray, digests: np.ndarray, seed: int
) -> np.ndarray:
    """Each group, largest first, joins the fold that is shortest of its classes."""
    counts = sparse.csr_matrix((np.ones(len(groups)), (groups, labels)))
    weights = 1 / np.maximum(np.bincount(labels), 1) ** 2
    # Ordering by content before the shuffle makes the result independent of the rows' order.
    names = np.full(counts.shape[0], np.iinfo(np.int64).max)
    np.minimum.at(names, groups, digests)
    order = np.random.default_rng(seed).permutation(np.argsort(names, kind="stable"))
    order = order[np.argsort(-np.bincount(groups)[order], kind="stable")]
    filled = np.zeros((counts.shape[1], FOLDS))
    folds = np.empty(counts.shape[0], dtype=np.int8)
    # So many more, all small, even out when they are dealt in turn by one of their classes.
    rest = order[_DEALT_SINGLY:]
    main = np.zeros(counts.shape[0], dtype=labels.dtype)
    np.maximum.at(main, groups, labels)
    folds[rest[np.argsort(main[rest], kind="stable")]] = np.arange(len(rest)) % FOLDS
    for group in order[:_DEALT_SINGLY]:
        span = slice(counts.indptr[group], counts.indptr[group + 1])
        classes, added = counts.indices[span], counts.data[span]
        folds[group] = fold = np.argmin((added * weights[classes]) @ filled[classes])
        filled[classes, fold] += added
    return folds[groups]


def roles_of(folds: np.ndarray) -> np.ndarray:
    """Ties fill the low folds first, so each role takes a spread of them."""
    roles = np.full(FOLDS, Role.FIT, dtype=np.int8)
    roles[[1, 6] if len(folds) < 20_000 else [1]] = Role.HELD_OUT
    roles[[2, 7] if len(folds) < 2_000 else [2]] = Role.CHOOSE
    return roles[folds]
