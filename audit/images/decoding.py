"""An image file as upright RGB pixels, with what the file says about itself."""

import errno
import io
import warnings
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pyarrow as pa
from PIL import ExifTags, Image, ImageOps, JpegImagePlugin

from audit.data.index import PROBLEM
from audit.data.labels import NOT_FOUND
from audit.data.names import image_formats
from audit.data.pixels import MAX_PIXELS, Scale, Span
from audit.images import tiff
from audit.images.dicom import is_dicom, read_scan
from audit.images.patches import jpeg
from audit.images.rasters import TOO_LARGE, Raster, Reading, deep_png
from audit.storage import Location

# Larger photos are decoded at a reduced size.
MAX_SIDE = 1024

FILE_FACTS = (
    "format",
    "mode",
    "jpeg_tables",
    "camera",
    "software",
    "resolution",
    "profile",
    "view",
)
_LONGEST_FACT = 80
_FIRST_FRAME = "Only the first frame of animations was read. A cue in a later one is not seen."
_GAPS = (
    "Pixels that are NaN, infinite, or marked as no data by their file's tag were read as black, "
    "and left out of the range."
)


@dataclass(frozen=True)
class Decoded:
    image: Image.Image
    width: int  # of the upright original
    height: int
    facts: dict[str, str]
    span: Span | None = None  # of its own values, if those have over 8 bits
    patient: str = ""
    notes: tuple[str, ...] = ()  # what was guessed, in sentences that name no file


def load_image(
    rows: pa.Table, row: int, root: Location, scale: Scale | None = None
) -> Decoded | str:
    """The image of a raw shard's row, or why there is none."""
    content, path = rows["image"][row].as_py(), rows["image_path"][row].as_py()
    if problem := rows[PROBLEM][row].as_py():
        return problem
    if content is None:
        try:
            if not path or not (file := root.listed(path)).info().is_file:
                return NOT_FOUND
            content = file.read_bytes()
        except OSError as error:
            # A bucket that fails is no fault of the row's, and must not cost it its place.
            if error.errno not in (errno.EACCES, errno.ENAMETOOLONG):
                raise
            return "image file cannot be opened"
    return decode(content, scale)


def decode(content: bytes, scale: Scale | None = None, whole: bool = False) -> Decoded | str:
    """`scale` is the dataset's, for values of over 8 bits. Without it an image gets its own.

    A large image is reduced, unless it is wanted `whole`.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            reading = reading_of(content)
            if isinstance(reading, str):
                return reading
            decoded = _shown(reading, scale, whole) if reading else _picture(content, scale, whole)
    except Image.DecompressionBombError:
        return TOO_LARGE
    except Exception as error:  # each decoder fails in its own way
        if isinstance(error, MemoryError):
            raise
        return "truncated image" if "truncated" in str(error).lower() else "not a readable image"
    if isinstance(decoded, Decoded) and not whole:
        decoded.image.thumbnail((MAX_SIDE, MAX_SIDE))
    return decoded


def reading_of(content: bytes) -> Reading | str | None:
    """None for the files that Pillow reads rightly."""
    if is_dicom(content):
        return read_scan(content)
    return tiff.read(content) if tiff.is_tiff(content) else None


def open_picture(content: bytes) -> Image.Image:
    if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit would refuse a 200-megapixel photo
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)
    return Image.open(io.BytesIO(content), formats=image_formats())


def is_animated(image: Image.Image) -> bool:
    """The further pictures in other formats are previews, layers or maps of depth."""
    films = ("GIF", "PNG", "WEBP", "AVIF", "FLI", "DCX")
    return image.format in films and getattr(image, "is_animated", False)


def _picture(content: bytes, scale: Scale | None, whole: bool) -> Decoded | str:
    with open_picture(content) as opened:
        width, height = opened.size
        if width * height > MAX_PIXELS:
            return TOO_LARGE
        if not whole:
            opened.draft(None, (MAX_SIDE, MAX_SIDE))
        notes = (_FIRST_FRAME,) * is_animated(opened)
        facts = _facts(opened)
        if raster := deep_png(opened, content):
            return _shown(Reading(raster, facts, notes), scale, whole)
        ImageOps.exif_transpose(opened, in_place=True)
        if (opened.width > opened.height) != (width > height):
            width, height = height, width
        image = opened if whole else _reduced(opened)
        if image.mode.startswith(("I", "F")):
            reading = Reading(Raster(np.asarray(image)[..., None]), facts, notes)
            return replace(_shown(reading, scale, whole), width=width, height=height)
        return Decoded(_rgb(image), width, height, _legible_facts(facts), notes=notes)


def _shown(reading: Reading, scale: Scale | None, whole: bool) -> Decoded:
    raster = reading.raster
    height, width = raster.upright(raster.values).shape[:2]
    if not whole and raster.values.dtype != np.uint8:  # scaling takes 8 bytes for each value
        step = max(max(width, height) // (2 * MAX_SIDE), 1)
        raster = replace(raster, values=raster.values[::step, ::step])
    image, span = raster.shown(scale)
    notes = reading.notes + (_GAPS,) * bool(raster.missing(raster.values).any())
    image, facts = _rgb(image if whole else _reduced(image)), _legible_facts(reading.facts)
    return Decoded(image, width, height, facts, span, reading.patient, notes)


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
    if image.has_transparency_data:
        # On grey, neither black nor white ink disappears.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
    return image.convert("RGB")


def _facts(image: Image.Image) -> dict[str, object]:
    """The file's length is left out: it follows from what the picture shows."""
    exif, tags = image.getexif(), ExifTags.Base
    values = (
        image.format,
        image.mode,
        _jpeg_tables(image),
        " ".join(str(exif[tag]) for tag in (tags.Make, tags.Model) if tag in exif),
        exif.get(tags.Software) or image.info.get("Software") or image.info.get("comment"),
        image.info.get("dpi"),
        _checksum(image.info.get("icc_profile")),
        None,
    )
    return dict(zip(FILE_FACTS, values, strict=True))


def _jpeg_tables(image: Image.Image) -> str | None:
    """The quality and the colours' sampling, if the tables are the usual ones of a quality."""
    tables, layers = getattr(image, "quantization", None), getattr(image, "layer", None)
    if tables and layers and (quality := _qualities().get(tuple(tables.get(0, ())))):
        return f"{quality}, sampled {layers[0][1]}x{layers[0][2]}"
    return _checksum(tables, layers)


@cache
def _qualities() -> dict[tuple[int, ...], int]:
    saved = (io.BytesIO(jpeg(Image.new("L", (8, 8)), one)) for one in range(1, 101))
    tables = (JpegImagePlugin.JpegImageFile(one).quantization[0] for one in saved)
    return {tuple(one): quality for quality, one in enumerate(tables, 1)}


def _legible_facts(facts: Mapping[str, object]) -> dict[str, str]:
    return {name: _legible(facts.get(name) or "none") for name in FILE_FACTS}


def _checksum(*values: object) -> str | None:
    return f"#{zlib.crc32(ascii(values).encode()):x}" if any(values) else None


def _legible(value: object) -> str:
    text = ascii(value).removeprefix("b").strip("'")
    return text if len(text) <= _LONGEST_FACT else str(_checksum(text))
