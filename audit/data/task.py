"""What a row consists of, and which part each input plays."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Field:
    name: str  # its column in the sample table
    type: Literal["image", "text"]
    role: Literal["context", "examined"]  # hulls and cues are sought in the examined one


@dataclass(frozen=True)
class Task:
    kind: str  # its name in report.json
    noun: str  # for its rows
    fields: tuple[Field, ...]

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(one.name for one in self.fields)

    @property
    def examined(self) -> Field:
        return next(one for one in self.fields if one.role == "examined")

    @property
    def has_images(self) -> bool:
        return self.examined.type == "image"

    @property
    def has_context(self) -> bool:
        return len(self.fields) > 1

    def partial_inputs(self) -> list[tuple[str, ...]]:
        """What the intent says cannot be enough."""
        return [(name,) for name in self.inputs if self.has_context]


IMAGES = Task("image", "images", (Field("image", "image", "examined"),))
PAIRS = Task(
    "pair",
    "sentence pairs",
    (Field("premise", "text", "context"), Field("hypothesis", "text", "examined")),
)
TEXTS = Task("text", "single texts", (Field("text", "text", "examined"),))
TASKS = {one.kind: one for one in (IMAGES, PAIRS, TEXTS)}
