"""Synonyms from WordNet, in the part of speech and the inflection of the word they replace."""

import io
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

import nltk
from nltk.corpus.reader.wordnet import WordNetCorpusReader

# WordNet lists many of these as nouns: "a" is a vitamin, "at" a coin and "it" a discipline.
FUNCTION_WORDS = frozenset(
    """a an the this that these those some any each every all both either another other such much
    many more most few less least one two three four five six seven eight nine ten first second
    i me my mine you your he him his she her hers it its we us our they them their who whom whose
    what which when where why how there here someone somebody something anyone anybody anything
    everyone everybody everything am is are was were be been being do does did doing done have has
    had having will would can could may might must shall should and or but if so as than because
    while though of in on at to for from by with about into onto over under up down out off near
    through after before behind between around along across past like s t d m re ve ll just very
    too also only don isn aren wasn weren doesn didn won""".split()
)
_BEFORE_NOUN = frozenset(
    "a an the his her their its my your our this some every each of two".split()
)
_BEFORE_VERB = frozenset(
    "will would can could may might must should he she they we i you it".split()
)
_BE = frozenset("am is are was were be been being".split())
_PARTS = ("n", "v", "a", "r")
_SENSE_SHARE = 0.5


def has_wordnet(folder: str) -> bool:
    return all(
        (Path(folder) / name).is_file() for name in ("data.noun", "index.verb", "cntlist.rev")
    )


class _Reader(WordNetCorpusReader):
    """Debian's copy lacks two files, which only category names and other languages need."""

    def open(self, file: str) -> Any:
        if file == "lexnames":
            return io.StringIO("".join(f"{number} category{number} 0\n" for number in range(45)))
        return super().open(file)

    def map_wn(self, version: str = "wordnet") -> None:
        return None


class Thesaurus:
    def __init__(self, folder: str) -> None:
        folder = str(Path(folder).resolve())
        if folder not in nltk.data.path:
            nltk.data.path.append(folder)  # NLTK reads corpora only from its registered folders
        with warnings.catch_warnings(action="ignore"):
            self._wordnet = _Reader(folder, None)
        self._irregular: dict[tuple[str, str], list[str]] = defaultdict(list)
        for part, name in zip(_PARTS, ("noun", "verb", "adj", "adv"), strict=True):
            for line in (Path(folder) / f"{name}.exc").read_text().splitlines():
                form, *lemmas = line.split()
                for lemma in lemmas:
                    self._irregular[part, lemma].append(form)

    def synonyms(self, word: str, before: str = "") -> list[str]:
        """Single words of the likeliest sense, commonest first. `before` is the word before."""
        if word in FUNCTION_WORDS or not (reading := self._reading(word, before)):
            return []
        part, lemma = reading
        others = [
            other
            for other in self._senses(lemma, part)[0].synset().lemmas()
            if other.name() != lemma and other.name().isalpha() and other.name().islower()
        ]
        # A synonym that mostly means something else would be read that way.
        others = [one for one in others if self._share(one, part) >= _SENSE_SHARE]
        others.sort(key=lambda other: -other.count())
        forms = [self._inflect(other.name(), part, _ending(word, lemma, part)) for other in others]
        return [form for form in forms if form and form != word and form not in FUNCTION_WORDS]

    def _reading(self, word: str, before: str) -> tuple[str, str] | None:
        """The part of speech that the word before allows, and that WordNet saw most often."""
        allowed = "nvar"
        if before in _BEFORE_NOUN:
            allowed = "na"
        elif before in _BEFORE_VERB:
            allowed = "vr"
        elif before in _BE:
            allowed = "v" if word.endswith("ing") else "nar"
        readings = [
            (sum(sense.count() for sense in self._senses(lemma, part)), part, lemma)
            for part in allowed
            for lemma in self._wordnet._morphy(word, part)
            if self._senses(lemma, part)
        ]
        if not readings:
            return None
        count, part, lemma = max(readings, key=lambda reading: reading[0])
        rival = max((seen for seen, other, _ in readings if other != part), default=0)
        return (part, lemma) if count >= 2 * rival else None

    def _senses(self, lemma: str, part: str) -> list[Any]:
        return [one for one in self._wordnet.lemmas(lemma, part) if one.name() == lemma]

    def _share(self, sense: Any, part: str) -> float:
        senses = self._senses(sense.name(), part)
        total = sum(one.count() for one in senses)
        return sense.count() / total if total else float(sense.key() == senses[0].key())

    def _inflect(self, lemma: str, part: str, ending: str | None) -> str | None:
        if not ending:
            return None if ending is None else lemma
        irregular = self._irregular.get((part, lemma), [])
        if part == "n":
            regular = (
                lemma[:-3] + "men"
                if lemma.endswith("man") and lemma != "human"
                else _regular(lemma, "s")
            )
            return (
                None
                if lemma.endswith("s") and not lemma.endswith("ss")
                else [*irregular, regular][0]
            )
        if matching := [form for form in irregular if form.endswith(ending)]:
            return matching[0]
        # WordNet does not say which irregular form is the past, and which the participle.
        if (ending == "ed" and irregular) or (part == "a" and len(lemma) > 5):
            return None
        return _regular(lemma, ending)


def _ending(word: str, lemma: str, part: str) -> str | None:
    """How `word` inflects its lemma: "" for not at all, and None if that cannot be told."""
    if word == lemma:
        return ""
    if part == "n":
        return "s"
    endings = {"v": ("ing", "ed", "s"), "a": ("est", "er")}.get(part, ())
    return next((ending for ending in endings if word.endswith(ending)), None)


def _regular(lemma: str, ending: str) -> str:
    if ending != "ing" and lemma.endswith("y") and lemma[-2:-1] not in "aeiou":
        return lemma[:-1] + ("ies" if ending == "s" else "i" + ending)
    if ending == "s":
        return lemma + ("es" if lemma.endswith(("s", "x", "z", "ch", "sh")) else "s")
    if lemma.endswith("e") and not (ending == "ing" and lemma.endswith(("ee", "oe", "ye"))):
        return lemma[:-1] + ending
    return lemma + ending
