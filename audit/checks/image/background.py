"""What lies around the object: at the image's edge, or outside the user's mask."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image
from scipy import ndimage

from audit.checks.base import IN_PIXELS, Check, Cue, Earlier
from audit.checks.handles import Background, Handle, Region, Sample, contents
from audit.checks.image.measures import EDGE_SHARE
from audit.checks.image.statistics import Statistics, statistic
from audit.data.features import Feature
from audit.data.task import Task
from audit.findings.finding import Finding, skipped
from audit.findings.views import View, vectors_in, view_of
from audit.images.editing import Edit, fill_of
from audit.images.modality import Picture
from audit.images.objects import WORKING_SIDE, guessed_object
from audit.images.pixels import plain_colour
from audit.learning.run import Run
from audit.settings import Settings

_REMEDY = (
    "Photograph every class against the same backgrounds, or cut the object out. Test on images "
    "from another setting before trusting any accuracy."
)
_NAMES = (
    *(
        f"{level} {hue}"
        for level in ("dark", "middle", "light")
        for hue in ("red", "green", "blue")
    ),
    "texture",
    "strong texture",
)
_BORDER_SHARE = 1 / 7


class Border(Statistics):
    repair_rank = 2
    methods = IN_PIXELS

    def __init__(self) -> None:
        corners = statistic("border", "the four corners", "corners", "shortcut", _REMEDY)
        super().__init__(
            replace(corners, interior="interior"),
            statistic("border", "faint shades in the corners", "exact corners", remedy=_REMEDY),
            # Objects often touch the edge, so the ring alone never proves a shortcut.
            statistic("border", "the outer ring of pixels", "ring", remedy=_REMEDY),
        )

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        view = view_of(finding, self.views(run))
        ring = bool(view and "ring" in view.columns)
        return Cue(view, partial(_edge, ring, finding.status == "shortcut"), _cutting_out)


class BackgroundCheck(Check):
    name, reads, repair_rank = "background", ("image",), 1
    methods = IN_PIXELS

    def skipped(self, task: Task, settings: Settings) -> Finding | None:
        why = "Where the objects lie is not known."
        remedy = "Give data.object_mask or data.object_box."
        return None if settings.data.has_objects else skipped(self.name, why, remedy)

    def features(self, task: Task, settings: Settings) -> list[Feature]:
        return [Feature(self.name, 1, (self.name,), _backgrounds)]

    def views(self, run: Run) -> list[View]:
        name, encode = "everything outside the object", vectors_in(self.name)
        return [View(self.name, name, "shortcut", _REMEDY, "forest", (self.name,), encode, _NAMES)]

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        return Cue(self.views(run)[0], _background, _cutting_out)


def _backgrounds(items: Sequence[Picture]) -> list[np.ndarray]:
    return [np.array([_outside(one.given, one.inside) for one in items if one.inside is not None])]


def _outside(image: Image.Image, inside: np.ndarray) -> np.ndarray:
    """Nothing of the outline or the area, since an object's shape belongs to it."""
    step = -(-max(image.size) // WORKING_SIDE)
    pixels = np.asarray(image, dtype=np.float32)[::step, ::step]
    # Masks are seldom exact, and texture is measured across neighbours.
    outside = ~ndimage.maximum_filter(inside[::step, ::step], 3 + 2 * (len(pixels) // 64))
    if outside.sum() < 4:
        return np.zeros(len(_NAMES), dtype=np.float32)
    texture = np.abs(ndimage.laplace(pixels.mean(axis=2)))[outside]
    colours = np.percentile(pixels[outside], [10, 50, 90], axis=0).ravel()
    return np.array([*colours, *np.percentile(texture, [50, 90])], dtype=np.float32)


def _cutting_out(images: np.ndarray) -> Edit:
    return Edit(images.shape[1], cut_out=True, fill=fill_of(images))


def _background(seen: Sequence[Sample]) -> Handle:
    told = "" if seen[0].inside is not None else " (told from the object by colour)"
    return Background(f"the background{told}", _around_object, fill_of(contents(seen)))


def _around_object(sample: Sample) -> np.ndarray:
    if sample.inside is None:
        return ~guessed_object(Image.fromarray(sample.content))
    return ~sample.inside


def _edge(ring: bool, is_background: bool, seen: Sequence[Sample]) -> Handle:
    images = contents(seen)
    if is_background and plain_colour(images) is None:
        return _background(seen)
    # Unless the edge is known to be background, more than the view saw may be the subject.
    side, share = images.shape[1], _BORDER_SHARE if is_background else EDGE_SHARE
    depth = np.minimum(np.arange(side), np.arange(side)[::-1]) < max(round(share * side), 1)
    edge = depth[:, None] | depth if ring else depth[:, None] & depth
    name = "the outer ring" if ring else "the corners"
    return Region(name, lambda sample: edge, fill_of(images), complete=is_background)
