"""Length, style, and a pair's overlap."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from audit.checks.base import BY_ITEMS, Check, Cue, Earlier, Method, Raised
from audit.checks.handles.texts import Length
from audit.checks.text import meanings
from audit.checks.text.numbers import DIGITS, NUMBERS, numbers_view
from audit.checks.text.style import STYLE, style_features
from audit.checks.text.tokens import token_view
from audit.checks.text.traces import PROCESSING, TRACES
from audit.data.features import Feature
from audit.data.task import Task
from audit.findings.finding import Finding
from audit.findings.pointers import Pointers
from audit.findings.skips import Skip
from audit.findings.traits import Trait
from audit.findings.views import View, values_in, vectors_in
from audit.learning.run import Run
from audit.settings import Settings
from audit.text.choices import each_option
from audit.text.modality import Writing
from audit.text.words import words

OVERLAP = (
    "the number of words of {text}", "the number of shared words",
    "the share of {text} that is in {context}", "the Jaccard overlap",
)  # fmt: skip
COPIED = ("the share of its word pairs in {context}", "the share in the longest copied stretch")

_OVERLAP = "Add rows in which the overlap misleads: much of it with each label, and little too."
_STYLE = "Write every class in the same style, or normalise case and punctuation and match lengths."


def overlap_features(premise: list[str], hypothesis: list[str]) -> list[float]:
    first, second = set(premise), set(hypothesis)
    shared = len(first & second)
    return [len(second), shared, shared / max(len(second), 1), shared / max(len(first | second), 1)]


def copied_features(premise: list[str], hypothesis: list[str]) -> list[float]:
    known = set(itertools.pairwise(premise))
    copied = [pair in known for pair in itertools.pairwise(hypothesis)]
    longest = max((len(list(run)) for same, run in itertools.groupby(copied) if same), default=0)
    return [count / max(len(copied), 1) for count in (sum(copied), longest)]


class Surface(Check):
    name, reads, repair_rank = "surface", ("text",), 7
    methods = ("thin", "aflite", "weights", "balance")

    def features(self, task: Task, settings: Settings) -> list[Feature]:
        columns = ("style", *("overlap", "copied") * task.has_context)
        own = [Feature(self.name, 1, columns, _measures), *[TRACES] * (not task.has_context)]
        return [] if task.has_options else own

    def repairs(self, finding: Finding, task: Task) -> tuple[Method, ...]:
        return BY_ITEMS if task.has_options else self.methods

    def trait(self, found: Raised, pointers: Pointers | None) -> Trait | None:
        trait = super().trait(found, pointers)
        return replace(trait, pattern=DIGITS) if trait and found.finding.id == NUMBERS else trait

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        cue = super().cue(finding, run, earlier)
        if cue.view is None or cue.view.columns != ("style",):
            return cue
        is_length = next(iter(finding.medians), "") in STYLE[:2]
        return Cue(cue.view, functools.partial(Length, is_length))

    def views(self, run: Run) -> list[View]:
        if run.task.has_options:
            name, read = "each option's overlap with the question", run.task.inputs
            remedy = "Let wrong options repeat the question's words as often as right ones do."
            return [
                View(
                    self.name,
                    name,
                    "suspect",
                    remedy,
                    "logistic",
                    read,
                    _of_options,
                    kind="subject",
                    base=_by_meaning,
                    per_option=True,
                )
            ]
        name = "length, case and punctuation"
        style = View(
            self.name, name, "suspect", _STYLE, "forest", ("style",), vectors_in("style"), STYLE
        )
        if not run.task.has_context:
            # A topic has its own style, but a rating should not.
            topical = replace(style, kind="subject", base=_by_words)
            style = replace(style, kind="incidental") if run.dataset.measured else topical
            return [style, PROCESSING, numbers_view(run)]
        context, text = map(run.dataset.called, ("context", "examined"))

        def named(features: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(one.format(context=context, text=text) for one in features)

        # Overlap needs both sentences, so the default intent does not rule it out.
        overlap = View(
            self.name, f"word overlap and the length of {text}", "suspect", _OVERLAP, "logistic",
            ("overlap",), vectors_in("overlap"), named(OVERLAP), kind="incidental",
        )  # fmt: skip
        copied = View(
            "surface:copied", f"how much of {text} is copied word for word", "suspect",
            _OVERLAP, "forest", ("copied",), vectors_in("copied"), named(COPIED), aside=True,
            kind="detail",
        )  # fmt: skip
        return [
            overlap,
            copied,
            replace(
                style,
                name=f"the {name} of {text}",
                ceiling="shortcut",
                kind="incidental",
            ),
        ]


def _by_words(run: Run) -> tuple[Run, View]:
    return run, token_view(run)


def _by_meaning(run: Run) -> tuple[Run, View] | Skip:
    encoded = meanings.meanings_of(run)
    return encoded if isinstance(encoded, Skip) else (encoded, meanings.whole(run.task))


def _of_options(rows: pa.Table) -> np.ndarray:
    """Shares only: counts would repeat the options' lengths."""
    cut = functools.lru_cache(2)(words)
    pairs = [(cut(context), words(option)) for context, option in each_option(values_in(rows))[0]]
    return np.array([[overlap_features(*one)[2], copied_features(*one)[0]] for one in pairs], "f")


def _measures(items: Sequence[Writing]) -> Iterator[np.ndarray]:
    yield np.array([style_features(one.sentences[-1]) for one in items], np.float32)
    cut = [list(map(words, one.sentences)) for one in items if len(one.sentences) > 1]
    for measure in (overlap_features, copied_features) if cut else ():
        yield np.array([measure(*pair) for pair in cut], np.float32)
