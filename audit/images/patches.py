"""Photos as the encoder sees them: a square of pixels, and a grid of patches over it."""

import io
from collections.abc import Iterable

import numpy as np
from PIL import Image
from scipy import ndimage

SIDE, GRID = 224, 16
PATCH = SIDE // GRID


def squared(image: Image.Image) -> Image.Image:
    return image.resize((SIDE, SIDE), Image.Resampling.BICUBIC, reducing_gap=2)


def jpeg(image: Image.Image, quality: int = 92) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def opened(files: Iterable[bytes]) -> np.ndarray:
    return np.array([Image.open(io.BytesIO(one)) for one in files])


def unit(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float32, copy=False)
    return vectors / (np.sqrt(np.einsum("...d,...d", vectors, vectors))[..., None] + 1e-9)


def packed(patches: np.ndarray) -> list[bytes]:
    """Only a patch's direction is used, and eight bits keep that."""
    scaled = 127 * patches / (np.abs(patches).max(axis=-1, keepdims=True) + 1e-9)
    return [one.tobytes() for one in np.rint(scaled).astype(np.int8)]


def unpacked(stored: Iterable[bytes]) -> np.ndarray:
    return unit(np.array([np.frombuffer(one, np.int8).reshape(GRID, GRID, -1) for one in stored]))


def ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1, within each image."""
    flat = values.reshape(len(values), -1)
    return (flat.argsort(axis=1).argsort(axis=1) / flat.shape[1]).reshape(values.shape)


def grown(masks: np.ndarray, steps: int = 1) -> np.ndarray:
    return ndimage.maximum_filter(masks, 2 * steps + 1, axes=(-2, -1))


def in_pixels(masks: np.ndarray) -> np.ndarray:
    return masks.repeat(PATCH, axis=-2).repeat(PATCH, axis=-1)
