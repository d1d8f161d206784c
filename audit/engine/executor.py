"""Calls as tasks, flows with Ray Data, and trials with Ray Tune."""

import importlib
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from audit.data.parts import is_in_memory
from audit.downloads import Download
from audit.engine.capacity import Slot, data_slot, fitting_now, model_slot, shared_slot
from audit.engine.pool import ActorPool
from audit.engine.preflight import check_workers
from audit.engine.tasks import Model, on_batch, results_of, start
from audit.runs.executor import Advance, Executor, Flow, Hopeless, Returned, Training, as_it_is
from audit.runs.progress import Progress
from audit.settings import Settings
from audit.storage import Location

_FEW_BATCHES = 8  # Ray Data takes some seconds to start, and these leave it nothing to overlap
_MOST_WARMED = 8


class RayExecutor(Executor):
    def __init__(self, progress: Progress, settings: Settings) -> None:
        super().__init__(progress)
        self._settings, self._data = settings, data_slot(settings)
        self._model = self._trained = cache(self._find_device)
        if settings.suite != "probes":  # which may need no GPU, and must not call one up
            self._model()

    def _find_device(self) -> Slot:
        slot, self.device = model_slot(self._settings)
        if self.device.warning:
            self.progress.note(f"Warning: {self.device.warning}")
        return slot

    def share_gpus(self, needed_bytes: Callable[[], int], trials: int) -> None:
        if (whole := self._model()).gpus and self._settings.resources.gpus_per_trial is None:
            given = (whole, self._settings.resources, self.device.memory, trials)
            self._trained = cache(lambda: shared_slot(*given, self._on_a_cpu(needed_bytes)))

    def _on_a_cpu(self, measure: Callable[[], int]) -> int:
        return dict(results_of([measure], self._data, "Measuring", runs_networks=True))[0]

    def warm_up(self, modules: Sequence[str]) -> None:
        for _ in range(min(self.at_once() - 1, _MOST_WARMED)):  # one is left for the first step
            start(partial(_import, modules))

    def call(self, function: Callable[..., Returned], *arguments: Any) -> Returned:
        return dict(results_of([partial(function, *arguments)], self._data, "One step"))[0]

    def map(
        self,
        function: Callable[..., Returned],
        pieces: Sequence[tuple],
        title: str,
        runs_networks: bool = False,
    ) -> list[Returned]:
        if not pieces:
            return []
        calls = (partial(function, *piece) for piece in pieces)
        slot = self._trained() if runs_networks else self._data
        return self._in_order(results_of(calls, slot, title, runs_networks), title, len(pieces))

    def stream(self, flow: Flow[Returned], title: str) -> list[Returned]:
        if not flow.pieces:
            return []
        model = Model(uuid.uuid4().hex, flow.model) if flow.model else None
        slot = self._model() if model else self._data
        if any(is_in_memory(piece[0]) for piece in flow.pieces):
            slot = replace(slot, limit=slot.limit or 2 * self.at_once())
        # On a CPU, an actor would spend longer on its imports than a warm worker on the model.
        elif slot.gpus or not (model or flow.batches == len(flow.pieces) <= _FEW_BATCHES):
            from audit.engine.streams import streamed

            return self._in_order(streamed(flow, self._data, slot, model), title, flow.batches)
        done = (
            ((call, batch), result)
            for call, results in results_of(_calls(flow, model), slot, title, bool(model), model)
            for batch, result in enumerate(results)
        )
        return self._in_order(done, title, flow.batches)

    def _in_order(self, done: Iterable[tuple[Any, Any]], title: str, total: int | None) -> list:
        results = {}
        with self.progress.stage(title, total) as advance:
            for place, result in done:
                results[place] = result
                advance(1)
        return [results[place] for place in sorted(results)]

    def pool(self, make: Callable[[], Any], size: int) -> ActorPool:
        return ActorPool(make, size, self._trained())

    def train(
        self, todo: Sequence[Training], advance: Advance, hopeless: Hopeless
    ) -> dict[str, str]:
        from audit.engine.tuning import tune_trials

        unfinished: dict[str, str] = {}
        for ranks in sorted({one.ranks for one in todo}):
            alike = [one for one in todo if one.ranks == ranks]
            unfinished |= tune_trials(alike, self._trained().for_ranks(ranks), advance, hopeless)
        return unfinished

    def at_once(self, runs_networks: bool = False) -> int:
        return fitting_now(self._trained() if runs_networks else self._data)

    def check_workers(self, files: Sequence[Location], downloads: Sequence[Download]) -> None:
        check_workers(files, downloads, self.progress)


def _import(modules: Sequence[str]) -> None:
    for name in modules:
        importlib.import_module(name)


def _calls(flow: Flow, model: Model | None) -> Iterator[Callable[[], list]]:
    """A task for each piece. Data in memory is read here, and sent a batch at a time."""
    for piece in flow.pieces:
        if is_in_memory(piece[0]):
            for batch in flow.read(*piece):
                yield partial(_through, flow.work, model, as_it_is, batch)
        else:
            yield partial(_through, flow.work, model, flow.read, piece)


def _through(work: Callable, model: Model | None, read: Callable, piece: tuple) -> list:
    return [on_batch(work, model, batch) for batch in read(*piece)]
