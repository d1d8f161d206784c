"""A whole repair: read the run's data again, plan, write the new dataset, and audit that."""

from collections.abc import Sequence
from typing import Any

from audit import engine
from audit.commands.run import run_audit
from audit.data.manifest import MANIFEST, Manifest
from audit.data.names import REPAIR_FOLDER
from audit.data.parts import Source
from audit.data.sources import open_source
from audit.data.task import TASKS
from audit.errors import InputError
from audit.pipeline.earlier import audited_document, ingest_again, reopened, stored_settings
from audit.repairing.choice import candidates
from audit.repairing.fates import DRAWN, MISLEADING, write_listing
from audit.repairing.journal import PAGE, Journal
from audit.repairing.steps import plan_repair
from audit.repairing.summary import summary_of
from audit.report.document import read_document
from audit.runs.folder import RunFolder
from audit.runs.lock import Lock
from audit.runs.progress import Progress
from audit.settings import Settings
from audit.storage import Location

SUMMARY = f"{REPAIR_FOLDER}/repair.json"
LISTING = f"{REPAIR_FOLDER}/rows.csv"
AUDIT = f"{REPAIR_FOLDER}/audit"
_FOLDERS = ("work", "audit", MISLEADING, DRAWN)


def repair(
    run: Location,
    out: Location,
    sources: Sequence[Any],
    finding: str | None,
    method: str | None,
    progress: Progress,
    address: str | None,
    preview: bool = False,
) -> dict[str, Any]:
    """`sources` are the source, validation and test, if they are not where the run read them."""
    document = audited_document(run)
    if document.dataset.sampled_from:
        raise InputError(
            f"{run} audited only a sample, and a repair needs every row. Audit again without "
            "--time-budget and data.class_rows; --suite probes is enough."
        )
    choices = candidates(document, TASKS[document.dataset.kind], finding, method)
    settings = stored_settings(run, document.dataset.image_size)
    source = reopened(run, sources, settings)
    _require_apart(out, source)
    journal = Journal(out, document.dataset.fingerprint[:16])
    journal.leftovers()
    with Lock(out) as lock, engine.for_source(source, address, settings, progress) as executor:
        journal.clear()
        journal.claim([out / MANIFEST, out / LISTING, out / SUMMARY])
        journal.claim((out / REPAIR_FOLDER / one for one in _FOLDERS), whole_folders=True)
        Manifest(generator="repair", complete=False).write(out)
        executor.check_workers([lock.file, *source.first_files], [])
        work = RunFolder(out / REPAIR_FOLDER / "work", run)
        try:
            again = ingest_again(source, work, settings, executor, document.dataset)
            copying, evidence = plan_repair(again, run, document, choices, out / PAGE)
        except InputError:
            journal.clear(but_the_page=True)
            raise
        plan = copying.plan
        if preview:
            journal.clear(but_the_page=True)
            told = {"method": plan.choice.method, "why": plan.choice.why, "warnings": plan.warnings}
            return {"finding": plan.choice.finding.id, **told}
        executor.call(write_listing, again.samples, plan, evidence, out / LISTING)
        audited, manifest = copying.write(journal)
        fresh = _for_the_output(settings, source, manifest)
        progress.note("Auditing the repaired data")
        run_audit(open_source(audited, None, None, fresh.data), out / AUDIT, fresh, progress)
        after = read_document(out / AUDIT)
        summary = executor.call(summary_of, again.samples, plan, document, after)
        for scratch in (work.root, out / AUDIT / "stages"):
            scratch.remove()
        (out / SUMMARY).write_json(summary.model_dump(mode="json"))
        journal.close()
    return summary.model_dump(mode="json")


def _require_apart(out: Location, source: Source) -> None:
    if any(folder.holds(out) for folder in source.folders):
        raise InputError(f"{out} lies inside the source, which a repair never touches. Move --out.")
    if any(out.holds(one) for one in source.first_files):
        raise InputError(f"{out} holds the source, which a repair never touches. Move --out.")


def _for_the_output(settings: Settings, source: Source, manifest: Manifest) -> Settings:
    """Other folds than those that chose the rows."""
    update: dict[str, Any] = {"image_size": None, "slices": ()}
    if source.given[0] is None and any(".npz" in str(one.tables) for one in manifest.sources):
        update |= dict.fromkeys(["image", "label", "object_mask"])  # arrays have standard names
    data = settings.data.model_copy(update=update)
    return settings.model_copy(update={"data": data, "seed": (settings.seed + 1) % 2**31})
