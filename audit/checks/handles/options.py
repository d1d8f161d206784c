"""Handles on items. A swap gives the cue to a wrong option, and its control to the right one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from audit.checks.handles.base import OWN_CLASS, SWAPS, Handle, Operation, Sample, Variant
from audit.data.task import joined, parts_of
from audit.text.editing import shuffled, stretched

_PLAINLY_LONGER = 1.5


def options_of(sample: Sample) -> list[str]:
    return parts_of(sample.content[-1])


def rival_of(sample: Sample) -> int:
    """The wrong option that is given the cue."""
    count = len(options_of(sample))
    return (sample.label + 1 + sample.seed % (count - 1)) % count


def _favoured(variant: Variant, sample: Sample) -> int:
    return sample.label if variant[1] == OWN_CLASS else rival_of(sample)


class _OfItems(Handle):
    variants: tuple[Variant, ...] = (("removed", None), *SWAPS)

    def title(self, edit: Operation) -> str:
        return "given to a wrong option" if edit == "swapped" else edit

    def control_title(self, control: str) -> str:
        return "given to the right one" if control == OWN_CLASS else control


class OnOptions(_OfItems):
    """A handle on texts. The favoured option borrows from the donor's right one."""

    def __init__(self, inner: Handle) -> None:
        self._inner, self.cue, self.words = inner, inner.cue, inner.words
        self.controls, self.complete, self.foreign = inner.controls, inner.complete, inner.foreign
        self.may_change_meaning = inner.may_change_meaning
        self.variants = (*_OfItems.variants[:2], *(("swapped", one) for one in inner.controls))

    def carries(self, sample: Sample) -> bool:
        return any(map(self._inner.carries, _as_texts(sample)))

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> tuple[str, ...]:
        own = _as_texts(sample)
        lenders: list[Sample | None] = [None] * len(own)
        if donor and variant[0] == "swapped":
            wrong = _as_texts(donor)
            right = wrong.pop(donor.label)
            lenders = [wrong[at % len(wrong)] for at in range(len(own))]
            lenders[_favoured(variant, sample)] = right
        edited = (self._inner.apply(variant, *one)[-1] for one in zip(own, lenders, strict=True))
        return (*sample.content[:-1], joined(edited))


def _as_texts(sample: Sample) -> list[Sample]:
    return [replace(sample, content=(one,)) for one in options_of(sample)]


class OptionLength(_OfItems):
    """Options are only ever lengthened, by repeating them, so each still says the same."""

    cue = "the lengths of the options"

    def __init__(self, seen: Sequence[Sample]) -> None:
        lengths = [np.array(list(map(len, options_of(one)))) for one in seen]
        longest, shortest = (
            np.mean([pick(own) == own[one.label] for own, one in zip(lengths, seen, strict=True)])
            for pick in (np.max, np.min)
        )
        self._longer = longest >= shortest
        self.complete = max(longest, shortest) > np.mean([1 / len(own) for own in lengths])

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> tuple[str, ...]:
        options = options_of(sample)
        lengths = np.array(list(map(len, options)))
        wanted = np.full(len(options), lengths.max())
        if variant[0] == "swapped":
            favoured = np.arange(len(options)) == _favoured(variant, sample)
            grown = favoured == self._longer
            wanted = grown * (_PLAINLY_LONGER * lengths[~grown].max() + 1)
        edited = map(stretched, options, np.maximum(lengths, wanted).astype(int).tolist())
        return (*sample.content[:-1], joined(edited))


class OptionPlace(_OfItems):
    cue = "the places of the options"

    def __init__(self, seen: Sequence[Sample]) -> None:
        first = np.bincount([one.label for one in seen])
        last = sum(one.label == len(options_of(one)) - 1 for one in seen)
        self._place = -1 if last > first.max() else int(first.argmax())

    def title(self, edit: Operation) -> str:
        return "removed by shuffling the options" if edit == "removed" else super().title(edit)

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> tuple[str, ...]:
        return sample.content

    def order(self, variant: Variant, sample: Sample) -> list[int]:
        order = shuffled(sample.id, len(options_of(sample)))
        if variant[0] == "swapped":
            here, there = order.index(_favoured(variant, sample)), min(self._place, len(order) - 1)
            order[here], order[there] = order[there], order[here]
        return order
