"""Takes a cue out of an image."""

import zlib
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import Image
from scipy import ndimage

from audit.errors import InputError
from audit.images.objects import guessed_object
from audit.images.pixels import plain_colour

_GREY = (128, 128, 128)
_BORDER_MARGIN = 0.2


class Moving(Protocol):
    """A cue that has to be found in each image."""

    def find(self, images: np.ndarray) -> np.ndarray: ...
    def cover(self, places: np.ndarray, side: int) -> np.ndarray: ...


@dataclass(frozen=True)
class Edit:
    """Every image gets the same treatment, or the treatment would be the next cue."""

    side: int
    fixed: np.ndarray | None = None  # side x side: hidden in every image
    moving: tuple[Moving, ...] = ()
    cut_out: bool = False
    margin: float = 0
    fill: tuple[int, ...] = _GREY

    def apply(self, image: Image.Image, inside: np.ndarray | None = None) -> Image.Image:
        """`inside` is the object, where the user marked it."""
        if self.margin:
            left, top = (round(self.margin * length) for length in image.size)
            return image.crop((left, top, image.width - left, image.height - top))
        pixels = np.array(image)
        if self.moving:
            hidden = self._at_size(self._moving_cover(image), image)
            beside = ndimage.maximum_filter(hidden, 3) & ~hidden
            pixels[hidden] = np.median(pixels[beside], axis=0) if beside.any() else self.fill
        if self.fixed is not None:
            pixels[self._at_size(self.fixed, image)] = self.fill
        if self.cut_out:
            pixels[~(guessed_object(image) if inside is None else inside)] = self.fill
        return Image.fromarray(pixels)

    def _moving_cover(self, image: Image.Image) -> np.ndarray:
        seen = np.asarray(image.resize((self.side, self.side), Image.Resampling.BOX))[None]
        cover = np.logical_or.reduce(
            [one.cover(one.find(seen), self.side)[0] for one in self.moving]
        )
        if not cover.any():
            place = np.random.default_rng(zlib.crc32(seen.tobytes())).integers(
                self.side - 3, size=2
            )
            cover = self.moving[0].cover(place[None], self.side)[0]
        return ndimage.maximum_filter(cover, 3) if image.size != cover.shape else cover

    @staticmethod
    def _at_size(mask: np.ndarray, image: Image.Image) -> np.ndarray:
        return np.asarray(Image.fromarray(mask).resize(image.size, Image.Resampling.NEAREST))


def fill_of(images: np.ndarray) -> tuple[int, ...]:
    plain = plain_colour(images)
    return _GREY if plain is None else tuple(plain.tolist())


def cropping(edit: Edit) -> Edit:
    """The same cue, cut off instead of hidden."""
    if edit.cut_out:
        return Edit(edit.side, margin=_BORDER_MARGIN)
    places = np.argwhere(edit.fixed) if edit.fixed is not None else np.empty((0, 2))
    depth = np.minimum(places + 1, edit.side - places).min(axis=1).max(initial=0) / edit.side
    if edit.moving or not 0 < depth <= 0.25:
        raise InputError("The cue is not always near the edge, so no crop removes it. Use mask.")
    return Edit(edit.side, margin=depth)
