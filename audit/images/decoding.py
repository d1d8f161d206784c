"""An image file as upright RGB pixels, with what the file says about itself."""

import errno
import io
import warnings
import zlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from PIL import ExifTags, Image, ImageOps

from audit.data.index import PROBLEM
from audit.data.names import image_formats
from audit.data.pixels import MAX_PIXELS
from audit.storage import Location

# Larger photos are decoded at a reduced size.
MAX_SIDE = 1024

FILE_FACTS = ("format", "mode", "jpeg_tables", "camera", "software", "resolution", "profile")
_LONGEST_FACT = 80


@dataclass(frozen=True)
class Decoded:
    image: Image.Image
    width: int  # of the upright original
    height: int
    facts: dict[str, str]


def load_image(rows: pa.Table, row: int, root: Location) -> Decoded | str:
    """The image of a raw shard's row, or why there is none."""
    content, path = rows["image"][row].as_py(), rows["image_path"][row].as_py()
    if problem := rows[PROBLEM][row].as_py():
        return problem
    if content is None:
        try:
            if not path or not (file := root.listed(path)).info().is_file:
                return "image file not found"
            content = file.read_bytes()
        except OSError as error:
            # A bucket that fails is no fault of the row's, and must not cost it its place.
            if error.errno not in (errno.EACCES, errno.ENAMETOOLONG):
                raise
            return "image file cannot be opened"
    return decode(content)


def decode(content: bytes) -> Decoded | str:
    if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit would refuse a 200-megapixel photo
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)
    too_large = f"image of over {MAX_PIXELS:,} pixels"
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(content), formats=image_formats()) as opened,
        ):
            width, height = opened.size
            if width * height > MAX_PIXELS:
                return too_large
            opened.draft(None, (MAX_SIDE, MAX_SIDE))
            facts = _facts(opened)
            ImageOps.exif_transpose(opened, in_place=True)
            if (opened.width > opened.height) != (width > height):
                width, height = height, width
            image = _rgb(_reduced(opened))
    except Image.DecompressionBombError:
        return too_large
    except Exception as error:  # each of Pillow's decoders fails in its own way
        if isinstance(error, MemoryError):
            raise
        return "truncated image" if "truncated" in str(error).lower() else "not a readable image"
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    return Decoded(image, width, height, facts)


def _reduced(image: Image.Image) -> Image.Image:
    """Before any conversion, each of which would copy a huge image."""
    factor = max(image.size) // (2 * MAX_SIDE)
    if factor < 2:
        return image
    size = [-(-side // factor) for side in image.size]
    if image.mode in ("L", "RGB", "CMYK"):
        return image.reduce(factor)
    return image.resize((size[0], size[1]), Image.Resampling.NEAREST)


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
        _checksum(getattr(image, "quantization", None), getattr(image, "layer", None)),
        " ".join(str(exif[tag]) for tag in (tags.Make, tags.Model) if tag in exif),
        exif.get(tags.Software) or image.info.get("Software") or image.info.get("comment"),
        image.info.get("dpi"),
        _checksum(image.info.get("icc_profile")),
    )
    return {name: _legible(one or "none") for name, one in zip(FILE_FACTS, values, strict=True)}


def _checksum(*values: object) -> str | None:
    return f"#{zlib.crc32(ascii(values).encode()):x}" if any(values) else None


def _legible(value: object) -> str:
    text = ascii(value).removeprefix("b").strip("'")
    return text if len(text) <= _LONGEST_FACT else str(_checksum(text))
