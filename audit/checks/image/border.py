"""What lies at the image's edge."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

from audit.checks.base import IN_PIXELS, Cue, Earlier, Raised, hiding
from audit.checks.handles.base import Handle, Sample, contents
from audit.checks.handles.images import Background, Region
from audit.checks.image.content import content_base
from audit.checks.image.measures import EDGE_SHARE
from audit.checks.image.statistics import Statistics, statistic, trace
from audit.findings.finding import Finding
from audit.findings.views import view_of
from audit.images.editing import Edit, fill_of
from audit.images.objects import guessed_object
from audit.images.pixels import plain_colour
from audit.learning.run import Run

REMEDY = (
    "Give every class the same surroundings and framing, or cut the subject out. Test on images "
    "from another source before trusting any accuracy."
)
_BORDER_SHARE = 1 / 7


class Border(Statistics):
    repair_rank = 2
    methods = IN_PIXELS

    def __init__(self) -> None:
        honest = partial(statistic, "border", remedy=REMEDY, kind="subject")
        corners = honest("the four corners", "corners", "shortcut", kind="incidental")
        # Objects often touch the edge, so the ring alone never proves a shortcut.
        ring = honest("the outer ring of pixels", "ring")
        faint = honest("faint shades in the corners", "exact corners")
        views = (replace(corners, interior="interior"), faint, ring)
        inside = partial(content_base, edge=_BORDER_SHARE)
        frame = trace("border:frame", "a frame or a bar", remedy=REMEDY)
        super().__init__(*(replace(one, base=inside) for one in views), frame)

    def lies_on(self, found: Raised) -> str | None:
        return "background"

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        view = view_of(finding, self.views(run))
        ring = bool(view and view.columns[0] in ("ring", "frame"))
        return Cue(view, partial(_edge, ring, finding.status == "shortcut"), hiding(cutting_out))


def cutting_out(images: np.ndarray) -> Edit:
    return Edit(images.shape[1], cut_out=True, fill=fill_of(images))


def background_handle(seen: Sequence[Sample]) -> Handle:
    told = "" if seen[0].inside is not None else " (told from the object by colour)"
    return Background(f"the background{told}", _around_object, fill_of(contents(seen)))


def _around_object(sample: Sample) -> np.ndarray:
    if sample.inside is None:
        return ~guessed_object(Image.fromarray(sample.content))
    return ~sample.inside


def _edge(ring: bool, is_background: bool, seen: Sequence[Sample]) -> Handle:
    images = contents(seen)
    if is_background and plain_colour(images) is None:
        return background_handle(seen)
    # Unless the edge is known to be background, more than the view saw may be the subject.
    side, share = images.shape[1], _BORDER_SHARE if is_background else EDGE_SHARE
    depth = np.minimum(np.arange(side), np.arange(side)[::-1]) < max(round(share * side), 1)
    edge = depth[:, None] | depth if ring else depth[:, None] & depth
    name = "the outer ring" if ring else "the corners"
    return Region(name, lambda sample: edge, fill_of(images), complete=is_background)
