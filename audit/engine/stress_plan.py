"""Before a model is tried: its rows, each cue's side on them, and the edits to make."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from audit.data.parts import Part, Source, is_in_memory
from audit.data.rows import raw_rows
from audit.data.samples import Samples
from audit.engine.context import Context
from audit.engine.pipeline import views_of
from audit.engine.repair_plan import evidence_of
from audit.engine.stress_handles import handle_of, hull_view
from audit.engine.tasks import map_tasks, on_worker
from audit.findings.finding import Finding
from audit.findings.views import MANY_CLASSES, view_of
from audit.images.objects import OBJECT
from audit.report.document import Document
from audit.storage import Location
from audit.stressing.cases import NO_DONOR, Pairing, paired, stored_samples, training_sample
from audit.stressing.handles import Handle
from audit.stressing.tester import Material

_ROWS_FOR_PROBES = 20_000
_LENDERS = 600


@dataclass(frozen=True)
class Rows:
    samples: Samples  # a part of the run's, large enough to fit probes on
    scored: np.ndarray
    lenders: np.ndarray


def rows_for(context: Context, scored: np.ndarray, scratch: Location) -> Rows:
    samples, seed = context.samples, context.settings.seed
    own = samples.folds[scored[0]] >= 0
    lenders = scored if own else training_sample(samples, _LENDERS, seed)
    fitted = samples.balanced(samples.training_rows(), _ROWS_FOR_PROBES, seed)
    kept = np.unique(np.concatenate([scored, lenders, fitted]))
    part = replace(samples, index_file=scratch / "index.parquet")
    on_worker(_write_part, samples, kept, part.index_file)
    return Rows(part, np.searchsorted(kept, scored), np.searchsorted(kept, lenders))


def _write_part(samples: Samples, rows: np.ndarray, file: Location) -> None:
    file.write_table(samples.index_file.read_table().take(rows))


def sides_of(
    context: Context, document: Document, findings: Sequence[Finding], samples: Samples
) -> dict[str, np.ndarray]:
    """By finding: 1 where its probe gives the row's label, -1 where it speaks against it."""
    from audit.findings.evidence import misleads

    views = views_of(context, document.marks) if len(samples.classes) <= MANY_CLASSES else []
    probed = {one.id: view for one in findings if (view := view_of(one, views))}
    wanted = views and document.hull and any(one.id == "hull" for one in findings)
    if wanted and (view := hull_view(document, context.folder.root, views)):
        probed["hull"] = view
    pieces = [(view, samples, context.settings.seed) for view in probed.values()]
    sides = {}
    found = map_tasks(evidence_of, pieces, context.progress, "Weighing each row")
    for name, cue in zip(probed, found, strict=True):
        own = cue[np.arange(len(cue)), samples.labels]
        agrees = (own >= cue.max(axis=1)) & (own > 1 / cue.shape[1] + 1e-6)
        sides[name] = agrees.astype(int) - misleads(cue, samples.labels)
    return sides


def plan_edits(
    context: Context,
    document: Document,
    source: Source,
    findings: Sequence[Finding],
    rows: Rows,
    sides: dict[str, np.ndarray],
    scratch: Location,
) -> tuple[Material, dict[str, Pairing]]:
    columns = context.modality.columns("whole") + [OBJECT] * context.settings.data.has_objects
    run, seed = context.folder.root, context.settings.seed
    planned = on_worker(_handles, document, run, findings, rows, columns, sides, seed)
    pairings = {name: pairing for name, (_, pairing) in planned.items()}
    donors = [row for one in pairings.values() for row in (one.other, one.own)]
    needed = np.setdiff1d(np.concatenate([rows.scored, *donors]), [NO_DONOR])
    originals = {}
    if source.kind == "image":
        originals = _originals(context, source, rows.samples, needed, scratch)
    handles = {name: handle for name, (handle, _) in planned.items()}
    return Material(source.kind, rows.samples, needed, columns, originals, handles), pairings


def _handles(
    document: Document,
    run: Location,
    findings: Sequence[Finding],
    rows: Rows,
    columns: list[str],
    sides: dict[str, np.ndarray],
    seed: int,
) -> dict[str, tuple[Handle, Pairing]]:
    needed = np.union1d(rows.scored, rows.lenders)
    seen = dict(zip(needed.tolist(), stored_samples(rows.samples, needed, columns), strict=True))
    training, planned = [seen[row] for row in rows.lenders.tolist()], {}
    for finding in findings:
        if handle := handle_of(finding, document, run, training):
            lenders = rows.lenders
            lenders = lenders[sides[finding.id][lenders] == 1] if finding.id in sides else lenders
            pairing = paired(handle, seen, rows.samples.labels, rows.scored, lenders, seed)
            planned[finding.id] = handle, pairing
    return planned


def _originals(
    context: Context, source: Source, samples: Samples, rows: np.ndarray, scratch: Location
) -> dict[int, Location]:
    wanted = dict(zip(samples.take(rows, ["place"])[0].to_pylist(), rows.tolist(), strict=True))
    in_files = [(part, wanted, scratch) for part in source.parts if not is_in_memory(part)]
    found = map_tasks(_files_of, in_files, context.progress, "Gathering the originals")
    found += [_files_of(part, wanted, scratch) for part in source.parts if is_in_memory(part)]
    return {row: file for files in found for row, file in files.items()}


def _files_of(part: Part, wanted: dict[str, int], scratch: Location) -> dict[int, Location]:
    files = {}
    for record, _ in raw_rows(part):
        if (row := wanted.get(record["place"])) is None:
            continue
        if "image" in record:
            files[row] = scratch / f"{row}.image"
            files[row].write_bytes(record["image"])
        else:
            files[row] = part.root.listed(record["image_path"])
    return files
