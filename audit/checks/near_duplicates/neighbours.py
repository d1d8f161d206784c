"""Each vector's nearest others, without comparing all pairs.

k-means cuts the vectors into cells, and each vector is sought only in the cells nearest to it.
"""

import warnings

import numpy as np

NEIGHBOURS = 16
_CELL, _PROBED = 500, 3
_EXAMPLES_A_CELL = 20


def centres_of(vectors: np.ndarray, count: int) -> np.ndarray:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    some = vectors[:: max(len(vectors) // (_EXAMPLES_A_CELL * max(count, 200)), 1)]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = KMeans(min(count, len(some)), init="random", n_init=1, max_iter=8, random_state=0)
        return model.fit(some).cluster_centers_


def nearest(among: np.ndarray, sought: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Distances and places, the nearest first."""
    from sklearn.neighbors import NearestNeighbors

    index = NearestNeighbors(n_neighbors=min(count, len(among)), algorithm="brute")
    return index.fit(among).kneighbors(sought)


def neighbours_of(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distances and places, with each vector among its own. Missing ones are infinitely far."""
    if not len(vectors):
        return np.empty((0, NEIGHBOURS)), np.empty((0, NEIGHBOURS), int)
    centres = centres_of(vectors, -(-len(vectors) // _CELL))
    cells = nearest(centres, vectors, _PROBED)[1]
    distances = np.full((*cells.shape, NEIGHBOURS), np.inf, np.float32)
    places = np.zeros(distances.shape, np.int32)
    order = np.argsort(cells, axis=None, kind="stable")
    for asked in np.split(order, np.flatnonzero(np.diff(cells.flat[order])) + 1):
        sought, turn = np.divmod(asked, cells.shape[1])
        if len(members := sought[turn == 0]):
            far, at = nearest(vectors[members], vectors[sought], NEIGHBOURS)
            distances[sought, turn, : at.shape[1]] = far
            places[sought, turn, : at.shape[1]] = members[at]
    far, at = (one.reshape(len(vectors), -1) for one in (distances, places))
    best = np.argsort(far, axis=1, kind="stable")[:, :NEIGHBOURS]
    return np.take_along_axis(far, best, 1), np.take_along_axis(at, best, 1)
