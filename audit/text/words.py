"""Words, the units of a text."""

import bisect
import functools
import itertools
import re
import unicodedata

import regex

# Models read this many words or word pieces of a text.
MAX_LENGTH = 128
_TEXTS_KEPT = 2048  # a hull masks each of its texts hundreds of times

# Scripts that are written without spaces are cut into characters.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[[{UNSPACED}]&&\w]\p{{M}}*|[\w--[{UNSPACED}]]+"
_WORDS = regex.compile(_WORD, regex.V1)
_WORDS_AND_MARKS = regex.compile(rf"{_WORD}|\S", regex.V1)
# The same for ASCII, several times faster.
_ASCII_WORDS, _ASCII_WORDS_AND_MARKS = (re.compile(one, re.ASCII) for one in (r"\w+", r"\w+|\S"))
_WHOLE = r"(?:&#?|#)\w+;\w*|(?:\w\.){2,}|\d+(?:[.,]\d+)+|%s(?:['\u2019]\w+)*"
_WHOLE_WORDS = regex.compile(_WHOLE % f"(?:{_WORD})", regex.V1)
_ASCII_WHOLE_WORDS = re.compile(_WHOLE % r"\w+", re.ASCII)


def words(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORDS.findall(text.lower())
    return [word.lower() for word in _WORDS.findall(text)]


def whole_words(text: str) -> list[str]:
    """As a reader would quote them: "don't", "U.S." and "&#39;" are one each."""
    if text.isascii():
        return _ASCII_WHOLE_WORDS.findall(text.lower())
    return [word.lower().replace("\u2019", "'") for word in _WHOLE_WORDS.findall(text)]


def as_whole_words(text: str) -> list[str]:
    """For each of `words`, the whole word that it is a part of."""
    wholes = list(_WHOLE_WORDS.finditer(text))
    ends = [one.end() for one in wholes]
    found = (wholes[bisect.bisect_right(ends, start)][0] for start, _ in spans(text))
    return [one.lower().replace("\u2019", "'") for one in found]


def is_fragment(word: str) -> bool:
    """What is left of a word that lost its apostrophe."""
    return word in ("s", "t", "d", "m", "re", "ve", "ll")


def spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _WORDS.finditer(text)]


def words_and_marks(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORDS_AND_MARKS.findall(text.lower())
    return [piece.lower() for piece in _WORDS_AND_MARKS.findall(text)]


def canonical(text: str) -> str:
    """Texts that differ only in case, spacing or Unicode form are the same text."""
    return " ".join(words_and_marks(unicodedata.normalize("NFKC", text)))


def only_words(text: str, kept: list[bool]) -> str:
    """The text less the words that are not kept. A short text repeats to fill the mask."""
    pieces = _pieces(text)
    chosen = [place % len(pieces) for place, keep in enumerate(kept) if keep and pieces]
    is_whole = len(chosen) == len(pieces) and chosen == list(range(len(pieces)))
    return text if is_whole else " ".join(pieces[place] for place in chosen)


@functools.lru_cache(_TEXTS_KEPT)
def _pieces(text: str) -> tuple[str, ...]:
    """Punctuation is no unit, so it goes with the word before it."""
    starts = [*(start for start, _ in spans(text)), len(text)]
    return tuple(text[start:end].strip() for start, end in itertools.pairwise(starts))
