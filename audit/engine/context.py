"""What every stage after ingestion works with."""

from dataclasses import dataclass
from typing import Any

from audit.data.samples import Samples
from audit.engine.run_folder import RunFolder, Stage
from audit.modality import Modality
from audit.report.progress import Progress
from audit.settings import Settings


@dataclass(frozen=True)
class Context:
    folder: RunFolder
    settings: Settings
    progress: Progress
    modality: Modality
    samples: Samples
    samples_key: str

    def stage(self, name: str, *determined_by: Any) -> Stage:
        return self.folder.stage(name, self.samples_key, *determined_by)
