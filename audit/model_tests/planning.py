"""Before a model is tried: its rows, each cue's side on them, and the edits to make."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from audit.checks.base import Cue
from audit.checks.handles import Handle
from audit.data.parts import Part
from audit.data.rows import raw_rows
from audit.data.samples import Samples
from audit.findings.probing import row_evidence
from audit.findings.views import MANY_CLASSES
from audit.images.objects import OBJECT
from audit.learning.run import Run
from audit.model_tests.cases import NO_DONOR, Pairing, paired, stored_samples, training_sample
from audit.model_tests.tester import Material
from audit.storage import Location

_ROWS_FOR_PROBES = 20_000
_LENDERS = 600


@dataclass(frozen=True)
class Rows:
    samples: Samples  # a part of the run's, large enough to fit probes on
    scored: np.ndarray
    lenders: np.ndarray


def rows_for(run: Run, scored: np.ndarray, scratch: Location) -> Rows:
    samples, seed = run.samples, run.settings.seed
    own = samples.folds[scored[0]] >= 0
    lenders = scored if own else training_sample(samples, _LENDERS, seed)
    fitted = samples.balanced(samples.training_rows(), _ROWS_FOR_PROBES, seed)
    kept = np.unique(np.concatenate([scored, lenders, fitted]))
    part = replace(samples, index_file=scratch / "index.parquet")
    run.executor.call(_write_part, samples, kept, part.index_file)
    return Rows(part, np.searchsorted(kept, scored), np.searchsorted(kept, lenders))


def _write_part(samples: Samples, rows: np.ndarray, file: Location) -> None:
    file.write_table(samples.index_file.read_table().take(rows))


def sides_of(run: Run, cues: Mapping[str, Cue], samples: Samples) -> dict[str, np.ndarray]:
    """By finding: 1 where its probe gives the row's label, -1 where it speaks against it."""
    from audit.findings.evidence import misleads

    views = {name: one.view for name, one in cues.items() if len(samples.classes) <= MANY_CLASSES}
    sides = {}
    for name, cue in row_evidence(replace(run, samples=samples), views).items():
        own = cue[np.arange(len(cue)), samples.labels]
        agrees = (own >= cue.max(axis=1)) & (own > 1 / cue.shape[1] + 1e-6)
        sides[name] = agrees.astype(int) - misleads(cue, samples.labels)
    return sides


def plan_edits(
    run: Run, cues: Mapping[str, Cue], rows: Rows, sides: dict[str, np.ndarray], scratch: Location
) -> tuple[Material, dict[str, Pairing]]:
    columns = run.modality.columns("whole") + [OBJECT] * run.settings.data.has_objects
    planned = run.executor.call(_handles, cues, rows, columns, sides, run.settings.seed)
    pairings = {name: pairing for name, (_, pairing) in planned.items()}
    donors = [row for one in pairings.values() for row in (one.other, one.own)]
    needed = np.setdiff1d(np.concatenate([rows.scored, *donors]), [NO_DONOR])
    originals = _originals(run, rows.samples, needed, scratch) if run.task.has_images else {}
    handles = {name: handle for name, (handle, _) in planned.items()}
    return Material(run.task, rows.samples, needed, columns, originals, handles), pairings


def _handles(
    cues: Mapping[str, Cue], rows: Rows, columns: list[str], sides: dict[str, np.ndarray], seed: int
) -> dict[str, tuple[Handle, Pairing]]:
    needed = np.union1d(rows.scored, rows.lenders)
    seen = dict(zip(needed.tolist(), stored_samples(rows.samples, needed, columns), strict=True))
    training, planned = [seen[row] for row in rows.lenders.tolist()], {}
    for name, cue in cues.items():
        if cue.handle and (handle := cue.handle(training)):
            lenders = rows.lenders
            lenders = lenders[sides[name][lenders] == 1] if name in sides else lenders
            pairing = paired(handle, seen, rows.samples.labels, rows.scored, lenders, seed)
            planned[name] = handle, pairing
    return planned


def _originals(
    run: Run, samples: Samples, rows: np.ndarray, scratch: Location
) -> dict[int, Location]:
    wanted = dict(zip(samples.take(rows, ["place"])[0].to_pylist(), rows.tolist(), strict=True))
    pieces = [(part, wanted, scratch) for part in run.source.parts]
    found = run.executor.map_parts(_files_of, pieces, "Gathering the originals")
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
