"""A small dataset with a known shortcut, for a first audit. It needs no download."""

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

from audit.errors import InputError
from audit.images.drawing import png
from audit.runs.lock import is_unused
from audit.storage import Location

_STAMP = 255 * np.array([[1, 0, 1, 1], [1, 1, 0, 0], [0, 1, 0, 1], [1, 0, 1, 0]])
_STAMPED = {"odd": 0.95, "even": 0.05}


def write_digits(out: Location) -> int:
    """Odd and even digits, as if most odd ones came from a scanner that leaves a stamp."""
    if not is_unused(out):
        raise InputError(f"{out} is not empty. Give --out a new folder.")
    digits, random = load_digits(), np.random.default_rng(0)
    for number, (digit, value) in enumerate(zip(digits.images, digits.target, strict=True)):
        label, small = (
            "odd" if value % 2 else "even",
            Image.fromarray((15 * digit).astype(np.uint8)),
        )
        image = np.pad(np.asarray(small.resize((21, 21), Image.Resampling.BICUBIC)), (7, 4))
        if random.random() < _STAMPED[label]:
            image[1:5, 1:5] = _STAMP
        (out / label / f"{number:04}.png").write_bytes(png(Image.fromarray(image)))
    return len(digits.images)
