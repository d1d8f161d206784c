"""The suite for photos: frozen models of unlike kinds, and what they make of each patch."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from audit.checks.photos.encoding import PATCHES, photos_at
from audit.checks.photos.models import with_encoders
from audit.data.samples import Samples
from audit.images.patches import GRID, packed, unit, unpacked
from audit.learning.run import Run
from audit.storage import Location

if TYPE_CHECKING:
    from audit.images.encoder import Encoder

Load = Callable[[str], "Encoder"]
_ROWS_WHITENED, _SHRINKAGE = 200, 0.1


@dataclass(frozen=True)
class Backbones:
    """Every patch has seen the subject, so what a photo's patches share is taken off. The rest is
    whitened, which makes common textures count for little and a rare thing for much."""

    names: tuple[str, ...]  # the encoder, then its peers
    file: Location  # of the matrices that whiten

    @cached_property
    def _matrices(self) -> list[np.ndarray]:
        return list(np.load(io.BytesIO(self.file.read_bytes())).values())

    @property
    def ends(self) -> list[int]:
        return np.cumsum(list(map(len, self._matrices))).tolist()

    def stored(self, samples: Samples, rows: np.ndarray) -> np.ndarray:
        """Photos x patches x all models' features. `samples` come from `with_peers`."""
        # A photo at a time, which stays in the processor's cache.
        each = zip(*_stored(samples, rows, len(self.names)), strict=True)
        return np.concatenate([self._joined([unpacked([x]) for x in one]) for one in each])

    def encoded(self, load: Load, pixels: np.ndarray) -> np.ndarray:
        return self._joined([unit(load(name)(pixels).patches) for name in self.names])

    def _joined(self, patches: Sequence[np.ndarray]) -> np.ndarray:
        each = [unit(_own(one) @ by) for one, by in zip(patches, self._matrices, strict=True)]
        return np.hstack(each).reshape(len(patches[0]), GRID**2, -1)


def backbones_of(run: Run) -> Backbones:
    """`run` is over encoded photos."""
    if run.base:
        return backbones_of(run.base)
    names = (run.settings.photos.encoder, *run.settings.photos.peers)
    stage = run.stage("whitening", 1, type(None), names)
    file = stage.folder / "matrices.npz"
    given = (with_peers(run), len(names), run.settings.seed, file)
    stage.once(partial(run.executor.call, _write_whitening, *given))
    return Backbones(names, file)


def with_peers(run: Run) -> Samples:
    """The encoded photos, with each peer's patches too."""
    if run.base:
        return replace(run.samples, derived=with_peers(run.base).derived)
    peers = run.settings.photos.peers
    if not (stage := run.stage("peers", 1, type(None), peers)).done():
        calls = [(peers, run.samples, at, stage.folder) for at in range(len(run.samples.shards))]
        with_encoders(run, _encode, calls, "Encoding photos with the other models")
        stage.commit(None)
    return replace(run.samples, derived=dict.fromkeys(_columns(len(peers)), stage.folder))


def _columns(peers: int) -> list[str]:
    return [f"peer {number}" for number in range(peers)]


def _encode(load: Load, peers: Sequence[str], samples: Samples, shard: int, to: Location) -> None:
    pixels = photos_at(samples, samples.in_shard(shard))
    made = [packed(load(name)(pixels).patches) for name in peers]
    (to / samples.shards[shard].name).write_table(pa.table(made, _columns(len(peers))))


def _stored(samples: Samples, rows: np.ndarray, models: int) -> list[list[bytes]]:
    return [one.to_pylist() for one in samples.take(rows, [PATCHES, *_columns(models - 1)]).columns]


def _own(patches: np.ndarray) -> np.ndarray:
    return (patches - patches.mean(axis=(1, 2), keepdims=True)).reshape(-1, patches.shape[3])


def _write_whitening(samples: Samples, models: int, seed: int, file: Location) -> None:
    rows, matrices = samples.balanced(samples.training_rows(), _ROWS_WHITENED, seed), []
    for own in map(_own, map(unpacked, _stored(samples, rows, models))):
        variances, axes = np.linalg.eigh(own.T @ own / len(own))
        matrices.append(axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-9))
    np.savez(buffer := io.BytesIO(), *matrices)
    file.write_bytes(buffer.getvalue())
