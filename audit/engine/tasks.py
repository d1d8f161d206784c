"""Calls as plain Ray tasks, on workers that stay warm, or in actors if they need a GPU."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice
from types import SimpleNamespace
from typing import Any

import ray
from ray import cloudpickle

from audit.engine.calls import Model, packed, unpacked
from audit.engine.capacity import Slot, fitting_now, use_own_share
from audit.engine.pool import ActorPool

_QUEUED_FOR_EACH_WORKER = 4  # so that an autoscaler sees a demand


@dataclass(frozen=True)
class Copied:
    """Arrives as a copy of its value. Ray's own way would make arrays read-only."""

    value: Any

    def __reduce__(self) -> tuple:
        return pickle.loads, (cloudpickle.dumps(self.value),)


def results_of(
    calls: Iterable[Callable[[], Any]],
    slot: Slot,
    title: str,
    runs_networks: bool = False,
    model: Model | None = None,
) -> Iterator[tuple[int, Any]]:
    """Each call's number and result, as it ends. A call is taken only when there is room for it."""
    task, waiting = _task().options(name=title), enumerate(calls)
    running: dict[Any, int] = {}
    # The queue is short, and so needs no cancelling: `ray.cancel` of a task that was just sent
    # can abort the driver.
    while True:
        room = (slot.limit or _QUEUED_FOR_EACH_WORKER * fitting_now(slot)) - len(running)
        for number, call in islice(waiting, max(room, 0)):
            running[task.remote(Copied(call), runs_networks, model)] = number
        if not running:
            return
        (finished,), _ = ray.wait(list(running))
        yield running.pop(finished), unpacked(ray.get(finished))


def on_gpus(
    calls: Iterable[Callable[[], Any]], pool: ActorPool, model: Model | None = None
) -> Iterator[tuple[int, Any]]:
    """Ray ends a GPU task's worker after each call. Kept alive, it would hold on to the GPU's
    memory, and to that GPU when it is given another. So these calls go to actors.
    """
    calls = iter(calls)
    first = list(islice(calls, fitting_now(pool.slot) + 1))  # one waits, for an autoscaler to see
    given = ((Copied(call), False, model) for call in chain(first, calls))
    with closing(pool.hold(partial(SimpleNamespace, run=packed_result), len(first))):
        for number, result in pool.results_of("run", given):
            yield number, unpacked(result)


def start(call: Callable[[], Any]) -> None:
    """Nothing waits for it."""
    _task().remote(Copied(call))


@cache
def _task() -> Any:
    return ray.remote(**Slot().options)(packed_result)


def packed_result(
    call: Callable[[], Any], runs_networks: bool = False, model: Model | None = None
) -> bytes:
    if runs_networks:
        from audit.learning.devices import within_memory

        use_own_share()
        call = partial(within_memory, call)
    return packed(call, model)
