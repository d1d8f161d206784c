"""A flow as a Ray Data pipeline: tasks read batches, and tasks or actors work on them."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
import ray.data
from ray import cloudpickle

from audit.engine.calls import Model, on_batch, unpacked
from audit.engine.capacity import Slot, fitting_now
from audit.engine.session import hush
from audit.engine.tasks import Copied, packed_result
from audit.errors import ExplainedError
from audit.runs.executor import Flow

_BYTES_TO_READ = 2**27
_TASKS_A_WORKER, _MOST_BATCHES_A_TASK = 10, 6
_SCHEMA = pa.schema({"piece": pa.int64(), "batch": pa.int64(), "content": pa.large_binary()})


def streamed(
    flow: Flow, readers: Slot, workers: Slot, model: Model | None
) -> Iterator[tuple[tuple[int, int], Any]]:
    """Each batch's place and result, as it ends."""
    hush()
    pieces = [ray.put(Copied(piece)) for piece in flow.pieces]
    dataset = ray.data.from_items(list(range(len(pieces))), override_num_blocks=len(pieces))
    context = dataset.context
    context.enable_progress_bars = False
    context.target_max_block_size = 1  # or batches would wait to fill a block, and share a task
    context.execution_options.label_selector = workers.labels  # also of the nodes that it asks for
    if readers.limit:
        context.execution_options.resource_limits = ray.data.ExecutionResources.for_limits(
            cpu=readers.limit
        )
    as_arrow: dict[str, Any] = {"batch_size": 1, "batch_format": "pyarrow"}
    # Ray Data joins steps that ask for the same. Few pieces would then keep few workers busy.
    apart = {"memory": _BYTES_TO_READ} if len(pieces) < 2 * fitting_now(readers) else {}
    # Its budgets hold each task back by up to 0.2 s. Joined steps leave no queue for them to bound.
    context.op_resource_reservation_enabled = bool(apart or model or readers.limit)
    where: dict[str, Any] = {"label_selector": readers.labels} if workers.gpus else {}
    dataset = dataset.map_batches(_read, fn_args=(flow.read, pieces), **as_arrow, **apart, **where)
    steps = (flow.work, model)
    if model:
        # They hold no CPU, since the readers that feed them could then be left with none.
        pool = ray.data.ActorPoolStrategy(min_size=1, max_size=workers.limit or len(pieces))
        needs = {"compute": pool, "num_cpus": 0, "num_gpus": workers.gpus}
        dataset = dataset.map_batches(_Actor, fn_constructor_args=steps, **as_arrow, **needs)
    else:
        if apart:  # a CPU idles for about 0.2 s between tasks, so long flows take longer ones
            each = (flow.batches or 0) // (_TASKS_A_WORKER * fitting_now(workers))
            as_arrow["batch_size"] = min(max(each, 1), _MOST_BATCHES_A_TASK)
        dataset = dataset.map_batches(_work, fn_args=steps, **as_arrow)
    for done in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        for row in done.to_pylist():
            yield (row["piece"], row["batch"]), unpacked(row["content"])


def _row(piece: int, batch: int, content: bytes) -> pa.Table:
    return pa.table([[piece], [batch], [content]], schema=_SCHEMA)


def _read(given: pa.Table, read: Callable[..., Iterable], pieces: list) -> Iterator[pa.Table]:
    piece = given[0][0].as_py()
    try:
        for number, batch in enumerate(read(*ray.get(pieces[piece]))):
            yield _row(piece, number, cloudpickle.dumps(batch))
    except ExplainedError as error:
        yield _row(piece, -1, cloudpickle.dumps(error))


def _work(given: pa.Table, work: Callable, model: Model | None) -> pa.Table:
    def done(piece: int, batch: int, content: bytes) -> pa.Table:
        if not isinstance(read := pickle.loads(content), ExplainedError):
            content = packed_result(partial(on_batch, work, model, read), bool(model), model)
        return _row(piece, batch, content)

    return pa.concat_tables(done(**row) for row in given.to_pylist())


class _Actor:
    def __init__(self, work: Callable, model: Model) -> None:
        self._steps = work, model

    def __call__(self, given: pa.Table) -> pa.Table:
        return _work(given, *self._steps)
