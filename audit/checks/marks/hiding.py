"""Takes marks out of images, for `repair` and `stress`."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import ndimage

from audit.checks.handles.base import Handle, Sample, contents
from audit.checks.handles.images import Region
from audit.checks.marks.mark import ABSENT, Mark
from audit.images.editing import Edit, fill_of

_MAX_FIXED_SHARE = 0.25


def hiding_marks(marks: Sequence[Mark], images: np.ndarray) -> Edit:
    """A mark with a few usual places is hidden there in every image, in whatever form it has."""
    side = images.shape[1]
    fixed, moving = np.zeros((side, side), dtype=bool), []
    for mark in marks:
        cover = mark.cover(mark.find(images), side)
        usual = cover.sum(axis=0) > 0.1 * cover.any(axis=(1, 2)).sum()
        # The window may hold only the plainest part of a faint mark.
        grown = ndimage.maximum_filter(usual, 9 if mark.overlay else 1)
        if (
            cover[:, usual].sum() >= 0.8 * cover.sum()
            and (fixed | grown).mean() <= _MAX_FIXED_SHARE
        ):
            fixed |= grown
        else:
            moving.append(mark)
    return Edit(side, fixed, tuple(moving), fill=fill_of(images))


def handle_on(marks: Sequence[Mark], stamped: bool, seen: Sequence[Sample]) -> Handle:
    images = contents(seen)
    find = partial(_marked, hiding_marks(marks, images))
    return Region("the marks", find, fill_of(images), partial(_has_mark, marks), foreign=stamped)


def _marked(edit: Edit, sample: Sample) -> np.ndarray:
    assert edit.fixed is not None
    covers = [one.cover(one.find(sample.as_stored[None]), edit.side)[0] for one in edit.moving]
    cover = np.logical_or.reduce([edit.fixed, *covers])
    # A mark's edge can fall inside a stored pixel.
    return cover if sample.content.shape[:2] == cover.shape else ndimage.maximum_filter(cover, 3)


def _has_mark(marks: Sequence[Mark], sample: Sample) -> bool:
    return any(one.find(sample.as_stored[None])[0, 0] != ABSENT for one in marks)
