"""What an audit needs to know of one type of input."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from audit.data.families import NO_PAIRS
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.causes import Shown
from audit.findings.views import View
from audit.images.modality import USUAL_SIDE
from audit.learning.modality import Modality
from audit.learning.run import Run
from audit.runs.executor import Executor
from audit.settings import DataSettings, Settings
from audit.storage import Location


class Storing(NamedTuple):
    """How the inputs are stored. Reading them decides most of it."""

    data: DataSettings = DataSettings()
    side: int = USUAL_SIDE
    pixel_range: tuple[float, float] | None = None
    few_colours: bool = False


class Survey(NamedTuple):
    """What a shard's stored rows tell about the whole dataset."""

    colours: Set[int] = frozenset()
    too_long: int = 0  # rows that networks cannot read whole


class Reader(NamedTuple):
    """A pretrained model, and the rows that it has encoded."""

    run: Run
    head: View
    model: str


class Marked(NamedTuple):
    """Where a cue lies in the rows that are shown."""

    patterns: Sequence[tuple[str, re.Pattern]] = ()  # each with its field's name
    regions: Sequence[bytes] = ()  # one for each row
    longest: int = 220  # characters of a text


class FieldType(ABC):
    units: str  # what a linear model of it sums, such as "pixels"
    examples = (3, 2, 0)  # how many samples agree with a cue, mislead, and lack it

    @abstractmethod
    def modality(self, task: Task, storing: Storing) -> Modality: ...

    @abstractmethod
    def whole(self, run: Run) -> View:
        """A linear model of the full input, which cues are measured against."""

    @abstractmethod
    def show(self, samples: Samples, task: Task, rows: np.ndarray, cue: Marked) -> list[Shown]: ...

    def reader(self, run: Run) -> Reader | None:
        return None

    def spare_reader(self, run: Run) -> Reader | None:
        """One that is worth its time only where no other model learns the label."""
        return None

    def survey(self, stored: pa.Table) -> Survey:
        return Survey()

    def copies(
        self, executor: Executor, samples: Samples, task: Task, scratch: Location
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of rows that are edited copies, and their similarities."""
        return NO_PAIRS, np.zeros(0)

    def heavy_modules(self, task: Task, settings: Settings) -> list[str]:
        """For workers to import while the source is read."""
        return []
