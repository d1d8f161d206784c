"""What the trained networks' hull lies on, in photos."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from audit.checks.concepts.places import places_of
from audit.checks.hull.file import read_hulls
from audit.checks.hull.stage import HELD_OUT
from audit.checks.photos.encoding import NoPhotos, photos_of
from audit.images.patches import GRID
from audit.learning.masks import intersect
from audit.learning.run import Run
from audit.storage import Location


def where_it_lies(run: Run, folder: Location, ranked: Sequence[str]) -> str:
    """A sentence about the first of the `ranked` classes whose hull is in encoded photos."""
    if isinstance(photos := photos_of(run), NoPhotos):
        return ""
    samples = photos.run.samples
    hulls = {one.id: intersect(one.masks) for one in read_hulls(folder) if one.split == HELD_OUT}
    ids = samples.ids(np.arange(len(samples.labels)))
    if not (rows := [row for row, name in enumerate(ids) if name in hulls]):
        return ""
    images = (Image.fromarray(hulls[ids[row]].astype(np.float32)) for row in rows)
    covered = np.array([one.resize((GRID, GRID), Image.Resampling.BOX) for one in images])
    places = places_of(photos, np.array(rows), covered)
    for name in ranked:
        if place := places.get(samples.classes.index(name)):
            return f" In {name!r}, {place.share:.0%} of it lies on {place.name}."
    return ""
