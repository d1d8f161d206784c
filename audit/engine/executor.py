"""Tasks with Ray Data, actors for models, and trials with Ray Tune."""

import pickle
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import ray.data
from ray import cloudpickle

from audit.downloads import Download
from audit.engine.capacity import Slot, data_slot, fitting_now, model_slot, use_own_share
from audit.engine.pool import ActorPool
from audit.engine.preflight import check_workers
from audit.engine.tuning import tune_trials
from audit.errors import ExplainedError
from audit.runs.executor import Advance, Executor, Returned, Training
from audit.runs.progress import Progress
from audit.settings import Settings
from audit.storage import Location


class RayExecutor(Executor):
    def __init__(self, progress: Progress, settings: Settings) -> None:
        super().__init__(progress)
        self._settings, self._data = settings, data_slot(settings)
        if settings.suite != "probes":  # which may need no GPU, and must not call one up
            _ = self._model

    @cached_property
    def _model(self) -> Slot:
        slot, self.device = model_slot(self._settings)
        if self.device.warning:
            self.progress.note(f"Warning: {self.device.warning}")
        return slot

    def call(self, function: Callable[..., Returned], *arguments: Any) -> Returned:
        call = cloudpickle.dumps((function, arguments, False))
        return _result(ray.get(ray.remote(_call).remote({"number": 0, "call": call}))["result"])

    def map(
        self,
        function: Callable[..., Returned],
        pieces: Sequence[tuple],
        title: str,
        runs_networks: bool = False,
    ) -> list[Returned]:
        if not pieces:
            return []
        items = [
            {"number": n, "call": cloudpickle.dumps((function, piece, runs_networks))}
            for n, piece in enumerate(pieces)
        ]
        results, slot = {}, self._model if runs_networks else self._data
        with self.progress.stage(title, len(pieces)) as advance:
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

    def pool(self, make: Callable[[], Any], size: int) -> ActorPool:
        return ActorPool(make, size, self._model)

    def train(self, todo: Sequence[Training], advance: Advance) -> dict[str, str]:
        failures: dict[str, str] = {}
        for ranks in sorted({one.ranks for one in todo}):
            alike = [one for one in todo if one.ranks == ranks]
            failures |= tune_trials(alike, self._model.for_ranks(ranks), advance)
        return failures

    def at_once(self, runs_networks: bool = False) -> int:
        return fitting_now(self._model if runs_networks else self._data)

    def check_workers(self, files: Sequence[Location], downloads: Sequence[Download]) -> None:
        check_workers(files, downloads, self.progress)


def _call(item: dict[str, Any]) -> dict[str, Any]:
    function, piece, runs_networks = pickle.loads(item["call"])
    work = partial(function, *piece)
    if runs_networks:
        from audit.learning.devices import within_memory

        use_own_share()
        work = partial(within_memory, work)
    try:
        result = work()
    except ExplainedError as error:
        result = error  # raised here, its message would be buried in Ray's
    return {"number": item["number"], "result": cloudpickle.dumps(result)}


def _result(pickled: bytes) -> Any:
    if isinstance(result := pickle.loads(pickled), ExplainedError):
        raise result
    return result
