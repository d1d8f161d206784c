"""One model, or one file of predictions, against each cause in a report."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from audit.checks import cue_of
from audit.checks.base import Earlier
from audit.checks.nli_study.challenges import outside_splits
from audit.checks.nli_study.splits import Split, describe, hits_of
from audit.errors import InputError
from audit.findings.causes import leaders_of
from audit.findings.finding import Figure
from audit.learning.run import Run
from audit.model_tests.answers import all_tested
from audit.model_tests.cases import TRAINING, training_sample
from audit.model_tests.effects import Edited
from audit.model_tests.gaps import Scored, worst_group
from audit.model_tests.labels import Matching, likelier_order
from audit.model_tests.leaks import OF_COPIES, on_leak
from audit.model_tests.planning import LENDERS, Rows, plan_edits, rows_for, sides_of
from audit.model_tests.predictions import spread_over
from audit.model_tests.rates import percent
from audit.model_tests.request import Request
from audit.model_tests.sets import base_of, overlap_answer, run_splits, sample_of, source_as_set
from audit.model_tests.trying import class_numbers, open_tryout
from audit.report.document import Document
from audit.report.tested import StressedModel
from audit.stats.scoring import score
from audit.storage import Location

_MODEL = "model"
_IDS_KEPT = 20_000


class ModelTest:
    def __init__(self, run: Run, document: Document, request: Request, scratch: Location) -> None:
        self._run, self._document = run, document
        self._request, self._scratch = request, scratch
        self._result = StressedModel(name=request.name, summary="")
        self._causes, by_id = (
            leaders_of(document.causes),
            {one.id: one for one in document.findings},
        )
        opened = [by_id[name] for name in self._causes]
        self._findings = [one for one in opened if one.check not in OF_COPIES]
        self._leaks = [one for one in opened if one.id in OF_COPIES]
        self._find_cues(None)
        self._own_sets = source_as_set(run)
        stored = document.settings.get("text", {}).get("outside", [])
        try:
            self._outside = outside_splits(run, request.outside or stored)
        except InputError as error:
            if request.outside:
                raise
            self._outside = []
            run.progress.note(f"Warning: {error}")  # it can quote a cell, so no report keeps it
            self._result.notes.append(
                "The run's outside sets could not be read, and were left out."
            )

    def _find_cues(self, wanted: np.ndarray | None) -> None:
        run, earlier = self._run, Earlier(self._document, self._run.folder.root, wanted)
        self._cues = {one.id: cue_of(one, run, earlier) for one in self._findings}
        sought = [one.rows for one in self._cues.values() if one.rows is not None]
        self._editable = reduce(np.intersect1d, sought, np.arange(len(run.samples.labels)))

    def of_model(self, matching: Matching) -> StressedModel:
        run, limit, result = self._run, self._request.rows, self._result
        samples, seed = run.samples, run.settings.seed
        split, scored = TRAINING, training_sample(samples, self._editable, limit, seed)
        for name, own in samples.supplied().items():
            split, scored = name, samples.balanced(own, limit, seed)
        if not np.isin(scored, self._editable).all():  # the audit encoded fewer of its photos
            self._find_cues(
                np.union1d(scored, training_sample(samples, self._editable, LENDERS, seed))
            )
        rows = rows_for(run, scored, self._editable, self._scratch)
        sides = sides_of(run, self._cues, rows)
        material, pairings = plan_edits(
            run, self._cues, self._causes, rows, sides, self._scratch, limit
        )
        sets: list[Split] = []
        if run.task.has_images:
            _ = run.profile  # before the actors take every CPU
        elif not (run.task.has_options or run.task.beside):
            base = base_of(material, rows.scored, split)
            sets = [base, *run_splits(run, self._document, base)]
            sets += [*self._own_sets, *self._outside]
            sets = [sample_of(one, limit, seed) for one in sets if len(one.ids)]
        with open_tryout(run, self._request, matching, material, rows.scored) as tryout:
            predicted, edited = tryout.on_rows(pairings, set(self._causes.values()))
            self._judge(split, rows, predicted, sides, edited)
            if run.task.beside:
                self._judge_sight(rows, predicted, tryout.without_their_images())
            gallery = tryout.attribute(result.findings, pairings, predicted)
            if sets:
                names = [samples.classes[one] for one in predicted]
                known = dict(zip(map(tuple, sets[0].inputs), names, strict=True))
                texts = [tuple(row) for one in sets for row in one.inputs]
                known |= tryout.on_texts([one for one in texts if one not in known])
                self._score([(one, [known[tuple(row)] for row in one.inputs]) for one in sets])
        result.gallery = gallery or []
        if gallery is None:
            result.notes.append(
                "There is no attribution: it takes a torch module of images or a Hugging Face "
                "model of texts, with gradients."
            )
        return result

    def of_file(self, predictions: dict[str, str]) -> StressedModel:
        samples, result = self._run.samples, self._result
        own = {TRAINING: samples.training_rows(), **samples.supplied()}
        ids = {name: samples.ids(rows) for name, rows in own.items()}
        outside = {one.name: list(one.ids) for one in self._outside}
        answers, strangers = spread_over(predictions, ids | outside)
        for one in self._own_sets:
            keys = [name.removeprefix("outside/") for name in one.ids]
            answers[one.name] = np.array(list(map(predictions.get, keys)), dtype=object)
        has = {name: np.array([one is not None for one in answers[name]]) for name in answers}
        if strangers:
            result.notes.append(f"{strangers:,} ids of the predictions match no row that was used.")
        result.summary = "The predictions are for none of the run's own rows."
        for split in [name for name in own if has[name].any()][-1:]:
            rows = rows_for(self._run, own[split][has[split]], self._editable, self._scratch)
            predicted = class_numbers(samples.classes, answers[split][has[split]].tolist())
            sides = sides_of(self._run, self._cues, rows)
            self._judge(split, rows, predicted, sides, {})
            if missing := int((~has[split]).sum()):
                result.notes.append(f"{missing:,} {split} rows have no prediction.")
            result.notes.append("Predictions cannot be edited. Give the model for a firmer answer.")
        self._score(
            [
                (one.subset(one.name, one.note, at), list(answers[one.name][at]))
                for one in (*self._own_sets, *self._outside)
                if len(at := np.flatnonzero(has[one.name]))
            ]
        )
        return result

    def _judge(
        self,
        split: str,
        rows: Rows,
        predicted: np.ndarray,
        sides: dict[str, np.ndarray],
        edited: dict[str, Edited],
    ) -> None:
        samples, result = rows.samples, self._result
        labels, groups = samples.labels[rows.scored], samples.groups[rows.scored]
        options = samples.options(rows.scored)
        overall = score(labels, predicted, groups, options=options)
        name = "balanced accuracy" if options is None else "accuracy"
        result.split, result.rows, result.chance = split, overall.rows, overall.chance
        result.accuracy, result.interval = overall.accuracy, overall.interval
        result.summary = (
            f"On {overall.rows:,} {split} rows its {name} is {overall.accuracy:.1%} "
            f"({overall.interval[0]:.1%} to {overall.interval[1]:.1%}), where chance is "
            f"{overall.chance:.1%}."
        )
        if len(labels) <= _IDS_KEPT:
            hits = predicted == labels
            result.right, result.wrong = (samples.ids(rows.scored[one]) for one in (hits, ~hits))
        mixed_up = (
            None if samples.has_options else likelier_order(labels, predicted, samples.classes)
        )
        result.notes += filter(None, [mixed_up])
        if split == TRAINING:
            result.notes.append(
                "These rows are from the audited training data. If the model was trained on them, "
                "its accuracies flatter it; audit with --test to avoid that."
            )
        able = (
            overall.strength_interval[0] >= self._run.settings.thresholds.suspect and not mixed_up
        )
        scored = Scored(
            labels, predicted, groups, samples.classes, able, split == TRAINING, options
        )
        own_sides = {name: one[rows.scored] for name, one in sides.items()}
        result.findings = all_tested(self._findings, self._causes, scored, own_sides, edited)
        leaked = samples.leaked[rows.scored]
        result.findings += [
            on_leak(one, self._causes[one.id], scored, leaked) for one in self._leaks
        ]
        cells = [worst_group(scored, None)] * (options is None)
        cells += [
            (one.worst, one.worst_group and one.worst_group.replace("the cue", one.id))
            for one in result.findings
            if one.cause == one.id
        ]
        if known := [(rate, group) for rate, group in cells if rate]:
            result.worst, result.worst_group = min(known, key=lambda cell: cell[0].value)
            result.summary += (
                f" Its worst group is {result.worst_group}: {percent(result.worst)} of "
                f"{result.worst.rows:,} rows."
            )

    def _judge_sight(self, rows: Rows, predicted: np.ndarray, blind: Sequence[np.ndarray]) -> None:
        samples, result = rows.samples, self._result
        if not blind:
            result.notes.append("It was shown no images, so its accuracy is that of the text.")
            return
        labels, groups = samples.labels[rows.scored], samples.groups[rows.scored]
        options = samples.options(rows.scored)
        names = ("Without the image", "With another row's image")
        for name, answers in zip(names, blind, strict=True):
            own = Figure.of(name, score(labels, answers, groups, options=options))
            result.blind.append(own)
            result.summary += (
                f" {name} it has {own.accuracy:.1%} ({own.interval[0]:.1%} to "
                f"{own.interval[1]:.1%}), and {(answers == predicted).mean():.0%} of its answers "
                "stay the same."
            )

    def _score(self, answered: Sequence[tuple[Split, list[str]]]) -> None:
        """Drops are from the first set."""
        hits = [
            {_MODEL: hits_of(split.labels, np.array(names, dtype=object))}
            for split, names in answered
        ]
        for (split, _), own in zip(answered, hits, strict=True):
            self._result.splits.append(describe(split, own, answered[0][0], hits[0]))
            self._result.findings += filter(None, [overlap_answer(split, own[_MODEL])])
