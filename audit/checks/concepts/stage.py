"""The stage that seeks each class's layers in half of the photos, and locates them in all."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from audit.checks.concepts.backbones import Backbones, backbones_of, with_peers
from audit.checks.concepts.cue import hulls_in
from audit.checks.concepts.pasting import carried
from audit.checks.concepts.search import Head, layers
from audit.checks.concepts.standing import Seen, Standing
from audit.checks.photos.encoding import WHOLE, Photos, halves, patches_of, photos_at, subjects_of
from audit.checks.photos.models import with_encoders
from audit.checks.regions import write_regions
from audit.data.samples import Samples, from_vectors
from audit.images.drawing import outlined_photo
from audit.images.patches import in_pixels
from audit.images.subjects import Subjects
from audit.records import Record, Shared
from audit.runs.stages import Stage
from audit.stats.scoring import Score, score

REGIONS = "regions.parquet"
LEAST_ROWS = 20  # of a class, to search it
_ROWS_SEARCHED, _SHOWN = 120, 8
_KEPT_A_CLASS, _TRIED = 2, 60
_LEAST_AGREEMENT, _LEAST_CARRIED = 0.75, 1 / 3


class Concept(Record):
    id: Shared[str]  # of its finding, if it is more than context
    label: Shared[str]
    share: float  # of that class's scored rows
    share_elsewhere: float
    foreign: bool  # it has nothing to do with what lies around it, as if it was added
    subject: bool = False  # or a part of it
    extent: float | None  # the share of a photo that it covers, if it is surely a whole thing
    carried: float  # the share of its score that it keeps, moved into another class
    guesses: Shared[list[str]] = []
    pictures: list[str]  # data URIs


class Found(BaseModel):
    concept: Concept
    held_out: Score
    supplied: dict[str, Score]
    crops: list[tuple[int, int, int]]  # a row, and the patch in the middle of the concept
    weights: list[list[float]]  # of each of its layers
    limits: list[float]
    ends: list[int]

    @property
    def heads(self) -> list[Head]:
        each = zip(np.array(self.weights, np.float32), self.limits, strict=True)
        return [Head(weights, limit, self.ends) for weights, limit in each]


class Sought(BaseModel):
    found: list[Found]
    lacking: dict[str, int]  # how many rows, by each class that has too few


@dataclass(frozen=True)
class _Thing:
    label: int
    heads: list[Head]
    standing: Standing


def seek_concepts(photos: Photos) -> Stage[Sought]:
    run, seed = photos.run, photos.run.settings.seed
    if (stage := run.stage("concepts", 4, Sought, run.settings.photos.peers)).done():
        return stage
    backbones, samples = backbones_of(run), with_peers(run)
    searched = halves(samples)[0]
    short = LEAST_ROWS - np.bincount(samples.labels[searched], None, len(samples.classes))
    labels = np.flatnonzero(short <= 0).tolist()
    subjects = None if run.settings.data.has_objects else photos.subjects
    pieces = [(backbones, samples, searched, label, subjects, seed) for label in labels]
    by_class = run.executor.map(_search, pieces, "Finding the hull's layers")
    ranked = [(not x.standing.foreign, turn, x) for own in by_class for turn, x in enumerate(own)]
    tried = [one for *_, one in sorted(ranked, key=lambda one: one[:2])[:_TRIED]]
    calls = [(backbones, samples, searched, one.label, one.heads, seed) for one in tried]
    shares = with_encoders(run, carried, calls, "Moving them into other classes")
    kept, counts = {}, Counter[int]()
    for one, share in zip(tried, shares, strict=True):
        if share >= _LEAST_CARRIED and counts[one.label] < _KEPT_A_CLASS:
            counts[one.label] += 1
            suffix = f":{counts[one.label]}" * (counts[one.label] > 1)
            kept[f"concepts:{samples.classes[one.label]}{suffix}"] = one, share
    found = run.executor.call(_located, backbones, samples, kept, stage) if kept else []
    lacking = {samples.classes[at]: 2 * short[at] for at in np.flatnonzero(short > 0)}
    stage.commit(Sought(found=found, lacking=lacking))
    return stage


def _search(
    backbones: Backbones,
    samples: Samples,
    searched: np.ndarray,
    label: int,
    subjects: Subjects | None,
    seed: int,
) -> list[_Thing]:
    """From the layers that the models agree on: all foreign things, and the first others."""
    inside = samples.labels[searched] == label
    own, others = (samples.balanced(searched[at], _ROWS_SEARCHED, seed) for at in (inside, ~inside))
    if not len(others):
        return []
    encoded, wholes = patches_of(samples, own), from_vectors(samples.take(own, [WHOLE])[0])
    masks = subjects.cores(encoded) if subjects else subjects_of(samples, own)
    if subjects and not subjects.exist:
        masks[:] = True  # all of a scene is its subject
    patches, shared = backbones.stored(samples, own), []
    for head in layers(patches, backbones.stored(samples, others), backbones.ends, seed):
        has = head.hulls(patches).any(axis=(1, 2))
        if has.any() and head.agreement(patches[has]) >= _LEAST_AGREEMENT:
            shared.append(head)
    things = Seen(encoded, wholes, masks).things([one.hulls(patches) for one in shared])
    found = [_Thing(label, [shared[at] for at in own], standing) for own, standing in things]
    return found[: sum(one.standing.foreign for one in found) + _KEPT_A_CLASS]


def _located(
    backbones: Backbones, samples: Samples, kept: dict[str, tuple[_Thing, float]], stage: Stage
) -> list[Found]:
    everything, scored, found = np.arange(len(samples.labels)), halves(samples)[1], []
    hulls = hulls_in(samples, backbones, [one.heads for one, _ in kept.values()])
    for (name, (one, share)), masks in zip(kept.items(), hulls, strict=True):
        present, own = masks.any(axis=(1, 2)), samples.labels == one.label
        shown = np.random.default_rng(0).permutation(np.flatnonzero(present & own))[:_SHOWN]
        concept = Concept(
            id=name,
            label=samples.classes[one.label],
            share=present[scored][own[scored]].mean(),
            share_elsewhere=present[scored][~own[scored]].mean(),
            foreign=one.standing.foreign,
            subject=one.standing.subject,
            extent=one.standing.extent,
            carried=share,
            pictures=list(map(outlined_photo, photos_at(samples, shown), in_pixels(masks[shown]))),
        )
        splits = {"": scored, **samples.supplied()}
        scores = {
            split: score(own[at], present[at], samples.groups[at]) for split, at in splits.items()
        }
        crops = [(row, *np.median(np.argwhere(masks[row]), axis=0).astype(int)) for row in shown]
        figures: dict = {"held_out": scores.pop(""), "supplied": scores}
        figures["weights"] = [head.weights.tolist() for head in one.heads]
        figures["limits"] = [head.limit for head in one.heads]
        found.append(Found(concept=concept, crops=crops, ends=backbones.ends, **figures))
    # Where something was added, the parts of the subject would only bury it.
    added = [one.concept.foreign for one in found]
    whole = (hulls[added] if any(added) else hulls).max(axis=0)
    regions = dict(zip([*kept, "hull"], [*hulls, whole], strict=True))
    write_regions(stage.folder / REGIONS, samples, {n: (everything, regions[n]) for n in regions})
    return found
