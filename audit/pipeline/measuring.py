"""One task's figures, and its report once their statuses are decided."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from audit.checks import CHECKS
from audit.checks.base import Check, Result
from audit.checks.common.inputs import for_open_answers
from audit.checks.hull.check import HULL
from audit.checks.hull.file import HULL_FILE
from audit.checks.reference import full_input_view, reference_model
from audit.data.parts import TablePart
from audit.data.rows_file import ROWS_FILE
from audit.findings.causes import Cause
from audit.findings.correlations import correlations_of
from audit.findings.finding import Finding, ranked, verdict_of
from audit.findings.judge import estimates_of, with_share
from audit.findings.meaning import on_correlation
from audit.findings.probing import measure_views
from audit.findings.skips import excused
from audit.findings.slicing import judge_slices, weigh_slices
from audit.learning.run import Run
from audit.learning.trials import TrialRecord
from audit.pipeline.evidence_file import stored_for, write_evidence_file
from audit.pipeline.explaining import Explaining
from audit.pipeline.exploring import Maps
from audit.pipeline.ingest import SKIPPED_ROWS
from audit.pipeline.splits import add_causes, of_a_split, split_runs
from audit.report.document import EVIDENCE_FILE, Document
from audit.runs.folder import versions
from audit.settings import Settings
from audit.stats.decide import STATUSES, Decisions, decide
from audit.storage import Location


@dataclass(frozen=True)
class Audit:
    document: Document
    settings: Settings
    files: dict[str, Location]  # to copy into the run folder
    sources: tuple[str | None, ...]
    parts: dict[str, "Audit"] = field(default_factory=dict)  # each label's own, by its folder


class Measured:
    def __init__(self, run: Run, checks: Sequence[Check], is_a_split: bool = False) -> None:
        self.run = run
        views = [view for check in checks for view in check.views(run)]
        # All at once, to keep the workers busy. Each check then finds its own done.
        whole = [full_input_view(run)] * (not is_a_split and not any(v.full_input for v in views))
        measure_views(run, views + whole)
        self._sliced = weigh_slices(run, views)
        self._pending = {check: check.measure(run) for check in checks}
        self.estimates = [one for own in self._pending.values() for one in own.estimates]
        self.estimates += estimates_of(
            one for _, parts in self._sliced for _, own in parts for one in own
        )
        self.reference = None if is_a_split or run.task.beside else reference_model(run)
        alone = [one for one in checks if one.reads_labels and one.in_each_split]
        splits = split_runs(run) if alone else {}
        self._splits = {name: Measured(own, alone, True) for name, own in splits.items()}
        self.estimates += [one for own in self._splits.values() for one in own.estimates]

    def judged(self, decisions: Decisions) -> tuple[list[Finding], dict[Check, Result]]:
        task, settings = self.run.task, self.run.settings
        results = {check: one.describe(decisions) for check, one in self._pending.items()}
        found = [
            with_share(one, self.reference) for own in results.values() for one in own.findings
        ]
        found += [
            skip.of(check.name)
            for check in CHECKS
            if check.applies(task, settings) and (skip := check.skipped(task, settings))
        ]
        found += judge_slices(self._sliced, decisions, found, task.has_options)
        if task.beside and not task.has_images and _has_open_answers(self.run):
            for_open_answers(found, settings)
        if self.run.dataset.measured:
            _add_correlations(self.run, found)
        return ranked(excused(found, settings)), results

    def audit(self, decisions: Decisions, with_files: bool = True) -> Audit:
        run, (findings, results) = self.run, self.judged(decisions)
        explaining, device = Explaining(run, findings, results), run.executor.device
        causes, stored = explaining.causes(self.reference), stored_for(run, findings)
        of_splits: dict[str, tuple[Explaining, Cause]] = {}
        for name, split in self._splits.items():
            own, its_results = split.judged(decisions)
            if new := of_a_split(name, own, findings):
                there = Explaining(split.run, own, its_results)
                added = add_causes(causes, name, there.causes(None), new)
                of_splits |= {key: (there, one) for key, one in added.items()}
            findings, stored = ranked([*findings, *new]), stored | stored_for(split.run, new)
        causes.sort(key=lambda one: STATUSES.index(one.status))
        if device.warning and device.warning not in run.dataset.notes:
            run.dataset.notes.append(device.warning)
        document = Document(
            verdict=verdict_of(findings, learned=bool(self.reference) or run.task.has_parts),
            dataset=run.dataset,
            causes=causes,
            findings=findings,
            reference=self.reference,
            slices=[slicing for slicing, _ in self._sliced],
            search=[
                TrialRecord.of(one.outcome, one in run.suite.admitted) for one in run.suite.trained
            ],
            device=device.name,
            budget=run.budget.spent(),
            settings=run.settings.model_dump(mode="json", exclude={"search": {"models"}}),
            versions=versions(),
            **{c.section.key: one.detail for c, one in results.items() if c.section},
        )
        if not with_files:
            return Audit(document, run.settings, {}, run.source.given)
        files = {name: run.samples.index_file.parent / name for name in (SKIPPED_ROWS, ROWS_FILE)}
        files |= {name: file for result in results.values() for name, file in result.files.items()}
        if stored:
            files[EVIDENCE_FILE] = run.stage("causes", 1, type(None)).folder / EVIDENCE_FILE
            run.executor.call(write_evidence_file, files[EVIDENCE_FILE], stored)
        hull = HULL.of(document)
        maps = Maps(files[HULL_FILE].parent, list(hull.methods)) if hull else None
        files |= explaining.files(causes, maps, of_splits)
        return Audit(document, run.settings, files, run.source.given)


def _has_open_answers(run: Run) -> bool:
    part = run.source.parts[0]
    column = part.columns.names.get("label", "") if isinstance(part, TablePart) else ""
    several = len(run.dataset.classes) > 2 and not (run.task.has_options or run.dataset.measured)
    return several and "answer" in column.casefold()


def _add_correlations(run: Run, findings: Sequence[Finding]) -> None:
    stored = stored_for(run, [one for one in findings if one.check != "splits" and not one.within])
    found = run.executor.call(correlations_of, stored, run.samples)
    for one in (one for one in findings if one.id in found):
        one.correlation = found[one.id]
        one.summary += f" {on_correlation(one)}"


def decided(tasks: Sequence[Measured]) -> Decisions:
    estimates = [one for task in tasks for one in task.estimates]
    return decide(estimates, tasks[0].run.settings.thresholds.alpha)


def probes_of(run: Run, checks: Sequence[Check]) -> Measured:
    """What can be said before any network is trained."""
    return Measured(run.before_training(), [one for one in checks if not one.needs_networks])
