"""What is stored of an image to find its copies: a grey version, and its landmarks.

A landmark is a SIFT keypoint. It is found again after a crop, a turn or a change of gain.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from audit.images.patches import opened, unit

cv2.setNumThreads(1)  # a worker has one core

SIDE = 144  # of a square with the grey version's area
_LEAST_SIDE = 48  # smaller images have too few landmarks to be told apart by them
_LANDMARKS, _SEARCHED = 128, 64
THUMB = 32
_FREQUENCIES = 14

_LANDMARK = np.dtype([("place", np.float16, 2), ("look", np.uint8, 128)])
# A look has 4 x 4 cells of 8 directions. A mirror reverses its rows, and the directions.
MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()


@dataclass(frozen=True)
class Sketch:
    grey: np.ndarray
    landmarks: np.ndarray

    @classmethod
    def of(cls, image: Image.Image) -> "Sketch":
        side = (image.width * image.height) ** 0.5
        scale = SIDE / side if side >= _LEAST_SIDE else 1
        width, height = (int(np.clip(scale * one, 8, 4 * SIDE)) for one in image.size)
        grey = np.asarray(image.convert("L").resize((width, height), Image.Resampling.BICUBIC))
        grey = cv2.normalize(grey, np.empty_like(grey), 0, 255, cv2.NORM_MINMAX)
        return cls(grey, _landmarks(grey) if side >= _LEAST_SIDE else np.empty(0, _LANDMARK))

    @classmethod
    def read(cls, grey: bytes, landmarks: bytes) -> "Sketch":
        return cls(opened([grey])[0], np.frombuffer(landmarks, _LANDMARK))

    @cached_property
    def looks(self) -> np.ndarray:
        return unit(np.sqrt(self.landmarks["look"], dtype=np.float32))

    @cached_property
    def thumb(self) -> np.ndarray:
        image = Image.fromarray(self.grey.astype(np.float32))
        return np.asarray(image.resize((THUMB, THUMB), Image.Resampling.LANCZOS))

    def searched_looks(self) -> np.ndarray:
        """Of its strongest landmarks. A mirror does not change them."""
        looks, half = self.looks[:_SEARCHED], MIRRORED[:64]
        return unit(looks[:, :64] + looks[:, half])


def _landmarks(grey: np.ndarray) -> np.ndarray:
    points, looks = cv2.SIFT.create(contrastThreshold=0.01).detectAndCompute(grey, None)
    # The large ones outlast blur and noise.
    best = np.argsort([-one.response * one.size for one in points], kind="stable")[:_LANDMARKS]
    found = np.empty(len(best), _LANDMARK)
    if points:
        found["place"], found["look"] = [points[at].pt for at in best], looks[best]
    return found


def spectra(sketches: Sequence[Sketch]) -> np.ndarray:
    """One vector for each whole image. Mirrors, quarter turns and small shifts hardly change it."""
    thumbs = np.array([one.thumb for one in sketches])
    power = np.abs(np.fft.fft2(thumbs - thumbs.mean(axis=(1, 2), keepdims=True)))
    power += power.swapaxes(1, 2)
    down, across = np.tril_indices(_FREQUENCIES)

    either = power[:, down, across] + power[:, down, -across]
    levelled = either * np.hypot(down, across)  # since fine detail is faint in any image
    return unit(levelled - levelled.mean(axis=1, keepdims=True))
