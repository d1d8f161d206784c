"""From a run's findings to a plan, and from the plan to the new dataset."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from audit.checks import cue_of, evidence_of
from audit.checks.base import EDITS, Earlier
from audit.checks.near_duplicates.listing import SPLITS
from audit.checks.photos.encoding import Photos, photos_of
from audit.data.choices.keys import READINGS, way_of
from audit.data.names import REPAIR_FOLDER
from audit.data.spreadsheet import spreadsheet
from audit.errors import InputError
from audit.findings.causes import leaders_of
from audit.findings.views import MANY_CLASSES
from audit.images.editing import ImageEdit
from audit.learning.run import Run
from audit.repairing.choice import OF_THE_SOURCE, Choice, methods_for
from audit.repairing.planning import Given, Plan, hopeless, make_plan
from audit.repairing.preview import preview_page
from audit.repairing.selection import drawn_by
from audit.repairing.subjects import harm_to_subjects
from audit.repairing.trial import try_on_a_model
from audit.repairing.writing import Kept, Output, write_part
from audit.report.document import Document
from audit.stats.decide import OPEN
from audit.storage import Location


def plan_repair(
    run: Run, folder: Location, document: Document, choices: list[Choice], page: Location
) -> tuple[Plan, dict[str, np.ndarray]]:
    """The first choice that is safe, and each cue's evidence. `page` shows it, or a refusal."""
    samples, settings, causes = run.samples, run.settings, leaders_of(document.causes)
    opened = {one.id: one for one in document.findings if one.status in OPEN}
    everything = np.arange(len(samples.labels))
    wanted = {one.finding.id: everything for one in choices}
    cues = {
        n: cue_of(one, run, Earlier(document, folder, wanted.get(n))) for n, one in opened.items()
    }
    weighed = [name for name in cues if "weights" in methods_for(opened[name], run.task)]
    weighed *= len(samples.classes) <= MANY_CLASSES
    evidence = evidence_of(run, {one: cues[one] for one in weighed}, everything)
    beyond_help = {
        name: told
        for name, cue in evidence.items()
        if (told := hopeless(samples, opened[name], cue))
    }
    unsafe: dict[str, str] = {}  # by cause
    for choice in choices:
        name = choice.finding.id
        if unsafe and causes[name] not in unsafe:
            continue  # to repair something else instead would pass for success
        if choice.method not in EDITS and name in beyond_help:
            continue
        given = Given(
            samples,
            run.task,
            settings.data,
            settings.seed,
            cues[name],
            _evidence_for(name, causes, evidence),
        )
        (plan,) = run.executor.map(make_plan, [(given, choice)], "Planning the repair")
        plan.warnings += [
            told for one, told in beyond_help.items() if one.partition(":")[0] in OF_THE_SOURCE
        ]
        plan.warnings += unsafe.values()
        objection = _objection(run, given, plan)
        if not (objection and unsafe):
            page.write_bytes(run.executor.call(preview_page, given, plan, objection))
        if objection is None:
            return plan, evidence
        told = f"Repairing {name} by {choice.method} could not be shown to spare the task."
        unsafe.setdefault(causes[name], f"{told} {objection}")
    reasons = [
        beyond_help.get(choices[0].finding.id, "Or try --method weights, which changes no sample.")
    ]
    raise InputError(" ".join([*unsafe.values(), *reasons, *[f"See {page}"] * bool(unsafe)]))


def _evidence_for(
    name: str, causes: dict[str, str], evidence: dict[str, np.ndarray]
) -> np.ndarray | None:
    """Where its cue was not looked at, as in a photo with no background to see, the other findings
    of its cause stand in."""
    if (own := evidence.get(name)) is None:
        return None
    for other in (one for one in causes if causes[one] == causes[name] and one in evidence):
        own = np.where(np.ptp(own, axis=1, keepdims=True) == 0, evidence[other], own)
    return own


def _objection(run: Run, given: Given, plan: Plan) -> str | None:
    """Tries the plan on a sample, and notes its figures in it."""
    found = photos_of(run) if plan.edit or given.evidence is not None else None
    photos = found if isinstance(found, Photos) else None
    if isinstance(plan.edit, ImageEdit):
        encoded = (photos.run.samples, photos.subjects) if photos else None
        found_harm = run.executor.call(harm_to_subjects, given, plan, encoded)
        plan.altered, plan.most_altered, objection = found_harm
        if objection:
            return objection
    plan.misled, objection = try_on_a_model(run, given, plan, photos)
    return objection


def rows_table(run: Run, plan: Plan, evidence: dict[str, np.ndarray]) -> bytes:
    """What becomes of each row."""
    samples, rows = run.samples, np.arange(len(plan.kept))
    columns: dict[str, Iterable] = {
        "id": samples.ids(rows),
        "label": [samples.classes[label] for label in samples.labels],
        "kept": plan.kept,
        "weight": plan.weights,
        "misleading": plan.misleading,
    }
    if plan.splits is not None:
        columns["split"] = [SPLITS[one] for one in plan.splits]
    columns |= {name: cue[rows, samples.labels].tolist() for name, cue in evidence.items()}
    return spreadsheet(columns)


def write_repaired(run: Run, plan: Plan, out: Location) -> Location:
    """Returns the folder whose audit shows what the repair did."""
    samples, source = run.samples, run.source
    everything = np.arange(len(plan.kept))
    places = np.array(samples.take(everything, ["place"])[0].to_pylist(), dtype=object)
    facts = list(map(Kept, samples.ids(everything), samples.labels.tolist(), plan.weights.tolist()))
    weighted, by_split = plan.choice.method == "weights", bool(samples.supplied())
    way = None
    if plan.choice.method == "shuffle":
        way = run.settings.data.answers or way_of(samples.take(everything, [READINGS])[0])

    def output(folder: Location, rows: np.ndarray) -> Output:
        kept = {places[row]: facts[row] for row in np.flatnonzero(rows)}
        return Output(
            folder, kept, plan.edit, weighted, by_split, answers=way, scale=run.dataset.scale
        )

    outputs = [output(out, plan.kept)]
    if plan.splits is not None:
        outputs = [
            replace(output(out, plan.splits == at), split=name) for at, name in enumerate(SPLITS)
        ]
    if plan.misleading.any():
        # As they were, since they are for testing models that may have learned the cue.
        misleading = output(out / REPAIR_FOLDER / "misleading", plan.misleading)
        outputs.append(replace(misleading, edit=None, weighted=False, by_split=False))
    audited = out
    if weighted:
        training = samples.folds >= 0
        drawn = plan.kept.copy()
        drawn[training] &= drawn_by(plan.weights[training], run.settings.seed)
        outputs.append(output(audited := out / REPAIR_FOLDER / "drawn", drawn))
    pieces = [
        (part, number, len(source.parts) == 1 and not one.split, one.of(part))
        for one in outputs
        for number, part in enumerate(source.parts)
    ]
    run.executor.map_parts(write_part, pieces, "Writing the repaired data")
    return audited
