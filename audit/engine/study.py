"""The artifact study of a text dataset: twin models, attribution against counts, stress splits."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.data.index import digest
from audit.data.splits import Role
from audit.engine import stress_splits
from audit.engine.context import Context
from audit.engine.cues import Cues, cue_finder
from audit.engine.run_folder import Stage
from audit.engine.search import Trained, trained_network
from audit.engine.tasks import map_tasks
from audit.findings.finding import Figure
from audit.findings.scoring import Score
from audit.findings.views import values_in
from audit.learning.batches import by_length
from audit.learning.trials import best_of_each_model
from audit.modality import Modality, Part
from audit.report.document import Study, Twins
from audit.storage import Location
from audit.text.reliance import Example, Reliance, compare
from audit.text.stress import Split, StressSplit, describe, hits_of
from audit.text.words import MAX_LENGTH, words

_FILES = {
    name: f"stress/{name.replace(' ', '_')}.jsonl"
    for name in ("filtered", "paraphrased", "before paraphrase", "hard")
}
STRESS_FILES = tuple(_FILES.values())
_ROWS_A_TASK = {"attribute": 250, "predict": 8000}
_EXAMPLES = 9


@dataclass(frozen=True)
class _Model:
    """What a worker needs to load a trained model."""

    trained: Trained
    modality: Modality
    classes: int
    background: np.ndarray


def run_study(
    context: Context, trained: Sequence[Trained], cues: Cues, outside: Sequence[Split]
) -> tuple[Study | None, dict[str, Location]]:
    """The study and its exported files; nothing if no model was trained."""
    usable = {
        (one.outcome.model, one.outcome.learning_rate, one.outcome.part): one
        for one in trained
        if one.outcome.validation
    }
    # Twins share the rate that suits the full input, and the best model of that leads.
    teams = [
        {part: usable[best.model, best.learning_rate, part] for part in context.parts}
        for best in best_of_each_model([one.outcome for one in trained], context.full_part)
        if (best.model, best.learning_rate, "examined") in usable
    ]
    if not teams:
        return None, {}
    lead = teams[0]
    splits, stage = _stress(context, lead, cues, outside)
    twins = [_twins(team["whole"], team["examined"]) for team in teams if "whole" in team]
    study = Study(
        model=lead["examined"].outcome.model,
        twins=twins,
        reliance=_reliance(context, lead["examined"], cues),
        stress=splits,
    )
    return study, {split.file: stage.folder / split.file for split in splits if split.file}


def _scores(trained: Trained) -> list[tuple[str, Score]]:
    assert trained.outcome.held_out
    return [("held-out", trained.outcome.held_out.overall), *trained.outcome.supplied.items()]


def _twins(whole: Trained, examined: Trained) -> Twins:
    (split, pair), (_, alone) = _scores(whole)[-1], _scores(examined)[-1]
    learned = pair.strength_interval[0] > 0
    return Twins(
        model=whole.outcome.model,
        split=split,
        pair=Figure.of("both sentences", pair),
        hypothesis=Figure.of("hypothesis alone", alone),
        held_out=Figure.of("hypothesis alone", _scores(examined)[0][1]),
        share=alone.strength / pair.strength if learned else None,
    )


def _model(context: Context, trained: Trained) -> _Model:
    return _Model(trained, context.modality, len(context.samples.classes), context.background)


def _in_pieces(
    context: Context, job: str, title: str, work: Sequence[tuple[Trained, np.ndarray]]
) -> list[list]:
    """For each model and its inputs, the job's results piece by piece."""
    size, function = _ROWS_A_TASK[job], _attribute if job == "attribute" else _predict
    starts = [range(0, len(inputs), size) for _, inputs in work]
    pieces = [
        (_model(context, trained), inputs[at : at + size])
        for (trained, inputs), own in zip(work, starts, strict=True)
        for at in own
    ]
    results = iter(map_tasks(function, pieces, context.progress, title, on_gpu=True))
    return [[next(results) for _ in own] for own in starts]


def _reliance(context: Context, trained: Trained, cues: Cues) -> Reliance | None:
    samples, limit = context.samples, context.settings.text.attribution_rows
    stage = context.stage("reliance", trained.stage.key, cues.key, limit)
    if not stage.done():
        rows = samples.balanced(samples.rows(Role.HELD_OUT), limit, context.settings.seed)
        inputs = values_in(samples.take(rows, context.modality.columns("examined")))
        (pieces,) = _in_pieces(context, "attribute", "Attributing words", [(trained, inputs)])
        if any(piece is None for piece in pieces):
            stage.commit(None)
            return None
        scores, errors, predicted = map(np.concatenate, zip(*pieces, strict=True))
        reliance = compare(
            trained.outcome.model, list(inputs[:, 0]), scores, errors, cues.of_fitted_rows()
        )
        right = rows[predicted == samples.labels[rows]]
        shown = samples.balanced(right, _EXAMPLES, context.settings.seed)
        reliance.examples = [
            Example(
                id=name,
                label=samples.classes[predicted[at]],
                text=inputs[at, 0],
                scores=scores[at, : len(words(inputs[at, 0]))].round(3).tolist(),
            )
            for name, at in zip(samples.ids(shown), np.searchsorted(rows, shown), strict=True)
        ]
        stage.commit(reliance.model_dump(mode="json"))
    return Reliance.model_validate(stage.result()) if stage.result() else None


