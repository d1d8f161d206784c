"""The stage that attributes, intersects and confirms, and stores each sample's hull."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.data.samples import from_vectors
from audit.data.splits import Role
from audit.engine.actors import open_panel
from audit.engine.context import Context
from audit.engine.run_folder import Stage
from audit.engine.search import Trained
from audit.findings.finding import Finding, skipped
from audit.hull.diagnosis import Diagnosis, diagnose, no_hull
from audit.hull.masks import intersect
from audit.hull.panel import Rows
from audit.images.modality import Images
from audit.images.objects import OBJECT
from audit.report.document import Hull
from audit.report.hull_file import HULL_FILE, SampleHull, write_hulls
from audit.storage import Location
from audit.text.cues import Cue
from audit.text.hull_words import hull_words, rows_with_cues

_CHOICE, _HELD_OUT, _CUES = "choice", "held out", "cues"
_GALLERY_ROWS = 12


@dataclass(frozen=True)
class HullResult:
    finding: Finding
    hull: Hull | None = None
    file: Location | None = None


def find_hull(
    context: Context,
    admitted: Sequence[Trained],
    cues: Sequence[Cue],
) -> HullResult:
    if context.settings.suite == "probes":
        if context.budget.untrained:
            return HullResult(skipped("hull", "No time was left for it.", "Raise --time-budget."))
        why = "The probes suite trains no networks."
        return HullResult(skipped("hull", why, "Run with --suite small."))
    if len(admitted) < 2:
        return HullResult(
            no_hull(
                f"{'Only one' if admitted else 'No'} model passed the gate, and a hull takes two.",
                "Check the labels, add rows, raise search.epochs, or name stronger models in "
                "search.models.",
            )
        )
    settings = context.settings
    claim = context.modality.claim(settings.intent)
    keys = [one.stage.key for one in admitted]
    stage = context.stage(
        "hull",
        keys,
        claim,
        settings.custom.attribution,
        settings.hull,
        settings.thresholds,
        [cue.cue for cue in cues],
    )
    if stage.done():
        context.progress.reused("Finding the hull")
    else:
        _compute(context, stage, admitted, cues)
    finding, hull = stage.result()["finding"], stage.result()["hull"]
    if hull is None:
        return HullResult(Finding.model_validate(finding))
    return HullResult(
        Finding.model_validate(finding), Hull.model_validate(hull), stage.folder / HULL_FILE
    )


def _compute(
    context: Context,
    stage: Stage,
    admitted: Sequence[Trained],
    cues: Sequence[Cue],
) -> None:
    samples, modality, settings = context.samples, context.modality, context.settings
    positions = _positions(context, cues)
    columns = modality.columns("examined")
    inputs = {name: modality.inputs(samples.take(at, columns)) for name, at in positions.items()}
    rows = {
        name: Rows(name, samples.labels[at], samples.groups[at], modality.shapes(inputs[name]))
        for name, at in positions.items()
    }
    attributed = sum(map(len, positions.values())) + len(positions[_CHOICE])
    claim = modality.claim(settings.intent)
    attributed += len(positions[_HELD_OUT]) if claim.extent else 0
    with (
        context.progress.stage("Finding the hull", attributed) as advance,
        open_panel(context, admitted, positions, advance) as panel,
    ):
        diagnosis = diagnose(
            panel,
            [one.trial.model.name for one in admitted],
            validation=rows[_CHOICE],
            held_out=rows[_HELD_OUT],
            supplied=[rows[name] for name in samples.supplied()],
            illustrations=[rows[_CUES]] if _CUES in rows else [],
            claim=claim,
            classes=samples.classes,
            settings=settings,
        )
    if diagnosis is None:
        finding = no_hull(
            "Fewer than two of the admitted models could be attributed.",
            'Set hull.method = "auto", or name other models in search.models.',
        )
        stage.commit({"finding": finding.model_dump(mode="json"), "hull": None})
        return
    stored = _sample_hulls(context, diagnosis, positions, inputs, rows)
    write_hulls(stage.folder / HULL_FILE, stored)
    hull = Hull(**diagnosis.summary.model_dump(), sample_ids=[one.id for one in stored])
    if isinstance(modality, Images) and modality.has_objects:
        inside = from_vectors(samples.take(positions[_HELD_OUT], [OBJECT])[0])
        hulls = intersect(diagnosis.masks[_HELD_OUT])
        hull.outside_object = (hulls & ~inside).sum() / hulls.sum() if hulls.any() else None
    if not isinstance(modality, Images):
        own = [one for one in stored if one.split not in samples.supplied()]
        hull.words = hull_words(
            [one.text or "" for one in own], [one.label for one in own], [one.hull() for one in own]
        )
    stage.commit(
        {"finding": diagnosis.finding.model_dump(mode="json"), "hull": hull.model_dump(mode="json")}
    )


def _positions(context: Context, cues: Sequence[Cue]) -> dict[str, np.ndarray]:
    samples, limit, seed = context.samples, context.settings.hull.rows, context.settings.seed
    positions = {
        _CHOICE: samples.balanced(samples.rows(Role.CHOOSE), limit // 2, seed),
        _HELD_OUT: samples.balanced(samples.rows(Role.HELD_OUT), limit, seed),
    }
    positions |= {
        name: samples.balanced(at, limit // 3, seed) for name, at in samples.supplied().items()
    }
    if cues:
        with_cues = rows_with_cues(samples, context.modality.columns("examined")[0], cues)
        if len(extra := np.setdiff1d(with_cues, positions[_HELD_OUT])):
            positions[_CUES] = extra
    return positions


def _sample_hulls(
    context: Context,
    diagnosis: Diagnosis,
    positions: dict[str, np.ndarray],
    inputs: dict[str, np.ndarray],
    rows: dict[str, Rows],
) -> list[SampleHull]:
    samples, stored = context.samples, []
    shown = _gallery(
        rows[_HELD_OUT], intersect(diagnosis.masks[_HELD_OUT]), diagnosis.finding, samples.classes
    )
    for name, masks in diagnosis.masks.items():
        originals = context.modality.original_shapes(samples, positions[name])
        for row, sample_id in enumerate(samples.ids(positions[name])):
            shape, content = rows[name].shapes[row], inputs[name][row]
            in_gallery = name == _HELD_OUT and row in shown
            is_text = content.dtype == object
            stored.append(
                SampleHull(
                    id=sample_id,
                    label=samples.classes[rows[name].labels[row]],
                    split=_HELD_OUT if name == _CUES else name,
                    masks=masks[:, row, : shape.prod()].reshape(len(masks), *shape),
                    original=tuple(originals[row]),
                    in_gallery=in_gallery,
                    text=content[-1] if is_text else None,
                    pixels=content if in_gallery and not is_text else None,
                )
            )
    return stored


def _gallery(rows: Rows, hulls: np.ndarray, finding: Finding, classes: Sequence[str]) -> set[int]:
    """The first rows that have a hull, class by class, with any marked class ahead."""
    marked = [classes.index(one.name) for one in finding.classes if one.status]
    turns = [
        (turn - 2 * (label in marked), label, row)
        for label in np.unique(rows.labels)
        for turn, row in enumerate(np.flatnonzero((rows.labels == label) & hulls.any(axis=1)))
    ]
    return {int(row) for _, _, row in sorted(turns)[:_GALLERY_ROWS]}
