"""From a plan to the new dataset, a shard's rows at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from audit.checks.near_duplicates.listing import SPLITS
from audit.data.choices.keys import READINGS, way_of
from audit.data.names import REPAIR_FOLDER
from audit.data.samples import Samples, part_of
from audit.data.spreadsheet import write_spreadsheet
from audit.findings.weighed_rows import WeighedRows
from audit.learning.run import Run
from audit.repairing.planning import Plan
from audit.repairing.selection import drawn_by
from audit.repairing.writing import Kept, Output, write_part
from audit.storage import Location

_KEPT, _MISLEADING, _DRAWN = "kept", "misleading", "drawn"


@dataclass(frozen=True)
class _Chosen:
    """The rows of one of the source's parts that go to one output, in their order."""

    files: Sequence[Location]
    output: str

    def __iter__(self) -> Iterator[Kept]:
        for table in (one.read_table([*Kept._fields, self.output]) for one in self.files):
            own = table.filter(table[self.output])
            yield from map(Kept, *(own[name].to_pylist() for name in Kept._fields))


def apply_plan(
    run: Run, plan: Plan, evidence: Mapping[str, WeighedRows], out: Location
) -> Location:
    """Returns the folder whose audit shows what the repair did."""
    samples, parts, method = run.samples, run.source.parts, plan.choice.method
    files = [plan.file.parent / one.name for one in samples.shards]
    given = (samples, plan, evidence, run.settings.seed, files, out / REPAIR_FOLDER / "rows.csv")
    ((names, by_split),) = run.executor.map(_list_fates, [given], "Listing the rows")
    way: str | None = run.settings.data.answers
    if method == "shuffle" and not way:
        way = run.executor.call(_way_of_keys, samples)
    usual = Output(out, plan.edit, method == "weights", by_split, None, way, run.dataset.scale)
    outputs = {name: replace(usual, split=name) for name in SPLITS} | {
        _KEPT: usual,
        _DRAWN: replace(usual, folder=out / REPAIR_FOLDER / _DRAWN, weighted=False),
        # As they were, since they are for testing models that may have learned the cue.
        _MISLEADING: Output(out / REPAIR_FOLDER / _MISLEADING, scale=usual.scale),
    }
    of_part = defaultdict(list)
    for file in files:
        of_part[part_of(file)].append(file)
    pieces = [
        (part, number, len(parts) == 1 and not one.split, one, _Chosen(of_part[number], name))
        for name in names
        for one in [outputs[name]]
        for number, part in enumerate(parts)
    ]
    run.executor.map_parts(write_part, pieces, "Writing the repaired data")
    return outputs[_DRAWN if _DRAWN in names else _KEPT].folder


def _way_of_keys(samples: Samples) -> str:
    return way_of(samples.take(np.arange(len(samples.labels)), [READINGS])[0])


def _list_fates(
    samples: Samples,
    plan: Plan,
    evidence: Mapping[str, WeighedRows],
    seed: int,
    files: Sequence[Location],
    listing: Location,
) -> tuple[list[str], bool]:
    """Writes a file for each shard, and the spreadsheet. Gives the outputs, and whether the
    source has splits."""
    fates, labels = plan.fates(), samples.labels
    outputs = {_KEPT: fates.kept}
    if fates.splits is not None:
        outputs = {name: fates.splits == at for at, name in enumerate(SPLITS)}
    if fates.misleading.any():
        outputs[_MISLEADING] = fates.misleading
    if plan.choice.method == "weights":
        training, outputs[_DRAWN] = samples.folds >= 0, fates.kept.copy()
        outputs[_DRAWN][training] &= drawn_by(fates.weights[training], seed)
    ids = samples.index_file.read_table(["id"])["id"]
    facts = pa.table({"id": ids, "label": labels, "weight": fates.weights} | outputs)
    for number, file in enumerate(files):
        rows = samples.in_shard(number)
        places = samples.take(rows, ["place"])[0] if len(rows) else pa.array([], pa.string())
        file.write_table(
            facts.slice(rows[0] if len(rows) else 0, len(rows)).append_column("place", places)
        )
    columns = {"id": ids, "label": pa.array(samples.classes).take(labels), "kept": fates.kept}
    columns |= {"weight": fates.weights, "misleading": fates.misleading}
    if fates.splits is not None:
        columns["split"] = pa.array(SPLITS).take(fates.splits)
    for name, weighed in evidence.items():
        columns[name] = weighed.of(samples)[np.arange(len(labels)), labels]
    write_spreadsheet(listing, pa.table(columns))
    return list(outputs), bool(samples.supplied())
