"""Where values fall into distinct kinds, with hardly a value in between. No label is looked at."""

import numpy as np
from scipy import ndimage

_WIDTHS = (1, 2, 4, 8)  # of the window on either side of a value, in steps
_SPARSEST = 0.4  # of the rows in the thinner of the two peaks around a gap
_LEAST_Z = 3.5
COUNTED, _BESIDE = 0, 5


def cuts_of(values: np.ndarray, step: float) -> np.ndarray:
    """The middle of each gap. Values that are less than about two steps apart count as alike.

    Counts, which have the step `COUNTED`, are cut around each one that stands out.
    """
    if step == COUNTED:
        return _around_spikes(values.astype(int))
    values = np.sort(values.astype(float)) / step
    grid, cuts = np.arange(values[0] - 1, values[-1] + 1, 0.25), np.zeros(0, int)
    for width in _WIDTHS:
        near = np.searchsorted(values, grid + width) - np.searchsorted(values, grid - width)
        peak = np.minimum(np.maximum.accumulate(near), np.maximum.accumulate(near[::-1])[::-1])
        depth = (peak - near) / np.sqrt(peak + near + 1)
        gaps, count = ndimage.label((near <= _SPARSEST * peak) & (depth >= _LEAST_Z))
        for gap in np.setdiff1d(np.arange(1, count + 1), gaps[cuts]):
            deepest = np.flatnonzero((gaps == gap) & (depth == depth[gaps == gap].max()))
            cuts = np.append(cuts, deepest[len(deepest) // 2])
    found = np.sort(grid[cuts])
    # A few stray values split a gap in two, and are no kind of their own.
    return step * found[np.diff(np.searchsorted(values, found), prepend=0) >= _LEAST_Z**2]


def _around_spikes(counts: np.ndarray) -> np.ndarray:
    """A limit gives many rows one length. Short texts are lumpy by nature, as are templates."""
    values, rows = np.unique(counts[counts > 2 * _BESIDE], return_counts=True)
    ordered, beside = np.sort(counts), np.arange(1, _BESIDE + 1)
    around = values[:, None, None] + np.array([-beside, beside])
    near = np.searchsorted(ordered, around, "right") - np.searchsorted(ordered, around)
    usual = np.median(near, axis=2).max(axis=1, initial=0)
    stands_out = (usual <= _SPARSEST * rows) & (rows - usual >= _LEAST_Z * np.sqrt(rows + usual))
    stands_out &= stands_out.sum() <= len(values) / (2 * _BESIDE)
    return np.unique(values[stands_out, None] + [-0.5, 0.5])


def kinds_of(matrix: np.ndarray, steps: tuple[float, ...], known: np.ndarray) -> np.ndarray:
    """Each value as the number of its kind, by the gaps among the `known` rows."""
    columns = zip(matrix.T, steps, strict=True)
    return np.column_stack([np.digitize(one, cuts_of(one[known], step)) for one, step in columns])
