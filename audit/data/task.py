"""What a row consists of, and which part each input plays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

_APART = " \u2016 "  # between the texts of one field


@dataclass(frozen=True)
class Field:
    name: str  # its column in the sample table
    type: str  # its key in `checks.field_types`
    role: Literal["context", "examined"]  # hulls and cues are sought in the examined one
    columns: tuple[str, ...] = field(default=(), compare=False)  # of the user's table
    shard_rows: int = 8192

    @property
    def is_joined(self) -> bool:
        return self.name == "choices" or len(self.columns) > 1

    def parts(self, text: str) -> list[str]:
        return parts_of(text) if self.is_joined else [text]


@dataclass(frozen=True)
class Task:
    kind: str  # its name in report.json
    noun: str  # for its rows
    fields: tuple[Field, ...]
    # The option that is right in every item, as `chosen` is. Their order then means nothing.
    always_right: int | None = field(default=None, compare=False)
    # Where rows have an image and text, a task is one side. This is the other's examined field.
    beside: Field | None = None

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

    @property
    def has_options(self) -> bool:
        return self.kind == "choice"

    @property
    def has_parts(self) -> bool:
        """Whether the label is meant to need more than the examined field."""
        return self.has_context or bool(self.beside)

    @property
    def other_side(self) -> "Task":
        """The images of a task of text that has them."""
        assert self.beside
        return replace(IMAGES, fields=(self.beside,), beside=self.examined)

    def as_shown(self, texts: Sequence[str]) -> list[tuple[str, str]]:
        """Each with its field's name. An item's options follow its question, which is one text."""
        *contexts, (last, examined) = zip(self.fields, texts, strict=True)
        shown = [(one.name, " ".join(one.parts(text))) for one, text in contexts]
        return shown + [(last.name, text) for text in last.parts(examined)]

    def with_images(self, column: str) -> "Task":
        noun = f"{self.noun.removeprefix('single ')} about images"
        return replace(self, noun=noun, beside=replace(IMAGES.examined, columns=(column,)))

    def read_from(self, columns: Mapping[str, Sequence[str]]) -> "Task":
        fields = (replace(one, columns=tuple(columns[one.name])) for one in self.fields)
        return replace(self, fields=tuple(fields))


def joined(texts: Iterable[str]) -> str:
    """Several columns, or an item's options, as one field."""
    return _APART.join(one.replace(_APART[1], "||") for one in texts)


def parts_of(text: str) -> list[str]:
    return text.split(_APART)


def as_given(fields: Sequence[Field], texts: Sequence[str]) -> str | tuple[str, ...]:
    """For a user's function: one text, or each column and option in order."""
    parts = tuple(one for own, text in zip(fields, texts, strict=True) for one in own.parts(text))
    return parts if len(parts) > 1 else parts[0]


_CONTEXT = Field("context", "text", "context")
IMAGES = Task("image", "images", (Field("image", "image", "examined", shard_rows=512),))
PAIRS = Task(
    "pair",
    "sentence pairs",
    (Field("premise", "text", "context"), Field("hypothesis", "text", "examined")),
)
TEXTS = Task("text", "single texts", (Field("text", "text", "examined"),))
FIELDS = Task("fields", "texts with a context", (_CONTEXT, TEXTS.examined))
CHOICES = Task("choice", "items with options", (_CONTEXT, Field("choices", "text", "examined")))
TASKS = {one.kind: one for one in (IMAGES, PAIRS, TEXTS, FIELDS, CHOICES)}
