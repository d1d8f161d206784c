"""Batches of inputs, read a window of shards at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from audit.data.samples import Samples
from audit.learning.modality import Modality, Part

Batch = tuple[np.ndarray, np.ndarray]  # inputs, and their rows

_WINDOW_BYTES = 512 * 2**20
_BATCHES_SORTED_TOGETHER = 50


class Batches:
    """Rows that fit in one window are read once. Others are read again on every pass."""

    def __init__(
        self,
        samples: Samples,
        modality: Modality,
        part: Part,
        rows: np.ndarray,
        placed: Callable[[np.ndarray], Any] | None = None,
    ) -> None:
        """`placed` moves a window to where the network is, so that no batch need be sent there."""
        self._placed = placed
        self.samples, self.modality, self.rows = samples, modality, rows
        self._columns = modality.columns(part)
        self._whole: Batch | None = None

    def shuffled(self, size: int, random: np.random.Generator) -> Iterator[Batch]:
        for inputs, rows in self._windows(random):
            order, costs = random.permutation(len(rows)), self.modality.cost(inputs)
            batches: list[np.ndarray] = []
            for pool in _even_parts(order, size * _BATCHES_SORTED_TOGETHER):
                batches += _even_parts(pool[np.argsort(costs[pool], kind="stable")], size)
            for number in random.permutation(len(batches)):
                yield inputs[batches[number]], rows[batches[number]]

    def by_length(self, size: int) -> Iterator[Batch]:
        for inputs, rows in self._windows(np.random.default_rng(0)):
            for batch in by_length(self.modality, inputs, size):
                yield inputs[batch], rows[batch]

    def _windows(self, random: np.random.Generator) -> Iterator[Batch]:
        shards = list(self.samples.by_shard(self.rows))
        order = random.permutation(len(shards))
        if self._whole is not None:
            yield self._whole
            return
        pieces: list[Batch] = []
        held = 0
        for turn, number in enumerate(order, start=1):
            table = self.samples.take(shards[number], self._columns)
            pieces.append((self.modality.inputs(table), shards[number]))
            held += table.nbytes
            if held < _WINDOW_BYTES and turn < len(shards):
                continue
            pieces.sort(key=lambda piece: piece[1][0])
            inputs, rows = (np.concatenate(one) for one in zip(*pieces, strict=True))
            window = self._placed(inputs) if self._placed else inputs, rows
            if len(pieces) == len(shards):
                self._whole = window
            pieces, held = [], 0
            yield window


def by_length(modality: Modality, inputs: np.ndarray, size: int) -> list[np.ndarray]:
    return _even_parts(np.argsort(modality.cost(inputs), kind="stable"), size)


def _even_parts(positions: np.ndarray, size: int) -> list[np.ndarray]:
    """Even sizes leave no last batch of one sample, on which BatchNorm fails."""
    return np.array_split(positions, -(-len(positions) // size))
