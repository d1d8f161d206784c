"""A concept as `stress` and `repair` take hold of it."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from audit.checks.base import Cue
from audit.checks.concepts.backbones import Backbones
from audit.checks.concepts.search import Head, hulls_of
from audit.checks.handles.base import Handle, Sample, contents
from audit.checks.handles.images import Thing
from audit.data.samples import Samples
from audit.findings.pointers import by_presence
from audit.images.editing import GREY, fill_of
from audit.images.patches import grown


def hulls_in(photos: Samples, backbones: Backbones, things: Sequence[list[Head]]) -> np.ndarray:
    """Things x photos x GRID x GRID."""
    parts = photos.by_shard(np.arange(len(photos.labels)))
    shards = (backbones.stored(photos, rows) for rows in parts)
    return np.concatenate([[hulls_of(one, own) for one in things] for own in shards], axis=1)


def concept_cue(
    heads: list[Head], foreign: bool, backbones: Backbones, photos: Samples, whole: Samples
) -> Cue:
    masks = grown(hulls_in(photos, backbones, [heads])[0])  # a hull leaves out a thing's rim
    places = dict(zip(photos.ids(np.arange(len(masks))), masks, strict=True))
    evidence = by_presence(photos, masks.max(axis=(1, 2)))
    handle = partial(thing_at, places, foreign=foreign)
    return Cue(None, handle, rows=photos.rows_in(whole), evidence=evidence)


def thing_at(
    places: Mapping[str, np.ndarray], seen: Sequence[Sample] = (), foreign: bool = True
) -> Handle:
    name, fill = "the thing beside the subject", fill_of(contents(seen)) if seen else GREY
    return Thing(name, lambda sample: places[sample.id], fill, foreign=foreign)
