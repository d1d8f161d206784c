"""A part of the input that should not be enough: one sentence, one column, or the options."""

from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
from scipy import sparse

from audit.checks.base import (
    BY_ITEMS,
    Check,
    Cue,
    Earlier,
    Method,
    Pending,
    Raised,
    Result,
    judging,
    told_first,
    weighed_for,
)
from audit.checks.choices.comparison import by_words
from audit.checks.giveaway.search import most_telling
from audit.checks.handles.texts import Alone
from audit.checks.text import meanings
from audit.checks.text.cue_stage import find_cues
from audit.checks.text.style import FORM, form_of, form_of_options
from audit.checks.text.terms import hashed, words_and_pairs
from audit.checks.text.traits import in_words
from audit.data.samples import Samples
from audit.data.task import Field, Task, parts_of
from audit.findings.finding import Finding
from audit.findings.judge import Weighed, weigh
from audit.findings.pointers import Pointers
from audit.findings.probing import weigh_views
from audit.findings.skips import Skip, does_not_apply
from audit.findings.traits import Trait
from audit.findings.values import trait_of
from audit.findings.views import Measurement, View, view_of
from audit.learning.run import Run
from audit.settings import Settings
from audit.stats.decide import Status, ceiling_of

BY_WORDS: tuple[Method, ...] = ("thin", "aflite", "weights", "balance")
_REWRITE = (
    "Add rows that keep {0} and change the label by rewriting the rest. Report this baseline "
    "beside every accuracy."
)
_REWRITE_OPTIONS = (
    "Write wrong options in the style of right ones, or add items in which the same options have "
    "another answer. Report this baseline beside every accuracy."
)
_WORDS_TOLD = 3

# A view, and which of its field's columns it reads. None stands for all.
Look = tuple[View, int | None]


class PartialInput(Check):
    reads = ("text",)
    methods, breadth = BY_WORDS, 3

    def looks(self, run: Run) -> list[Look]:
        raise NotImplementedError

    def views(self, run: Run) -> list[View]:
        return [view for look in self.looks(run) for view in _readings(run, *look)]

    def measure(self, run: Run) -> Pending:
        weighed = [one for look in self.looks(run) for one in weigh_alone(run, *look)]
        return judging(weighed, lambda findings: Result(findings + self._unread(run)))

    def _unread(self, run: Run) -> list[Finding]:
        """The encoder's part of the check, if that could have raised a finding."""
        skip, intent = meanings.meanings_of(run), run.settings.intent
        ceilings = {ceiling_of(self.name, one.ceiling, intent) for one in self.views(run)}
        if isinstance(skip, Skip) and skip.kind == "could_not_run" and ceilings != {"clear"}:
            return [skip.of(f"{self.name}:sentence_encoder")]
        return []

    def trait(self, found: Raised, pointers: Pointers | None) -> Trait | None:
        look = next(one for one in self.looks(found.run) if one[0].id == found.finding.id)
        weighed, run = weighed_for(found), found.run
        if not (weighed and pointers and weighed.view.probe in ("forest", "logistic")):
            return in_words(run, *look) or super().trait(found, pointers)
        given = (weighed.view, run.samples, pointers, run.settings.report.private)
        return run.executor.call(trait_of, *given)  # of what no word says

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        view, part = next(look for look in self.looks(run) if look[0].id == finding.id)
        handle = Alone(view.name, run.task.inputs.index(view.columns[0]), part)
        return Cue(view_of(finding, self.views(run)), lambda seen: handle)


class OneSentence(PartialInput):
    def __init__(self, column: str, repair_rank: int) -> None:
        self.name, self._column, self.repair_rank = f"{column}_only", column, repair_rank

    def applies(self, task: Task, settings: Settings) -> bool:
        return task.kind == "pair" or (task.kind == "text" and not task.beside)

    def skipped(self, task: Task, settings: Settings) -> Skip | None:
        remedy = "If the label should need another column too, name that with --context."
        return None if task.has_context else does_not_apply("The rows are single texts.", remedy)

    def looks(self, run: Run) -> list[Look]:
        field = run.task.fields[run.task.inputs.index(self._column)]
        return [(field_view(run, field, self.name), None)]


