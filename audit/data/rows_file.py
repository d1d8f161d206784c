"""What became of each row: its class and use, or why it was skipped."""

from itertools import compress

import numpy as np
import pyarrow as pa

from audit.data.index import LABEL_SET, Index
from audit.data.samples import from_vectors
from audit.data.splits import Role
from audit.errors import InputError
from audit.storage import Location

ROWS_FILE = "rows.parquet"


def write_rows(file: Location, index: Index) -> None:
    roles = index.table["role"]
    splits = ["train" if role <= Role.HELD_OUT else role.name.lower() for role in Role]
    used = pa.table(
        {
            "id": index.table["id"],
            "label": written_labels(index),
            "split": pa.array(splits).take(roles),
            "role": pa.array([role.name.lower() for role in Role]).take(roles),
            "group": index.table["group"],
        }
    )
    skipped = index.skipped.select(["id", "reason"]).rename_columns(["id", "skipped"])
    file.write_table(pa.concat_tables([used, skipped], promote_options="default"))


def written_labels(index: Index) -> pa.Array:
    if not index.labels:
        return pa.array(index.classes).take(index.table["label"].combine_chunks())
    sets, rows = np.unique(from_vectors(index.table[LABEL_SET]), axis=0, return_inverse=True)
    return pa.array(["|".join(compress(index.labels, one)) for one in sets]).take(rows.ravel())


def read_rows(run: Location) -> pa.Table:
    if not (run / ROWS_FILE).exists():
        raise InputError(f"{run} has no {ROWS_FILE}. Repeat the run's command to write it.")
    return (run / ROWS_FILE).read_table()
