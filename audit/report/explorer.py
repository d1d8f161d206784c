"""What the page's explorer is given: the run's table of rows, cut to what can be mailed."""

import json
from typing import Any

import pyarrow.compute as pc

from audit.data.columns import METADATA_PREFIX
from audit.data.task import TASKS
from audit.findings.causes import Cause
from audit.report import wording
from audit.report.document import Document, is_private
from audit.storage import Location

EXPLORER_FILE, PAGE_ROWS = "explorer.parquet", "explorer.json"  # all rows, and the page's
COPIES = "copies"  # a number that a row shares with its copies
RANK = "rank"  # from the most telling row
SAMPLE = "sample"  # as JSON, or null where there was no room
HAS, SIDE, OWN = "has:", "side:", "own:"  # each before a cause's id
SAMPLE_BYTES, _FIGURE_BYTES, _MOST_ROWS = 5_000_000, 2_000_000, 20_000


def write_page_rows(file: Location, every_row: Location) -> None:
    """On a worker, so that the driver reads no more than the page will hold."""
    table = every_row.read_table()
    some = table.drop_columns(SAMPLE).slice(0, 200).to_pydict()
    fitting = _FIGURE_BYTES * len(some["id"]) // len(json.dumps(some))
    table = table.filter(pc.less(table[RANK], min(fitting, _MOST_ROWS)))
    file.write_bytes(json.dumps(table.to_pydict()).encode())


def explorer_data(run: Location, document: Document, whole: bool = False) -> dict[str, Any] | None:
    """None for a private report, and for a run that has no such table."""
    file = run / (EXPLORER_FILE if whole else PAGE_ROWS)
    if is_private(document) or not file.exists():
        return None
    columns = file.read_table().to_pydict() if whole else file.read_json()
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
            one.name: _outcomes(columns["id"], one.right, one.wrong)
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


def _outcomes(ids: list[str], right: list[str], wrong: list[str]) -> list[int | None]:
    known = dict.fromkeys(right, 1) | dict.fromkeys(wrong, 0)
    return list(map(known.get, ids))
