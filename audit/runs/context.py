"""What every stage after ingestion works with."""

from dataclasses import dataclass, field
from typing import Any

from audit.data.samples import Samples
from audit.runs.executor import Executor
from audit.runs.folder import RunFolder
from audit.runs.progress import Progress
from audit.runs.stages import Content, Stage
from audit.settings import Settings


@dataclass
class Context:
    folder: RunFolder
    settings: Settings
    executor: Executor
    samples: Samples
    samples_key: str  # changes with the inputs, labels and folds, and with nothing else
    # Each view that was judged, by its id and name. A context over a part of the rows shares it.
    weighed: dict[tuple[str, str], Any] = field(default_factory=dict, kw_only=True)
    thorough: bool = field(default=False, kw_only=True)  # for a view that a sample left undecided

    @property
    def progress(self) -> Progress:
        return self.executor.progress

    def stage(
        self, name: str, version: int, record: type[Content], *determined_by: Any
    ) -> Stage[Content]:
        return self.folder.stage(name, version, record, self.samples_key, *determined_by)
