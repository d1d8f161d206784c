"""A whole audit: source -> sample table -> views -> suite -> gate -> hull -> report."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from audit.data.parts import Source
from audit.engine.budget import Budget
from audit.engine.capacity import within_capacity
from audit.engine.context import Context
from audit.engine.cues import CUES_CSV, find_cues
from audit.engine.debiasing import debias
from audit.engine.hull_stage import find_hull
from audit.engine.ingest import ingest, modality_of
from audit.engine.marks import MARKS_CSV, Marks, seek_marks
from audit.engine.planning import downloads_of, plan
from audit.engine.preflight import check_workers
from audit.engine.probing import measure_views
from audit.engine.run_folder import RunFolder, versions
from audit.engine.runtime import ray_session
from audit.engine.search import Trained, admitted_of, search
from audit.engine.second_look import look_again
from audit.engine.slicing import audit_slices
from audit.engine.stress_splits import open_outside, outside_splits, paraphrases, why_no_paraphrase
from audit.engine.stress_stage import STRESS_FILES
from audit.engine.study import run_study
from audit.engine.tasks import on_worker
from audit.engine.templates import analyse_templates
from audit.errors import InputError
from audit.findings.custom import custom_view
from audit.findings.duplicates import find_duplicates
from audit.findings.finding import Finding, ranked, skipped, verdict_of
from audit.findings.judge import Measured, judge, reference_of, with_share
from audit.findings.scoring import Score
from audit.findings.views import Measurement, View, metadata_view
from audit.images.marks.account import RecurringMark, mark_views, with_marks
from audit.images.modality import Images
from audit.images.templates import MAX_COLOURS
from audit.learning.trials import best_of_each_model
from audit.report.baseline import Baseline, gated
from audit.report.document import Dataset, Document, TrialRecord, read_document
from audit.report.hull_file import HULL_FILE
from audit.report.progress import Progress
from audit.report.publishing import REPORT_FILES, write_report
from audit.settings import Settings
from audit.storage import Location
from audit.stressing.records import StressedModel


@dataclass(frozen=True)
class Audit:
    document: Document
    settings: Settings
    files: dict[str, Location | None]  # to copy into the run folder, or to remove from it
    sources: tuple[str | None, ...]


def run_audit(
    source: Source,
    out: Location,
    given: Settings,
    progress: Progress,
    address: str | None = None,
    baseline: Baseline | None = None,
) -> None:
    folder, budget = RunFolder(out), Budget(given.time_budget)
    folder.keep_outside(source)
    settings = plan(source, given)
    if paraphrases(source.kind, settings) and (why := why_no_paraphrase(settings)):
        progress.note(f"The paraphrased split will be skipped. {why}")
    with folder.claimed():
        with ray_session(address), within_capacity(settings):
            audit = audit_source(source, folder, settings, progress, budget)
        publish(audit, folder, baseline)


def audit_source(
    source: Source,
    folder: RunFolder,
    settings: Settings,
    progress: Progress,
    budget: Budget | None = None,
) -> Audit:
    outside_sources = [
        open_outside(where, source, settings.data) for where in settings.text.outside
    ]
    weights = [Location.parse(one.weights) for one in settings.search.models if one.weights]
    check_workers(
        [folder.lock.file, *source.first_files, *weights],
        downloads_of(modality_of(source.kind), settings),
        progress,
    )
    context, dataset, row_files = ingest(source, folder, settings, progress, budget)
    outside = outside_splits(outside_sources, context.samples)
    modality, alpha = context.modality, settings.thresholds.alpha
    marks = (
        seek_marks(context, modality) if isinstance(modality, Images) else Marks([], True, None, "")
    )
    views = views_of(context, marks.found)
    measured = measure_views(context, views + modality.reference_views(), marks.key)
    cues = None if source.kind == "image" else find_cues(context)
    templates = None
    if isinstance(modality, Images) and modality.few_colours:
        templates = analyse_templates(context, modality.side)

    budget = context.budget
    context = dataclasses.replace(context, settings=budget.before_training(context.settings))
    trained = search(context, context.parts)
    outcomes = [one.outcome for one in trained]
    admitted = admitted_of(context, trained)
    passed = [one.outcome for one in admitted]
    settings = budget.after_training(context.settings, outcomes, passed, source.kind)
    if settings is not context.settings:
        context = dataclasses.replace(context, settings=settings)
    files: dict[str, Location | None] = dict.fromkeys([CUES_CSV, *STRESS_FILES])
    study = None
    if cues:
        study, exported = run_study(context, trained, cues, outside)
        files |= {CUES_CSV: cues.folder / CUES_CSV, **exported}
    # After the study, so that its actors take over processes that have imported the models.
    hull = find_hull(context, admitted, cues.top if cues else [])
    files |= {**row_files, HULL_FILE: hull.file, MARKS_CSV: marks.file}

    reference = reference_of(_full_input_scores(context, measured, trained), alpha)
    findings = judge(measured[: len(views)] + _network_views(context, trained), settings)
    findings = [with_marks(one, marks.found, marks.enough_rows) for one in findings]
    hulls = look_again(context, admitted, hull)
    if reference and not admitted and not any(one.failure for one in outcomes):
        hulls = [_unneeded(hull.finding, findings)]
    findings += [*hulls, _duplicates(context, dataset), *_not_run(context)]
    findings = [with_share(finding, reference) for finding in findings]
    slices, in_slices = audit_slices(context, views, marks.key, findings)
    findings = ranked(findings + in_slices)
    document = Document(
        verdict=verdict_of(findings, learned=reference is not None),
        dataset=dataset,
        findings=findings,
        hull=hull.hull,
        reference=reference,
        cues=cues.top if cues else [],
        study=study,
        templates=templates,
        marks=marks.found,
        slices=slices,
        debiasing=debias(context, trained, findings, views),
        search=[TrialRecord.of(one.outcome, one in admitted) for one in trained],
        budget=budget.spent(),
        settings=settings.model_dump(mode="json", exclude={"search": {"models"}}),
        versions=versions(),
    )
    return Audit(document, settings, files, source.given)


def views_of(context: Context, marks: Sequence[RecurringMark]) -> list[View]:
    """Those that give findings."""
    settings = context.settings
    columns = [column for column in settings.data.metadata if not _is_group(column, settings)]
    views = context.modality.views() + list(map(metadata_view, columns))
    views += map(custom_view, settings.custom.views)
    return views + (mark_views(marks) if isinstance(context.modality, Images) else [])


def publish(audit: Audit, folder: RunFolder, baseline: Baseline | None = None) -> None:
    folder.lock.require_held()
    document = gated(audit.document, baseline, audit.settings)
    document.stress = _still_valid_stress(folder.root, document)
    for name in REPORT_FILES:
        (folder.root / name).remove()
    folder.describe(audit.settings, audit.document.dataset.fingerprint, audit.sources)
    for name, file in audit.files.items():
        if file:
            (folder.root / name).copy_from(file)
        else:
            (folder.root / name).remove()
    write_report(folder.root, document)


def _still_valid_stress(run: Location, document: Document) -> list[StressedModel]:
    try:
        earlier = read_document(run, whole=True)
    except InputError:
        return []
    same = earlier.dataset == document.dataset and earlier.findings == document.findings
    return earlier.stress if same else []


def _full_input_scores(
    context: Context, measured: Sequence[Measured], trained: Sequence[Trained]
) -> list[tuple[str, Score]]:
    scores = [
        (
            f"a linear model of {'the pixels' if view.check == 'linear' else 'the words'}",
            one.held_out.overall,
        )
        for view, one in measured
        if view.full_input
    ]
    for best in best_of_each_model([one.outcome for one in trained], context.full_part)[:1]:
        if best.held_out:
            scores.append((best.model, best.held_out.overall))
    return scores


def _network_views(context: Context, trained: Sequence[Trained]) -> list[Measured]:
    """A network may read more from the hypothesis than its probe did."""
    view = context.modality.examined_view()
    return [
        (
            dataclasses.replace(view, name=f"{view.name}, read by {best.model}"),
            Measurement(held_out=best.held_out, supplied=best.supplied),
        )
        for best in best_of_each_model([one.outcome for one in trained], "examined")[:1]
        if view and best.held_out
    ]


def _unneeded(no_hull: Finding, findings: Sequence[Finding]) -> Finding:
    """In sound pairs no model can learn from the hypothesis, and that is the answer."""
    alone = [one.status for one in findings if one.check == "hypothesis_only"]
    if no_hull.status != "inconclusive" or alone != ["clear"]:
        return no_hull
    summary = "No model learned from the hypothesis alone, so there is no hull to find."
    return Finding(id="hull", check="hull", status="clear", summary=summary)


def _duplicates(context: Context, dataset: Dataset) -> Finding:
    found = on_worker(find_duplicates, context.samples, context.settings)
    if dataset.sampled_from and found.status == "clear":
        why = "A sample of the rows misses most pairs of copies."
        return skipped("duplicates", why, "Audit all rows, with --suite probes.")
    return found


def _is_group(column: str, settings: Settings) -> bool:
    return column.strip().casefold() == (settings.data.group or "").strip().casefold()


def _not_run(context: Context) -> list[Finding]:
    why = "It is the group column, so held-out rows have only values that no probe has seen."
    findings = [
        skipped(metadata_view(column).id, why, "Run once more without --group.")
        for column in context.settings.data.metadata
        if _is_group(column, context.settings)
    ]
    if not context.settings.data.metadata:
        remedy = "Name columns of a table, such as a site or an annotator, in data.metadata."
        findings.append(skipped("metadata", "No metadata columns were named.", remedy))
    if isinstance(context.modality, Images) and not context.modality.few_colours:
        why = f"Templates are matched only in images of at most {MAX_COLOURS} colours."
        remedy = "If resizing blended a drawing's colours, set data.image_size to its own size."
        findings.append(skipped("templates", why, remedy))
    if isinstance(context.modality, Images) and not context.modality.has_objects:
        remedy = "Give data.object_mask or data.object_box."
        findings.append(skipped("background", "Where the objects lie is not known.", remedy))
    if context.modality.columns("whole") == ["text"]:
        remedy = "If the rows are pairs, give --premise and --hypothesis."
        why = "The rows are single texts."
        findings += [skipped(check, why, remedy) for check in ("hypothesis_only", "premise_only")]
    return findings
