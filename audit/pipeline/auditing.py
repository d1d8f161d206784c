"""A whole audit: the sample table, each check's figures, their statuses, and the report."""

from dataclasses import dataclass

from audit.checks import CHECKS, active, sections
from audit.checks.reference import full_input_view, reference_model
from audit.data.parts import Source
from audit.data.rows_file import ROWS_FILE
from audit.errors import InputError
from audit.findings.finding import ranked, verdict_of
from audit.findings.judge import estimates_of, with_share
from audit.findings.probing import measure_views
from audit.findings.slicing import judge_slices, weigh_slices
from audit.learning.debiasing import debias
from audit.learning.trials import TrialRecord
from audit.pipeline.ingest import SKIPPED_ROWS, ingest
from audit.pipeline.planning import needed_downloads
from audit.report.baseline import Baseline, gated
from audit.report.document import Document, read_document
from audit.report.publishing import REPORT_FILES, write_report
from audit.report.tested import StressedModel
from audit.runs.budget import Budget
from audit.runs.executor import Executor
from audit.runs.folder import RunFolder, versions
from audit.settings import Settings
from audit.stats.decide import decide
from audit.storage import Location


@dataclass(frozen=True)
class Audit:
    document: Document
    settings: Settings
    files: dict[str, Location]  # to copy into the run folder
    sources: tuple[str | None, ...]


def audit_source(
    source: Source,
    folder: RunFolder,
    settings: Settings,
    executor: Executor,
    budget: Budget | None = None,
) -> Audit:
    task, checks = source.task, active(source.task, settings)
    weights = [Location.parse(one.weights) for one in settings.search.models if one.weights]
    seen = [folder.lock.file, *source.first_files, *weights]
    executor.check_workers(seen, needed_downloads(task, settings))
    run = ingest(source, folder, settings, executor, budget or Budget())
    views = [view for check in checks for view in check.views(run)]
    # All at once, to keep the workers busy. Each check then finds its own done.
    measure_views(run, views + [full_input_view(run)] * (not any(v.full_input for v in views)))
    pending = [check.measure(run) for check in checks]
    sliced = weigh_slices(run, views)
    estimates = [one for own in pending for one in own.estimates]
    estimates += estimates_of(one for _, parts in sliced for _, own in parts for one in own)
    decisions = decide(estimates, settings.thresholds.alpha)
    results = [one.describe(decisions) for one in pending]

    reference = reference_model(run)
    findings = [with_share(one, reference) for result in results for one in result.findings]
    findings += filter(
        None, (c.skipped(task, settings) for c in CHECKS if c.applies(task, settings))
    )
    findings = ranked(findings + judge_slices(sliced, decisions, findings))
    document = Document(
        verdict=verdict_of(findings, learned=reference is not None),
        dataset=run.dataset,
        findings=findings,
        reference=reference,
        slices=[slicing for slicing, _ in sliced],
        debiasing=debias(run, findings, views),
        search=[
            TrialRecord.of(one.outcome, one in run.suite.admitted) for one in run.suite.trained
        ],
        budget=run.budget.spent(),
        settings=run.settings.model_dump(mode="json", exclude={"search": {"models"}}),
        versions=versions(),
        **{c.section.key: one.detail for c, one in zip(checks, results, strict=True) if c.section},
    )
    files = {name: run.samples.index_file.parent / name for name in (SKIPPED_ROWS, ROWS_FILE)}
    files |= {name: file for result in results for name, file in result.files.items()}
    return Audit(document, run.settings, files, source.given)


def publish(audit: Audit, folder: RunFolder, baseline: Baseline | None = None) -> None:
    folder.lock.require_held()
    document = gated(audit.document, baseline, audit.settings)
    document.stress = _still_valid_stress(folder.root, document)
    for name in REPORT_FILES:
        (folder.root / name).remove()
    folder.describe(audit.settings, audit.document.dataset.fingerprint, audit.sources)
    for name in {name for section in sections() for name in section.files} - audit.files.keys():
        (folder.root / name).remove()
    for name, file in audit.files.items():
        (folder.root / name).copy_from(file)
    write_report(folder.root, document)


def _still_valid_stress(run: Location, document: Document) -> list[StressedModel]:
    try:
        earlier = read_document(run, whole=True)
    except InputError:
        return []
    same = earlier.dataset == document.dataset and earlier.findings == document.findings
    return earlier.stress if same else []
