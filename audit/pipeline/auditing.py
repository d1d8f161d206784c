"""A whole audit: the sample table, each check's figures, their statuses, and the report."""

from audit.checks import active
from audit.checks.field_types import type_of
from audit.checks.photos.encoding import are_photos
from audit.data.parts import Source
from audit.errors import InputError
from audit.learning.run import Run
from audit.pipeline.ingest import ingest
from audit.pipeline.labels import audit_labels
from audit.pipeline.measuring import Audit, Measured, decided, probes_of
from audit.pipeline.outputs import outputs_of, own_outputs, remove_outputs, require_room
from audit.pipeline.planning import needed_downloads
from audit.pipeline.sides import audit_sides
from audit.report.baseline import gated
from audit.report.document import REPORT_JSON, Document, read_document
from audit.report.html import REPORT_HTML
from audit.report.publishing import REPORT_FILES, draw_early_report, write_report
from audit.report.tested import StressedModel
from audit.runs.budget import Budget
from audit.runs.executor import Executor
from audit.runs.folder import RunFolder
from audit.runs.ownership import remove_files, require_own
from audit.settings import Settings, with_models
from audit.storage import Location


def audit_source(
    source: Source,
    folder: RunFolder,
    settings: Settings,
    executor: Executor,
    budget: Budget | None = None,
) -> Audit:
    task, checks = source.task, active(source.task, settings)
    executor.warm_up(["audit.findings.probes", *type_of(task).heavy_modules(task, settings)])
    weights = [Location.parse(one.weights) for one in settings.search.models if one.weights]
    seen = [folder.lock.file, *source.first_files, *weights]
    executor.check_workers(seen, needed_downloads(task, settings))
    run = ingest(source, folder, settings, executor, budget or Budget())
    if not settings.search.asks_for_networks and settings.suite == "small" and _has_a_suite(run):
        run.settings = with_models(run.settings, ())
    if run.dataset.multi_label:
        return audit_labels(run, checks)
    if settings.search.labels:
        raise InputError("search.labels is for rows with several labels. Drop it.")
    if run.settings.search.models:
        _tell_early(probes_of(run, checks))
    if task.beside:
        return audit_sides(run, checks)
    measured = Measured(run, checks)
    return measured.audit(decided([measured]))


def _has_a_suite(run: Run) -> bool:
    """Photos have pretrained models, beside which the small networks only cost time."""
    return bool(run.settings.photos.peers) and are_photos(run)


def _tell_early(probes: Measured) -> None:
    run, document = probes.run, probes.audit(decided([probes]), with_files=False).document
    told = "".join(f"\n  {one.status}: {one.headline}" for one in document.causes) or " nothing."
    for line in f"So far, before any network is trained, the probes find:{told}".split("\n"):
        run.progress.note(line)
    if not (run.folder.root / REPORT_JSON).exists():  # a finished report stays until the next is
        require_own(run.folder.root, [REPORT_HTML], own := own_outputs(run.folder))
        run.folder.list_outputs(own | {REPORT_HTML})
        draw_early_report(run.folder.root, document)
        run.progress.note(f"So far, the report is: {run.folder.root / REPORT_HTML}")


def publish(audit: Audit, folder: RunFolder, baseline: Document | None = None) -> None:
    folder.lock.require_held()
    document = gated(audit.document, baseline, audit.settings)
    document.stress = _still_valid_stress(folder.root, document)
    require_room(audit, folder)
    earlier, outputs = own_outputs(folder), outputs_of(audit)
    folder.list_outputs(earlier | outputs)  # first, so that an interrupted run still knows them
    remove_files(folder.root, [name for name in REPORT_FILES if name in earlier])
    folder.list_outputs(outputs | remove_outputs(folder, earlier - outputs))
    for name, part in audit.parts.items():
        with (own := RunFolder(folder.root / name)).claimed():
            publish(part, own)
    folder.describe(audit.settings, audit.document.dataset.fingerprint, audit.sources)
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
