"""Handles on the words, the length and the parts of texts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.checks.handles.base import DISPLACED, MASKED, SWAPS, Handle, Operation, Sample, Variant
from audit.data.task import joined, parts_of
from audit.text.words import as_whole_words, spans

_WORDS_LENT = 200
_BLANK = "with the rest left empty"


@dataclass(frozen=True)
class Words(Handle):
    cue: str
    words: tuple[str, ...]
    variants = MASKED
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
            others = np.random.default_rng(of.seed).permutation(np.flatnonzero(~mask))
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


class Length(Handle):
    """A text is only ever lengthened, with words of its own class. Cutting would take meaning."""

    cue = "the length of the text"
    variants = SWAPS

    def __init__(self, complete: bool, seen: Sequence[Sample]) -> None:
        self.complete, self._words = complete, defaultdict[int, list[str]](list)
        for one in seen:
            self._words[one.label] += one.content[-1].split()[:_WORDS_LENT]

    def title(self, edit: Operation) -> str:
        return "brought up to the length of a text of another class"

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> tuple[str, ...]:
        text, random = sample.content[-1], np.random.default_rng(sample.seed)
        missing, added = len((donor or sample).content[-1]) - len(text), []
        words = self._words.get(sample.label) or text.split()
        while missing > 0:
            added.append(words[random.integers(len(words))])
            missing -= len(added[-1]) + 1
        start, space, end = text[len(text) // 2 :].partition(" ")
        head = " ".join([text[: len(text) // 2] + start, *added])
        return (*sample.content[:-1], head + space + end)


@dataclass(frozen=True)
class Alone(Handle):
    """One input beside the rest of an unrelated row: no reader could find the label."""

    cue: str
    position: int
    part: int | None = None  # of the columns that are joined there
    variants = (("kept alone", None), ("kept alone", _BLANK))

    def title(self, edit: Operation) -> str:
        return "kept alone (the rest is from another row)"

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> tuple[str, ...]:
        inputs, own = list((donor or sample).content), sample.content[self.position]
        if variant[1] == _BLANK:
            inputs = [joined("" for _ in parts_of(one)) for one in inputs]
        if self.part is not None:
            parts = parts_of(inputs[self.position])
            parts[self.part] = parts_of(own)[self.part]
            own = joined(parts)
        inputs[self.position] = own
        return tuple(inputs)
