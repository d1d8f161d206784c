"""An image file as upright RGB pixels, with what the file says about itself."""

import errno
import io
import re
import warnings
import zlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from PIL import ExifTags, Image, ImageOps

from audit.data.index import PROBLEM
from audit.data.labels import NOT_FOUND
from audit.data.names import image_formats
from audit.data.pixels import MAX_PIXELS, Scale, Span
from audit.images.dicom import is_dicom, read_scan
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
_TOO_LARGE = f"image of over {MAX_PIXELS:,} pixels"


@dataclass(frozen=True)
class Decoded:
    image: Image.Image
    width: int  # of the upright original
    height: int
    facts: dict[str, str]
    span: Span | None = None  # of its own values, if those have over 8 bits
    patient: str = ""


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


def decode(content: bytes, scale: Scale | None = None) -> Decoded | str:
    """`scale` is the dataset's, for values of over 8 bits. Without it an image gets its own."""
    if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit would refuse a 200-megapixel photo
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)
    try:
        with warnings.catch_warnings(action="ignore"):
            decoded = (_of_a_scan if is_dicom(content) else _of_a_picture)(content, scale)
    except Image.DecompressionBombError:
        return _TOO_LARGE
    except Exception as error:  # each decoder fails in its own way
        if isinstance(error, MemoryError):
            raise
        return "truncated image" if "truncated" in str(error).lower() else "not a readable image"
    if isinstance(decoded, Decoded):
        decoded.image.thumbnail((MAX_SIDE, MAX_SIDE))
    return decoded


def _of_a_picture(content: bytes, scale: Scale | None) -> Decoded | str:
    with Image.open(io.BytesIO(content), formats=image_formats()) as opened:
        width, height = opened.size
        if width * height > MAX_PIXELS:
            return _TOO_LARGE
        opened.draft(None, (MAX_SIDE, MAX_SIDE))
        values, facts, span = _deep_colours(opened, content), _facts(opened), None
        ImageOps.exif_transpose(opened, in_place=True)
        if (opened.width > opened.height) != (width > height):
            width, height = height, width
        image = _reduced(opened)
        if image.mode.startswith(("I", "F")):
            values = np.asarray(image)
        if values is not None:
            image, span = _scaled(values, scale)
        return Decoded(_rgb(image), width, height, facts, span)


def _of_a_scan(content: bytes, scale: Scale | None) -> Decoded | str:
    if isinstance(scan := read_scan(content), str):
        return scan
    image, span = _scaled(scan.values, scale)
    facts = {name: _legible(scan.facts.get(name) or "none") for name in FILE_FACTS}
    shown = ImageOps.invert(image) if scan.inverted else image
    return Decoded(_rgb(shown), *image.size, facts, span, scan.patient)


def _deep_colours(image: Image.Image, content: bytes) -> np.ndarray | None:
    """Pillow keeps only the high byte of 16-bit colours. It must not have loaded them yet."""
    if len(image.getbands()) == 1 or not re.search(r";16[BLN]", str(getattr(image, "tile", ""))):
        return None
    import cv2

    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), flags))[..., ::-1]


def _scaled(values: np.ndarray, scale: Scale | None) -> tuple[Image.Image, Span | None]:
    if values.dtype == np.uint8:
        return Image.fromarray(values), None
    span = Span.of(values)
    return Image.fromarray((scale or Scale.of_files([span])).eight_bits(values)), span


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
        None,
    )
    return {name: _legible(one or "none") for name, one in zip(FILE_FACTS, values, strict=True)}


def _checksum(*values: object) -> str | None:
    return f"#{zlib.crc32(ascii(values).encode()):x}" if any(values) else None


def _legible(value: object) -> str:
    text = ascii(value).removeprefix("b").strip("'")
    return text if len(text) <= _LONGEST_FACT else str(_checksum(text))
