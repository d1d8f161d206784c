"""Images and masks as data URIs."""

import base64
import io

import numpy as np
from PIL import Image
from scipy import ndimage

_HIGHLIGHT = np.array([255, 45, 130])
_SIDE = 128


def png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def picture(pixels: np.ndarray | list) -> str:
    content = png(Image.fromarray(np.asarray(pixels).astype(np.uint8)))
    return "data:image/png;base64," + base64.b64encode(content).decode()


def masked_picture(pixels: np.ndarray, mask: np.ndarray) -> str:
    """The marked pixels tinted and outlined, and the rest faded."""
    scale = -(-_SIDE // len(mask))
    pixels, mask = (one.repeat(scale, axis=0).repeat(scale, axis=1) for one in (pixels, mask))
    shown = np.where(mask[..., None], 0.55 * pixels + 0.45 * _HIGHLIGHT, 0.5 * pixels + 100)
    shown[ndimage.binary_dilation(mask) & ~mask] = _HIGHLIGHT
    return picture(shown)


def pattern_picture(colours: list[int]) -> str:
    return picture(np.reshape(colours, (3, 3, 1)) >> np.array([16, 8, 0]) & 255)


def heat_picture(shares: np.ndarray) -> str:
    """White where no sample's hull lies, and full colour at the commonest pixel."""
    weight = (shares / max(shares.max(), 1e-9))[..., None]
    return picture(255 * (1 - weight) + 0.75 * _HIGHLIGHT * weight)
