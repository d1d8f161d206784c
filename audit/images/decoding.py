"""An image file as upright RGB pixels, with what the file says about itself."""

import io
import warnings
import zlib
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image, ImageOps

# Larger photos are decoded at a reduced size.
MAX_SIDE = 1024

FILE_FACTS = ("format", "mode", "jpeg_tables", "camera", "software", "resolution", "profile")
_QUARTER_TURNED = (5, 6, 7, 8)


@dataclass(frozen=True)
class Decoded:
    image: Image.Image
    width: int  # of the upright original
    height: int
    facts: dict[str, str]


def decode(content: bytes) -> Decoded | None:
    """None for what is not a whole image."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(content)) as opened:
            facts = _facts(opened)
            width, height = opened.size
            if opened.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNED:
                width, height = height, width
            opened.draft(None, (MAX_SIDE, MAX_SIDE))
            image = _rgb(ImageOps.exif_transpose(opened))
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError):
        return None
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    return Decoded(image, width, height, facts)


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit values at 255.
        scaled = np.clip(np.rint(np.asarray(image) / 257), 0, 255)
        image = Image.fromarray(scaled.astype(np.uint8))
    if image.mode == "F" and np.nanmax(np.asarray(image)) <= 1:
        image = image.point(lambda value: 255 * value)
    if image.has_transparency_data:
        # On grey, neither black nor white ink disappears.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
    return image.convert("RGB")


def _facts(image: Image.Image) -> dict[str, str]:
    """The file's length is left out: it follows from what the picture shows."""
    exif, tags = image.getexif(), ExifTags.Base
    values = (
        image.format,
        image.mode,
        (getattr(image, "quantization", None), getattr(image, "layer", None)),
        (exif.get(tags.Make), exif.get(tags.Model)),
        exif.get(tags.Software) or image.info.get("Software") or image.info.get("comment"),
        image.info.get("dpi"),
        image.info.get("icc_profile"),
    )
    return {
        name: f"#{zlib.crc32(ascii(value).encode()):x}"
        for name, value in zip(FILE_FACTS, values, strict=True)
    }
