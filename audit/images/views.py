"""The restricted looks at an image."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from audit.data.samples import from_vectors
from audit.findings.finding import Status
from audit.findings.views import View, values_in, vectors_in
from audit.images.decoding import FILE_FACTS
from audit.images.features import NAMES
from audit.images.objects import BACKGROUND, BACKGROUND_NAMES
from audit.images.templates import pattern_counts

PIXELS = "pixels"
FILE_PREFIX = "file:"

_MAX_LINEAR_SIDE = 40
_BACKGROUND = (
    "Photograph every class against the same backgrounds, or cut the object out. Test on images "
    "from another setting before trusting any accuracy."
)
_CAPTURE = "Capture every class in the same way, or vary this at random during training."


def image_views(few_colours: bool, has_objects: bool) -> list[View]:
    templates = View(
        id="templates",
        name="counts of 3x3 patterns",
        ceiling="suspect",
        remedy="Build the classes so that they hold each small pattern equally often.",
        probe="logistic",
        columns=(PIXELS,),
        encode=_pattern_counts,
    )
    background = _statistics(
        BACKGROUND, BACKGROUND, "everything outside the object", "shortcut", _BACKGROUND
    )
    return [templates] * few_colours + [background] * has_objects + [
        View(
            id="file_metadata",
            name="the files' format, compression and camera tags",
            ceiling="shortcut",
            remedy="The classes went through different cameras or programs, and that usually "
            "shows in the pixels too. Gather every class through the same ones.",
            probe="column",
            columns=tuple(FILE_PREFIX + fact for fact in FILE_FACTS),
            encode=values_in,
        ),
        _statistics(
            "size", "size", "width and height", "shortcut",
            "Resizing leaves traces of the original size. Gather every class at the same sizes.",
        ),
        _statistics("brightness", "brightness", "brightness and contrast", "suspect", _CAPTURE),
        _statistics("colour", "colour", "overall colour", "suspect", _CAPTURE),
        _statistics("sharpness", "sharpness", "sharpness", "suspect", _CAPTURE),
        _statistics("noise", "noise", "the level of noise", "suspect", _CAPTURE),
        _trace("brightness", "levels", "the black and white levels"),
        _trace("sharpness", "edges", "the steepest edge"),
        _trace("noise", "floor", "the noise in the flattest areas"),
        _trace("noise", "compression", "traces of JPEG compression"),
        _trace("noise", "frequency", "a periodic pattern"),
        _statistics(
            "geometry", "position", "the subject's place in the frame", "suspect",
            "Frame every class alike, or shift images at random during training.",
        ),
        _statistics("border", "corners", "the four corners", "shortcut", _BACKGROUND, "interior"),
        _statistics(
            "border", "exact corners", "faint shades in the corners", "suspect", _BACKGROUND
        ),
        # Objects often touch the edge, so the ring alone never proves a shortcut.
        _statistics("border", "ring", "the outer ring of pixels", "suspect", _BACKGROUND),
        View(
            id="linear",
            name="a weighted sum of the pixels",
            ceiling="clear",
            remedy="Build the classes so that every pixel has the same distribution in each.",
            probe="logistic",
            columns=(PIXELS,),
            encode=_exact_pixels if few_colours else _coarse_pixels,
            full_input=True,
        ),
    ]  # fmt: skip


def pixels_of(rows: pa.Table) -> np.ndarray:
    """Samples x side x side x 3."""
    flat = from_vectors(rows[PIXELS])
    side = round((flat.shape[1] / 3) ** 0.5)
    return flat.reshape(-1, side, side, 3)


def _statistics(
    check: str, column: str, name: str, ceiling: Status, remedy: str, interior: str | None = None
) -> View:
    encode, features = vectors_in(column), (NAMES | {BACKGROUND: BACKGROUND_NAMES})[column]
    return View(
        check,
        name,
        ceiling,
        remedy,
        "forest",
        (column,),
        encode,
        features,
        interior=interior,
        often_honest=ceiling == "suspect",
    )


def _trace(check: str, column: str, name: str) -> View:
    return replace(_statistics(f"{check}:{column}", column, name, "suspect", _CAPTURE), aside=True)


def _pattern_counts(rows: pa.Table) -> sparse.csr_matrix:
    return pattern_counts(pixels_of(rows))


def _exact_pixels(rows: pa.Table) -> np.ndarray:
    """In a drawing every pixel can count, and pooling would blur a sum of them."""
    pixels = pixels_of(rows).reshape(len(rows), -1, 3)
    return (pixels @ np.array([0.3, 0.6, 0.1], dtype=np.float32)).round().astype(np.uint8)


def _coarse_pixels(rows: pa.Table) -> np.ndarray:
    """Brightness and two colour differences, which are constant in grey images and so dropped."""
    pixels = pixels_of(rows)
    factor = -(-pixels.shape[1] // _MAX_LINEAR_SIDE)
    starts = np.arange(0, pixels.shape[1], factor)
    pooled = np.add.reduceat(np.add.reduceat(pixels, starts, 1, np.float32), starts, 2)
    red, green, blue = pooled.reshape(len(pooled), -1, 3).transpose(2, 0, 1)
    return np.hstack([red + green + blue, red - green, blue - green])
