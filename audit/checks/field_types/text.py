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
from audit.findings.views import View
from audit.learning.run import Run
from audit.runs.executor import Executor
from audit.settings import Settings
from audit.storage import Location
from audit.text.choices import Choices
from audit.text.excerpts import excerpt
from audit.text.modality import TOO_LONG, Texts


class TextType(FieldType):
    units = "words"

    def modality(self, task: Task, storing: Storing) -> Texts:
        return (Choices if task.has_options else Texts)(task.fields)

    def whole(self, run: Run) -> View:
        return whole_view(run.task)

    def show(self, samples: Samples, task: Task, rows: np.ndarray, cue: Marked) -> list[Shown]:
        """An item's options follow its question, which is one text."""
        *contexts, examined = task.fields
        shown = []
        for row in samples.take(rows, task.inputs).to_pylist():
            texts = [(one.name, " ".join(one.parts(row[one.name]))) for one in contexts]
            texts += [(examined.name, text) for text in examined.parts(row[examined.name])]
            cut = [excerpt(text, cue.quoted if name == cue.field else ()) for name, text in texts]
            shown.append(Shown(texts=cut))
        return shown

    def reader(self, run: Run) -> Reader | None:
        if isinstance(encoded := meanings.meanings_of(run), Run):
            return Reader(encoded, meanings.whole(run.task), run.settings.text.encoder)
        return None

    def survey(self, stored: pa.Table) -> Survey:
        return Survey(too_long=int(stored[TOO_LONG].to_numpy().sum()))

    def copies(
        self, executor: Executor, samples: Samples, task: Task, scratch: Location
    ) -> tuple[np.ndarray, np.ndarray]:
        return text_pairs(executor, samples, task.inputs, scratch)

    def heavy_modules(self, settings: Settings) -> list[str]:
        return ["transformers.modeling_utils"] * bool(settings.text.encoder)
