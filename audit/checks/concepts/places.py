"""Says what a hull lies on: a concept, the subject or the background."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from audit.checks.concepts.stage import REGIONS, seek_concepts
from audit.checks.photos.encoding import Photos, patches_of, subjects_of
from audit.checks.regions import read_regions
from audit.data.samples import Samples
from audit.images.patches import GRID
from audit.images.subjects import Subjects
from audit.storage import Location

SUBJECT, BACKGROUND, SCENE = "the subject", "the background", "the scene"


@dataclass(frozen=True)
class Place:
    name: str  # one of the three above, or a concept's id
    share: float  # of the hull


def places_of(photos: Photos, rows: np.ndarray, hulls: np.ndarray) -> dict[int, Place]:
    """By label, where the hull chiefly is. `hulls` holds how much of each patch it covers."""
    run, stage, settings = photos.run, seek_concepts(photos), photos.run.settings
    bar = settings.thresholds.local_suspect
    ids = [
        one.concept.id
        for one in stage.result().found
        if one.concept.foreign and one.held_out.strength_interval[0] >= bar
    ]
    subjects = None if settings.data.has_objects else photos.subjects
    given = (run.samples, rows, subjects, stage.folder / REGIONS, ids)
    shares: dict[int, dict[str, float]] = defaultdict(dict)
    for name, masks in run.executor.call(_divided, *given).items():
        for label in np.unique(labels := run.samples.labels[rows]).tolist():
            if total := hulls[labels == label].sum():
                shares[label][name] = float((hulls * masks)[labels == label].sum() / total)
    return {
        label: Place(name, own[name]) for label, own in shares.items() for name in [_chief(own)]
    }


def finding_at(place: str) -> str:
    return "background" if place == BACKGROUND else place


def _chief(shares: dict[str, float]) -> str:
    """A concept is often too small to fill a hull, so its share counts twice."""
    large = (SUBJECT, BACKGROUND, SCENE)
    return max(shares, key=lambda one: shares[one] * (1 if one in large else 2))


def _divided(
    samples: Samples, rows: np.ndarray, subjects: Subjects | None, file: Location, ids: list[str]
) -> dict[str, np.ndarray]:
    """Each patch belongs to one place. Concepts come first, as they often draw attention too."""
    stored, names = read_regions(file), samples.ids(rows)
    free, places = np.ones((len(rows), GRID, GRID), bool), {}
    for one in ids:
        own = np.array([np.frombuffer(stored[one, name][0], bool) for name in names])
        places[one] = own.reshape(free.shape) & free
        free = free & ~places[one]
    if subjects and not subjects.exist:
        return places | {SCENE: free}
    inside = subjects.masks(patches_of(samples, rows)) if subjects else subjects_of(samples, rows)
    return places | {SUBJECT: free & inside, BACKGROUND: free & ~inside}
