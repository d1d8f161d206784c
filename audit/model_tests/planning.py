"""Before a model is tried: its rows, each cue's side on them, and the edits to make."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from audit.checks import evidence_of
from audit.checks.base import Cue
from audit.checks.handles.base import Handle
from audit.checks.handles.images import Region
from audit.checks.handles.stored import stored_samples
from audit.checks.handles.texts import Alone
from audit.data.parts import Part
from audit.data.rows import raw_rows
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.views import MANY_CLASSES
from audit.learning.run import Run
from audit.model_tests.cases import NO_DONOR, Pairing, paired, training_sample
from audit.model_tests.tester import Material
from audit.storage import Location

_ROWS_FOR_PROBES = 20_000
LENDERS, _MOST_DRAWS = 600, 5


@dataclass(frozen=True)
class Rows:
    samples: Samples  # a part of the run's, large enough to fit probes on
    scored: np.ndarray
    lenders: np.ndarray
    in_the_run: np.ndarray  # where each row of the part is


def rows_for(run: Run, scored: np.ndarray, editable: np.ndarray, scratch: Location) -> Rows:
    samples, seed = run.samples, run.settings.seed
    own = samples.folds[scored[0]] >= 0
    lenders = scored if own else training_sample(samples, editable, LENDERS, seed)
    fitted = samples.balanced(samples.training_rows(), _ROWS_FOR_PROBES, seed)
    kept = np.unique(np.concatenate([scored, lenders, fitted]))
    part = replace(samples, index_file=scratch / "index.parquet")
    run.executor.call(samples.write_rows, kept, part.index_file)
    return Rows(part, np.searchsorted(kept, scored), np.searchsorted(kept, lenders), kept)


def sides_of(run: Run, cues: Mapping[str, Cue], rows: Rows) -> dict[str, np.ndarray]:
    """By finding: 1 where its probe gives the row's label, -1 where it speaks against it."""
    from audit.findings.evidence import misleads

    samples, sides = rows.samples, {}
    if len(samples.classes) > MANY_CLASSES:
        return {}
    options = samples.options(everything := np.arange(len(samples.labels)))
    even = 1 / (len(samples.classes) if options is None else options)
    for name, found in evidence_of(replace(run, samples=samples), cues, rows.in_the_run).items():
        cue = found.of(samples)
        own = cue[everything, samples.labels]
        agrees = (own >= cue.max(axis=1)) & (own > even + 1e-6)
        sides[name] = agrees.astype(int) - misleads(cue, samples.labels, options)
    return sides


def plan_edits(
    run: Run,
    cues: Mapping[str, Cue],
    causes: Mapping[str, str],
    rows: Rows,
    sides: dict[str, np.ndarray],
    scratch: Location,
    limit: int,
) -> tuple[Material, dict[str, Pairing]]:
    # Much of the noise comes from the donors, so fewer rows than asked for get several each.
    draws = min(limit // len(rows.scored), _MOST_DRAWS)
    given = (cues, causes, rows, run.task, sides, draws, run.settings.seed)
    handles, apart_from, pairings = run.executor.call(_handles, *given)
    donors = [row.ravel() for one in pairings.values() for row in (one.other, one.own)]
    needed = np.setdiff1d(np.concatenate([rows.scored, *donors]), [NO_DONOR])
    shown = run.task.has_images or run.task.beside
    originals = _originals(run, rows.samples, needed, scratch) if shown else {}
    return Material(
        run.task, rows.samples, needed, originals, run.dataset.scale, handles, apart_from
    ), pairings


def _handles(
    cues: Mapping[str, Cue],
    causes: Mapping[str, str],
    rows: Rows,
    task: Task,
    sides: dict[str, np.ndarray],
    draws: int,
    seed: int,
) -> tuple[dict[str, Handle], dict[str, list[str]], dict[str, Pairing]]:
    needed = np.union1d(rows.scored, rows.lenders)
    seen = dict(zip(needed.tolist(), stored_samples(rows.samples, needed, task), strict=True))
    training = [seen[row] for row in rows.lenders.tolist()]
    made = {name: cue.handle(training) for name, cue in cues.items() if cue.handle}
    handles = {name: one for name, one in made.items() if one}
    # A swapped background would bring another cause's mark along, and be blamed for it.
    foreign = [name for name, one in handles.items() if one.foreign]
    apart_from = {
        name: [other for other in foreign if causes[other] != causes[name]]
        * (isinstance(one, Region | Alone) and not one.foreign)
        for name, one in handles.items()
    }
    pairings = {}
    for name, handle in handles.items():
        lenders = rows.lenders
        for typical in filter(sides.__contains__, [name, *apart_from[name]]):
            lenders = lenders[sides[typical][lenders] >= (typical == name)]
        given = (handle, seen, rows.samples.labels, rows.scored, lenders, seed)
        pairings[name] = paired(*given, task.has_options, draws if causes[name] == name else 1)
    return handles, apart_from, pairings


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
        if record.get("image"):
            files[row] = scratch / f"{row}.image"
            files[row].write_bytes(record["image"])
        elif record.get("image_path") and part.root.listed(record["image_path"]).exists():
            files[row] = part.root.listed(record["image_path"])
    return files
