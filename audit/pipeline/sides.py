"""Rows with an image and text. Each side gets all of its own checks, and one report has both."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from audit.checks import active, sections
from audit.checks.base import Check
from audit.data.columns import keys_of
from audit.data.parts import Source, TablePart
from audit.errors import InputError
from audit.findings.finding import Finding, ranked, verdict_of
from audit.findings.skips import Skip, could_not_run, does_not_apply, excused, waiving
from audit.learning.run import Run
from audit.pipeline.exploring import join_explorers
from audit.pipeline.ingest import ingest
from audit.pipeline.measuring import Audit, Measured, decided
from audit.report.document import EVIDENCE_FILE
from audit.report.explorer import EXPLORER_FILE, PAGE_ROWS, write_page_rows
from audit.settings import without_networks
from audit.stats.decide import STATUSES
from audit.storage import Location

IMAGES = "images"
# They read what both sides share, or only repeat another check.
_OF_THE_ROW = ("duplicates", "near_duplicates", "groups", "metadata", "custom", "hull")
_REMEDY = "To test or repair this, audit the images by themselves: give --image and --label alone."


def audit_sides(texts: Run, checks: Sequence[Check]) -> Audit:
    images, measured = _image_side(texts), Measured(texts, checks)
    if isinstance(images, Skip):
        whole = measured.audit(decided([measured]))
        return _with(whole, excused([images.of(IMAGES)], texts.settings))
    own = [one for one in active(images.task, images.settings) if one.name not in _OF_THE_ROW]
    decisions = decided([measured, pictures := Measured(images, own)])
    return _merged(texts, measured.audit(decisions), pictures.audit(decisions))


def _image_side(texts: Run) -> Run | Skip:
    if texts.task.has_options:
        return does_not_apply("An image alone cannot tell which of an item's options is right.")
    # The texts have settled which rows count, and any of those may lack its image.
    data = texts.settings.data.model_copy(update={"max_unreadable": 1})
    settings = without_networks(texts.settings).model_copy(update={"data": data})
    try:
        return ingest(
            _of_images(texts.source), texts.folder, settings, texts.executor, texts.budget
        )
    except InputError as error:
        texts.progress.note(f"Warning: {error}")  # it can quote a cell, so no report keeps it
        why = "The images are absent, or too few can be read, so only the text was audited."
        return could_not_run(why, "If they lie elsewhere, set data.image_folder.", waiving(IMAGES))


def _of_images(source: Source) -> Source:
    parts = []
    for part in source.parts:
        assert isinstance(part, TablePart)
        task = part.columns.task
        texts = {key for one in task.fields for key in keys_of(one)}
        names = {key: one for key, one in part.columns.names.items() if key not in texts}
        columns = replace(part.columns, task=task.other_side, names=names)
        parts.append(replace(part, columns=columns))
    return replace(source, task=source.task.other_side, parts=tuple(parts))


def _merged(run: Run, texts: Audit, images: Audit) -> Audit:
    document, other = texts.document, images.document
    kept = [one for one in other.findings if one.check not in _OF_THE_ROW]
    ids = {one.id: one.id for one in other.findings}
    ids |= {one.id: f"{one.id}@{IMAGES}" for one in document.findings if one.id in ids}
    for cause in other.causes:
        cause.finding, cause.explains = ids[cause.finding], [ids[one] for one in cause.explains]
        cause.repairable, cause.next_step = False, f"{cause.next_step} {_REMEDY}"
    causes = [*document.causes, *other.causes]
    document.causes = sorted(causes, key=lambda one: STATUSES.index(one.status))
    for section in (one for one in sections() if one.of(other) and not one.of(document)):
        setattr(document, section.key, section.of(other))
    told, dataset = other.dataset, document.dataset
    dataset.image_size, dataset.pixel_range = told.image_size, told.pixel_range
    for own, others in ((dataset.readings, told.readings), (dataset.notes, told.notes)):
        own += [f"For the images: {one}" for one in others if one not in own]
    files = images.files | texts.files
    for name, join in ((EVIDENCE_FILE, _write_evidence), (EXPLORER_FILE, join_explorers)):
        if name in texts.files and name in images.files:
            files[name] = run.stage("causes", 1, type(None)).folder / f"both-{name}"
            run.executor.call(join, files[name], texts.files[name], images.files[name], ids)
    if PAGE_ROWS in files:
        run.executor.call(write_page_rows, files[PAGE_ROWS], files[EXPLORER_FILE])
    findings = [one.model_copy(update={"id": ids[one.id], "within": IMAGES}) for one in kept]
    return _with(replace(texts, files=files), findings)


def _with(audit: Audit, findings: Sequence[Finding]) -> Audit:
    audit.document.findings = ranked([*audit.document.findings, *findings])
    audit.document.verdict = verdict_of(audit.document.findings, learned=True)
    return audit


def _write_evidence(file: Location, texts: Location, images: Location, ids: dict[str, str]) -> None:
    table = images.read_table()
    named = pa.array(map(ids.__getitem__, table["finding"].to_pylist()), pa.string())
    file.write_table(pa.concat_tables([texts.read_table(), table.set_column(1, "finding", named)]))
