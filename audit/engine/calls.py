"""Calls and their results on the way to and from a worker process."""

import importlib
import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cloudpickle

from audit.data.parts import is_in_memory
from audit.errors import ExplainedError
from audit.runs.executor import Executor, Flow, Returned, as_it_is

Call = Callable[[], Any]
Results = Iterator[tuple[int, Any]]  # each call's number and result, as it ends
_MOST_WARMED = 8
_held: dict[str, Any] = {}


@dataclass(frozen=True)
class Model:
    """A worker loads it once, and keeps it until it is given other work."""

    load: Call
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def held(self) -> Any:
        if self.token not in _held:
            _held[self.token] = self.load()
        return _held[self.token]


class OnWorkers(Executor):
    """What is alike wherever the workers are."""

    def _results(
        self, calls: Iterable[Call], title: str, runs_networks: bool, model: Model | None = None
    ) -> Results:
        raise NotImplementedError

    def _start(self, call: Call) -> None:
        """Nothing waits for it."""
        raise NotImplementedError

    def warm_up(self, modules: Sequence[str]) -> None:
        for _ in range(min(self.at_once() - 1, _MOST_WARMED)):  # one is left for the first step
            self._start(partial(import_all, modules))

    def call(self, function: Callable[..., Returned], *arguments: Any) -> Returned:
        return dict(self._results([partial(function, *arguments)], "One step", False))[0]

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
        return self._in_order(self._results(calls, title, runs_networks), title, len(pieces))

    def _by_calls(
        self, flow: Flow[Returned], title: str, read_here: Callable[[Any], bool] = is_in_memory
    ) -> list[Returned]:
        """A call for each piece, or for each batch of a piece that this process reads."""
        model = Model(flow.model) if flow.model else None
        results = self._results(_calls(flow, model, read_here), title, bool(model), model)
        done = (((call, at), one) for call, own in results for at, one in enumerate(own))
        return self._in_order(done, title, flow.batches)

    def _in_order(self, done: Iterable[tuple[Any, Any]], title: str, total: int | None) -> list:
        results = {}
        with self.progress.stage(title, total) as advance:
            for place, result in done:
                results[place] = result
                advance(1)
        return [results[place] for place in sorted(results)]


def import_all(modules: Sequence[str]) -> None:
    for name in modules:
        importlib.import_module(name)


def _calls(flow: Flow, model: Model | None, read_here: Callable[[Any], bool]) -> Iterator[Call]:
    for piece in flow.pieces:
        if read_here(piece[0]):
            for batch in flow.read(*piece):
                yield partial(_through, flow.work, model, as_it_is, batch)
        else:
            yield partial(_through, flow.work, model, flow.read, piece)


def _through(work: Callable, model: Model | None, read: Callable, piece: tuple) -> list:
    return [on_batch(work, model, batch) for batch in read(*piece)]


def on_batch(work: Callable, model: Model | None, batch: tuple) -> Any:
    return work(model.held(), *batch) if model else work(*batch)


def packed(call: Call, model: Model | None) -> bytes:
    if not model or model.token not in _held:
        _held.clear()
    try:
        result = call()
    except ExplainedError as error:
        result = error  # raised here, its message would be buried in a traceback
    return cloudpickle.dumps(result)


def unpacked(content: bytes) -> Any:
    if isinstance(result := pickle.loads(content), ExplainedError):
        raise result
    return result
