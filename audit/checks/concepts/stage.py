"""The stage that seeks concepts in half of the photos, and locates them in all."""

from collections import Counter

import numpy as np
from pydantic import BaseModel

from audit.checks.concepts.pasting import carried, least_carried
from audit.checks.concepts.search import Candidate, Detector, candidates
from audit.checks.photos.encoding import (
    WHOLE,
    Photos,
    halves,
    patches_of,
    photos_at,
    subjects_of,
)
from audit.checks.photos.models import with_encoder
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
_ROWS_SEARCHED, _SHOWN = 200, 8
_TRIED_A_CLASS, _KEPT_A_CLASS, _TRIED = 4, 2, 40


class Concept(Record):
    id: Shared[str]  # of its finding
    label: Shared[str]
    share: float  # of that class's scored rows
    share_elsewhere: float
    foreign: bool  # unlike all that lies around it, as an added thing would be
    extent: float | None  # the share of a photo that it covers, unless it is a part of something
    carried: float  # the share of its likeness that it keeps, pasted into another class
    guesses: Shared[list[str]] = []
    pictures: list[str]  # data URIs


class Found(BaseModel):
    concept: Concept
    held_out: Score
    supplied: dict[str, Score]
    crops: list[tuple[int, int, int]]  # a row, and the patch that shows the concept best
    centres: list[list[float]]
    limits: list[float]
    slack: float

    @property
    def detector(self) -> Detector:
        return Detector(np.array(self.centres, np.float32), np.array(self.limits), self.slack)


class Sought(BaseModel):
    found: list[Found]
    unsearched: int  # classes with too few rows


def seek_concepts(photos: Photos) -> Stage[Sought]:
    run, samples, seed = photos.run, photos.run.samples, photos.run.settings.seed
    if (stage := run.stage("concepts", 2, Sought)).done():
        return stage
    searched = halves(samples)[0]
    labels = np.flatnonzero(np.bincount(samples.labels[searched]) >= LEAST_ROWS).tolist()
    subjects = None if run.settings.data.has_objects else photos.subjects
    pieces = [(samples, searched, label, subjects, seed) for label in labels]
    by_class = run.executor.map(_search, pieces, "Seeking concepts")
    ranked = [(not one.foreign, turn, one) for own in by_class for turn, one in enumerate(own)]
    tried = [one for *_, one in sorted(ranked, key=lambda one: one[:2])[:_TRIED]]
    calls = [(samples, searched, one, seed) for one in tried]
    shares = with_encoder(run, carried, calls, "Pasting concepts into other classes")
    kept, counts = {}, Counter[int]()
    for one, share in zip(tried, shares, strict=True):
        if share >= least_carried(one) and counts[one.label] < _KEPT_A_CLASS:
            counts[one.label] += 1
            suffix = f":{counts[one.label]}" * (counts[one.label] > 1)
            kept[f"concepts:{samples.classes[one.label]}{suffix}"] = one, share
    found = run.executor.call(_located, samples, kept, stage) if kept else []
    stage.commit(Sought(found=found, unsearched=len(samples.classes) - len(labels)))
    return stage


def _search(
    samples: Samples, searched: np.ndarray, label: int, subjects: Subjects | None, seed: int
) -> list[Candidate]:
    inside = samples.labels[searched] == label
    own, others = (samples.balanced(searched[at], _ROWS_SEARCHED, seed) for at in (inside, ~inside))
    if not len(others):
        return []
    patches, wholes = patches_of(samples, own), from_vectors(samples.take(own, [WHOLE])[0])
    masks = subjects.cores(patches) if subjects else subjects_of(samples, own)
    if subjects and not subjects.exist:
        masks[:] = True  # all of a scene is its subject
    return candidates(label, patches, wholes, masks, patches_of(samples, others))[:_TRIED_A_CLASS]


def _located(
    samples: Samples, kept: dict[str, tuple[Candidate, float]], stage: Stage
) -> list[Found]:
    everything = np.arange(len(samples.labels))
    detectors = [one.detector for one, _ in kept.values()]
    shards = (patches_of(samples, rows) for rows in samples.by_shard(everything))
    excess = np.concatenate([[one.excess(own) for one in detectors] for own in shards], axis=1)
    scored, found, regions = halves(samples)[1], [], {}
    for (name, (one, share)), above in zip(kept.items(), excess, strict=True):
        present, own = (above > 0).any(axis=(1, 2)), samples.labels == one.label
        regions[name] = everything, above > 0
        shown = np.random.default_rng(0).permutation(np.flatnonzero(present & own))[:_SHOWN]
        concept = Concept(
            id=name,
            label=samples.classes[one.label],
            share=present[scored][own[scored]].mean(),
            share_elsewhere=present[scored][~own[scored]].mean(),
            foreign=one.foreign,
            extent=one.extent if one.stands_alone else None,
            carried=share,
            pictures=list(
                map(outlined_photo, photos_at(samples, shown), in_pixels(above[shown] > 0))
            ),
        )
        splits = {"": scored, **samples.supplied()}
        scores = {
            split: score(own[at], present[at], samples.groups[at]) for split, at in splits.items()
        }
        crops = [(row, *divmod(above[row].argmax(), above.shape[2])) for row in shown]
        figures: dict = {"held_out": scores.pop(""), "supplied": scores}
        detector = {key: np.asarray(value).tolist() for key, value in vars(one.detector).items()}
        found.append(Found(concept=concept, crops=crops, **figures, **detector))
    write_regions(stage.folder / REGIONS, samples, regions)
    return found
