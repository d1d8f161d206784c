"""Tells a photo's subject from its surroundings, without any label.

Attention is spotty, so it only picks examples. Two linear probes learn from those what the
subjects of this dataset look like, and then mark every patch.
"""

import numpy as np
from pydantic import BaseModel
from scipy import ndimage

from audit.images.patches import GRID, PATCH, grown, ranks, unit

_EDGE = np.pad(np.zeros((GRID - 2, GRID - 2), bool), 1, constant_values=True)
_EXAMPLES = 20_000
# Patches at the frame's edge belong to a subject at most this often, against patches anywhere.
_EDGE_SHARE = 0.7
_ALIKE = 0.4  # the cosine of a patch with its photo's subject, from which it shows the same
_TILES, _LEAST_TILES = 4, 6  # along a mosaic's side; that a photo must offer


class Subjects(BaseModel):
    core: list[float]  # a probe's weights, then its offset
    outline: list[float]  # it was also told that edges are surroundings, so it marks more
    at_edge: float
    usual: list[float]  # the mean patch

    @classmethod
    def fitted(cls, patches: np.ndarray, attention: np.ndarray) -> "Subjects":
        rank = _ranked(attention)
        core = _probe(patches, attended(attention), rank < 0.4)
        outline = _probe(patches, rank > 0.9, (rank < 0.5) & _EDGE)
        masks = _marked(patches, core)
        at_edge = masks[:, _EDGE].mean(axis=1) / np.maximum(masks.mean(axis=(1, 2)), 1e-9)
        at_edge[~masks.any(axis=(1, 2))] = 1
        usual = patches.mean(axis=(0, 1, 2)).tolist()
        return cls(core=core, outline=outline, at_edge=np.median(at_edge), usual=usual)

    @property
    def exist(self) -> bool:
        """In scenes and textures, what draws attention runs out of the frame."""
        return self.at_edge < _EDGE_SHARE

    def cores(self, patches: np.ndarray) -> np.ndarray:
        return _marked(patches, self.core)

    def masks(self, patches: np.ndarray) -> np.ndarray:
        """Too large rather than too small, or the subject would get into the background."""
        either = self.cores(patches) | _marked(patches, self.outline)
        return np.array([ndimage.binary_fill_holes(one) for one in either])

    def with_their_like(self, patches: np.ndarray) -> np.ndarray:
        """Attention keeps to one flower of a bed, and the others are no background."""
        own = unit(patches - np.array(self.usual, np.float32))
        subject = unit(np.einsum("nyx,nyxd->nd", self.cores(patches), own))
        return self.masks(patches) | (np.einsum("nyxd,nd->nyx", own, subject) > _ALIKE)


def attended(attention: np.ndarray) -> np.ndarray:
    return _ranked(attention) > 0.92


def _ranked(attention: np.ndarray) -> np.ndarray:
    return ranks(ndimage.median_filter(attention, 3, axes=(1, 2)))


def _probe(patches: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> list[float]:
    from sklearn.linear_model import LogisticRegression

    at = np.random.default_rng(0).permutation(np.flatnonzero(inside | outside))[:_EXAMPLES]
    model = LogisticRegression(class_weight="balanced", max_iter=200)
    model.fit(patches.reshape(inside.size, -1)[at], inside.ravel()[at])
    return [*model.coef_[0].tolist(), float(model.intercept_[0])]


def _marked(patches: np.ndarray, probe: list[float]) -> np.ndarray:
    belief = np.tanh((patches @ np.array(probe[:-1], np.float32) + probe[-1]) / 2)
    return ndimage.uniform_filter(belief, 3, axes=(1, 2)) > 0


def widest_view(pixels: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """The largest rectangle of background, by its area and its shorter side."""
    taken = np.pad(subject.cumsum(axis=0).cumsum(axis=1), (1, 0))
    top, bottom, left, right = np.ogrid[: GRID + 1, : GRID + 1, : GRID + 1, : GRID + 1]
    free = taken[bottom, right] - taken[top, right] - taken[bottom, left] + taken[top, left] == 0
    height, width = (bottom - top).clip(0), (right - left).clip(0)
    merit = free * height * width * np.minimum(height, width)
    y, below, x, beside = PATCH * np.array(np.unravel_index(merit.argmax(), merit.shape))
    return pixels[y:below, x:beside]


def mosaic(pixels: np.ndarray, subject: np.ndarray, seed: int) -> np.ndarray | None:
    """Shuffled tiles from well outside the subject, which show neither it nor its outline."""
    near = np.lib.stride_tricks.sliding_window_view(grown(subject), (2, 2)).any(axis=(2, 3))
    if len(free := np.argwhere(~near)) < _LEAST_TILES:
        return None
    corners = PATCH * np.resize(np.random.default_rng(seed).permutation(free), (_TILES, _TILES, 2))
    return np.vstack(
        [
            np.hstack([pixels[y : y + 2 * PATCH, x : x + 2 * PATCH] for y, x in row])
            for row in corners
        ]
    )
