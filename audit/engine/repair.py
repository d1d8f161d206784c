"""A whole repair: read the run's data again, plan, write the new dataset, and audit that."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from audit.data.names import REPAIR_FOLDER
from audit.data.parts import Source, is_in_memory
from audit.data.sources import MANIFEST, open_source
from audit.engine.capacity import within_capacity
from audit.engine.context import Context
from audit.engine.ingest import ingest_again
from audit.engine.lock import PREFIX, Lock, is_unused
from audit.engine.pipeline import run_audit, views_of
from audit.engine.preflight import check_workers
from audit.engine.repair_plan import Given, Plan, evidence_of, make_plan
from audit.engine.run_folder import RunFolder, stored_settings, stored_sources
from audit.engine.runtime import ray_session
from audit.engine.tasks import map_tasks
from audit.errors import InputError
from audit.findings.views import MANY_CLASSES
from audit.repairing.choice import Choice, candidates
from audit.repairing.selection import drawn_by
from audit.repairing.writing import Output, write_part
from audit.report.document import Document, read_document
from audit.report.hull_file import read_hulls, usual_region
from audit.report.progress import Progress
from audit.report.repair import Repair, changes_between
from audit.report.spreadsheet import spreadsheet
from audit.settings import Settings
from audit.storage import Location

SUMMARY = f"{REPAIR_FOLDER}/repair.json"
AUDIT = f"{REPAIR_FOLDER}/audit"


def repair(
    run: Location,
    out: Location,
    sources: Sequence[Any],
    finding: str | None,
    method: str | None,
    progress: Progress,
    address: str | None,
) -> Repair:
    """`sources` are the source, validation and test, if they are not where the run read them."""
    document = read_document(run, whole=True)
    if document.dataset.sampled_from:
        raise InputError(
            f"{run} audited only a sample, and a repair needs every row. Audit again without "
            "--time-budget and data.class_rows; --suite probes is enough."
        )
    choices = candidates(document.findings, document.dataset.kind, finding, method)
    settings = stored_settings(run, document.dataset.image_size)
    data, validation, test = sources if sources[0] is not None else stored_sources(run)
    source = open_source(data, validation, test, settings.data)
    _require_free(out, source)
    with Lock(out) as lock, ray_session(address), within_capacity(settings):
        _clear(out)
        (out / MANIFEST).write_json({"generator": "repair", "format_version": 1, "complete": False})
        check_workers([lock.file, *source.first_files], [], progress)
        try:
            context, plan = _planned(run, document, source, out, settings, choices, progress)
        except InputError:
            _clear(out)
            raise
        audited = _write(context, source, plan, out)
        (out / MANIFEST).write_json({"generator": "repair", "format_version": 1, "complete": True})
        fresh = _for_the_output(settings)
        progress.note("Auditing the repaired data")
        run_audit(open_source(audited, None, None, fresh.data), out / AUDIT, fresh, progress)
        summary = _summary(context, plan, document, read_document(out / AUDIT))
        for scratch in (context.folder.root, out / AUDIT / "stages"):
            scratch.remove()
        (out / SUMMARY).write_json(summary.model_dump(mode="json"))
    return summary


def _require_free(out: Location, source: Source) -> None:
    if any(f"{out}/".startswith(f"{folder}/") for folder in source.folders):
        raise InputError(f"{out} lies inside the source, which a repair never touches. Move --out.")
    manifest = out / MANIFEST
    unfinished = out.is_folder() and manifest.exists() and b'"repair"' in manifest.read_bytes()
    if not is_unused(out) and (not unfinished or (out / SUMMARY).exists()):
        raise InputError(
            f"{out} is in use, so it was left alone. Give --out a new or empty folder."
        )


def _clear(out: Location) -> None:
    # The manifest goes last, so that an interrupted clearing is still known as a repair's.
    for name in sorted((one.base_name for one in out.entries()), key=lambda name: name == MANIFEST):
        if not name.startswith(PREFIX):
            (out / name).remove()


def _planned(
    run: Location,
    document: Document,
    source: Source,
    out: Location,
    settings: Settings,
    choices: list[Choice],
    progress: Progress,
) -> tuple[Context, Plan]:
    work = RunFolder(out / REPAIR_FOLDER / "work")
    context = ingest_again(source, work, settings, document.dataset, progress)
    samples, views = context.samples, views_of(context, document.marks)
    region = usual_region(read_hulls(run)) if document.hull and source.kind == "image" else None
    given = Given(
        samples,
        document,
        views + context.modality.reference_views(),
        region,
        settings.data.has_objects,
        settings.seed,
    )
    # Masks need no probe, so many classes do not stand in their way.
    weighable = len(samples.classes) <= MANY_CLASSES or choices[0].method not in (
        "mask",
        "crop",
        "deduplicate",
    )
    opened = [
        one
        for one in document.findings
        if given.view(one) and one.status in ("shortcut", "suspect") and weighable
    ]
    pieces = [(given.view(one), samples, settings.seed) for one in opened]
    found = map_tasks(evidence_of, pieces, progress, "Weighing each row")
    evidence = {one.id: cue for one, cue in zip(opened, found, strict=True)}
    (plan,) = map_tasks(make_plan, [(given, choices, evidence)], progress, "Planning the repair")
    rows = np.arange(len(samples.labels))
    columns: dict[str, Iterable] = {
        "id": samples.ids(rows),
        "label": [samples.classes[label] for label in samples.labels],
        "kept": plan.kept,
        "weight": plan.weights,
        "misleading": plan.misleading,
    }
    columns |= {name: cue[rows, samples.labels].tolist() for name, cue in evidence.items()}
    (out / REPAIR_FOLDER / "rows.csv").write_bytes(spreadsheet(columns))
    return context, plan


def _write(context: Context, source: Source, plan: Plan, out: Location) -> Location:
    """Returns the folder whose audit shows what the repair did."""
    samples = context.samples
    places = np.array(
        samples.take(np.arange(len(plan.kept)), ["place"])[0].to_pylist(), dtype=object
    )
    weighted, by_split = plan.choice.method == "weights", bool(samples.supplied())

    def output(folder: Location, rows: np.ndarray) -> Output:
        kept = dict(zip(places[rows], plan.weights[rows].tolist(), strict=True))
        return Output(folder, kept, plan.edit, weighted, by_split)

    outputs = [output(out, plan.kept)]
    if plan.misleading.any():
        # As they were, since they are for testing models that may have learned the cue.
        misleading = output(out / REPAIR_FOLDER / "misleading", plan.misleading)
        outputs.append(replace(misleading, edit=None, weighted=False, by_split=False))
    audited = out
    if weighted:
        training = samples.folds >= 0
        drawn = plan.kept.copy()
        drawn[training] &= drawn_by(plan.weights[training], context.settings.seed)
        outputs.append(output(audited := out / REPAIR_FOLDER / "drawn", drawn))
    pieces = [
        (part, number, len(source.parts) == 1, one.of(part))
        for one in outputs
        for number, part in enumerate(source.parts)
    ]
    in_files = [piece for piece in pieces if not is_in_memory(piece[0])]
    map_tasks(write_part, in_files, context.progress, "Writing the repaired data")
    for piece in pieces:
        if is_in_memory(piece[0]):
            write_part(*piece)
    return audited


def _for_the_output(settings: Settings) -> Settings:
    """Other folds than those that chose the rows. Regions of objects no longer line up."""
    update: dict[str, Any] = {
        "encoding": "utf-8",
        "object_mask": None,
        "object_box": None,
        "image_size": None,
    }
    update |= {"slices": ()}
    intent = {"rule_out": tuple(one for one in settings.intent.rule_out if one != "background")}
    return settings.model_copy(
        update={
            "data": settings.data.model_copy(update=update),
            "intent": settings.intent.model_copy(update=intent),
            "seed": (settings.seed + 1) % 2**31,
        }
    )


def _summary(context: Context, plan: Plan, before: Document, after: Document) -> Repair:
    samples = context.samples

    def by_class(rows: np.ndarray) -> dict[str, int]:
        counts = np.bincount(
            samples.labels[rows & (samples.folds >= 0)], None, len(samples.classes)
        )
        return dict(zip(samples.classes, counts.tolist(), strict=True))

    return Repair(
        finding=plan.choice.finding.id,
        method=plan.choice.method,
        why=plan.choice.why,
        warnings=plan.warnings + _reversed(after, plan.choice.finding.id),
        rows_before=by_class(np.ones_like(plan.kept)),
        rows_after=by_class(plan.kept),
        misleading_rows=int(plan.misleading.sum()),
        misled_before=plan.misled[0] if plan.misled else None,
        misled_after=plan.misled[1] if plan.misled else None,
        verdict=after.verdict,
        changes=changes_between(before, after, plan.choice.finding.id),
    )


def _reversed(after: Document, repaired: str) -> list[str]:
    return [
        f"{one.id} is now well below chance, so the repair went too far and reversed the cue."
        for one in after.findings
        if one.id == repaired and (one.strength or 0) < -0.1
    ]
