"""Text as a type of input: single texts, pairs, and items with options."""

import numpy as np
import pyarrow as pa

from audit.checks.field_types.base import FieldType, Marked, Reader, Storing, Survey
from audit.checks.near_duplicates.texts import text_pairs
from audit.checks.text import meanings
from audit.checks.text.terms import whole_view
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.causes import Shown
from audit.findings.views import View, values_in
from audit.learning.run import Run
from audit.runs.executor import Executor
from audit.settings import Settings
from audit.storage import Location
from audit.text.choices import Choices
from audit.text.excerpts import excerpt
from audit.text.modality import TOO_LONG, WRITTEN, Texts


class TextType(FieldType):
    units = "words"

    def modality(self, task: Task, storing: Storing) -> Texts:
        return (Choices if task.has_options else Texts)(task.fields)

    def whole(self, run: Run) -> View:
        return whole_view(run.task)

    def show(self, samples: Samples, task: Task, rows: np.ndarray, cue: Marked) -> list[Shown]:
        marks = {name: [own for at, own in cue.patterns if at == name] for name in task.inputs}
        return [
            Shown(texts=[excerpt(text, marks[name], cue.longest) for name, text in shown])
            for *context, stored, written in values_in(samples.take(rows, [*task.inputs, WRITTEN]))
            for shown in [task.as_shown([*context, written or stored])]
        ]

    def reader(self, run: Run) -> Reader | None:
        """No check needs the vectors of single texts."""
        return self.spare_reader(run) if run.task.has_context else None

    def spare_reader(self, run: Run) -> Reader | None:
        if isinstance(encoded := meanings.meanings_of(run), Run):
            return Reader(encoded, meanings.whole(run.task), run.settings.text.encoder)
        return None

    def survey(self, stored: pa.Table) -> Survey:
        return Survey(too_long=int(stored[TOO_LONG].to_numpy().sum()))

    def copies(
        self, executor: Executor, samples: Samples, task: Task, scratch: Location
    ) -> tuple[np.ndarray, np.ndarray]:
        return text_pairs(executor, samples, task.inputs, scratch)

    def heavy_modules(self, task: Task, settings: Settings) -> list[str]:
        return ["audit.text.encoder"] * bool(settings.text.encoder and task.has_context)
