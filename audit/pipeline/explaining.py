"""From open findings to causes, each with its sentence, its rates and its samples."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TypeGuard

import numpy as np
import pyarrow as pa

from audit.checks import check_of
from audit.checks.base import EDITS, Check, Raised, Result, pointers_in, weighed_for
from audit.checks.regions import regions_file
from audit.data.rows_file import ROWS_FILE
from audit.data.samples import Samples
from audit.data.spreadsheet import spreadsheet
from audit.findings.causes import Cause, explains, go_together, grouped
from audit.findings.finding import MAX_CLASSES_SHOWN, Figure, Finding
from audit.findings.judge import Weighed, next_step
from audit.findings.meaning import meaning_of
from audit.findings.pointers import Pointers, inseparable
from audit.findings.traits import Trait
from audit.findings.views import MANY_CLASSES, View, view_of
from audit.findings.weighed_rows import WeighedRows, weigh_rows
from audit.learning.run import Run
from audit.pipeline.examples import examples_of
from audit.pipeline.exploring import Explored, Maps, write_explorer
from audit.repairing.choice import OF_THE_SOURCE, rows_to_collect
from audit.report.explorer import EXPLORER_FILE, PAGE_ROWS, write_page_rows
from audit.stats.decide import OPEN
from audit.storage import Location

CAUSES_CSV = "causes.csv"
_ROWS_LISTED, _CAUSES_EXPLORED = 300_000, 8
_SECONDS_TO_LIST = 120


class Explaining:
    def __init__(
        self, run: Run, findings: Sequence[Finding], results: Mapping[Check, Result]
    ) -> None:
        self._run, self._opened = run, [one for one in findings if one.status in OPEN]
        self._found = {
            one.id: (check, Raised(one, run, results[check]))
            for one in self._opened
            if (check := check_of(one))
        }
        self._pointers, self._beneath = cache(self._pointers_of), cache(self._lies_on)
        self._trait = cache(self._trait_of)
        self._groups = grouped(self._opened, self._explains, self._breadth)

    def causes(self, reference: Figure | None) -> list[Cause]:
        return [self._cause(group, reference) for group in self._groups]

    def files(
        self,
        causes: Sequence[Cause],
        maps: Maps | None,
        of_splits: Mapping[str, tuple["Explaining", Cause]],
    ) -> dict[str, Location]:
        """The table of rows with a column for each cause, and what the page's explorer holds.

        `of_splits` has the causes that were found in one split, as they are there.
        """
        run, files = self._run, self._rows()
        if run.settings.report.private:
            return files
        found = {one.finding: of_splits.get(one.finding, (self, one)) for one in causes}
        explored = {
            name: own
            for name, (at, one) in found.items()
            if (own := at._explored(one, run.samples))
        }
        data, opened = run.settings.data, [one.partition(":") for one in self._found]
        raised = [column for check, _, column in opened if check == "metadata"]
        facts = list(dict.fromkeys([*data.metadata, *data.slices, *raised]))
        listed = files.get(ROWS_FILE, run.samples.index_file.parent / ROWS_FILE)
        file = run.stage("causes", 1, type(None)).folder / EXPLORER_FILE
        explored = dict(list(explored.items())[:_CAUSES_EXPLORED])
        run.executor.call(
            write_explorer, file, listed, run.samples, run.task, explored, facts, maps
        )
        run.executor.call(write_page_rows, file.parent / PAGE_ROWS, file)
        return files | {EXPLORER_FILE: file, PAGE_ROWS: file.parent / PAGE_ROWS}

    def _explored(self, cause: Cause, whole: Samples) -> Explored | None:
        trait = self._trait(cause.finding) if cause.finding in self._found else None
        if not (trait and trait.tally):
            return None
        if (samples := self._run.samples) != whole:
            trait = trait.among(self._run.executor.call(samples.rows_in, whole))
        check, found = self._found[cause.finding]
        shown = [one.id for one in (*cause.agreeing, *cause.misleading, *cause.contrasting)]
        return Explored(trait, self._view(found.finding), _regions(check, found), shown)

    def _rows(self) -> dict[str, Location]:
        run, leaders = self._run, [group[0].id for group in self._groups]
        listed = {name: one for name in leaders if (one := self._pointers(name))}
        if not listed:
            return {}
        rest = {}
        if run.dataset.rows <= _ROWS_LISTED and run.budget.left > _SECONDS_TO_LIST:
            shown = {
                name: weighed_for(self._found[name][1])
                for name in listed
                if not name.startswith("splits")
            }
            rest = weigh_rows(run, {n: one.view for n, one in shown.items() if self._extends(one)})
        # Its result is not reused: what leads a cause can turn on any setting.
        folder = run.stage("causes", 1, type(None)).folder
        run.executor.call(_write_rows, folder, run.samples, listed, rest)
        return {name: folder / name for name in (ROWS_FILE, CAUSES_CSV)}

    def _extends(self, weighed: Weighed | None) -> TypeGuard[Weighed]:
        """Whether its probes can also weigh the rows that the audit did not score."""
        samples, stored = self._run.samples, weighed and weighed.evidence
        return bool(stored and stored.samples == samples and len(samples.classes) <= MANY_CLASSES)

    def _pointers_of(self, name: str) -> Pointers | None:
        check, found = self._found.get(name, (None, None))
        return check.pointers(found) if check and found else None

    def _trait_of(self, name: str) -> Trait | None:
        check, found = self._found[name]
        return check.trait(found, self._pointers(name))

    def _lies_on(self, name: str) -> str | None:
        check, found = self._found.get(name, (None, None))
        return check.lies_on(found) if check and found else None

    def _explains(self, first: Finding, second: Finding) -> bool:
        if first.rate_interval or second.rate_interval:  # copies across splits are one fault
            return bool(first.rate_interval and second.rate_interval)
        beneath = [one for one in self._opened if one.id == self._beneath(second.id)]
        if any(one is first or self._explains(first, one) for one in beneath):
            return True
        if second.check in OF_THE_SOURCE and first.check not in OF_THE_SOURCE:
            return False  # removing a cue from a sample leaves the facts about its file
        own, other = (self._pointers(one.id) for one in (first, second))
        if not (own and other):
            return False
        weighed, run = weighed_for(self._found[second.id][1]), self._run
        own_place, other_place = (_regions(*self._found[one.id]) for one in (first, second))
        if other_place and not own_place and (view := self._view(first)) and view.base:
            # Beside a view that sees the subject, even a cue of its own adds little.
            return run.executor.call(go_together, own, other)
        margin = second.margin or run.settings.thresholds.local_suspect
        bases = filter(None, [pointers_in(run, weighed.base if weighed else None)])
        return run.executor.call(explains, own, other, margin, *bases)

    def _breadth(self, finding: Finding) -> tuple[int, int]:
        if (view := self._view(finding)) and view.breadth:
            return view.breadth, 0
        return (check_of(finding) or Check).breadth, len(view.features) if view else 0

    def _view(self, finding: Finding) -> View | None:
        return view_of(finding, check.views(self._run)) if (check := check_of(finding)) else None

    def _cause(self, group: list[Finding], reference: Figure | None) -> Cause:
        run, (leader, *others) = self._run, group
        cause = Cause.alone(leader)
        cause.explains = [one.id for one in others]
        if leader.id not in self._found:
            return cause
        (check, found), samples = self._found[leader.id], run.samples
        methods, pointers = check.repairs(leader, run.task), self._pointers(leader.id)
        cause.repairable = bool(methods)
        if not (trait := self._trait(leader.id)):
            return cause
        cause.headline = _headline(trait, leader, run.task.has_options)
        meaning = pointers and meaning_of(leader, trait, reference, run.task.has_options)
        cause.meaning = f"{trait.told} {meaning or cause.meaning}".strip()
        cause.counted, cause.rates = trait.counted, _most_unlike(trait)
        cause.counts = {name: one for name, one in trait.counts.items() if name in cause.rates}
        if (view := self._view(leader)) and trait.feature is not None:
            name = view.features[trait.feature]
            cause.measure = "" if name == "it" else name.removeprefix("the ")
        if not pointers or leader.rate_interval:
            return cause
        if label := _inseparable(samples.classes, pointers.training, trait.label):
            cause.meaning += (
                f" The class {label!r} and this cue cannot be told apart: hardly a row has one "
                "without the other, so no filter or weight can remove it."
            )
            cause.repairable = any(one in EDITS for one in methods)
            if not cause.repairable:
                cause.next_step = next_step(leader.status, leader.check, rows_to_collect(label))
        if trait.tally and not run.settings.report.private:
            given = (leader.id, trait, pointers, view, _regions(check, found), samples, run.task)
            shown = run.executor.call(examples_of, *given)
            cause.agreeing, cause.misleading, cause.contrasting = shown
        return cause


def _regions(check: Check, found: Raised) -> Location | None:
    return found.result.files.get(regions_file(check.name))


def _headline(trait: Trait, finding: Finding, items: bool) -> str:
    if not trait.cue:
        return f"{trait.fact}."
    verb = "is given away by" if finding.status == "shortcut" else "goes with"
    return f"The {'answer' if items else 'label'} {verb} {trait.cue}: {trait.fact}."


def _most_unlike(trait: Trait) -> dict[str, float]:
    """The class that is named comes first. Of very many, the highest rates stay."""
    ranked = sorted(trait.rates.items(), key=lambda one: (one[0] != trait.label, -one[1]))
    return dict(ranked[:MAX_CLASSES_SHOWN]) if trait.label else trait.rates


def _inseparable(classes: Sequence[str], pointers: Pointers, named: str | None) -> str | None:
    """Of several, the one that the headline names."""
    found = [] if pointers.options.any() else inseparable(pointers.best, pointers.labels)
    return min((classes[one] for one in found), key=lambda one: one != named, default=None)


def _write_rows(
    folder: Location,
    samples: Samples,
    causes: Mapping[str, Pointers],
    rest: Mapping[str, WeighedRows],
) -> None:
    table = (samples.index_file.parent / ROWS_FILE).read_table()  # the used rows come first
    everything = np.arange(len(samples.labels))
    causes = {
        **causes,
        **{n: Pointers.of(samples, everything, one.of(samples)) for n, one in rest.items()},
    }
    for name, pointers in causes.items():
        values = np.full(len(table), np.nan)
        values[pointers.rows] = pointers.own.astype(float).round(4)
        table = table.append_column(name, pa.array(values, from_pandas=True))
    (folder / ROWS_FILE).write_table(table)
    weighed = np.unique(np.concatenate([one.rows for one in causes.values()]))
    listed = table.select(["id", "label", "split", *causes]).take(weighed)
    (folder / CAUSES_CSV).write_bytes(spreadsheet(listed.to_pydict()))
