"""Arrays and Pillow images as the bytes of an image file, which is what raw shards hold."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

MAX_PIXELS = 250_000_000
_CHANNELS = (1, 3, 4)


@dataclass(frozen=True)
class Scale:
    """One range for a whole dataset. Each image's own would hide a cue in brightness."""

    low: float = 0
    high: float = 255

    @classmethod
    def of(cls, images: Iterable[np.ndarray]) -> "Scale":
        low = high = 0.0
        for number, image in enumerate(images):
            if number == 0 and image.dtype == np.uint8:
                return cls()
            finite = image[np.isfinite(image)]
            low, high = (
                min(low, float(finite.min(initial=0))),
                max(high, float(finite.max(initial=0))),
            )
        if low == 0 and high <= 1:
            return cls(0, 1)
        return cls() if low == 0 and 127 < high <= 255 else cls(low, high)

    @classmethod
    def of_files(cls, spans: Sequence["Span"]) -> "Scale":
        """One odd file does not darken the rest. Whole numbers get the bit depth that fits."""
        low = min(float(np.quantile([one.low for one in spans], 0.01, method="lower")), 0)
        high = float(np.quantile([one.high for one in spans], 0.99, method="higher"))
        if low == 0 and high <= 1:
            return cls(0, 1)
        if low == 0 and all(one.whole for one in spans):
            return cls(0, max(2 ** int(high).bit_length(), 256) - 1)
        return cls() if low == 0 and 127 < high <= 255 else cls(low, max(high, low + 1))

    @property
    def told(self) -> str:
        return (
            f"Pixels of over 8 bits were read with {self.low:g} as black and {self.high:g} as "
            "white, in all images alike. For another range, set data.pixel_range."
        )

    def eight_bits(self, values: np.ndarray) -> np.ndarray:
        scaled = (np.nan_to_num(values.astype(float)) - self.low) * 255 / (self.high - self.low)
        return np.rint(scaled).clip(0, 255).astype(np.uint8)


class Span(NamedTuple):
    """Of one image's values, less its few hottest and coldest pixels."""

    low: float
    high: float
    whole: bool

    @classmethod
    def of(cls, values: np.ndarray) -> "Span":
        finite = np.sort(values[np.isfinite(values)]) if np.isfinite(values).any() else np.zeros(1)
        spare = len(finite) // 1000
        return cls(float(finite[spare]), float(finite[-1 - spare]), bool((finite % 1 == 0).all()))


def is_image_shape(shape: tuple[int, ...]) -> bool:
    grid = len(shape) == 2 or (len(shape) == 3 and (shape[0] in _CHANNELS or shape[2] in _CHANNELS))
    return grid and 0 not in shape


def encoded(image: np.ndarray | Image.Image, scale: Scale | None = None) -> bytes:
    if isinstance(image, np.ndarray):
        image = Image.fromarray(_eight_bits(image, scale or Scale()))
    else:
        image = ImageOps.exif_transpose(image)
    buffer = io.BytesIO()
    # Neither is compressed. TIFF holds every mode, but takes far longer over a small image.
    kind = "PPM" if image.mode in ("L", "RGB") and not image.has_transparency_data else "TIFF"
    (image.convert("RGBA") if image.has_transparency_data else image).save(buffer, kind)
    return buffer.getvalue()


def _eight_bits(image: np.ndarray, scale: Scale) -> np.ndarray:
    if image.ndim == 3 and image.shape[2] not in _CHANNELS:
        image = image.transpose(1, 2, 0)
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    if image.dtype == np.uint8 and scale == Scale():
        return image
    return scale.eight_bits(image)
