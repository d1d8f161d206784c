"""Which handle takes hold of which finding's cue."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from PIL import Image
from scipy import ndimage

from audit.findings.finding import Finding
from audit.findings.views import View
from audit.hull.masks import intersect
from audit.images.features import EDGE_SHARE
from audit.images.marks.mark import ABSENT, Mark
from audit.images.marks.outline import plain_colour
from audit.images.objects import guessed_object
from audit.images.views import PIXELS, pixels_of
from audit.repairing.editing import Edit, fill_of, hiding_marks
from audit.report.document import Document
from audit.report.hull_file import read_hulls, usual_region
from audit.storage import Location
from audit.stressing.handles import (
    Background,
    Handle,
    Levels,
    Region,
    Sample,
    Sentence,
    Size,
    Words,
)
from audit.text.cues import Cue

_LEAST_WORD_STRENGTH = 0.2
_LEAST_SHARE_OF_BEST_GAIN = 0.2
_BORDER_SHARE = 1 / 7
_PIXELS_PROBED = 200


def handle_of(
    finding: Finding, document: Document, run: Location, seen: Sequence[Sample]
) -> Handle | None:
    """`seen` are training rows as the audit stored them."""
    if finding.within or finding.id == "hull:second":
        return None
    if document.dataset.kind != "image":
        return _of_text(finding, document)
    images = np.array([one.content for one in seen])
    side, fill = images.shape[1], fill_of(images)
    if finding.check == "marks" and document.marks:
        stamps = [one for one in document.marks if one.stamped and finding.status == "shortcut"]
        marks = [one.mark() for one in stamps or document.marks]
        find = partial(_marked, hiding_marks(marks, images))
        return Region("the marks", find, fill, partial(_has_mark, marks))
    if finding.check == "hull" and document.hull:
        hulls = read_hulls(run)
        if (region := usual_region(hulls)) is not None:
            return Region("the hull", partial(_fixed, region), fill)
        own = {one.id: ndimage.maximum_filter(intersect(one.masks), 3) for one in hulls}
        return Region("the hull", partial(_listed, own, side), fill, complete=False)
    if finding.check == "background":
        return Background("the background", _outside, fill)
    if finding.check == "border":
        if finding.status == "shortcut" and plain_colour(images) is None:
            if seen[0].inside is not None:
                return Background("the background", _outside, fill)
            return Background("the background (told from the object by colour)", _guessed, fill)
        # Unless the edge is known to be background, more than the view saw may be the subject.
        share = _BORDER_SHARE if finding.status == "shortcut" else EDGE_SHARE
        depth = np.minimum(np.arange(side), np.arange(side)[::-1]) < max(round(share * side), 1)
        corners = "corners" in (finding.view or "")
        edge = partial(_fixed, depth[:, None] & depth if corners else depth[:, None] | depth)
        cue = "the corners" if corners else "the outer ring"
        return Region(cue, edge, fill, complete=finding.status == "shortcut")
    if finding.check in ("brightness", "colour"):
        usual = images.mean(axis=(0, 1, 2))
        return Levels(f"the overall {finding.check}", finding.check == "colour", usual)
    return Size() if finding.check == "size" else None


def hull_view(document: Document, run: Location, views: Sequence[View]) -> View | None:
    """A probe of what the hull holds, to tell where it agrees with the label."""
    if document.dataset.kind != "image":
        return next(one for one in views if one.id == "tokens")
    if (region := usual_region(read_hulls(run))) is None:
        return None
    return View("hull", "the hull", "shortcut", "", "forest", (PIXELS,), partial(_within, region))


def _within(region: np.ndarray, rows: pa.Table) -> np.ndarray:
    pixels = pixels_of(rows)[:, region]
    return pixels[:, :: -(-pixels.shape[1] // _PIXELS_PROBED)].reshape(len(rows), -1)


def _of_text(finding: Finding, document: Document) -> Handle | None:
    if finding.check in ("hypothesis_only", "premise_only"):
        sentence = finding.check.removesuffix("_only")
        return Sentence(f"the {sentence} alone", int(sentence == "hypothesis"))
    words = {
        "tokens": leading_words(document.cues),
        "hull": [one.word for one in document.hull.words] if document.hull else [],
    }.get(finding.check)
    cue = "the leading cue words" if finding.check == "tokens" else "the hull's words"
    return Words(cue, tuple(dict.fromkeys(words))) if words else None


def leading_words(cues: Sequence[Cue]) -> list[str]:
    """Those that make up the finding: neither faint nor, beside the best, rare."""
    gains = {
        cue.cue: cue.coverage * (cue.precision - prior)
        for cue in reversed(cues)
        for prior in [cue.precision / cue.lift]
        if cue.kind == "word" and cue.precision - prior >= _LEAST_WORD_STRENGTH * (1 - prior)
    }
    least = _LEAST_SHARE_OF_BEST_GAIN * max(gains.values(), default=0)
    return sorted((word for word in gains if gains[word] >= least), key=lambda word: -gains[word])


def _fixed(region: np.ndarray, sample: Sample) -> np.ndarray:
    return region


def _listed(hulls: dict[str, np.ndarray], side: int, sample: Sample) -> np.ndarray:
    return hulls.get(sample.id, np.zeros((side, side), dtype=bool))


def _marked(edit: Edit, sample: Sample) -> np.ndarray:
    assert edit.fixed is not None
    covers = [one.cover(one.find(sample.as_stored[None]), edit.side)[0] for one in edit.moving]
    cover = np.logical_or.reduce([edit.fixed, *covers])
    # A mark's edge can fall inside a stored pixel.
    return cover if sample.content.shape[:2] == cover.shape else ndimage.maximum_filter(cover, 3)


def _has_mark(marks: Sequence[Mark], sample: Sample) -> bool:
    return any(one.find(sample.as_stored[None])[0, 0] != ABSENT for one in marks)


def _outside(sample: Sample) -> np.ndarray:
    assert sample.inside is not None
    return ~sample.inside


def _guessed(sample: Sample) -> np.ndarray:
    return ~guessed_object(Image.fromarray(sample.content))
