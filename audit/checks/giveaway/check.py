"""Giveaways as a check."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from audit.checks.base import BY_ITEMS, Check, Cue, Earlier, Pending, Raised, Result, Section
from audit.checks.giveaway import signs
from audit.checks.giveaway.editing import Signs, normalised, removal
from audit.checks.giveaway.listing import Sign, every_sign, list_signs, sign_trait
from audit.checks.giveaway.search import Kind, Search
from audit.checks.handles.options import OnOptions
from audit.checks.text.terms import hashed
from audit.checks.text.tokens import token_view
from audit.data.features import Feature
from audit.data.index import digest
from audit.data.labels import EMPTY
from audit.data.notes import Lopsided
from audit.data.task import Task
from audit.findings.finding import Finding
from audit.findings.judge import Weighed, estimates_of, findings_of
from audit.findings.pointers import Pointers
from audit.findings.probing import weigh_views
from audit.findings.traits import Trait
from audit.findings.views import View
from audit.learning.run import Run
from audit.margins import LARGE, MARKED
from audit.settings import Settings
from audit.stats.decide import OPEN, Bars, Decisions, Estimate, ceiling_of
from audit.stats.intervals import count_interval
from audit.text.editing import Rewrite
from audit.text.modality import WRITTEN, Writing
from audit.text.words import words

_SIGNS_TOLD = 3
_FORM, _WORDS = "a few strings and habits of formatting", "a few single words"
_SHAPES = "a few shapes of word and ways of writing"
_REMEDY = (
    "Strip these from every text, or write all classes alike. Then audit again, since one "
    "giveaway can hide the next."
)

GIVEAWAYS = Section[list[Sign]](
    "giveaways",
    list[Sign],
    "checks/giveaway/giveaways.html",
    link="See them all, with examples.",
    extras=lambda run, document: {"described": signs.described},
)


class Giveaway(Check):
    name, reads, section, repair_rank = "giveaway", ("text",), GIVEAWAYS, 2
    methods, breadth, one_cue = ("strip", *BY_ITEMS), 0, False

    def features(self, task: Task, settings: Settings) -> list[Feature]:
        return [Feature(WRITTEN, 1, (WRITTEN,), _with_its_whitespace)]

    def views(self, run: Run) -> list[View]:
        return [view for view, _ in _searches(run).values()]

    def measure(self, run: Run) -> Pending:
        weighed = [_unless_usual(run, one) for one in weigh_views(run, self.views(run))]
        empty = {one.label: _of_empty(run, one) for one in _empties(run)}

        def describe(decisions: Decisions) -> Result:
            (finding,) = findings_of(weighed, decisions)
            found: list[Sign] = []
            if finding.status in OPEN:
                found = _signs_of(run, str(finding.view))
            noun = "options" if run.task.has_options else "rows"
            told = [one.told(run.settings.report.private, noun) for one in found[:_SIGNS_TOLD]]
            finding.summary = " ".join([*told, finding.summary])
            if finding.smallest_cue and finding.chance:
                # The search passes over a narrower gap, however many rows there are.
                gap = run.settings.thresholds.statistics if run.task.has_context else LARGE
                sought = finding.chance + (gap + weighed[0].overall.error) * (1 - finding.chance)
                finding.smallest_cue = max(finding.smallest_cue, min(sought, 1))
            raised = [
                Finding(
                    id="giveaway:empty",
                    check=self.name,
                    status=status,
                    summary=str(one),
                    next_step="Drop the empty texts from every split, or fill them in.",
                    view="being empty",
                )
                for one in _empties(run)
                if (status := decisions[empty[one.label]].status) in OPEN
            ]
            return Result([finding, *raised], found)

        return Pending([*estimates_of(weighed), *empty.values()], describe)

    def trait(self, found: Raised, pointers: Pointers | None) -> Trait | None:
        if found.finding.id != self.name or not found.result.detail:
            return None
        sign: Sign = found.result.detail[0]
        run, (view, search) = found.run, _searches(found.run)[str(found.finding.view)]
        what = signs.described(sign.sign, run.settings.report.private)
        lacking = sign.rates[sign.label] < sign.elsewhere
        given = (sign.sign, what, lacking, search, view.columns, run.samples)
        return run.executor.call(sign_trait, *given)

    def repairs(self, finding: Finding, task: Task) -> tuple:
        return self.methods if finding.id == self.name else ()

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        cue = super().cue(finding, run, earlier)
        if cue.view is None:
            return cue
        found = _listed(run, cue.view.name, "signs", list[str], every_sign)
        handle = Signs(tuple(found))
        edit = _stripping(run, cue.view.name)
        made = OnOptions(handle) if run.task.has_options else handle
        return Cue(cue.view, lambda seen: made, {"strip": lambda seen: edit}) if found else cue


def _stripping(run: Run, view: str) -> Rewrite:
    """Of the cue that the report's headline names. Weaker signs take a repair of their own."""
    found = []
    if listed := _signs_of(run, view):
        own = partial(every_sign, leading=listed[0].sign)
        found = _listed(run, view, "stripped", list[str], own)
    removes = tuple(removal(one, run.settings.report.private) for one in found)
    return Rewrite(partial(normalised, found), removes)


