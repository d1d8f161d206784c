"""From a run's findings to a plan, and from the plan to the new dataset."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from audit.checks import cue_of
from audit.checks.base import Earlier
from audit.checks.near_duplicates.listing import SPLITS
from audit.checks.reference import full_input_view
from audit.data.names import REPAIR_FOLDER
from audit.data.spreadsheet import spreadsheet
from audit.findings.probing import row_evidence
from audit.findings.views import MANY_CLASSES
from audit.learning.run import Run
from audit.repairing.choice import Choice, methods_for
from audit.repairing.planning import Given, Plan, make_plan
from audit.repairing.selection import drawn_by
from audit.repairing.writing import Output, write_part
from audit.report.document import Document
from audit.stats.decide import OPEN
from audit.storage import Location


def plan_repair(
    run: Run, folder: Location, document: Document, choices: list[Choice]
) -> tuple[Plan, bytes]:
    """And the table of what becomes of each row."""
    samples, settings = run.samples, run.settings
    opened = [one for one in document.findings if one.status in OPEN]
    cues = {one.id: cue_of(one, run, Earlier(document, folder)) for one in opened}
    # Masks need no probe, so many classes do not stand in their way.
    needs_none = choices[0].method in ("mask", "crop", "deduplicate", "resplit")
    if len(samples.classes) > MANY_CLASSES and needs_none:
        opened = []
    views = {one.id: cues[one.id].view for one in opened if "weights" in methods_for(one, run.task)}
    evidence = row_evidence(run, views)
    data, whole = settings.data, full_input_view(run)
    given = Given(samples, opened, cues, whole, data.has_objects, settings.seed, data.group_pattern)
    (plan,) = run.executor.map(make_plan, [(given, choices, evidence)], "Planning the repair")
    rows = np.arange(len(samples.labels))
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
    return plan, spreadsheet(columns)


def write_repaired(run: Run, plan: Plan, out: Location) -> Location:
    """Returns the folder whose audit shows what the repair did."""
    samples, source = run.samples, run.source
    places = np.array(
        samples.take(np.arange(len(plan.kept)), ["place"])[0].to_pylist(), dtype=object
    )
    weighted, by_split = plan.choice.method == "weights", bool(samples.supplied())

    def output(folder: Location, rows: np.ndarray) -> Output:
        kept = dict(zip(places[rows], plan.weights[rows].tolist(), strict=True))
        return Output(folder, kept, plan.edit, weighted, by_split)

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
