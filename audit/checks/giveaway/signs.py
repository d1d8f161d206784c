"""What a text holds that could be a giveaway.

A sign is a kind and a text, such as "string:(Reuters)". Form is anything but the choice of words.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache

import regex

from audit.checks.giveaway.shapes import in_words, unusual_shapes
from audit.text.excerpts import visible
from audit.text.words import UNSPACED, is_fragment, whole_words

HABITS: dict[str, Callable[[str], object]] = {
    "an empty text": lambda text: not text.strip(),
    "whitespace at the start": lambda text: text[:1].isspace(),
    "whitespace at the end": lambda text: text[-1:].isspace(),
    "a line break": lambda text: "\n" in text.strip(),
    "a tab": lambda text: "\t" in text.strip(),
    "a double space": lambda text: "  " in text.strip(),
    "a non-breaking space": lambda text: "\xa0" in text,
    "a small first letter": lambda text: text.lstrip()[:1].islower(),
    "writing all in small letters": str.islower,
    "writing all in capitals": str.isupper,
    "a capital on every word": lambda text: (
        " " in text.strip()
        and text not in (text.upper(), text.lower())
        and not any(one[0].islower() for one in text.split())
    ),
    "an end without a mark": lambda text: text.rstrip()[-1:].isalnum(),
    "a space before a comma or full stop": re.compile(r"\w [,.](\s|$)").search,
    "a full stop without a space after it": re.compile(r"[a-z]\.[A-Z]").search,
}
NUMBER = "\u27e8number\u27e9"  # stands for any digits
_MARKUP = re.compile(
    r"\([^()\n]{1,40}\)|\[[^\[\]\n]{1,40}\]|</?\w[^<>\n]{0,40}>|(?:&#?|#)\w+;|https?://[\w.-]+"
    r"|(?<!\w)[#@]\w+|\b[^\W\d]+:(?=\s)|[^\w\s]{2,8}"
)
_TITLE = r"\w+ ?[-\u2013\u2014:|.!?]"  # one word that stands apart
_WRITERS = re.compile(
    rf"""(string|end):([!-~]|[.,;:!?'")]+|{_TITLE})|habit:.*(letter|capital|mark).*"""
)
_ENDINGS = re.compile(r"(string|end):[.!?]+|habit:an end without a mark")
_ODD = re.compile(r"[^\w\s.,%-]|_|\B-|-\B")  # a hyphen within a word is its spelling
_PRICE = regex.compile(r"\W?\p{Sc}\W?")  # a sign of money is a word, however it is set off
_SEGMENT_END = re.compile(
    r"(?<=[.!?:|])\s+|(?<=[\u3002\uff01\uff1f])|(?<= [-\u2013\u2014])\s+|\n\s*"
)
# The steps by which a start or an end is lengthened.
_PIECE = regex.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")
_LONGEST_SEGMENT, _EDGE = 200, 200  # characters
_PHRASE, _BOILERPLATE, _LONGEST_EDGE = 3, 6, 14  # words
_READ = 15_000  # characters at each end of a long text


@lru_cache(1)
def form(text: str) -> set[str]:
    """Habits, markup, sentences that stand apart, and long starts and ends."""
    signs = {f"habit:{name}" for name, holds in HABITS.items() if holds(text)}
    text = _ends_of(text)
    marks = [one for one in set(_ODD.findall(text)) if unicodedata.category(one) != "Sm"]
    strings = [one for one in (*marks, *_MARKUP.findall(text)) if not _PRICE.fullmatch(one)]
    if len(segments := list(filter(None, _SEGMENT_END.split(text)))) > 1:
        strings += [one for one in segments if len(one) <= _LONGEST_SEGMENT]
    # An id, a date or a rating differs from text to text, but what frames it does not.
    outermost = [one for one in strings if text.startswith(one) or text.endswith(one)]
    strings += [re.sub(r"\d+", NUMBER, one) for one in outermost]
    signs.update(f"string:{one}" for one in strings)
    if text and not text[-1].isalnum():
        signs.add(f"end:{text[-1]}")
    return signs | set(_edges(text, _BOILERPLATE, _LONGEST_EDGE))


def writers(text: str) -> set[str]:
    """The part of its form that follows from how people write: punctuation, capitals and titles."""
    return set(filter(_WRITERS.fullmatch, form(text)))


def openings(text: str) -> set[str]:
    """Long starts. Many people open one kind of question with the same words."""
    return {one for one in form(text) if one.startswith("start:")}


def processing(text: str) -> set[str]:
    return form(text) - writers(text) - openings(text)


def phrases(text: str, run: int = _PHRASE + 1) -> set[str]:
    """Short starts and ends, and runs of words. Honest texts share some of those too."""
    pieces = (text := _ends_of(text)).split()
    runs = zip(*(pieces[start:] for start in range(run)), strict=False)
    return {f"string:{' '.join(one)}" for one in runs} | {*_edges(text, _PHRASE, _BOILERPLATE - 1)}


def long_phrases(text: str) -> set[str]:
    """A topic has its own turns of phrase, such as "is a village in". Boilerplate runs longer."""
    return phrases(text, _BOILERPLATE)


def wording(text: str) -> set[str]:
    text = _ends_of(text)
    found = {f"word:{one}" for one in whole_words(text) if not is_fragment(one)}
    return found | set(_edges(text, 1, _PHRASE - 1))


def shapes(text: str) -> set[str]:
    """Of words, and of the writing as a whole. Whether a text asks or tells is its meaning."""
    found = {f"shape:{one}" for one in unusual_shapes(_ends_of(text))}
    return found | {one for one in writers(text) if not _ENDINGS.fullmatch(one)}


def described(sign: str, private: bool = False) -> str:
    kind, _, text = sign.partition(":")
    if kind == "habit":
        return text
    if kind == "shape":
        return in_words(visible(text))
    if private and any(map(str.isalnum, text)):
        quoted = "one word" if kind == "word" else "one fixed string"
    else:
        quoted = f"'{visible(text)}'" if '"' in text else f'"{visible(text)}"'
    return quoted + {"start": " at the start", "end": " at the end"}.get(kind, "")


def _ends_of(text: str) -> str:
    text = text.strip()
    return text if len(text) <= 2 * _READ else f"{text[:_READ]}\n{text[-_READ:]}"


def _edges(text: str, least: int, most: int) -> Iterator[str]:
    head, tail = text[:_EDGE], text[-_EDGE:]
    for piece in list(_PIECE.finditer(head))[least - 1 : most]:
        yield f"start:{head[: piece.end()]}"
    for piece in list(_PIECE.finditer(tail))[::-1][least - 1 : most]:
        yield f"end:{tail[piece.start() :]}"
