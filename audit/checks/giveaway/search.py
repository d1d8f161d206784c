"""Picks the few signs that go with a class. The probe does so afresh in each of its folds."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from audit.data.task import parts_of

_BUCKETS = 2**22
_MOST_SIGNS = 12
_TEXTS_AT_ONCE = 500  # a long one's signs take a megabyte
_LEAST_Z = 4.0  # thousands of signs are tried
_SAME_ROWS = 0.7
_RARER_OUTSIDE = 10


@dataclass(frozen=True)
class Kind:
    """A sign's gap is its rate in one class or several, less its rate outside."""

    signs: Callable[[str], set[str]]
    least_gap: float
    least_if_exclusive: float  # where it is ten times rarer outside


@dataclass(frozen=True)
class Search:
    kinds: tuple[Kind, ...]
    joined: bool  # whether a text holds several columns or options
    per_option: bool

    def texts(self, rows: pa.Table) -> list[list[str]]:
        """Those of each row, or option. `rows` has the stored text, and any other spelling."""
        stored, written = (one.to_pylist() for one in rows.columns)
        texts = [own or text for text, own in zip(stored, written, strict=True)]
        if self.per_option:
            return [[option] for text in texts for option in parts_of(text)]
        return [parts_of(text) if self.joined else [text] for text in texts]

    def encode(self, rows: pa.Table) -> sparse.csr_matrix:
        return self.held_by(self.texts(rows))

    def held_by(self, texts: list[list[str]]) -> sparse.csr_matrix:
        starts = range(0, len(texts) or 1, _TEXTS_AT_ONCE)
        return sparse.vstack(
            [self._held_by(texts[at : at + _TEXTS_AT_ONCE]) for at in starts], "csr"
        )

    def _held_by(self, texts: list[list[str]]) -> sparse.csr_matrix:
        found = [[_signs(kind, one) for kind in self.kinds] for one in texts]
        blocks = [_hashed(one[at] for one in found) for at in range(len(self.kinds))]
        return sparse.hstack(blocks, format="csr").sign()

    def select(self, held: sparse.csr_matrix, labels: np.ndarray) -> np.ndarray:
        """Columns, the most telling first. Of those that mark the same rows, one stays."""
        used, held = _narrowed(held)
        common = used[often := held.getnnz(axis=0) >= _LEAST_Z**2 / 2]
        held, sizes = held[:, np.flatnonzero(often)].tocsc(), np.bincount(labels)
        members = sparse.csr_matrix((np.ones(len(labels)), (labels, np.arange(len(labels)))))
        counts, gaps = (members @ held).tocsr(), np.zeros(len(common))
        totals = held.getnnz(axis=0)
        bars = np.array([(one.least_gap, one.least_if_exclusive) for one in self.kinds])
        least, least_if_exclusive = bars[common // _BUCKETS].T
        spread = np.sqrt(totals * (len(labels) - totals)) / len(labels)
        for size, own in _sides(counts, sizes, totals / len(labels)):
            rest = np.maximum(len(labels) - size, 1)
            inside, outside = own / size, (totals - own) / rest
            gap = np.abs(inside - outside)
            exclusive = np.maximum(inside, outside) >= _RARER_OUTSIDE * np.minimum(inside, outside)
            # Of many classes, most lack any one sign. That tells nothing.
            exclusive &= (inside > outside) | (len(sizes) == 2)
            telling = gap >= np.where(exclusive, least_if_exclusive, least)
            telling &= gap >= _LEAST_Z * spread * np.sqrt(1 / size + 1 / rest)
            gaps = np.maximum(gaps, gap * telling)
        chosen: list[int] = []
        for column in np.argsort(-gaps, kind="stable")[: min((gaps > 0).sum(), 50 * _MOST_SIGNS)]:
            if not any(alike(held[:, column], held[:, one], _SAME_ROWS) for one in chosen):
                chosen.append(column)
            if len(chosen) == _MOST_SIGNS:
                break
        return common[chosen]

    def named(self, held: sparse.csr_matrix, texts: list[list[str]], column: int) -> str:
        """The longest string that marks nearly the same rows, or else the sign itself."""
        used, held = _narrowed(held)
        own = held[:, np.flatnonzero(used == column)].tocsc()
        shared = np.asarray(held[own.indices].sum(axis=0)).ravel()
        same = set(used[shared >= 0.97 * (held.getnnz(axis=0) + own.nnz - shared)].tolist())
        found = [
            sign
            for row in own.indices[:3]
            for number, kind in enumerate(self.kinds)
            for signs in [sorted(_signs(kind, texts[row]))]
            if signs
            for sign, at in zip(signs, _hashed([one] for one in signs).indices, strict=True)
            if number * _BUCKETS + at in same
        ]
        return max(found, key=clarity)


def most_telling(held: sparse.csr_matrix, labels: np.ndarray) -> np.ndarray:
    """Of hashed terms of one kind, however narrow their gap."""
    return Search((Kind(set, 0, 0),), joined=False, per_option=False).select(held, labels)


def _narrowed(held: sparse.csr_matrix) -> tuple[np.ndarray, sparse.csr_matrix]:
    """The buckets in use, and those columns alone. Counting in all buckets is slow."""
    seen, places = np.zeros(held.shape[1], bool), np.empty(held.shape[1], np.int32)
    seen[held.indices] = True
    used = np.flatnonzero(seen)
    places[used] = np.arange(len(used))
    content = (held.data, places[held.indices], held.indptr)
    return used, sparse.csr_matrix(content, (held.shape[0], len(used)))


def _sides(counts: sparse.csr_matrix, sizes: np.ndarray, usual: np.ndarray) -> Iterator[tuple]:
    """Rows, and those with each sign: of each class, and then of all the classes that have the
    sign more often than is usual."""
    shared = np.zeros((2, len(usual)))
    for label in np.flatnonzero((sizes > 0) & (sizes < sizes.sum())):
        own, size = counts[label].toarray().ravel(), sizes[label]
        yield size, own
        shared += (own > size * usual) * np.array([np.full(len(own), size), own])
    yield np.maximum(shared[0], 1), np.where(shared[0], shared[1], usual)


def alike(first: sparse.csc_matrix, second: sparse.csc_matrix, share: float) -> bool:
    both = len(np.intersect1d(first.indices, second.indices, assume_unique=True))
    return both >= share * (first.nnz + second.nnz - both)


def clarity(sign: str) -> tuple[bool, int, str]:
    kind, _, text = sign.partition(":")
    return kind != "habit", len(text), kind


def _signs(kind: Kind, texts: list[str]) -> set[str]:
    return set().union(*map(kind.signs, texts))


def _hashed(signs: Iterable[Iterable[str]]) -> sparse.csr_matrix:
    from sklearn.feature_extraction import FeatureHasher

    hasher = FeatureHasher(_BUCKETS, input_type="string", alternate_sign=False, dtype=np.float32)
    return hasher.transform(signs)
