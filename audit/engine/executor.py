"""Calls as tasks, flows with Ray Data, and trials with Ray Tune."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any

from audit.data.parts import is_in_memory
from audit.downloads import Download
from audit.engine.calls import Call, Model, OnWorkers, Results, import_all
from audit.engine.capacity import Slot, data_slot, fitting_now, model_slot, present_gpu, shared_slot
from audit.engine.pool import ActorPool
from audit.engine.preflight import check_workers
from audit.engine.tasks import on_gpus, results_of, start
from audit.runs.executor import Advance, Flow, Hopeless, Returned, Training
from audit.runs.progress import Progress
from audit.settings import Settings
from audit.storage import Location

_FEW_BATCHES = 8  # Ray Data takes some seconds to start, and these leave it nothing to overlap
_FEW_FOR_A_GPU = 200  # a guess at what a warm actor reads while Ray Data's would start


class RayExecutor(OnWorkers):
    def __init__(self, progress: Progress, settings: Settings) -> None:
        super().__init__(progress)
        self._settings, self._data = settings, data_slot(settings)
        self._model = self._trained = cache(self._find_device)
        self._gpus = ActorPool(Slot())
        may_refuse = settings.resources.gpus or any(x.workers > 1 for x in settings.search.models)
        if may_refuse and settings.suite != "probes":  # which must not call up a GPU in vain
            self._model()

    def close(self) -> None:
        self._gpus.release()

    def _actors(self, slot: Slot) -> ActorPool:
        if not slot.gpus:
            return ActorPool(slot)
        if slot != self._gpus.slot:
            self._gpus.release()
            self._gpus = ActorPool(slot)
        return self._gpus

    def warm_up(self, modules: Sequence[str]) -> None:
        if gpu := present_gpu(self._settings.resources):
            self._actors(gpu).hold(partial(import_all, modules), 1).linger()
        super().warm_up(modules)

    def _find_device(self) -> Slot:
        slot, self.device = model_slot(
            self._settings, lambda gpu, call: dict(on_gpus([call], self._actors(gpu)))[0]
        )
        if self.device.warning:
            self.progress.note(f"Warning: {self.device.warning}")
        return slot

    def share_gpus(self, needed_bytes: Callable[[], int], trials: int) -> None:
        if (whole := self._model()).gpus and self._settings.resources.gpus_per_trial is None:
            given = (whole, self._settings.resources, self.device.memory, trials)
            self._trained = cache(lambda: shared_slot(*given, self._on_a_cpu(needed_bytes)))

    def _on_a_cpu(self, measure: Callable[[], int]) -> int:
        return dict(results_of([measure], self._data, "Measuring", runs_networks=True))[0]

    def _start(self, call: Call) -> None:
        start(call)

    def _results(
        self, calls: Iterable[Call], title: str, runs_networks: bool, model: Model | None = None
    ) -> Results:
        slot = self._model() if model else self._trained() if runs_networks else self._data
        if slot.gpus:
            return on_gpus(calls, self._actors(slot), model)
        return results_of(calls, slot, title, runs_networks, model)

    def stream(self, flow: Flow[Returned], title: str) -> list[Returned]:
        if not flow.pieces:
            return []
        slot = self._model() if flow.model else self._data
        # Ray Data starts actors of its own, which take longer to import than warm workers to run.
        is_light = flow.model or flow.batches == len(flow.pieces) <= _FEW_BATCHES
        is_long = slot.gpus and len(flow.pieces) > _FEW_FOR_A_GPU
        if (is_light and not is_long) or any(is_in_memory(piece[0]) for piece in flow.pieces):
            return self._by_calls(flow, title)
        from audit.engine.streams import streamed

        if slot.gpus:
            self._gpus.release()
        model = Model(flow.model) if flow.model else None
        return self._in_order(streamed(flow, self._data, slot, model), title, flow.batches)

    def pool(self, make: Callable[[], Any], size: int) -> ActorPool:
        return self._actors(self._trained()).hold(make, size)

    def train(
        self, todo: Sequence[Training], advance: Advance, hopeless: Hopeless
    ) -> dict[str, str]:
        from audit.engine.tuning import tune_trials

        slot = self._trained()
        self._gpus.release()
        unfinished: dict[str, str] = {}
        for ranks in sorted({one.ranks for one in todo}):
            alike = [one for one in todo if one.ranks == ranks]
            unfinished |= tune_trials(alike, slot.for_ranks(ranks), advance, hopeless)
        return unfinished

    def at_once(self, runs_networks: bool = False) -> int:
        return fitting_now(self._trained() if runs_networks else self._data)

    def check_workers(self, files: Sequence[Location], downloads: Sequence[Download]) -> None:
        check_workers(files, downloads, self.progress)
