"""Where an audit's work runs. `audit.engine` has the executor on Ray."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import cloudpickle

from audit.data.parts import is_in_memory
from audit.downloads import Download
from audit.runs.progress import Progress
from audit.runs.stages import Stage
from audit.storage import Location

Returned = TypeVar("Returned")
Advance = Callable[[float], None]


class Training(Protocol):
    """One trial. It stores its own result."""

    @property
    def stage(self) -> Stage: ...
    @property
    def ranks(self) -> int: ...
    @property
    def effort(self) -> float: ...
    def run(self, report_share: Advance) -> None: ...


class Pool(Protocol):
    def map(self, method: str, calls: Sequence[tuple], advance: Advance = ...) -> list: ...
    def close(self) -> None: ...


@dataclass(frozen=True)
class Device:
    """What networks run on."""

    name: str = "CPU"
    warning: str = ""


class Executor:
    """This one runs everything in the caller's process, which suits tests and many tiny audits.

    Work is copied, as it would be for a worker. It may be retried there, so whatever it writes
    must have a name that follows from its arguments.
    """

    def __init__(self, progress: Progress) -> None:
        self.progress, self.device = progress, Device()

    def call(self, function: Callable[..., Returned], *arguments: Any) -> Returned:
        """One heavy step, which a cluster's head should be spared."""
        function, arguments = cloudpickle.loads(cloudpickle.dumps((function, arguments)))
        return function(*arguments)

    def map(
        self,
        function: Callable[..., Returned],
        pieces: Sequence[tuple],
        title: str,
        runs_networks: bool = False,
    ) -> list[Returned]:
        """`function(*piece)` for each piece, in the pieces' order."""
        return [self.call(function, *piece) for piece in pieces]

    def map_parts(
        self, function: Callable[..., Returned], pieces: Sequence[tuple], title: str
    ) -> list[Returned]:
        """For pieces that start with a part of a source. Data in memory stays in this process."""
        done = iter(self.map(function, [one for one in pieces if not is_in_memory(one[0])], title))
        return [function(*one) if is_in_memory(one[0]) else next(done) for one in pieces]

    def pool(self, make: Callable[[], Any], size: int) -> Pool:
        """Up to `size` workers that each hold `make()`, and run its methods."""
        return _Held(self.call(make))

    def train(self, todo: Sequence[Training], advance: Advance) -> dict[str, str]:
        """Why a trial could not finish, by its stage's key."""
        for one in todo:
            self.call(one.run, lambda share: None)
            advance(one.effort)
        return {}

    def at_once(self, runs_networks: bool = False) -> int:
        return 1

    def check_workers(self, files: Sequence[Location], downloads: Sequence[Download]) -> None:
        """Refuses workers that do not see what the driver sees."""


@dataclass
class _Held:
    held: Any

    def map(self, method: str, calls: Sequence[tuple], advance: Advance = lambda _: None) -> list:
        return [getattr(self.held, method)(*call) for call in calls]

    def close(self) -> None:
        self.held = None
