"""A whole audit: source -> sample table -> views -> suite -> gate -> hull -> report."""

import dataclasses
import functools
from collections.abc import Sequence

from audit.data.sources import Source
from audit.engine.context import Context
from audit.engine.hull_stage import HullResult, find_hull
from audit.engine.ingest import SKIPPED_ROWS, ingest, modality_of
from audit.engine.probing import find_cues, measure_views
from audit.engine.run_folder import RunFolder, versions
from audit.engine.runtime import ray_session
from audit.engine.search import Trained, search
from audit.errors import InputError
from audit.findings.duplicates import find_duplicates
from audit.findings.finding import Finding, ranked, skipped, verdict_of
from audit.findings.judge import Measured, judge, reference_of, with_share
from audit.findings.probes import Measurement
from audit.findings.scoring import Score
from audit.findings.views import metadata_view
from audit.learning.trials import admit, best_of_each_model
from audit.modality import Modality, Part
from audit.report.document import Document, TrialRecord, write_document
from audit.report.html import write_html
from audit.report.hull_file import HULL_FILE
from audit.report.progress import Progress
from audit.settings import Settings
from audit.storage import Location


def audit_source(source: Source, out: Location, settings: Settings, progress: Progress) -> None:
    folder = RunFolder(out, source)
    settings = _with_models(settings, modality_of(source))
    _refuse_idle_intent(settings, modality_of(source))
    folder.claim()
    with ray_session():
        context, dataset, skipped_rows = ingest(source, folder, settings, progress)
        modality = context.modality
        views = modality.views() + [metadata_view(column) for column in settings.data.metadata]
        measured = measure_views(context, views + modality.reference_views())
        cues = [] if source.kind == "image" else find_cues(context, modality.columns("examined")[0])
        trained: list[Trained] = []
        admitted: list[Trained] = []
        hull = HullResult(
            skipped("hull", "The probes suite trains no networks.", "Run with --suite small.")
        )
        if settings.search.models:
            background = functools.cache(lambda: modality.background(context.samples))
            trained = search(context, background)
            passed = admit(
                [one.outcome for one in trained], settings.search.gate, settings.thresholds.alpha
            )
            admitted = [one for outcome in passed for one in trained if one.outcome is outcome]
            hull = find_hull(context, admitted, background, cues)

    reference = reference_of(
        _full_input_scores(context, measured, trained), settings.thresholds.alpha
    )
    findings = judge(measured[: len(views)] + _network_views(context, trained), settings)
    findings += [hull.finding, find_duplicates(context.samples, settings), *_not_run(context)]
    findings = ranked(with_share(finding, reference) for finding in findings)
    document = Document(
        verdict=verdict_of(findings, learned=reference is not None),
        dataset=dataset,
        findings=findings,
        hull=hull.hull,
        reference=reference,
        cues=cues,
        search=[TrialRecord.of(one.outcome, one in admitted) for one in trained],
        settings=settings.model_dump(mode="json", exclude={"search": {"models"}}),
        versions=versions(),
    )
    folder.describe(settings, dataset.fingerprint)
    (out / SKIPPED_ROWS).write_bytes(skipped_rows.read_bytes())
    if hull.file:
        (out / HULL_FILE).write_bytes(hull.file.read_bytes())
    else:
        (out / HULL_FILE).remove()
    write_document(out, document)
    write_html(out, document)


def _with_models(settings: Settings, modality: Modality) -> Settings:
    named = settings.search.models or modality.suite(settings.suite)
    models = tuple(map(modality.complete, named)) if settings.suite != "probes" else ()
    return settings.model_copy(
        update={"search": settings.search.model_copy(update={"models": models})}
    )


def _refuse_idle_intent(settings: Settings, modality: Modality) -> None:
    """Ruling out a check that cannot run would pass in silence."""
    checks = {"hull", "duplicates", "metadata"} | {view.check for view in modality.views()}
    if idle := [check for check in settings.intent.rule_out if check not in checks]:
        raise InputError(
            f"intent.rule_out names {idle[0]!r}, which does not apply to this data. Its checks "
            f"are {', '.join(sorted(checks))}."
        )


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
    part: Part = "whole" if context.modality.examined_view() else "examined"
    for best in best_of_each_model([one.outcome for one in trained], part)[:1]:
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


def _not_run(context: Context) -> list[Finding]:
    findings = []
    if not context.settings.data.metadata:
        remedy = "Name columns of a table, such as a site or an annotator, in data.metadata."
        findings.append(skipped("metadata", "No metadata columns were named.", remedy))
    if context.modality.columns("whole") == ["text"]:
        remedy = "If the rows are pairs, give --premise and --hypothesis."
        why = "The rows are single texts."
        findings += [skipped(check, why, remedy) for check in ("hypothesis_only", "premise_only")]
    return findings
