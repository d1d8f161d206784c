"""What the page's explorer is given: the run's table of rows, cut to what can be mailed."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from audit.data.columns import METADATA_PREFIX
from audit.data.task import TASKS
from audit.findings.causes import Cause
from audit.report import wording
from audit.report.document import Document, is_private
from audit.storage import Location

EXPLORER_FILE = "explorer.parquet"
COPIES = "copies"  # a number that a row shares with its copies
RANK = "rank"  # from the most telling row
SAMPLE = "sample"  # as JSON, or null where there was no room
HAS, SIDE, OWN = "has:", "side:", "own:"  # each before a cause's id
SAMPLE_BYTES, _FIGURE_BYTES, _MOST_ROWS = 5_000_000, 2_000_000, 20_000


def explorer_data(run: Location, document: Document, whole: bool = False) -> dict[str, Any] | None:
    """None for a private report, and for a run that has no such table."""
    if is_private(document) or not (run / EXPLORER_FILE).exists():
        return None
    table = (run / EXPLORER_FILE).read_table()
    if not whole:
        some = table.drop_columns(SAMPLE).slice(0, 200).to_pydict()
        fitting = _FIGURE_BYTES * len(some["id"]) // len(json.dumps(some))
        table = table.filter(pc.less(table[RANK], min(fitting, _MOST_ROWS)))
    columns = table.to_pydict()
    return {
        "total": document.dataset.rows,
        "items": TASKS[document.dataset.kind].has_options,
        "classes": list(document.dataset.classes),
        "served": whole,
        **{name: columns[name] for name in ("id", "label", "split", COPIES, RANK)},
        "samples": [one and json.loads(one) for one in columns[SAMPLE]],
        "facts": {
            name.removeprefix(METADATA_PREFIX): values
            for name, values in columns.items()
            if name.startswith(METADATA_PREFIX)
        },
        "causes": [
            _cause(one, columns, run) for one in document.causes if HAS + one.finding in columns
        ],
        "models": {
            one.name: _outcomes(table["id"], one.right, one.wrong)
            for one in document.stress
            if one.right or one.wrong
        },
    }


def _cause(cause: Cause, columns: dict[str, list], run: Location) -> dict[str, Any]:
    name = cause.finding
    return {
        "id": name,
        "counted": cause.counted,
        "command": wording.repair_command(cause, str(run)),
        "waiver": wording.waiver_setting(cause),
        **{kind.rstrip(":"): columns[kind + name] for kind in (HAS, SIDE, OWN)},
    }


def _outcomes(ids: pa.ChunkedArray, right: list[str], wrong: list[str]) -> list[int | None]:
    known = dict.fromkeys(right, 1) | dict.fromkeys(wrong, 0)
    return list(map(known.get, ids.to_pylist()))
