"""Runs a function over pieces of work with Ray Data."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import ray.data

from audit.engine.runtime import cluster_size
from audit.errors import InputError
from audit.report.progress import Progress

Result = TypeVar("Result")


def map_tasks(
    function: Callable[..., Result],
    pieces: Sequence[tuple],
    progress: Progress,
    title: str,
    on_gpu: bool = False,
) -> list[Result]:
    """`function(*piece)` for each piece, in the pieces' order. It may be retried, so whatever it
    writes must have a name that follows from its piece."""
    if not pieces:
        return []
    items = [
        {"number": n, "call": pickle.dumps((function, piece))} for n, piece in enumerate(pieces)
    ]
    results = {}
    with progress.stage(title, len(pieces)) as advance:
        dataset = ray.data.from_items(items, override_num_blocks=len(items)).map(
            _call, num_cpus=1, num_gpus=min(cluster_size()[1], 1) if on_gpu else 0
        )
        for batch in dataset.iter_batches(
            batch_size=None, batch_format="pyarrow", prefetch_batches=0
        ):
            for row in batch.to_pylist():
                results[row["number"]] = result = pickle.loads(row["result"])
                if isinstance(result, InputError):
                    raise result
                advance(1)
    return [results[number] for number in range(len(pieces))]


def _call(item: dict[str, Any]) -> dict[str, Any]:
    function, piece = pickle.loads(item["call"])
    try:
        result = function(*piece)
    except InputError as error:
        result = error  # raised here, its message would be buried in Ray's
    return {"number": item["number"], "result": pickle.dumps(result)}
