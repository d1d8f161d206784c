"""The stage that finds the edited copies among all rows."""

import numpy as np
import pyarrow as pa

from audit.checks.field_types import type_of
from audit.checks.near_duplicates.pairs import columns_of
from audit.data.samples import Samples
from audit.data.task import Task
from audit.runs.executor import Executor
from audit.runs.stages import Stage
from audit.storage import Location

PAIRS_FILE = "pairs.parquet"
VERSION = 1


def find_copies(executor: Executor, samples: Samples, task: Task, stage: Stage[None]) -> None:
    if not stage.done():
        scratch = stage.folder / "scratch"
        pairs, similarities = type_of(task).copies(executor, samples, task, scratch)
        executor.call(write_pairs, samples, pairs, similarities, stage.folder / PAIRS_FILE)
        stage.commit(None)
        scratch.remove()


def write_pairs(
    samples: Samples, pairs: np.ndarray, similarities: np.ndarray, file: Location
) -> None:
    """The surest first, and ties by content, since families are formed in this order."""
    order = np.lexsort((*np.sort(samples.digests[pairs], axis=1).T, -similarities))
    columns = {"first": pairs[:, 0], "second": pairs[:, 1], "similarity": similarities}
    file.write_table(pa.table(columns).take(order))


def read_pairs(file: Location) -> tuple[np.ndarray, np.ndarray]:
    *ends, similarities = columns_of(file.read_table())
    return np.column_stack(ends), similarities
