"""What every stage after ingestion works with."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from audit.data.samples import Samples
from audit.engine.budget import Budget
from audit.engine.run_folder import RunFolder, Stage
from audit.engine.tasks import on_worker
from audit.modality import Modality, Part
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
    budget: Budget = field(default_factory=Budget)

    @cached_property
    def background(self) -> np.ndarray:
        return on_worker(self.modality.background, self.samples)

    @property
    def full_part(self) -> Part:
        """The part whose models see everything."""
        return "whole" if self.modality.examined_view() else "examined"

    @property
    def parts(self) -> list[Part]:
        return list(dict.fromkeys([self.full_part, "examined"]))

    def stage(self, name: str, *determined_by: Any) -> Stage:
        return self.folder.stage(name, self.samples_key, *determined_by)
