"""A whole audit: the sample table, each check's figures, their statuses, and the report."""

from collections.abc import Sequence
from dataclasses import dataclass

from audit.checks import CHECKS, active, sections
from audit.checks.base import Check, Result
from audit.checks.reference import full_input_view, reference_model
from audit.data.parts import Source
from audit.data.rows_file import ROWS_FILE
from audit.errors import InputError
from audit.findings.finding import Figure, Finding, ranked, verdict_of
from audit.findings.judge import estimates_of, with_share
from audit.findings.probing import measure_views
from audit.findings.slicing import Sliced, judge_slices, weigh_slices
from audit.learning.debiasing import debias
from audit.learning.run import Run
from audit.learning.trials import TrialRecord
from audit.pipeline.explaining import CAUSES_CSV, Explaining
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
    sliced = weigh_slices(run, views)
    if run.settings.search.models:
        _tell_early(run.before_training(), checks, sliced)
    findings, results, reference = _judged(run, checks, sliced)
    explaining = Explaining(run, findings, results)
    document = Document(
        verdict=verdict_of(findings, learned=reference is not None),
        dataset=run.dataset,
        causes=explaining.causes(reference),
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
        **{c.section.key: one.detail for c, one in results.items() if c.section},
    )
    files = {name: run.samples.index_file.parent / name for name in (SKIPPED_ROWS, ROWS_FILE)}
    files |= {name: file for result in results.values() for name, file in result.files.items()}
    return Audit(document, run.settings, files | explaining.files(), source.given)


def _judged(
    run: Run, checks: Sequence[Check], sliced: Sliced
) -> tuple[list[Finding], dict[Check, Result], Figure | None]:
    task, settings = run.task, run.settings
    pending = {check: check.measure(run) for check in checks}
    estimates = [one for own in pending.values() for one in own.estimates]
    estimates += estimates_of(one for _, parts in sliced for _, own in parts for one in own)
    reference = reference_model(run)
    decisions = decide(estimates, settings.thresholds.alpha, reference.strength if reference else 0)
    results = {check: one.describe(decisions) for check, one in pending.items()}
    findings = [with_share(one, reference) for own in results.values() for one in own.findings]
    findings += filter(
        None, (c.skipped(task, settings) for c in CHECKS if c.applies(task, settings))
    )
    return ranked(findings + judge_slices(sliced, decisions, findings)), results, reference


def _tell_early(run: Run, checks: Sequence[Check], sliced: Sliced) -> None:
    probes = [one for one in checks if not one.needs_networks]
    findings, results, reference = _judged(run, probes, sliced)
    causes = Explaining(run, findings, results).causes(reference, illustrated=False)
    told = "".join(f"\n  {one.status}: {one.headline}" for one in causes) or " nothing."
    for line in f"So far, before any network is trained, the probes find:{told}".split("\n"):
        run.progress.note(line)


def publish(audit: Audit, folder: RunFolder, baseline: Baseline | None = None) -> None:
    folder.lock.require_held()
    document = gated(audit.document, baseline, audit.settings)
    document.stress = _still_valid_stress(folder.root, document)
    for name in REPORT_FILES:
        (folder.root / name).remove()
    folder.describe(audit.settings, audit.document.dataset.fingerprint, audit.sources)
    optional = {CAUSES_CSV, *(name for section in sections() for name in section.files)}
    for name in optional - audit.files.keys():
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