def _stress(
    context: Context, lead: dict[Part, Trained], cues: Cues, outside: Sequence[Split]
) -> tuple[list[StressSplit], Stage]:
    no_paraphrase = stress_splits.why_no_paraphrase(context.settings)
    keys = [one.stage.key for one in lead.values()]
    stage = context.stage(
        "stress",
        keys,
        cues.key,
        context.settings.text,
        no_paraphrase,
        list(map(_exported_digest, outside)),
    )
    if stage.done():
        context.progress.reused("Scoring stress splits")
        return [StressSplit.model_validate(one) for one in stage.result()], stage

    finder, base = cue_finder(context), stress_splits.base_split(context)
    lifts = stress_splits.cue_lifts(cues.of_fitted_rows(), finder)
    splits = [base, stress_splits.filtered_split(base, lifts, finder)]
    skipped = [stress_splits.skipped_split("paraphrased", no_paraphrase)] if no_paraphrase else []
    if not no_paraphrase:
        splits += stress_splits.paraphrased_splits(context, base, lifts)
    hits = _hits(context, lead, [*splits, *outside])
    if "whole" in lead:
        missed = np.flatnonzero(~hits["base"]["examined"])
        note = "Rows that the hypothesis-only model gets wrong, so it scores zero by construction."
        splits.append(base.subset("hard", note, missed))
        hits["hard"] = {part: one[missed] for part, one in hits["base"].items()}
    else:
        skipped.append(
            stress_splits.skipped_split(
                "hard", "A single text has no partial-input model. It needs sentence pairs."
            )
        )

    described = []
    for split in [*splits, *outside]:
        if len(split.ids) == 0:
            skipped.append(
                stress_splits.skipped_split(split.name, f"No row qualified. {split.note}")
            )
            continue
        described.append(describe(split, hits[split.name], base, hits["base"]))
        if file := _FILES.get(split.name):
            described[-1].file = file
            (stage.folder / file).write_bytes(_exported(split))
    stage.commit([one.model_dump(mode="json") for one in described + skipped])
    return described + skipped, stage


def _hits(
    context: Context, lead: dict[Part, Trained], splits: Sequence[Split]
) -> dict[str, dict[str, np.ndarray]]:
    """Each distinct input is predicted once, so a row gets the same answer in every split."""
    seen = {
        part: [
            list(map(tuple, split.inputs[:, -len(context.modality.columns(part)) :]))
            for split in splits
        ]
        for part in lead
    }
    distinct = {part: sorted({row for rows in seen[part] for row in rows}) for part in lead}
    work = [(lead[part], np.array(distinct[part], dtype=object)) for part in lead]
    hits: dict[str, dict[str, np.ndarray]] = {split.name: {} for split in splits}
    for part, pieces in zip(
        lead, _in_pieces(context, "predict", "Scoring stress splits", work), strict=True
    ):
        answers = dict(zip(distinct[part], np.concatenate(pieces), strict=True))
        for split, rows in zip(splits, seen[part], strict=True):
            predicted = np.array(
                [context.samples.classes[answers[row]] for row in rows], dtype=object
            )
            hits[split.name][part] = hits_of(split.labels, predicted)
    return hits


def _exported(split: Split) -> bytes:
    names = ["premise", "hypothesis"] if split.inputs.shape[1] == 2 else ["text"]
    columns = {
        "id": split.ids,
        **dict(zip(names, split.inputs.T, strict=True)),
        "label": split.labels,
        **split.extra,
    }
    rows = (
        dict(zip(columns, row, strict=True)) | {"label_verified": split.verified}
        for row in zip(*columns.values(), strict=True)
    )
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def _exported_digest(split: Split) -> list:
    return [split.name, split.note, digest(_exported(split))]


def _predict(model: _Model, inputs: np.ndarray) -> np.ndarray:
    import torch

    network = trained_network(model.trained, model.modality, model.classes, model.background)
    predicted = np.empty(len(inputs), dtype=int)
    with torch.no_grad():
        for batch in by_length(model.modality, inputs, 128):
            predicted[batch] = network.logits(inputs[batch]).argmax(dim=1).cpu()
    return predicted


def _attribute(model: _Model, inputs: np.ndarray) -> tuple[np.ndarray, ...] | None:
    from audit.learning.attribution import NoLayerError
    from audit.text.network import TextNetwork

    network = trained_network(model.trained, model.modality, model.classes, model.background)
    assert isinstance(network, TextNetwork)
    scores, errors = np.zeros((len(inputs), MAX_LENGTH)), np.zeros(len(inputs))
    predicted = np.empty(len(inputs), dtype=int)
    try:
        for batch in by_length(model.modality, inputs, 32):
            predicted[batch] = network.logits(inputs[batch]).argmax(dim=1).cpu()
            found, errors[batch] = network.integrated_gradients(inputs[batch], predicted[batch])
            scores[batch, : found.shape[1]] = found
    except NoLayerError:
        return None
    return scores, errors, predicted
