"""The part of a text that the page shows, with a cue marked in it."""

import re
from collections.abc import Sequence

_LONGEST, _LEAD = 220, 60  # characters


def pattern_of(quoted: Sequence[str]) -> re.Pattern:
    def whole(text: str) -> str:
        start, end = (one.isascii() and one.isalnum() for one in (text[0], text[-1]))
        return r"(?<!\w)" * start + re.escape(text) + r"(?![\w'])" * end

    return re.compile(f"({'|'.join(map(whole, quoted))})", re.IGNORECASE)


def excerpt(text: str, quoted: Sequence[str]) -> list[str]:
    """Cut so that every second piece is the cue."""
    match = pattern_of(quoted).search(text) if quoted else None
    start = max(match.start() - _LEAD, 0) if match and match.end() > _LONGEST else 0
    shown = "…" * bool(start) + text[start : start + _LONGEST]
    if len(text) > start + _LONGEST:
        shown += f"… ({len(text):,} characters)"
    return pattern_of(quoted).split(shown) if quoted else [shown]
