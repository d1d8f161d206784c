"""Takes a cue out of an image."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image
from scipy import ndimage

from audit.errors import InputError
from audit.images.compositing import resized
from audit.images.objects import guessed_object
from audit.images.pixels import plain_colour

GREY = (128, 128, 128)
_BORDER_MARGIN = 0.2


class Moving(Protocol):
    """A cue that has to be found in each image."""

    def find(self, images: np.ndarray) -> np.ndarray: ...
    def cover(self, places: np.ndarray, side: int) -> np.ndarray: ...


class Painted(NamedTuple):
    pixels: np.ndarray
    region: np.ndarray  # all that was painted, even where it had that colour before


@dataclass(frozen=True)
class Edit:
    """Hides places, cuts the object out, or crops.

    Every image gets the same treatment, or the treatment would be the next cue.
    """

    side: int
    fixed: np.ndarray | None = None  # side x side: hidden in every image
    moving: tuple[Moving, ...] = ()
    cut_out: bool = False
    margin: float = 0  # that it cuts off each side
    fill: tuple[int, ...] = GREY

    def box(self, width: int, height: int) -> tuple[int, int, int, int]:
        """What a crop keeps."""
        left, top = round(self.margin * width), round(self.margin * height)
        return left, top, width - left, height - top

    def apply(self, image: Image.Image, inside: np.ndarray | None = None) -> Image.Image:
        if self.margin:
            return image.crop(self.box(*image.size))
        return Image.fromarray(self.paint(image, inside).pixels)

    def paint(self, image: Image.Image, inside: np.ndarray | None) -> Painted:
        """`inside` is the object, where the user marked it."""
        pixels = np.array(image)
        hidden, filled = np.zeros((2, *pixels.shape[:2]), bool)
        if self.moving:
            hidden = resized(self._moving_cover(image), pixels)
            beside = ndimage.maximum_filter(hidden, 3) & ~hidden
            pixels[hidden] = np.median(pixels[beside], axis=0) if beside.any() else self.fill
        if self.fixed is not None:
            filled |= resized(self.fixed, pixels)
        if self.cut_out:
            filled |= ~(guessed_object(image) if inside is None else inside)
        pixels[filled] = self.fill
        return Painted(pixels, hidden | filled)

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


def fill_of(images: np.ndarray) -> tuple[int, ...]:
    plain = plain_colour(images)
    return GREY if plain is None else tuple(plain.tolist())


def cropping(edit: Edit) -> Edit:
    """The same cue, cut off instead of hidden."""
    if edit.cut_out:
        return Edit(edit.side, margin=_BORDER_MARGIN)
    places = np.argwhere(edit.fixed) if edit.fixed is not None else np.empty((0, 2))
    depth = np.minimum(places + 1, edit.side - places).min(axis=1).max(initial=0) / edit.side
    if edit.moving or not 0 < depth <= 0.25:
        raise InputError("The cue is not always near the edge, so no crop removes it. Use mask.")
    return Edit(edit.side, margin=depth)
