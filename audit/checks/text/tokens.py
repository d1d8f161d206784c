"""Single words of the examined text, and the table of those that go with a label."""

from collections.abc import Sequence
from functools import partial

from audit.checks.base import (
    BY_ITEMS,
    Check,
    Cue,
    Earlier,
    Method,
    Pending,
    Raised,
    Result,
    Section,
    judging,
)
from audit.checks.handles.options import OnOptions
from audit.checks.handles.texts import Words
from audit.checks.text.cue_counts import STUDY_TOKENIZER
from audit.checks.text.cue_stage import CUES_CSV, find_cues
from audit.checks.text.cues import WordCue
from audit.checks.text.meanings import encoder_download
from audit.checks.text.partial_input import BY_WORDS, needs_context
from audit.checks.text.terms import hashed
from audit.checks.text.traits import in_words
from audit.data.task import Task
from audit.downloads import CONFIG, TOKENIZER, Download
from audit.findings.finding import Finding
from audit.findings.pointers import Pointers
from audit.findings.probing import weigh_views
from audit.findings.traits import Trait
from audit.findings.views import View
from audit.learning.run import Run
from audit.settings import Settings
from audit.stats.decide import Status
from audit.text.words import words

_LEAST_WORD_STRENGTH = 0.2
_LEAST_SHARE_OF_BEST_GAIN = 0.2

# A private report leaves out single words too, since one can be a person's name.
CUES = Section[list[WordCue]](
    "cues", list[WordCue], "checks/text/cues.html", (CUES_CSV,), "See the cue words."
)


class Tokens(Check):
    name, reads, section, repair_rank = "tokens", ("text",), CUES, 6
    methods, breadth = BY_WORDS, 4  # `hypothesis_only` says the same, and is the known name

    def downloads(self, task: Task, settings: Settings) -> list[Download]:
        pieces = Download(STUDY_TOKENIZER, (CONFIG, TOKENIZER), 'set text.definitions = "default"')
        encoder = [encoder_download(settings)] * bool(settings.text.encoder)
        return [pieces] * (settings.text.definitions == "study") + encoder

    def repairs(self, finding: Finding, task: Task) -> tuple[Method, ...]:
        return BY_ITEMS if task.has_options else self.methods

    def views(self, run: Run) -> list[View]:
        return [token_view(run)]

    def measure(self, run: Run) -> Pending:
        cues = find_cues(run)
        finish = partial(Result, detail=cues.top, files={CUES_CSV: cues.folder / CUES_CSV})
        return judging(weigh_views(run, self.views(run)), finish)

    def trait(self, found: Raised, pointers: Pointers | None) -> Trait | None:
        return in_words(found.run, token_view(found.run)) or super().trait(found, pointers)

    def lies_on(self, found: Raised) -> str | None:
        return finding_of_the_text(found.run.task)

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        leading = _leading_words(CUES.of(earlier.document))
        return word_cue(run, "the leading cue words", leading)


def finding_of_the_text(task: Task) -> str:
    """The one that reads the examined text alone, and so holds whatever lies in its words."""
    if task.kind in ("text", "fields"):
        return f"partial_input:{'+'.join(task.examined.columns)}"
    return "choices_only" if task.has_options else "hypothesis_only"


def token_view(run: Run) -> View:
    task = run.task
    name = "single words" + f" of {run.dataset.called('examined')}" * task.has_context
    remedy = "See the cue table. Add rows that use those words with the other labels."
    # A single text's vocabulary is its task. `giveaway` looks for a few words that replace it.
    ceiling: Status = "shortcut" if needs_context(run) else "clear"
    read, encode = (task.examined.name,), partial(hashed, words, task.has_options)
    return View("tokens", name, ceiling, remedy, "words", read, encode, per_option=task.has_options)


def word_cue(run: Run, name: str, found: Sequence[str]) -> Cue:
    handle = Words(name, tuple(dict.fromkeys(found))) if found else None
    items = run.task.has_options
    return Cue(token_view(run), lambda seen: OnOptions(handle) if handle and items else handle)


def _leading_words(cues: Sequence[WordCue]) -> list[str]:
    """Those that make up the finding: neither faint nor, beside the best, rare."""
    gains = {
        cue.cue: cue.coverage * (cue.precision - prior)
        for cue in reversed(cues)
        for prior in [cue.precision / cue.lift]
        if cue.kind == "word" and cue.precision - prior >= _LEAST_WORD_STRENGTH * (1 - prior)
    }
    least = _LEAST_SHARE_OF_BEST_GAIN * max(gains.values(), default=0)
    return sorted((word for word in gains if gains[word] >= least), key=lambda word: -gains[word])
