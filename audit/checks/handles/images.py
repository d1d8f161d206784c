"""Handles on the pixels of images."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from audit.checks.handles.base import (
    DISPLACED,
    MASKED,
    OWN_CLASS,
    SWAPS,
    Handle,
    Operation,
    Sample,
    Variant,
)
from audit.images.compositing import emptied, painted_over, resized, tightened
from audit.learning.masks import displace

_BYTES_KEPT = 2**27
_UNMASKED = tuple(one for one in MASKED if one[1] != DISPLACED)


@dataclass(frozen=True)
class Region(Handle):
    cue: str
    find: Callable[[Sample], np.ndarray]  # at any size
    fill: tuple[int, ...]
    present: Callable[[Sample], bool] | None = None
    complete: bool = True
    foreign: bool = False
    variants = MASKED

    def carries(self, sample: Sample) -> bool:
        return self.present(sample) if self.present else bool(self.find(sample).any())

    def mask(self, sample: Sample) -> np.ndarray:
        return resized(self.find(sample), sample.content)

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> np.ndarray:
        def place(of: Sample) -> np.ndarray:
            mask = resized(self.find(of), sample.content)
            if variant[1] != DISPLACED:
                return mask
            moved = displace(mask.reshape(1, -1), np.array([mask.shape]), sample.seed)
            return moved.reshape(mask.shape)

        if variant[0] == "kept alone":
            return Region.without(self, sample.content, ~place(sample))
        pixels = self.without(sample.content, place(sample))
        if variant[0] == "swapped" and donor:
            theirs = place(donor)
            pixels[theirs] = resized(donor.content, pixels)[theirs]
        return pixels

    def without(self, pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return np.where(mask[..., None], np.array(self.fill, np.uint8), pixels)


@dataclass(frozen=True)
class Thing(Region):
    """It comes with a patch of its photo, which may hide the subject or show another one."""

    foreign: bool = True
    controls = (OWN_CLASS, DISPLACED)

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> np.ndarray:
        if variant == ("swapped", DISPLACED) and donor:
            # Another piece of its photo in the very same place, so that both hide as much.
            shift = np.random.default_rng(sample.seed).uniform(0.25, 0.75, 2)
            rolled = np.roll(donor.content, (shift * donor.content.shape[:2]).astype(int), (0, 1))
            variant, donor = ("swapped", None), replace(donor, content=rolled)
        return super().apply(variant, sample, donor)

    def without(self, pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return painted_over(pixels, mask)


@dataclass(frozen=True)
class Background(Region):
    """It is too large to displace, and a swap must spare the object."""

    rough: bool = False  # its outline leaves a rim of background, which a new scene clashes with
    scenes: dict[str, np.ndarray] = field(default_factory=dict, compare=False)  # by donor
    variants = _UNMASKED

    def title(self, edit: Operation) -> str:
        titles = {"removed": "removed (object only)", "kept alone": "kept alone (object removed)"}
        return titles.get(edit) or super().title(edit)

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> np.ndarray:
        if variant[0] != "swapped" or donor is None:
            return super().apply(variant, sample, None)
        if (scene := self.scenes.get(donor.id)) is None:
            scene = emptied(donor.content, ~self.find(donor))
            if len(self.scenes) * scene.nbytes < _BYTES_KEPT:
                self.scenes[donor.id] = scene
        subject = ~self.mask(sample)
        subject = tightened(sample.content, subject) if self.rough else subject
        return np.where(subject[..., None], sample.content, resized(scene, sample.content))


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
            random = np.random.default_rng(sample.seed)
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
    variants = SWAPS
    complete = False  # resizing does not bring back the detail of a larger original

    def apply(self, variant: Variant, sample: Sample, donor: Sample | None) -> np.ndarray:
        return resized(sample.content, (donor or sample).content)
