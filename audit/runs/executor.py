"""Where an audit's work runs. `audit.engine` has the executor on Ray."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

import cloudpickle

from audit.data.parts import is_in_memory
from audit.downloads import Download
from audit.runs.progress import Progress
from audit.runs.stages import Stage
from audit.storage import Location

Returned = TypeVar("Returned")
Advance = Callable[[float], None]
Curve = list[dict[str, float]]  # the loss and the accuracy of each epoch so far
Hopeless = Callable[[str, Curve], bool]  # is told a trial's key and its curve
STOPPED = "was stopped early"


class Training(Protocol):
    """One trial. It stores its own result."""

    @property
    def stage(self) -> Stage: ...
    @property
    def ranks(self) -> int: ...
    @property
    def effort(self) -> float: ...
    def run(self, report_share: Advance, report_curve: Callable[[Curve], None]) -> None: ...


def as_it_is(*piece: Any) -> list[tuple]:
    return [piece]


@dataclass(frozen=True)
class Flow(Generic[Returned]):
    """Batches that are read and worked on side by side, with only a few of them held at a time."""

    pieces: Sequence[tuple]
    work: Callable[..., Returned]  # is given the model, if there is one, and a batch's members
    read: Callable[..., Iterable[tuple]] = as_it_is  # from a piece's members to its batches
    model: Callable[[], Any] | None = None  # loads a network, which a worker then keeps
    batches: int | None = None  # about how many, where that is known


class Pool(Protocol):
    def map(self, method: str, calls: Sequence[tuple], advance: Advance = ...) -> list: ...
    def close(self) -> None: ...


@dataclass(frozen=True)
class Device:
    """What networks run on."""

    name: str = "CPU"
    warning: str = ""
    memory: int = 0  # of a GPU, in bytes


class Executor:
    """This one runs everything in the caller's process, which suits tests and many tiny audits.

    Work is copied, as it would be for a worker. It may be retried there, so whatever it writes
    must have a name that follows from its arguments.
    """

    def __init__(self, progress: Progress) -> None:
        self.progress, self.device = progress, Device()

    def call(self, function: Callable[..., Returned], *arguments: Any) -> Returned:
        """One heavy step, which a cluster's head should be spared."""
        function, arguments = copy_of((function, arguments))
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

    def stream(self, flow: Flow[Returned], title: str) -> list[Returned]:
        """What the work gives for each batch, in the order of the pieces and of their batches."""
        held = [self.call(flow.model)] if flow.model and flow.pieces else []
        work = copy_of(flow.work)
        return [work(*held, *batch) for piece in flow.pieces for batch in flow.read(*piece)]

    def pool(self, make: Callable[[], Any], size: int) -> Pool:
        """Up to `size` workers that each hold `make()`, and run its methods."""
        return _Held(self.call(make))

    def train(
        self, todo: Sequence[Training], advance: Advance, hopeless: Hopeless
    ) -> dict[str, str]:
        """Why a trial did not finish, by its stage's key."""
        unfinished = {}
        for one in todo:
            try:
                copy_of(one).run(lambda share: None, partial(_stop_if, hopeless, one.stage.key))
            except _StoppedError:
                unfinished[one.stage.key] = STOPPED
            advance(one.effort)
        return unfinished

    def share_gpus(self, needed_bytes: Callable[[], int], trials: int) -> None:
        """From here on, trained networks take only the share of a GPU that they need."""

    def warm_up(self, modules: Sequence[str]) -> None:
        """Lets idle workers import what they will need."""

    def at_once(self, runs_networks: bool = False) -> int:
        return 1

    def check_workers(self, files: Sequence[Location], downloads: Sequence[Download]) -> None:
        """Refuses workers that do not see what the driver sees."""


class _StoppedError(Exception):
    pass


def _stop_if(hopeless: Hopeless, key: str, curve: Curve) -> None:
    if hopeless(key, curve):
        raise _StoppedError


def copy_of(value: Returned) -> Returned:
    return cloudpickle.loads(cloudpickle.dumps(value))


@dataclass
class _Held:
    held: Any

    def map(self, method: str, calls: Sequence[tuple], advance: Advance = lambda _: None) -> list:
        return [getattr(self.held, method)(*call) for call in calls]

    def close(self) -> None:
        self.held = None
