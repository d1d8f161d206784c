"""The part of a text that the page shows, with a cue marked in it."""

import re
import unicodedata
from collections.abc import Sequence
from typing import cast

import regex

from audit.text.words import UNSPACED

_LETTER, _APOSTROPHE = rf"[\w--[{UNSPACED}]]", "['\u2019]"
_LEAD = 60  # characters before a cue
_UNSEEN = {" ": "space", "\n": "line break", "\r": "carriage return", "\t": "tab"}


def pattern_of(words: Sequence[str]) -> re.Pattern:
    """Whole words only, but in scripts without spaces."""

    def whole(text: str) -> str:
        start, end = (bool(regex.match(_LETTER, one, regex.V1)) for one in (text[0], text[-1]))
        escaped = _APOSTROPHE.join(map(regex.escape, text.split("'")))
        before, after = rf"(?<!{_LETTER}{_APOSTROPHE}?)", rf"(?!{_APOSTROPHE}?{_LETTER})"
        return before * start + escaped + after * end

    return cast(re.Pattern, regex.compile("|".join(map(whole, words)), regex.V1 | regex.IGNORECASE))


def visible(text: str) -> str:
    """Characters that cannot be seen get their names. A space does only if it is all there is."""

    def named(one: str) -> str:
        name = _UNSEEN.get(one) or unicodedata.name(one, "").lower() or f"U+{ord(one):04X}"
        return f"[{name}]"

    blank = text.isspace()
    return "".join(named(one) if blank or not one.isprintable() else one for one in text)


def excerpt(text: str, patterns: Sequence[re.Pattern], longest: int) -> list[str]:
    """Around the first cue, and cut so that every second piece is a cue."""
    spans = sorted(found.span() for one in patterns for found in one.finditer(text) if found[0])
    start = max(spans[0][0] - _LEAD, 0) if spans and spans[0][1] > longest else 0
    end, pieces, at = min(start + longest, len(text)), [], start
    for first, last in spans:
        if at <= first < end:
            own = text[first : min(last, end)]
            if own.strip():  # a pattern may take the gaps around it
                first, own = first + len(own) - len(own.lstrip()), own.strip()
            pieces += [text[at:first], visible(own)]
            at = first + len(own)
    pieces.append(text[at:end] + f"… ({len(text):,} characters)" * (end < len(text)))
    return ["…" * bool(start) + pieces[0], *pieces[1:]]
