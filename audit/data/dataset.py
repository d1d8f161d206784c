"""The report's account of the data."""

from collections.abc import Sequence

from audit.data.groups import Crossing
from audit.data.notes import Lopsided
from audit.data.pixels import Scale
from audit.data.task import TASKS, Field, Task
from audit.errors import some_of
from audit.records import Record, Shared


class Dataset(Record):
    name: Shared[str]
    kind: Shared[str]
    rows: int
    skipped: int
    skipped_by_reason: Shared[dict[str, int]]
    other_files: int
    classes: Shared[dict[str, int]]
    roles: Shared[dict[str, int]]
    groups: int
    image_size: int | None
    fingerprint: Shared[str]
    multi_label: bool = False  # `classes` then counts the rows that have each label
    pixel_range: tuple[float, float] | None = None  # black and white, if files have over 8 bits
    texts_cut: int = 0
    sampled_from: int | None = None  # all the rows, if only a sample was read
    readings: Shared[list[str]] = []  # how it was read, with every guess
    notes: Shared[list[str]] = []
    lopsided: Shared[list[Lopsided]] = []
    crossings: Shared[list[Crossing]] = []
    unlabelled: Shared[tuple[str, ...] | None] = None  # the labels that stood for none
    inputs: Shared[dict[str, str]] = {}  # by role, where the user's columns name them
    about_images: bool = False  # rows of text that each have an image
    measured: bool = False  # the label is a number, and `classes` are its thirds
    cuts: list[float] = []  # between those, unless it has several scales

    @property
    def has_parts(self) -> bool:
        return TASKS[self.kind].has_context or self.about_images

    @property
    def scale(self) -> Scale | None:
        return Scale(*self.pixel_range) if self.pixel_range else None

    def called(self, role: str) -> str:
        """A noun phrase for the context, or for the examined input."""
        usual = next(one.name for one in TASKS[self.kind].fields if one.role == role)
        return self.inputs.get(role) or "the " + {"choices": "options"}.get(usual, usual)


def names_of_inputs(task: Task, classes: Sequence[str]) -> dict[str, str]:
    """Premise and hypothesis are the words of entailment only."""
    if task.has_images or (task.kind == "pair" and "entailment" in map(str.lower, classes)):
        return {}
    return {
        one.role: "the column" + "s" * (len(one.columns) > 1) + " " + some_of(one.columns)
        for one in task.fields
        if _has_own_name(one)
    }


def _has_own_name(field: Field) -> bool:
    return field.name != "choices" and field.columns not in ((), (field.name,))
