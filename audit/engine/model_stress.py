"""A whole stress test: read the run's data again, try the model, and add that to the report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from audit.data.parts import Source
from audit.data.sources import open_source
from audit.engine import stress_sets
from audit.engine.capacity import within_capacity
from audit.engine.context import Context
from audit.engine.ingest import ingest_again
from audit.engine.preflight import check_workers
from audit.engine.run_folder import RunFolder, stored_settings, stored_sources
from audit.engine.runtime import ray_session
from audit.engine.stress_plan import Rows, plan_edits, rows_for, sides_of
from audit.engine.stress_trying import class_number, open_trial
from audit.errors import InputError
from audit.findings.finding import OPEN, Finding
from audit.findings.scoring import score
from audit.report.document import Document, read_document
from audit.report.progress import Progress
from audit.report.publishing import write_report
from audit.storage import Location
from audit.stressing.answers import Edited, Scored, all_tested
from audit.stressing.cases import TRAINING, training_sample
from audit.stressing.labels import Matching, likelier_order
from audit.stressing.predictions import read_predictions, spread_over
from audit.stressing.records import StressedModel
from audit.stressing.request import Request
from audit.text.stress import Split, describe, hits_of

_MODEL = "model"


def stress_model(
    run: Location, request: Request, sources: Sequence[Any], progress: Progress, address: str | None
) -> StressedModel:
    document = read_document(run, whole=True)
    settings = stored_settings(run, document.dataset.image_size, "small")
    matching = Matching(list(document.dataset.classes), request.labels)
    if (origin := request.origin) and origin.outputs and not request.weights:
        matching.of_outputs(len(origin.outputs), origin.outputs)
    if origin and origin.library == "timm" and document.dataset.kind != "image":
        raise InputError(f"{request.name} is a model of images, but the run's data is text.")
    given = request.predictions and read_predictions(
        request.predictions, matching, settings.data.encoding
    )
    data, validation, test = sources if sources[0] is not None else stored_sources(run)
    source, folder = open_source(data, validation, test, settings.data), RunFolder(run)
    with folder.claimed(), ray_session(address), within_capacity(settings):
        document = read_document(run, whole=True)  # another may have added to it meanwhile
        weights = [Location.parse(request.weights)] if request.weights else []
        check_workers([folder.lock.file, *source.first_files, *weights], [], progress)
        context = ingest_again(source, folder, settings, document.dataset, progress)
        scratch = context.stage("stressing").folder
        stressing = _Stressing(context, document, source, request, scratch)
        try:
            result = stressing.of_file(given) if given else stressing.of_model(matching)
        finally:
            scratch.remove()
        others = [one for one in document.stress if one.name != result.name]
        folder.lock.require_held()
        write_report(run, document.model_copy(update={"stress": [*others, result]}))
    return result


class _Stressing:
    def __init__(
        self,
        context: Context,
        document: Document,
        source: Source,
        request: Request,
        scratch: Location,
    ) -> None:
        self._context, self._document, self._source = context, document, source
        self._request, self._scratch = request, scratch
        self._result = StressedModel(name=request.name, summary="")
        self._findings: list[Finding] = [
            one for one in document.findings if one.status in OPEN and one.check != "duplicates"
        ]
        self._own_sets = stress_sets.source_as_set(context, source)
        stored = document.settings.get("text", {}).get("outside", [])
        try:
            self._outside = stress_sets.outside_sets(context, source, request.outside or stored)
        except InputError as error:
            if request.outside:
                raise
            self._outside = []
            self._result.notes.append(f"The run's outside sets were left out. {error}")

    def of_model(self, matching: Matching) -> StressedModel:
        context, limit, result = self._context, self._request.rows, self._result
        samples, seed = context.samples, context.settings.seed
        split, scored = [
            (TRAINING, training_sample(samples, limit, seed)),
            *samples.supplied().items(),
        ][-1]
        rows = rows_for(context, samples.balanced(scored, limit, seed), self._scratch)
        sides = sides_of(context, self._document, self._findings, rows.samples)
        material, pairings = plan_edits(
            context, self._document, self._source, self._findings, rows, sides, self._scratch
        )
        sets: list[Split] = []
        if material.kind != "image":
            base = stress_sets.base_of(material, rows.scored, split)
            sets = [base, *stress_sets.run_splits(context, self._document, base)]
            sets += [*self._own_sets, *self._outside]
            sets = [stress_sets.sampled(one, limit, seed) for one in sets if len(one.ids)]
        else:
            _ = context.background  # before the actors take every CPU
        with open_trial(context, self._request, matching, material, rows.scored) as trial:
            predicted, edited = trial.on_rows(pairings)
            self._judge(split, rows, predicted, sides, edited)
            gallery = trial.attribute(result.findings, pairings, predicted)
            if sets:
                names = [samples.classes[one] for one in predicted]
                known = dict(zip(map(tuple, sets[0].inputs), names, strict=True))
                texts = [tuple(row) for one in sets for row in one.inputs]
                known |= trial.on_texts([one for one in texts if one not in known])
                self._score([(one, [known[tuple(row)] for row in one.inputs]) for one in sets])
        result.gallery = gallery or []
        if gallery is None:
            result.notes.append(
                "There is no attribution: it takes a torch module of images or a Hugging Face "
                "model of texts, with gradients."
            )
        return result

    def of_file(self, predictions: dict[str, str]) -> StressedModel:
        samples, result = self._context.samples, self._result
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
            rows = rows_for(self._context, own[split][has[split]], self._scratch)
            numbers = {name: n for n, name in enumerate(samples.classes)}
            predicted = np.array([class_number(numbers, one) for one in answers[split][has[split]]])
            sides = sides_of(self._context, self._document, self._findings, rows.samples)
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
        overall = score(labels, predicted, groups)
        result.split, result.rows, result.chance = split, overall.rows, overall.chance
        result.accuracy, result.interval = overall.accuracy, overall.interval
        result.summary = (
            f"On {overall.rows:,} {split} rows its balanced accuracy is {overall.accuracy:.1%} "
            f"({overall.interval[0]:.1%} to {overall.interval[1]:.1%}), where chance is "
            f"{overall.chance:.1%}."
        )
        mixed_up = likelier_order(labels, predicted, samples.classes)
        result.notes += filter(None, [mixed_up])
        if split == TRAINING:
            result.notes.append(
                "These rows are from the audited training data. If the model was trained on them, "
                "its accuracies flatter it; audit with --test to avoid that."
            )
        able = (
            overall.strength_interval[0] >= self._context.settings.thresholds.suspect
            and not mixed_up
        )
        scored = Scored(labels, predicted, groups, samples.classes, able, split == TRAINING)
        own_sides = {name: one[rows.scored] for name, one in sides.items()}
        result.findings = all_tested(self._findings, scored, own_sides, edited)

    def _score(self, answered: Sequence[tuple[Split, list[str]]]) -> None:
        """Drops are from the first set."""
        hits = [
            {_MODEL: hits_of(split.labels, np.array(names, dtype=object))}
            for split, names in answered
        ]
        for (split, _), own in zip(answered, hits, strict=True):
            self._result.splits.append(describe(split, own, answered[0][0], hits[0]))
            self._result.findings += filter(None, [stress_sets.overlap_answer(split, own[_MODEL])])
