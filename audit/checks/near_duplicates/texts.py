"""Copies among texts: proposed by MinHash, and checked by the words and word pairs they share.

Each word counts by its rarity in the dataset, so a shared template or footer makes no copy.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
from scipy import sparse

from audit.checks.near_duplicates.election import Reader, elected
from audit.checks.near_duplicates.pairs import distinct_rows, tallied
from audit.data.samples import Samples
from audit.data.task import parts_of
from audit.runs.executor import Executor
from audit.storage import Location
from audit.text.words import words_and_marks

_LEAST_SIMILARITY = 0.75
_BUCKETS = 2**24
_BANDS, _HASHES_A_BAND, _KEYS_A_TASK, _LEAST_VOTES = 32, 3, 2**23, 2
_COUNTED_ROWS, _ROWS_A_TASK, _PAIRS_AT_ONCE = 20_000, 32_768, 30_000
_RARE = 300  # a word in one row of so many has the full weight of 1
_SURPLUS = 0.25  # what the longer text has more counts less: it may just have been cut off
_DOUBT = 3  # short texts can differ by one word, and be no copies


@lru_cache(2**16)
def _is_said(piece: str) -> bool:
    """Symbols stay, since "2 + 3" is not "2 < 3"."""
    return len(piece) > 1 or unicodedata.category(piece)[0] not in "PC"


def _shingles(text: str) -> list[str]:
    said = list(filter(_is_said, words_and_marks(unicodedata.normalize("NFKC", text))))
    return said + list(map(" ".join, pairwise(said)))


def _held(texts: pa.ChunkedArray) -> sparse.csr_matrix:
    """Texts x hashed words and word pairs: 1 where it has one."""
    from sklearn.feature_extraction import FeatureHasher

    hasher = FeatureHasher(_BUCKETS, input_type="string", dtype=np.float32, alternate_sign=False)
    return hasher.transform(map(_shingles, texts.to_pylist())).sign()


@dataclass(frozen=True)
class Weights:
    common: np.ndarray  # ascending, and ending past every bucket
    weights: np.ndarray

    @classmethod
    def counted(cls, texts: pa.ChunkedArray) -> "Weights":
        buckets, counts = np.unique(_held(texts).indices, return_counts=True)
        rare = np.clip(len(texts) / 4, 2, _RARE)
        weights = np.maximum(np.log(len(texts) / counts) / np.log(rare), 0.01)
        return cls(np.append(buckets[weights < 1], _BUCKETS), np.append(weights[weights < 1], 1))

    def of(self, texts: pa.ChunkedArray) -> sparse.csr_matrix:
        held = _held(texts)
        at = np.searchsorted(self.common, held.indices)
        held.data = np.where(self.common[at] == held.indices, self.weights[at], 1)
        return held


@dataclass(frozen=True)
class _Texts:
    samples: Samples
    fields: Sequence[str]
    weights: list[Weights]

    def weighed(self, rows: np.ndarray) -> list[sparse.csr_matrix]:
        texts = _compared(self.samples, rows, self.fields)
        return [one.of(own) for one, own in zip(self.weights, texts, strict=True)]

    def write_keys(self, rows: np.ndarray, file: Location) -> None:
        matrix = sparse.hstack(self.weighed(rows), format="csr")
        worded = matrix.getnnz(axis=1) > 0
        keys = {str(band): one for band, one in enumerate(_keys(matrix[worded]))}
        file.write_table(pa.table({"row": rows[worded]} | keys))

    def vote(self, files: Sequence[Location], bands: list[str], ballot: Location) -> None:
        """Of the rows that share a band's key, each votes for the next."""
        table = pa.concat_tables(one.read_table(["row", *bands]) for one in files)
        table = table.take(np.argsort(self.samples.digests[table["row"].to_numpy()]))
        rows, pairs = table["row"].to_numpy(), []
        for keys in (table[band].to_numpy() for band in bands):
            order = np.argsort(keys, kind="stable")
            at = np.flatnonzero(np.diff(keys[order]) == 0)
            pairs.append(rows[order[np.array([at, at + 1])]])
        ballot.write_table(tallied(*np.hstack(pairs)))

    def copies(self, read: Reader) -> tuple[np.ndarray, np.ndarray]:
        pairs = read()
        found, order = np.zeros(len(pairs)), np.argsort(pairs[:, 1])  # so few shards are read
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            some = order[start : start + _PAIRS_AT_ONCE]
            found[some] = self.similarities(pairs[some])
        return pairs[found >= _LEAST_SIMILARITY], found[found >= _LEAST_SIMILARITY]

    def similarities(self, pairs: np.ndarray) -> np.ndarray:
        """Of the field that differs most, so two hypotheses of one premise are no copies."""
        rows, places = np.unique(pairs, return_inverse=True)
        fields = self.weighed(rows)
        found = np.min([_similarities(one[places[:, 0]], one[places[:, 1]]) for one in fields], 0)
        # How sentences relate can turn on one word. An edit that changes the label is the task.
        relabelled = np.ptp(self.samples.strata[pairs], axis=1) > 0
        return np.where(relabelled & (found < 1) & (len(fields) > 1), 0, found)