def _with_its_whitespace(items: Sequence[Writing]) -> list[list[str]]:
    """Empty where that is the stored text."""
    return [[one.written * (one.written != one.sentences[-1]) for one in items]]


def _searches(run: Run) -> dict[str, tuple[View, Search]]:
    task, bars = run.task, run.settings.thresholds

    def searched(name: str, *kinds: Kind) -> tuple[View, Search]:
        search = Search(kinds, task.examined.is_joined, task.has_options)
        view = View(
            "giveaway", name, "shortcut" if name == _FORM else "suspect", _REMEDY, "few",
            (task.examined.name, WRITTEN), search.encode, select=search.select,
            per_option=task.has_options, version=f"12 {bars.statistics} {bars.suspect}",
        )  # fmt: skip
        keyword = replace(view, kind="keyword", aside=True, base=_other_words)
        return keyword if name == _WORDS else replace(view, kind="artefact"), search

    # Honest classes differ a little in punctuation, and a lot in their words.
    form = [Kind(signs.form, bars.statistics, bars.suspect)]
    if not task.has_context:  # how a single text is put may be the point, so it must tell more
        form = [
            replace(form[0], signs=signs.processing),
            Kind(signs.openings, MARKED, MARKED),
            Kind(signs.writers, MARKED, MARKED),
        ]
    phrases = signs.phrases if task.has_context else signs.long_phrases
    found = [searched(_FORM, *form, Kind(phrases, MARKED, MARKED))]
    if not task.has_context:  # a topic can have its own, such as prices, so these never convict
        openings = Kind(signs.openings, bars.statistics, bars.statistics)
        writers = Kind(signs.writers, MARKED, bars.statistics)
        found.append(searched(_SHAPES, Kind(signs.shapes, LARGE, LARGE), openings, writers))
    if not task.has_context and "tokens" not in run.settings.intent.allow:
        found.append(searched(_WORDS, Kind(signs.wording, MARKED, MARKED)))
    return {view.name: (view, search) for view, search in found}


def _other_words(run: Run) -> tuple[Run, View]:
    """The base of keywords. A topic's own word adds little to the words around it."""
    found = _listed(run, _WORDS, "signs", list[str], every_sign)  # the rest of a phrase too
    hidden = {word for one in found for word in words(one.partition(":")[2])}
    encode = partial(hashed, partial(_words_without, hidden), run.task.has_options)
    version = str(digest(" ".join(sorted(hidden)).encode()))
    return run, replace(token_view(run), name="the other words", encode=encode, version=version)


def _words_without(hidden: set[str], text: str) -> list[str]:
    return [one for one in words(text) if one not in hidden]


def _unless_usual(run: Run, weighed: Weighed) -> Weighed:
    """Where several classes have a word of their own, such words are what the task is about."""
    if weighed.base and len({one.label for one in _signs_of(run, _WORDS)}) > 1:
        return weigh_views(run, [replace(weighed.view, kind="keywords")])[0]
    return weighed


def _signs_of(run: Run, name: str) -> list[Sign]:
    return _listed(run, name, "giveaways", list[Sign], list_signs)


def _listed(run: Run, name: str, listing: str, record: Any, make: Callable) -> list:
    view, search = _searches(run)[name]
    read = [run.samples.folder_of(one).name for one in view.columns]
    stage = run.stage(listing, 2, record, name, view.version, read)
    given = (search, view.columns, run.samples, run.settings.seed)
    return stage.once(partial(run.executor.call, make, *given))


def _empties(run: Run) -> list[Lopsided]:
    return [one for one in run.dataset.lopsided if one.reason == EMPTY]


def _of_empty(run: Run, found: Lopsided) -> Estimate:
    """Empty texts are skipped, so no probe sees them. The gap is the strength of that rule."""
    (low, _), (_, high) = count_interval(*found.inside), count_interval(*found.outside)
    gap, bars = found.rate - found.outside[0] / found.outside[1], run.settings.thresholds
    ceiling = ceiling_of("giveaway", "shortcut", run.settings.intent)
    own = Bars(bars.suspect, bars.shortcut, ceiling)
    return Estimate(gap, (low - high, gap), found.p_value, None, own)
