"""What the trained networks' hull lies on, in images."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from audit.checks.concepts.check import readable
from audit.checks.concepts.places import Place, finding_at, places_of
from audit.checks.hull.file import read_hulls
from audit.checks.hull.stage import HELD_OUT, Hull
from audit.checks.marks.stage import REGIONS, seek_marks
from audit.checks.regions import read_regions
from audit.findings.skips import Skip
from audit.images.patches import GRID
from audit.learning.masks import intersect
from audit.learning.run import Run
from audit.storage import Location


def where_it_lies(run: Run, folder: Location, ranked: Sequence[str]) -> str:
    name, place = _first_place(run, folder, ranked)
    return f" In {name!r}, {place.share:.0%} of it lies on {place.name}." if place else ""


def may_be_the_subject(run: Run, folder: Location, hull: Hull) -> bool:
    """A lesion or a far-off object is as small as a stamp, and passes the same controls."""
    if run.settings.intent.min_extent or "hull" in run.settings.intent.rule_out:
        return False
    if hull.outside_object is not None and hull.outside_object > 0.5:
        return False
    stamped = any(one.stamped for one in seek_marks(run).result().marks)
    return not (stamped and _lies_on_marks(run, folder))


def finding_beneath(run: Run, folder: Location, ranked: Sequence[str]) -> str | None:
    """The id of the finding that most of the hull lies on."""
    if _lies_on_marks(run, folder):
        return "marks"
    place = _first_place(run, folder, ranked)[1]
    return finding_at(place.name) if place else None


def _lies_on_marks(run: Run, folder: Location) -> bool:
    marks, on_marks, total = read_regions(seek_marks(run).folder / REGIONS), 0, 0
    for one in read_hulls(folder):
        hull, mask = intersect(one.masks), marks.get(("marks", one.id), (b"",))[0]
        if any(mask):
            near = ndimage.maximum_filter(np.frombuffer(mask, bool).reshape(hull.shape), 3)
            on_marks, total = on_marks + (hull & near).sum(), total + hull.sum()
    return bool(on_marks > total / 2)


def _first_place(run: Run, folder: Location, ranked: Sequence[str]) -> tuple[str, Place | None]:
    """Of the first of the `ranked` classes whose hull is in encoded photos."""
    if isinstance(photos := readable(run), Skip):
        return "", None
    samples = photos.run.samples
    hulls = {one.id: intersect(one.masks) for one in read_hulls(folder) if one.split == HELD_OUT}
    ids = samples.ids(np.arange(len(samples.labels)))
    if not (rows := [row for row, name in enumerate(ids) if name in hulls]):
        return "", None
    images = (Image.fromarray(hulls[ids[row]].astype(np.float32)) for row in rows)
    covered = np.array([one.resize((GRID, GRID), Image.Resampling.BOX) for one in images])
    places = places_of(photos, np.array(rows), covered)
    for name in ranked:
        if place := places.get(samples.classes.index(name)):
            return name, place
    return "", None
