"""A whole repair: read the run's data again, plan, write the new dataset, and audit that."""

from collections.abc import Sequence
from typing import Any

from audit import engine
from audit.commands.run import run_audit
from audit.data.names import REPAIR_FOLDER
from audit.data.parts import Source
from audit.data.sources import MANIFEST, open_source
from audit.data.task import TASKS
from audit.errors import InputError
from audit.pipeline.earlier import audited_document, ingest_again, reopened, stored_settings
from audit.repairing.applying import apply_plan
from audit.repairing.choice import candidates
from audit.repairing.preview import PREVIEW
from audit.repairing.steps import plan_repair
from audit.repairing.summary import summary_of
from audit.report.document import read_document
from audit.runs.folder import RunFolder
from audit.runs.lock import PREFIX, Lock, is_unused
from audit.runs.progress import Progress
from audit.settings import Settings
from audit.storage import Location

SUMMARY = f"{REPAIR_FOLDER}/repair.json"
PAGE = f"{REPAIR_FOLDER}/{PREVIEW}"
AUDIT = f"{REPAIR_FOLDER}/audit"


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
    choices = candidates(document.findings, TASKS[document.dataset.kind], finding, method)
    settings = stored_settings(run, document.dataset.image_size)
    source = reopened(run, sources, settings)
    _require_free(out, source)
    with Lock(out) as lock, engine.on_ray(address, settings, progress) as executor:
        _clear(out)
        (out / MANIFEST).write_json({"generator": "repair", "format_version": 1, "complete": False})
        executor.check_workers([lock.file, *source.first_files], [])
        work = RunFolder(out / REPAIR_FOLDER / "work", run)
        try:
            again = ingest_again(source, work, settings, executor, document.dataset)
            plan, evidence = plan_repair(again, run, document, choices, out / PAGE)
        except InputError:
            _leave_the_page(out)
            raise
        if preview:
            _leave_the_page(out)
            told = {"method": plan.choice.method, "why": plan.choice.why, "warnings": plan.warnings}
            return {"finding": plan.choice.finding.id, **told}
        audited = apply_plan(again, plan, evidence, out)
        (out / MANIFEST).write_json({"generator": "repair", "format_version": 1, "complete": True})
        fresh = _for_the_output(settings)
        progress.note("Auditing the repaired data")
        run_audit(open_source(audited, None, None, fresh.data), out / AUDIT, fresh, progress)
        after = read_document(out / AUDIT)
        summary = executor.call(summary_of, again.samples, plan, document, after)
        for scratch in (work.root, out / AUDIT / "stages"):
            scratch.remove()
        (out / SUMMARY).write_json(summary.model_dump(mode="json"))
    return summary.model_dump(mode="json")


def _require_free(out: Location, source: Source) -> None:
    if any(f"{out}/".startswith(f"{folder}/") for folder in source.folders):
        raise InputError(f"{out} lies inside the source, which a repair never touches. Move --out.")
    manifest = out / MANIFEST
    unfinished = out.is_folder() and manifest.exists() and b'"repair"' in manifest.read_bytes()
    if not (is_unused(out) or _holds_only_the_page(out)) and (
        not unfinished or (out / SUMMARY).exists()
    ):
        raise InputError(
            f"{out} is in use, so it was left alone. Give --out a new or empty folder."
        )


def _holds_only_the_page(out: Location) -> bool:
    folders = (out, out / REPAIR_FOLDER) if (out / PAGE).exists() else ()
    names = [one.base_name for folder in folders for one in folder.entries()]
    return [one for one in names if not one.startswith(PREFIX)] == [REPAIR_FOLDER, PREVIEW]


def _leave_the_page(out: Location) -> None:
    page = (out / PAGE).read_bytes() if (out / PAGE).exists() else None
    _clear(out)
    if page:
        (out / PAGE).write_bytes(page)


def _clear(out: Location) -> None:
    # The manifest goes last, so that an interrupted clearing is still known as a repair's.
    for name in sorted((one.base_name for one in out.entries()), key=lambda name: name == MANIFEST):
        if not name.startswith(PREFIX):
            (out / name).remove()


def _for_the_output(settings: Settings) -> Settings:
    """Other folds than those that chose the rows. Regions of objects no longer line up."""
    update: dict[str, Any] = dict.fromkeys(
        ["object_mask", "object_box", "image_size", "image_folder"]
    )
    update |= {"encoding": "utf-8", "slices": (), "columns": ()}
    intent = {"rule_out": tuple(one for one in settings.intent.rule_out if one != "background")}
    return settings.model_copy(
        update={
            "data": settings.data.model_copy(update=update),
            "intent": settings.intent.model_copy(update=intent),
            "seed": (settings.seed + 1) % 2**31,
        }
    )
