"""Actors that take calls from one queue, so that work needs no particular actor or node."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from threading import Timer
from typing import Any, Self

import ray
from ray.exceptions import RayError, RayTaskError

from audit.engine.capacity import Slot, use_own_share
from audit.errors import ExplainedError, RunError

_LOSSES_OF_A_CALL = 4
_SECONDS_TO_LINGER = 60.0


class ActorPool:
    """On a GPU they linger for the next step, since each takes many seconds to start."""

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        # One that lingers holds no CPU, since the steps between could then be left with none.
        self._class = ray.remote(**slot.options | {"num_cpus": 0 if slot.gpus else 1})(_Worker)
        self._idle: list[Any] = []
        self._busy: dict[Any, tuple[Any, int | None]] = {}  # result -> actor, and its call
        self._timer: Timer | None = None

    def hold(self, make: Callable[[], Any], size: int) -> Self:
        """Up to `size` actors each hold `make()`. Those that find no room yet wait for it."""
        actors = self._taken()
        self._make, self._size = make, max(min(size, self.slot.limit or size), len(actors))
        for actor in actors + [self._class.remote() for _ in range(self._size - len(actors))]:
            self._start(actor)
        return self

    def close(self) -> None:
        """Ends a step."""
        if not self.slot.gpus:
            return self.release()
        while self._busy:  # one that waits for room would keep an autoscaler adding nodes
            ray.kill(self._busy.popitem()[1][0])
        self.linger()

    def linger(self) -> None:
        self._timer = Timer(_SECONDS_TO_LINGER, self._forget)
        self._timer.daemon = True
        self._timer.start()

    def release(self) -> None:
        for actor in self._taken():
            ray.kill(actor)

    def _taken(self) -> list[Any]:
        if self._timer:
            self._timer.cancel()
            self._timer.join()
        actors = [*self._idle, *(actor for actor, _ in self._busy.values())]
        self._forget()
        return actors

    def _forget(self) -> None:
        """An actor ends with its last handle. After the session, `ray.kill` would start Ray."""
        self._idle, self._busy = [], {}

    def map(
        self, method: str, calls: Sequence[tuple], advance: Callable[[float], None] = lambda _: None
    ) -> list:
        results = {}
        for number, result in self.results_of(method, calls):
            results[number] = result
            advance(1)
        return [results[number] for number in range(len(calls))]

    def results_of(self, method: str, calls: Iterable[tuple]) -> Iterator[tuple[int, Any]]:
        """Each call's number and result, as it ends. Only one more is taken than can run."""
        untaken = enumerate(calls)
        unfinished = dict(islice(untaken, self._size + 1))
        waiting = deque(unfinished)
        losses: Counter[int | None] = Counter()
        while unfinished:
            while waiting and self._idle:
                actor, taken = self._idle.pop(), waiting.popleft()
                self._busy[actor.call.remote(method, *unfinished[taken])] = actor, taken
            (finished,), _ = ray.wait(list(self._busy))
            actor, number = self._busy.pop(finished)
            try:
                result = ray.get(finished)
            except RayError as error:
                ray.kill(actor)
                cause = error.cause if isinstance(error, RayTaskError) else None
                if isinstance(cause, ExplainedError):
                    raise cause from None
                if cause and not isinstance(cause, OSError):
                    raise
                losses[number] += 1
                if losses[number] > _LOSSES_OF_A_CALL * (self._size if number is None else 1):
                    raise RunError(
                        f"A model's actor was lost again and again ({error}). Give the workers "
                        "more memory, and repeat the command to resume."
                    ) from error
                waiting.extend([] if number is None else [number])
                self._start(self._class.remote())
                continue
            self._idle.append(actor)
            if number is not None:
                del unfinished[number]
                unfinished |= (following := dict(islice(untaken, 1)))
                waiting.extend(following)
                yield number, result

    def _start(self, actor: Any) -> None:
        self._busy[actor.start.remote(self._make)] = actor, None


class _Worker:
    def start(self, make: Callable[[], Any]) -> None:
        use_own_share()
        self._held = make()

    def call(self, method: str, *arguments: Any) -> Any:
        from audit.learning.devices import within_memory

        return within_memory(lambda: getattr(self._held, method)(*arguments))