class EachColumn(PartialInput):
    name, repair_rank = "partial_input", 4

    def applies(self, task: Task, settings: Settings) -> bool:
        return task.kind == "fields" or (task.kind == "text" and task.examined.is_joined)

    def looks(self, run: Run) -> list[Look]:
        # Without a context no column is meant to need another, so the figures only inform.
        ceiling: Status = "shortcut" if run.task.has_context else "clear"
        looks: list[Look] = []
        for field in run.task.fields:
            if run.task.has_context:
                looks.append(
                    (field_view(run, field, f"{self.name}:{'+'.join(field.columns)}"), None)
                )
            for part, column in enumerate(field.columns if field.is_joined else ()):
                name = f"the column {column!r}"
                view = View(
                    f"{self.name}:{column}", f"{name} alone", ceiling, _REWRITE.format(name),
                    "words", (field.name,), partial(_of_column, part),
                )  # fmt: skip
                looks.append((view, part))
        return looks


class ChoicesOnly(PartialInput):
    name, methods, repair_rank = "choices_only", BY_ITEMS, 4

    def applies(self, task: Task, settings: Settings) -> bool:
        return task.has_options

    def looks(self, run: Run) -> list[Look]:
        return [(field_view(run, run.task.examined, self.name), None)]

    def measure(self, run: Run) -> Pending:
        def finish(findings: list[Finding]) -> Result:
            return Result([*told_first(findings, partial(_telling_words, run)), *self._unread(run)])

        weighed = weigh_alone(run, *self.looks(run)[0])
        return judging(sorted(weighed, key=lambda one: -one.overall.interval[0]), finish)


def weigh_alone(run: Run, view: View, part: int | None = None) -> list[Weighed]:
    """By its words, by the encoder, and by the best network that read it alone."""
    weighed = weigh_views(run, _readings(run, view, part))
    # Words betray a length too, but a form that tells clearly more is the one to show.
    if (
        weighed[-1].view.features
        and weighed[-1].overall.interval[0] > weighed[0].overall.interval[1]
    ):
        weighed.reverse()
    if isinstance(encoded := meanings.meanings_of(run), Run):
        weighed += weigh_views(encoded, meanings.alone(view, run, part))
    for one in run.suite.best("examined")[:1] if _is_examined(run, view, part) else ():
        read = replace(view, name=f"{view.name}, read by {one.outcome.model}")
        measured = Measurement.model_validate(one.outcome, from_attributes=True)
        weighed.append(weigh(read, measured, run.settings))
    return weighed


def _readings(run: Run, view: View, part: int | None) -> list[View]:
    def read(how: str, **changed: Any) -> View:
        return replace(view, name=f"{view.name}, read by {how}", aside=True, **changed)

    # A model of all words loses a weak cue in their noise, or in twins that have other labels.
    found = [view, read("its most telling words", probe="few", select=most_telling)]
    if view.per_option:
        found.append(read("comparing them with each other", probe="logistic", encode=by_words))
        found.append(read("their form", probe="logistic", encode=form_of_options))
    elif not _is_examined(run, view, part):  # whose form `surface` and `giveaway` read
        found.append(read("its form", probe="forest", encode=partial(form_of, part), features=FORM))
    return found


def _is_examined(run: Run, view: View, part: int | None) -> bool:
    return view.columns == (run.task.examined.name,) and part is None


def field_view(run: Run, field: Field, finding: str) -> View:
    name, options = run.dataset.called(field.role), run.task.has_options
    return View(
        finding,
        f"{name} alone",
        "shortcut" if needs_context(run) else "clear",
        _REWRITE_OPTIONS if options else _REWRITE.format(name),
        "words",
        (field.name,),
        partial(hashed, words_and_pairs, options),
        per_option=options,
    )


def needs_context(run: Run) -> bool:
    """Items can lack a question, as when the task is to pick the grammatical sentence."""
    if run.task.beside or not run.task.has_options:
        return run.task.has_parts
    return run.shared("asked", partial(run.executor.call, _are_asked, run.samples))


def _are_asked(samples: Samples) -> bool:
    some = samples.take(samples.balanced(samples.training_rows(), 1000, 0), ["context"])
    return any(any(parts_of(one)) for one in some[0].to_pylist())


def _of_column(part: int, rows: pa.Table) -> sparse.csr_matrix:
    return hashed(lambda text: words_and_pairs(parts_of(text)[part]), False, rows)


def _telling_words(run: Run) -> str:
    found = [one for one in find_cues(run).top if one.kind == "word"]
    if not found or run.settings.report.private:
        return ""
    first, others = found[0], ", ".join(f'"{one.cue}"' for one in found[1:_WORDS_TOLD])
    return (
        f'Where only some options have the word "{first.cue}", those are {first.label} in '
        f"{first.precision:.0%} of cases, against {first.precision / first.lift:.0%} by chance."
        + f" Next most telling: {others}."
        * bool(others)
    )
