"""Runs a function over pieces of work with Ray Data.

Outside a Ray session it runs them in this process, which suits benchmarks of many tiny audits.
"""

import pickle
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import ray.data
from ray import cloudpickle

from audit.engine.capacity import capacity, use_own_share
from audit.errors import ExplainedError
from audit.report.progress import Progress

Result = TypeVar("Result")


def map_tasks(
    function: Callable[..., Result],
    pieces: Sequence[tuple],
    progress: Progress,
    title: str,
    runs_networks: bool = False,
) -> list[Result]:
    """`function(*piece)` for each piece, in the pieces' order. It may be retried, so whatever it
    writes must have a name that follows from its piece."""
    if not pieces or not ray.is_initialized():
        return [function(*piece) for piece in pieces]
    items = [
        {"number": n, "call": cloudpickle.dumps((function, piece, runs_networks))}
        for n, piece in enumerate(pieces)
    ]
    results, slot = {}, capacity().model if runs_networks else capacity().data
    with progress.stage(title, len(pieces)) as advance:
        dataset = ray.data.from_items(items, override_num_blocks=len(items)).map(
            _call,
            compute=ray.data.TaskPoolStrategy(size=slot.limit),
            num_cpus=1,
            num_gpus=slot.gpus,
        )
        # Ray Data would hold each task back until it noticed a free CPU, up to 0.2 s late.
        dataset.context.op_resource_reservation_enabled = False
        for batch in dataset.iter_batches(
            batch_size=None, batch_format="pyarrow", prefetch_batches=0
        ):
            for row in batch.to_pylist():
                results[row["number"]] = _result(row["result"])
                advance(1)
    return [results[number] for number in range(len(pieces))]


def on_worker(function: Callable[..., Result], *arguments: Any) -> Result:
    """Keeps one heavy step off the head. It may be retried too."""
    if not ray.is_initialized():
        return function(*arguments)
    call = cloudpickle.dumps((function, arguments, False))
    return _result(ray.get(ray.remote(_call).remote({"number": 0, "call": call}))["result"])


def _call(item: dict[str, Any]) -> dict[str, Any]:
    function, piece, runs_networks = pickle.loads(item["call"])
    if runs_networks:
        use_own_share()
    try:
        result = function(*piece)
    except ExplainedError as error:
        result = error  # raised here, its message would be buried in Ray's
    return {"number": item["number"], "result": pickle.dumps(result)}


def _result(pickled: bytes) -> Any:
    if isinstance(result := pickle.loads(pickled), ExplainedError):
        raise result
    return result