def text_pairs(
    executor: Executor, samples: Samples, fields: Sequence[str], scratch: Location
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs x 2, and their similarities."""
    rows = executor.call(distinct_rows, samples)
    texts = _Texts(samples, fields, executor.call(_weights, samples, rows, fields))
    blocks = np.array_split(rows, -(-len(rows) // _ROWS_A_TASK))
    files = [scratch / f"{number}.keys" for number in range(len(blocks))]
    executor.map(texts.write_keys, list(zip(blocks, files, strict=True)), "Hashing texts")
    tasks = min(max(-(-len(rows) * _BANDS // _KEYS_A_TASK), min(len(files), 4)), _BANDS)
    shares = [one.tolist() for one in np.array_split(np.arange(_BANDS).astype(str), tasks)]
    ballots = [scratch / f"{number}.votes" for number in range(len(shares))]
    pieces = [(files, *one) for one in zip(shares, ballots, strict=True)]
    executor.map(texts.vote, pieces, "Seeking copies")
    spans = [(one,) for one in elected(executor, samples, ballots, _LEAST_VOTES)]
    pairs, found = zip(*executor.map(texts.copies, spans, "Comparing texts"), strict=True)
    return np.vstack(pairs), np.concatenate(found)


def _weights(samples: Samples, rows: np.ndarray, fields: Sequence[str]) -> list[Weights]:
    some = rows[np.argsort(samples.digests[rows])[:_COUNTED_ROWS]]
    return list(map(Weights.counted, _compared(samples, some, fields)))


def _compared(samples: Samples, rows: np.ndarray, fields: Sequence[str]) -> list[pa.ChunkedArray]:
    """An item is its question, its options in any order, and its right answer."""
    columns = samples.take(rows, fields).columns
    if not samples.has_options:
        return columns
    items = list(map(parts_of, columns[-1].to_pylist()))
    right = [one[answer] for one, answer in zip(items, samples.labels[rows], strict=True)]
    listed = [" ".join(sorted(one, key=str.casefold)) for one in items]
    asked = [text or own for text, own in zip(columns[0].to_pylist(), listed, strict=True)]
    return [pa.chunked_array([one], pa.string()) for one in (asked, listed, right)]


def _keys(matrix: sparse.csr_matrix) -> np.ndarray:
    """Bands x texts. Each hash is won by one of a text's words, with a chance in proportion to
    its weight."""
    from sklearn.utils import murmurhash3_32

    keys = np.zeros((_BANDS, matrix.shape[0]), np.uint32)
    # Texts share most of their words, so each word's time is drawn once.
    buckets, firsts, places = np.unique(matrix.indices.astype(np.int32), True, True)
    paces = (-1 / matrix.data[firsts]).astype(np.float32)
    for seed in range(_BANDS * _HASHES_A_BAND * bool(len(buckets))):
        drawn = murmurhash3_32(buckets, seed, positive=True).astype(np.float32)
        times = np.log1p(drawn * np.float32(-0.999 / 2**32)) * paces
        # Times are never negative, so they order as their bits do, which is faster.
        winners = np.minimum.reduceat(times.view(np.int32).take(places), matrix.indptr[:-1])
        band = seed // _HASHES_A_BAND
        keys[band] = murmurhash3_32(keys[band].view(np.int32) ^ winners, seed, positive=True)
    return keys


def _similarities(first: sparse.csr_matrix, second: sparse.csr_matrix) -> np.ndarray:
    shared, *totals = (
        np.asarray(one.sum(axis=1)).ravel() for one in (first.minimum(second), first, second)
    )
    shorter, longer = np.sort(totals, axis=0)
    same = (longer - shared < 1e-6) & (shared > 0)
    return np.where(same, 1, shared / (shorter + _SURPLUS * (longer - shorter) + _DOUBT))
