"""Rows of an image dataset, as the page shows them."""

from collections.abc import Sequence

import numpy as np

from audit.checks.photos.encoding import PHOTO
from audit.checks.regions import enlarged, over_the_original
from audit.data.samples import Samples
from audit.images.drawing import outlined_photo, photo, picture
from audit.images.patches import SIDE, opened
from audit.images.pixels import PIXELS, pixels_of


def pictures_at(samples: Samples, rows: np.ndarray, regions: Sequence[bytes] = ()) -> list[str]:
    """Data URIs, from a photo's larger copy where it has one. Stored `regions` are outlined."""
    none, found = [b""] * len(rows), []
    copies = samples.take(rows, [PHOTO])[0].to_pylist() if PHOTO in samples.derived else none
    stored = pixels_of(samples.take(rows, [PIXELS]))
    for small, copy, region in zip(stored, copies, regions or none, strict=True):
        pixels = opened([copy])[0] if copy else small
        if any(region):
            mask = over_the_original(region, [SIDE, SIDE])
            found.append(outlined_photo(enlarged(pixels, mask.shape), mask))
        else:
            found.append(photo(pixels) if copy else picture(pixels))
    return found
