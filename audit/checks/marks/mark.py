"""A mark, and where it lies in an image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from audit.records import Record, Shared

WINDOW = 4
ABSENT = -1
_VALUES_AT_ONCE = 2**23

Box = tuple[int, int, int, int]  # top, left, bottom, right; the last two are exclusive


@dataclass(frozen=True)
class Mark:
    template: np.ndarray  # WINDOW x WINDOW x 3
    place: tuple[int, int] | None  # of the window, if the mark does not move
    limit: float  # the largest distance that counts as a match
    overlay: bool = False  # it is added to the picture, so it is sought in the fine detail
    box: Box = (0, 0, WINDOW, WINDOW)  # the whole mark, from the window's corner

    @property
    def area(self) -> int:
        top, left, bottom, right = self.box
        return (bottom - top) * (right - left)

    def find(self, images: np.ndarray) -> np.ndarray:
        """Rows x 2: the window's corner, or ABSENT."""
        distances, places = self.distances(images)
        return np.where((distances <= self.limit)[:, None], places, ABSENT)

    def distances(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.place is None:
            distances, places = nearest_windows(images, self.template[None])
            return distances[:, 0], places[:, 0]
        top, left = self.place
        seen = fine_detail(images) if self.overlay else images.astype(np.float32)
        seen = seen[:, top : top + WINDOW, left : left + WINDOW]
        if self.overlay:
            distances = -(seen * self.template).sum(axis=(1, 2, 3))
        else:
            distances = np.sqrt(((seen - self.template) ** 2).mean(axis=(1, 2, 3)))
        return distances, np.tile(self.place, (len(images), 1))

    def cover(self, places: np.ndarray, side: int) -> np.ndarray:
        """Rows x side x side: the mark's pixels, where `find` found it."""
        steps = np.arange(side)
        rows, columns = (
            (steps >= places[:, axis, None] + self.box[axis])
            & (steps < places[:, axis, None] + self.box[axis + 2])
            for axis in (0, 1)
        )
        return rows[:, :, None] & columns[:, None, :] & (places[:, :1, None] != ABSENT)


def windows(images: np.ndarray) -> np.ndarray:
    """Rows x down x across x WINDOW x WINDOW x 3, as a view."""
    return sliding_window_view(images, (WINDOW, WINDOW, 3), axis=(1, 2, 3))[:, :, :, 0]


def nearest_windows(images: np.ndarray, templates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each image and template: the least root-mean-square difference, and where it is."""
    flat = templates.reshape(len(templates), -1).astype(np.float32) - 128
    across = images.shape[2] - WINDOW + 1
    size = max(1, _VALUES_AT_ONCE // (across**2 * max(flat.shape)))
    distances, places = [], []
    for start in range(0, len(images), size):
        seen = windows(images[start : start + size].astype(np.float32) - 128)
        seen = seen.reshape(len(seen), -1, flat.shape[1])
        squares = -2 * flat @ seen.transpose(0, 2, 1)
        squares += np.einsum("nwd,nwd->nw", seen, seen)[:, None]
        places.append(squares.argmin(axis=2))
        distances.append(squares.min(axis=2) + (flat**2).sum(axis=1))
    least = np.sqrt(np.maximum(np.concatenate(distances), 0) / flat.shape[1])
    return least, np.stack(np.divmod(np.concatenate(places), across), axis=-1)


def fine_detail(images: np.ndarray) -> np.ndarray:
    """Each pixel less its surroundings, with the picture's own strong edges held back."""
    pixels = images.astype(np.float32)
    return 16 * np.tanh((pixels - ndimage.uniform_filter(pixels, (1, 5, 5, 1))) / 16)


class RecurringMark(Record):
    label: Shared[str]
    share: float  # of that class's rows
    share_elsewhere: float
    stamped: bool  # small, and copied so exactly that it is no part of the scene
    places: int  # that it was seen at
    picture: list[list[list[int]]]
    examples: list[str]
    # For finding it again, in the pixels that the audit saw.
    template: list[list[list[float]]]
    place: tuple[int, int] | None
    limit: float
    overlay: bool
    box: tuple[int, int, int, int]

    def mark(self) -> Mark:
        template = np.array(self.template, dtype=np.float32)
        return Mark(template, self.place, self.limit, self.overlay, self.box)


def has_new_stamp(before: Sequence[RecurringMark], after: Sequence[RecurringMark]) -> bool:
    """Beside a perfect mark no figure can rise, so the marks themselves are compared."""
    old, new = ([one for one in own if one.stamped] for own in (before, after))
    if not all(one.picture for one in old):  # a private report has none
        return len(new) > len(old)

    def is_in(one: RecurringMark, other: RecurringMark) -> bool:
        picture = np.array(other.picture)
        side = max(*picture.shape[:2], WINDOW) + 2 * WINDOW
        margins = [(WINDOW, side - WINDOW - length) for length in picture.shape[:2]]
        padded = np.pad(picture, [*margins, (0, 0)], "edge")
        distance = nearest_windows(padded[None], np.array([one.template]))[0].min()
        return one.label == other.label and distance <= 2 * max(one.limit, other.limit)

    return any(not any(is_in(one, other) for other in old) for one in new)
