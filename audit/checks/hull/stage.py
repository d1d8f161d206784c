"""The stage that attributes, intersects and confirms, and stores each sample's hull."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import BaseModel

from audit.checks.base import least_extent
from audit.checks.field_types import type_of
from audit.checks.hull.actors import open_panel
from audit.checks.hull.confirmation import Claim, Confirmation
from audit.checks.hull.diagnosis import Diagnosis, HullSummary, diagnose
from audit.checks.hull.file import HULL_FILE, SampleHull, write_hulls
from audit.checks.hull.words import HullWord, by_option, hull_words, rows_with_cues
from audit.checks.image.stacks import PLANE, beside, plain_ground
from audit.checks.text.cue_stage import find_cues
from audit.checks.text.cues import WordCue
from audit.checks.text.partial_input import needs_context
from audit.data.samples import from_vectors
from audit.data.splits import Role
from audit.findings.finding import Figure
from audit.images.objects import OBJECT
from audit.learning.masks import intersect
from audit.learning.panel import Rows
from audit.learning.run import Run
from audit.learning.search import Trained
from audit.margins import MARKED, SMALL
from audit.stats.decide import ceiling_of
from audit.storage import Location

_CHOICE, HELD_OUT, _CUES = "choice", "held out", "cues"
_GALLERY_ROWS = 12
_REMEDIES = {
    "pixels": "Look at the gallery. If the marked pixels are not what the label is about, crop or "
    'mask them in every image. If they are, add "hull" to intent.allow.',
    "words": "Read the hull words. Where they are not what the label is about, add rows that use "
    "them with the other labels.",
}


class Hull(HullSummary):
    sample_ids: list[str]
    words: list[HullWord] = []
    outside_object: float | None = None  # the share of its pixels


class HullResult(BaseModel):
    confirmation: Confirmation
    splits: list[Figure]
    hull: Hull


def find_hull(run: Run, admitted: Sequence[Trained]) -> tuple[HullResult | None, Location]:
    """And the folder that holds its file. None without two models that can be attributed."""
    settings, cues = run.settings, [] if run.task.has_images else find_cues(run).top
    keys, words = [one.stage.key for one in admitted], [cue.cue for cue in cues]
    asked = (claim_of(run), settings.custom.attribution, settings.hull, settings.thresholds)
    given = bool(settings.intent.min_extent)
    stage = run.stage("hull", 10, list[HullResult], keys, words, given, *asked)
    if stage.done():
        run.progress.reused("Finding the hull")
    found = stage.once(partial(_compute, run, stage.folder, admitted, cues)) if keys[1:] else []
    return next(iter(found), None), stage.folder


def claim_of(run: Run) -> Claim:
    intent, task = run.settings.intent, run.task
    extent, units = least_extent(task, intent), type_of(task).units
    # A single text's label may rest on its words.
    ceiling = ceiling_of("hull", "shortcut" if extent or needs_context(run) else "clear", intent)
    return Claim(ceiling, extent, units, _REMEDIES[units])


def within_the_ink(extent: float, images: np.ndarray) -> float:
    """A thin drawing fits in a small part of its frame, so "small" must be measured by its ink."""
    grey = images.mean(axis=3)
    ink = float(np.median(beside(plain_ground(grey), grey).mean(PLANE)))
    return min(extent, max(round(SMALL * ink, 2), 0.01))  # in whole percents, as it is reported


def _compute(
    run: Run, folder: Location, admitted: Sequence[Trained], cues: Sequence[WordCue]
) -> list[HullResult]:
    samples, modality, settings = run.samples, run.modality, run.settings
    positions = _positions(run, cues)
    columns = modality.columns("examined")
    inputs = {name: modality.inputs(samples.take(at, columns)) for name, at in positions.items()}
    rows = {
        name: Rows(
            name,
            samples.labels[at],
            samples.groups[at],
            modality.shapes(inputs[name]),
            samples.options(at),
        )
        for name, at in positions.items()
    }
    attributed = sum(map(len, positions.values())) + len(positions[_CHOICE])
    claim = claim_of(run)
    if claim.extent and not settings.intent.min_extent:
        claim = replace(claim, extent=within_the_ink(claim.extent, inputs[_CHOICE]))
    attributed += len(positions[HELD_OUT]) if claim.extent else 0
    with (
        run.progress.stage("Finding the hull", attributed) as advance,
        open_panel(run, admitted, positions, advance) as panel,
    ):
        diagnosis = diagnose(
            panel,
            [one.trial.model.name for one in admitted],
            validation=rows[_CHOICE],
            held_out=rows[HELD_OUT],
            supplied=[rows[name] for name in samples.supplied()],
            illustrations=[rows[_CUES]] if _CUES in rows else [],
            claim=claim,
            classes=samples.classes,
            settings=settings,
        )
    if diagnosis is None:
        return []
    stored = _sample_hulls(run, diagnosis, positions, inputs, rows)
    write_hulls(folder / HULL_FILE, stored)
    hull = Hull(**diagnosis.summary.model_dump(), sample_ids=[one.id for one in stored])
    if settings.data.has_objects:
        inside = from_vectors(samples.take(positions[HELD_OUT], [OBJECT])[0])
        hulls = intersect(diagnosis.masks[HELD_OUT])
        hull.outside_object = (hulls & ~inside).sum() / hulls.sum() if hulls.any() else None
    if not run.task.has_images:
        own = [one for one in stored if one.split not in samples.supplied()]
        marked = [(one.text or "", one.label, one.hull()) for one in own]
        marked = list(by_option(marked, samples.classes)) if run.task.has_options else marked
        hull.words = hull_words(*map(list, zip(*marked, strict=True)))
    return [HullResult(confirmation=diagnosis.confirmation, splits=diagnosis.splits, hull=hull)]


def _positions(run: Run, cues: Sequence[WordCue]) -> dict[str, np.ndarray]:
    samples, limit, seed = run.samples, run.settings.hull.rows, run.settings.seed
    positions = {
        _CHOICE: samples.balanced(samples.rows(Role.CHOOSE), limit // 2, seed),
        HELD_OUT: samples.balanced(samples.rows(Role.HELD_OUT), limit, seed),
    }
    positions |= {
        name: samples.balanced(at, limit // 3, seed) for name, at in samples.supplied().items()
    }
    if cues:
        with_cues = rows_with_cues(samples, run.modality.columns("examined")[0], cues)
        if len(extra := np.setdiff1d(with_cues, positions[HELD_OUT])):
            positions[_CUES] = extra
    return positions


def _sample_hulls(
    run: Run,
    diagnosis: Diagnosis,
    positions: dict[str, np.ndarray],
    inputs: dict[str, np.ndarray],
    rows: dict[str, Rows],
) -> list[SampleHull]:
    samples, stored = run.samples, []
    shown = _gallery(
        rows[HELD_OUT],
        intersect(diagnosis.masks[HELD_OUT]),
        diagnosis.confirmation,
        samples.classes,
    )
    for name, masks in diagnosis.masks.items():
        originals = run.modality.original_shapes(samples, positions[name])
        for row, sample_id in enumerate(samples.ids(positions[name])):
            shape, content = rows[name].shapes[row], inputs[name][row]
            in_gallery = name == HELD_OUT and row in shown
            is_text = content.dtype == object
            stored.append(
                SampleHull(
                    id=sample_id,
                    label=samples.classes[rows[name].labels[row]],
                    split=HELD_OUT if name == _CUES else name,
                    masks=masks[:, row, : shape.prod()].reshape(len(masks), *shape),
                    original=tuple(originals[row]),
                    in_gallery=in_gallery,
                    text=content[-1] if is_text else None,
                    pixels=content if in_gallery and not is_text else None,
                )
            )
    return stored


def _gallery(
    rows: Rows, hulls: np.ndarray, found: Confirmation, classes: Sequence[str]
) -> set[int]:
    """The first rows that have a hull, class by class, with any marked class ahead."""
    bar = max(MARKED, 2 * found.overall.effect)
    marked = [classes.index(name) for name, one in found.classes.items() if one.effect >= bar]
    turns = [
        (turn - 2 * (label in marked), label, row)
        for label in np.unique(rows.labels)
        for turn, row in enumerate(np.flatnonzero((rows.labels == label) & hulls.any(axis=1)))
    ]
    return {int(row) for _, _, row in sorted(turns)[:_GALLERY_ROWS]}
