"""The artifact study of a text dataset: twin models, attribution against counts, stress splits."""

from collections.abc import Sequence

import numpy as np

from audit.data.splits import Role
from audit.engine import text_workers
from audit.engine.context import Context
from audit.engine.cues import Cues
from audit.engine.search import Trained
from audit.engine.stress_stage import score_stress_splits
from audit.findings.finding import Figure
from audit.findings.scoring import Score
from audit.findings.views import values_in
from audit.learning.trials import best_of_each_model
from audit.report.document import Study, Twins
from audit.storage import Location
from audit.text.reliance import Example, Reliance, compare
from audit.text.stress import Split
from audit.text.words import words

_EXAMPLES = 9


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
    splits, stage = score_stress_splits(context, lead, cues, outside)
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


def _reliance(context: Context, trained: Trained, cues: Cues) -> Reliance | None:
    samples, limit = context.samples, context.settings.text.attribution_rows
    stage = context.stage("reliance", trained.stage.key, cues.key, limit)
    if not stage.done():
        rows = samples.balanced(samples.rows(Role.HELD_OUT), limit, context.settings.seed)
        inputs = values_in(samples.take(rows, context.modality.columns("examined")))
        if (attributed := text_workers.attribute(context, trained, inputs)) is None:
            stage.commit(None)
            return None
        scores, errors, predicted = attributed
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
