"""The stage that fits a head on each model, intersects their evidence, and swaps the hull."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel

from audit.checks.photos.encoding import Photos, halves, patches_of, photos_at
from audit.checks.photos.models import with_encoders
from audit.checks.pretrained_hull.heads import Head, shared_by
from audit.checks.regions import write_regions
from audit.data.samples import Samples
from audit.images.patches import GRID, swapped, unit
from audit.learning.masks import displace
from audit.learning.panel import Rows
from audit.learning.run import Run
from audit.runs.stages import Stage

if TYPE_CHECKING:
    from audit.images.encoder import Encoder

Load = Callable[[str], "Encoder"]
REGIONS = "regions.parquet"
_ROWS_FITTED, _ROWS_A_CLASS, _ROWS_TESTED, _ROWS_A_CALL = 800, 50, 160, 10


class Swaps(BaseModel):
    """Each list has a value for each tested row, which is paired with one of another class.

    A lead is how far the models put the row's class ahead of that other, in mean logits.
    """

    rows: list[int]
    hulls: list[list[int]]  # patches, by number
    answers: dict[str, list[int]]  # of each model, to the untouched photo
    gap: list[float]  # the lead in the row's own photo, less that in the other
    # With the hull, and with a displaced copy of it:
    gained: list[tuple[float, float]]  # lead, by the photo that it is pasted into
    lost: list[tuple[float, float]]  # lead, by the photo that it is removed from

    def masks(self) -> np.ndarray:
        marked = [np.isin(np.arange(GRID**2), one) for one in self.hulls]
        return np.reshape(marked, (-1, GRID, GRID))

    def carried(self, own: np.ndarray) -> np.ndarray:
        """For the hull and its displaced copy: the share of the usual gap that each row pastes."""
        return np.array(self.gained)[own].T / max(np.array(self.gap)[own].mean(), 1e-6)


@dataclass(frozen=True)
class _Model:
    name: str
    is_stored: bool  # the photos' patches are in the sample table

    def patches(self, load: Load, samples: Samples, rows: np.ndarray) -> np.ndarray:
        if self.is_stored:
            return patches_of(samples, rows)
        return unit(load(self.name)(photos_at(samples, rows)).patches)


def swap_hulls(photos: Photos, names: Sequence[str], extent: float) -> Stage[Swaps]:
    run, size = photos.run, max(int(extent * GRID**2), 1)
    stage = run.stage("pretrained_hull", 1, Swaps, names, size)
    stage.once(lambda: _swapped(run, stage, names, size))
    return stage


def _swapped(run: Run, stage: Stage[Swaps], names: Sequence[str], size: int) -> Swaps:
    samples, seed = run.samples, run.settings.seed
    fitting, scored = halves(samples)
    fitting = samples.balanced(fitting, _ROWS_FITTED, seed)
    rows = samples.balanced(scored, min(_ROWS_A_CLASS * len(samples.classes), _ROWS_TESTED), seed)
    models = [_Model(name, name == run.settings.photos.encoder) for name in names]
    shapes = np.full((len(rows), 2), GRID)
    labels = samples.labels[rows]
    partners = Rows("", labels, samples.groups[rows], shapes).donors(seed)
    calls = [(model, samples, fitting, rows) for model in models]
    found = with_encoders(run, _fitted, calls, "Fitting pretrained models")
    heads, maps, logits = zip(*found, strict=True)
    hulls = shared_by(maps, size)
    moved = displace(hulls.reshape(len(rows), -1), shapes, seed).reshape(hulls.shape)
    fitted, each = dict(zip(names, heads, strict=True)), (rows, rows[partners], hulls, moved)
    parts = [slice(at, at + _ROWS_A_CALL) for at in range(0, len(rows), _ROWS_A_CALL)]
    pieces = [(fitted, samples, *(one[at] for one in each)) for at in parts]
    removed, pasted = np.concatenate(with_encoders(run, _tested, pieces, "Swapping their hull"), 2)
    regions = {"pretrained_hull": (rows, hulls)}
    run.executor.call(write_regions, stage.folder / REGIONS, samples, regions)

    def lead(of: np.ndarray) -> np.ndarray:
        return (
            of[..., np.arange(len(rows)), labels] - of[..., np.arange(len(rows)), labels[partners]]
        )

    own, other = lead(np.mean(logits, axis=0)), lead(np.mean(logits, axis=0)[partners])
    return Swaps(
        rows=rows.tolist(),
        hulls=[np.flatnonzero(one).tolist() for one in hulls],
        answers={
            name: one.argmax(axis=1).tolist() for name, one in zip(names, logits, strict=True)
        },
        gap=(own - other).tolist(),
        gained=(lead(pasted) - other).T.tolist(),
        lost=(own - lead(removed)).T.tolist(),
    )


def _fitted(
    load: Load, model: _Model, samples: Samples, fitting: np.ndarray, rows: np.ndarray
) -> tuple[Head, np.ndarray, np.ndarray]:
    means = [model.patches(load, samples, at).mean(axis=(1, 2)) for at in samples.by_shard(fitting)]
    head = Head.fitted(np.concatenate(means), samples.labels[fitting], len(samples.classes))
    patches = model.patches(load, samples, rows)
    return head, head.evidence(patches), head.logits(patches)


def _tested(
    load: Load,
    heads: dict[str, Head],
    samples: Samples,
    rows: np.ndarray,
    others: np.ndarray,
    *masks: np.ndarray,
) -> np.ndarray:
    """(Removed, pasted) x masks x rows x classes."""
    pair = photos_at(samples, rows), photos_at(samples, others)
    edited = np.stack([swapped(*pair, one) for one in masks], axis=1)
    pixels = edited.reshape(-1, *edited.shape[3:])
    each = [head.logits(unit(load(name)(pixels).patches)) for name, head in heads.items()]
    return np.mean(each, axis=0).reshape(*edited.shape[:3], -1)
