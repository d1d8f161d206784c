"""A handle takes a cue out of a sample, leaves it alone, or brings it in from another sample."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from PIL import Image

from audit.learning.masks import displace
from audit.text.words import as_whole_words, spans

Operation = Literal["removed", "kept alone", "swapped"]
DISPLACED, OWN_CLASS = "displaced mask", "from its own class"
Variant = tuple[Operation, str | None]  # an edit, or one of its controls


@dataclass(frozen=True, eq=False)
class Sample:
    id: str
    content: Any  # height x width x 3, or a tuple of sentences
    inside: np.ndarray | None = None  # the object, at the size that the audit saw
    stored: np.ndarray | None = None  # the pixels that the audit saw, if `content` is larger

    @property
    def as_stored(self) -> np.ndarray:
        return self.content if self.stored is None else self.stored


class Handle(ABC):
    cue: str
    variants: tuple[Variant, ...]
    complete = True  # the edits reach all of the cue, so that no effect means no reliance
    may_change_meaning = False
    words: tuple[str, ...] = ()

    def carries(self, sample: Sample) -> bool:
        return True

    def mask(self, sample: Sample) -> np.ndarray | None:
        return None

    def title(self, edit: Operation) -> str:
        return "swapped in from another class" if edit == "swapped" else edit

    @abstractmethod
    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> Any:
        """Without a donor, a swap only removes."""


_MASKED: tuple[Variant, ...] = (
    ("removed", None), ("removed", DISPLACED), ("kept alone", None), ("kept alone", DISPLACED),
    ("swapped", None), ("swapped", OWN_CLASS), ("swapped", DISPLACED),
)  # fmt: skip
_UNMASKED = tuple(one for one in _MASKED if one[1] != DISPLACED)


@dataclass(frozen=True)
class Region(Handle):
    cue: str
    find: Callable[[Sample], np.ndarray]  # at any size
    fill: tuple[int, ...]
    present: Callable[[Sample], bool] | None = None
    complete: bool = True
    variants = _MASKED

    def carries(self, sample: Sample) -> bool:
        return self.present(sample) if self.present else bool(self.find(sample).any())

    def mask(self, sample: Sample) -> np.ndarray:
        return resized(self.find(sample), sample.content)

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> np.ndarray:
        def place(of: Sample) -> np.ndarray:
            mask = resized(self.find(of), sample.content)
            if variant[1] != DISPLACED:
                return mask
            moved = displace(mask.reshape(1, -1), np.array([mask.shape]), _seed(sample))
            return moved.reshape(mask.shape)

        pixels, own = sample.content.copy(), place(sample)
        pixels[~own if variant[0] == "kept alone" else own] = self.fill
        if variant[0] == "swapped" and donor:
            theirs = place(donor)
            pixels[theirs] = resized(donor.content, pixels)[theirs]
        return pixels


@dataclass(frozen=True)
class Background(Region):
    """It is too large to displace, and a swap must spare the object."""

    variants = _UNMASKED

    def title(self, edit: Operation) -> str:
        titles = {"removed": "removed (object only)", "kept alone": "kept alone (object removed)"}
        return titles.get(edit) or super().title(edit)

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> np.ndarray:
        if variant[0] != "swapped" or donor is None:
            return super().apply(variant, sample, None)
        scene = resized(donor.content, sample.content).copy()
        theirs = resized(self.find(donor), scene)
        scene[~theirs] = np.median(scene[theirs], axis=0) if theirs.any() else self.fill
        return np.where(self.mask(sample)[..., None], scene, sample.content)


@dataclass(frozen=True)
class Levels(Handle):
    """Brightness or colour, as a gain on each channel."""

    cue: str
    of_colour: bool
    usual: np.ndarray  # each channel's mean over the data
    variants = _UNMASKED
    complete = False

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> np.ndarray:
        pixels = sample.content
        if variant[0] == "kept alone":
            random = np.random.default_rng(_seed(sample))
            return random.permutation(pixels.reshape(-1, 3)).reshape(pixels.shape)
        wanted = (
            donor.content.mean(axis=(0, 1)) if variant[0] == "swapped" and donor else self.usual
        )
        own = pixels.mean(axis=(0, 1))
        brighter = (wanted.mean() + 1) / (own.mean() + 1)
        gain = (wanted + 1) / (own + 1) / brighter if self.of_colour else brighter
        return np.rint(pixels * gain).clip(0, 255).astype(np.uint8)


class Size(Handle):
    cue = "the width and height"
    variants = (("swapped", None), ("swapped", OWN_CLASS))
    complete = False  # resizing does not bring back the detail of a larger original

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> np.ndarray:
        return resized(sample.content, (donor or sample).content)


@dataclass(frozen=True)
class Words(Handle):
    cue: str
    words: tuple[str, ...]
    variants = _MASKED
    may_change_meaning = True

    def carries(self, sample: Sample) -> bool:
        return bool(self.mask(sample).any())

    def mask(self, sample: Sample) -> np.ndarray:
        return np.array([one in self.words for one in as_whole_words(sample.content[-1])], bool)

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> tuple[str, ...]:
        def place(of: Sample) -> np.ndarray:
            mask = self.mask(of)
            if variant[1] != DISPLACED:
                return mask
            others = np.random.default_rng(_seed(of)).permutation(np.flatnonzero(~mask))
            return np.isin(np.arange(len(mask)), others[: mask.sum()])

        text, own = sample.content[-1], place(sample)
        dropped = ~own if variant[0] == "kept alone" else own
        written = {int(at): "" for at in np.flatnonzero(dropped)}
        found = spans(text)
        if variant[0] == "swapped" and donor and found and (theirs := place(donor)).any():
            start, end = spans(donor.content[-1])[first := int(theirs.argmax())]
            at = min(written, default=min(first, len(found) - 1))
            word = donor.content[-1][start:end]
            written[at] = (
                word if at in written else word + " " * (" " in text) + text[slice(*found[at])]
            )
        for at in sorted(written, reverse=True):
            text = text[: found[at][0]] + written[at] + text[found[at][1] :]
        return (*sample.content[:-1], " ".join(text.split()) if written else text)


@dataclass(frozen=True)
class Strings(Handle):
    """Boilerplate, taken out or brought in as it is written."""

    cue: str
    strings: tuple[str, ...]
    complete: bool = True
    variants = (("removed", None), ("swapped", None), ("swapped", OWN_CLASS))

    def carries(self, sample: Sample) -> bool:
        return any(one in sample.content[-1] for one in self.strings)

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> tuple[str, ...]:
        text = sample.content[-1]
        for one in self.strings:
            text = text.replace(one, "")
        theirs = donor.content[-1] if donor and variant[0] == "swapped" else ""
        for one in filter(theirs.__contains__, self.strings):
            early = theirs.index(one) <= (len(theirs) - len(one)) / 2
            text = f"{one} {text}" if early else f"{text} {one}"
        return (*sample.content[:-1], text)


@dataclass(frozen=True)
class Sentence(Handle):
    """One sentence of a pair, beside an unrelated other one: no reader could find the label."""

    cue: str
    position: int
    variants = (("kept alone", None),)

    def title(self, edit: Operation) -> str:
        return "kept alone (the other sentence is from another row)"

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> tuple[str, ...]:
        sentences = list((donor or sample).content)
        sentences[self.position] = sample.content[self.position]
        return tuple(sentences)


def contents(samples: Sequence[Sample]) -> np.ndarray:
    return np.array([one.content for one in samples])


def resized(array: np.ndarray, like: np.ndarray) -> np.ndarray:
    if array.shape[:2] == like.shape[:2]:
        return array
    how = Image.Resampling.NEAREST if array.dtype == bool else Image.Resampling.BILINEAR
    return np.asarray(Image.fromarray(array).resize((like.shape[1], like.shape[0]), how))


def _seed(sample: Sample) -> int:
    return zlib.crc32(sample.id.encode())
