"""A word's shape is what it looks like, whatever its letters: "iPhone7" has the shape "xXx0".

A cue that is another string in every text, such as an id or an emoji, still has one shape.
"""

import re

_EMOJI, _FACE = r"\u2600-\u27bf\U0001f000-\U0001faff\ufe0f", "\u263a"
_RUNS = {
    "XX": "[A-Z]{2,}",
    "X": "[A-Z]",
    "x": r"[^\W\dA-Z_]+",
    "0": r"\d+",
    _FACE: f"[{_EMOJI}]+",
}
_RUN, _NAMES = re.compile("|".join(f"({one})" for one in _RUNS.values())), list(_RUNS)
_INNER = rf"""[^\s.,;:!?'"()\-\u2018-\u201d{_EMOJI}]"""  # ordinary punctuation parts words
_WORD = re.compile(f"{_RUNS[_FACE]}|{_INNER}+")
_PLAIN = {"x", "Xx", "X", "XX", "XXx", "0"}  # a topic has its own names, acronyms and numbers
_OTHER = r"[\u0370-\u052f]"  # Greek and Cyrillic letters, many of which look like Latin ones
_MIXED = rf"\b\w*?(?:[A-Za-z]{_OTHER}|{_OTHER}[A-Za-z])\w*"
# Shapes that stand for many: each one's pattern, and what it is called.
_FAMILIES = {
    _FACE: (_RUNS[_FACE], "an emoji"),
    "x\u03b1": (_MIXED, "a word with a letter of another alphabet"),
}


def unusual_shapes(text: str) -> set[str]:
    words = [one for one in set(_WORD.findall(text)) if not (one.isalpha() and one.islower())]
    found = {_RUN.sub(lambda run: _NAMES[(run.lastindex or 0) - 1], one) for one in words} - _PLAIN
    if not text.isascii():
        found |= {name for name, (pattern, _) in _FAMILIES.items() if re.search(pattern, text)}
    return found


def pattern_of(shape: str) -> str:
    runs = "".join(_RUNS.get(one, re.escape(one)) for one in re.findall("XX|.", shape))
    return _FAMILIES[shape][0] if shape in _FAMILIES else f"(?<!{_INNER}){runs}(?!{_INNER})"


def in_words(shape: str) -> str:
    if shape in _FAMILIES:
        return _FAMILIES[shape][1]
    return f'a word of the shape "{shape}"' if _RUN.search(shape) else f'"{shape}"'
