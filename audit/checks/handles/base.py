"""What every handle offers."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Operation = Literal["removed", "kept alone", "swapped"]
DISPLACED, OWN_CLASS, SAME_LENGTH = "displaced mask", "from its own class", "only the length"
Variant = tuple[Operation, str | None]  # an edit, or one of its controls

MASKED: tuple[Variant, ...] = (
    ("removed", None), ("removed", DISPLACED), ("kept alone", None), ("kept alone", DISPLACED),
    ("swapped", None), ("swapped", OWN_CLASS), ("swapped", DISPLACED),
)  # fmt: skip
SWAPS: tuple[Variant, ...] = (("swapped", None), ("swapped", OWN_CLASS))


@dataclass(frozen=True, eq=False)
class Sample:
    id: str
    content: Any  # height x width x 3, or a tuple of sentences
    inside: np.ndarray | None = None  # the object, at the size that the audit saw
    stored: np.ndarray | None = None  # the pixels that the audit saw, if `content` is larger
    label: int = 0

    @property
    def as_stored(self) -> np.ndarray:
        return self.content if self.stored is None else self.stored

    @property
    def seed(self) -> int:
        return zlib.crc32(self.id.encode())


class Handle(ABC):
    cue: str
    variants: tuple[Variant, ...]
    controls: tuple[str, ...] = (OWN_CLASS,)  # that a swap must do more than
    complete = True  # the edits reach all of the cue, so that no effect means no reliance
    foreign = False  # it is no part of the subject, so that taking it out costs the task nothing
    may_change_meaning = False
    words: tuple[str, ...] = ()

    def carries(self, sample: Sample) -> bool:
        return True

    def mask(self, sample: Sample) -> np.ndarray | None:
        return None

    def order(self, variant: Variant, sample: Sample) -> list[int] | None:
        """In which an item's options are shown."""
        return None

    def title(self, edit: Operation) -> str:
        return "swapped in from another class" if edit == "swapped" else edit

    def control_title(self, control: str) -> str:
        return control

    @abstractmethod
    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> Any:
        """Without a donor, a swap only removes."""


def contents(samples: Sequence[Sample]) -> np.ndarray:
    """Of images, at the size that the audit saw."""
    return np.array([one.as_stored for one in samples])
