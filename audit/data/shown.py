"""The image that a row of text is about."""

import hashlib
from contextlib import suppress

from audit.data.formats.base import Record
from audit.storage import Location

IMAGE_KEY = "image_key"  # equal for the rows of one image


def key_of_image(row: Record, root: Location) -> str | None:
    """By its bytes, since exports often write a file for each row. An absent one, by its path."""
    if path := (row.get("image_path") or "").strip():
        with suppress(OSError):
            return _hashed(root.listed(path).read_bytes())
        return path
    return _hashed(row["image"]) if row.get("image") else None


def _hashed(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=12).hexdigest()
