"""The study as a check. It gives no finding, only its section."""

import numpy as np

from audit.checks.base import Check, Pending, Result, Section, settled
from audit.checks.nli_study import challenges, workers
from audit.checks.nli_study.challenge_stage import CHALLENGE_FILES, score_challenges
from audit.checks.nli_study.reliance import Example, Reliance, compare
from audit.checks.nli_study.splits import ChallengeSplit
from audit.checks.text.cue_stage import Cues, find_cues
from audit.data.parts import Source
from audit.data.splits import Role
from audit.data.task import Task
from audit.downloads import Download
from audit.errors import InputError
from audit.findings.finding import Figure
from audit.findings.views import values_in
from audit.learning.run import Run
from audit.learning.search import Trained
from audit.records import Record, Shared
from audit.runs.progress import Progress
from audit.settings import Settings
from audit.stats.scoring import Score
from audit.text.words import words

_EXAMPLES = 9


class Twins(Record):
    """One checkpoint and recipe, trained on both sentences and on the hypothesis alone."""

    model: Shared[str]
    split: Shared[str]
    pair: Figure
    hypothesis: Figure
    share: float | None
    held_out: Figure  # the hypothesis model, on the rows that the findings use


class Study(Record):
    model: Shared[str]  # the one that is attributed and challenged
    twins: Shared[list[Twins]]
    reliance: Reliance | None
    stress: Shared[list[ChallengeSplit]]


STUDY = Section[Study | None]("study", Study, "checks/nli_study/study.html", CHALLENGE_FILES)


class NliStudy(Check):
    needs_networks = True
    name, section, gives_findings = "study", STUDY, False

    in_each_split = False

    def applies(self, task: Task, settings: Settings) -> bool:
        # With outside sets it also applies to images, so that it can refuse them.
        classifies_text = task.examined.type == "text" and not task.has_options
        return bool(settings.text.outside or (settings.search.models and classifies_text))

    def plan(self, source: Source, settings: Settings, progress: Progress) -> None:
        if source.task.has_options:
            raise InputError("Outside sets are for classes of texts. Give such items as --test.")
        for where in settings.text.outside:
            challenges.open_outside(where, source, settings.data)
        if settings.text.paraphrase_rows and (why := challenges.why_no_paraphrase(settings)):
            progress.note(f"The paraphrased split will be skipped. {why}")

    def downloads(self, task: Task, settings: Settings) -> list[Download]:
        return [challenges.fluency_download(settings)] * bool(settings.text.paraphrase_rows)

    def measure(self, run: Run) -> Pending:
        outside = challenges.outside_splits(run, run.settings.text.outside)  # fails before training
        usable = {
            (one.outcome.model, one.outcome.learning_rate, one.outcome.part): one
            for one in run.suite.trained
            if one.outcome.validation
        }
        # Twins share the rate that suits the full input, and the best model of that leads.
        teams = [
            {part: usable[best.model, best.learning_rate, part] for part in run.parts}
            for best in (one.outcome for one in run.suite.best(run.full_part))
            if (best.model, best.learning_rate, "examined") in usable
        ]
        if not teams:
            return settled(Result())
        lead, cues = teams[0], find_cues(run)
        splits, stage = score_challenges(run, lead, cues, outside)
        study = Study(
            model=lead["examined"].outcome.model,
            twins=[_twins(team["whole"], team["examined"]) for team in teams if "whole" in team],
            reliance=_reliance(run, lead["examined"], cues),
            stress=splits,
        )
        files = {split.file: stage.folder / split.file for split in splits if split.file}
        return settled(Result((), study, files))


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


def _reliance(run: Run, trained: Trained, cues: Cues) -> Reliance | None:
    samples, limit, seed = run.samples, run.settings.text.attribution_rows, run.settings.seed

    def compute() -> list[Reliance]:
        rows = samples.balanced(samples.rows(Role.HELD_OUT), limit, seed)
        inputs = values_in(samples.take(rows, run.modality.columns("examined")))
        if (attributed := workers.attribute(run, trained, inputs)) is None:
            return []
        scores, errors, predicted = attributed
        reliance = compare(
            trained.outcome.model, list(inputs[:, 0]), scores, errors, cues.of_fitted_rows()
        )
        shown = samples.balanced(rows[predicted == samples.labels[rows]], _EXAMPLES, seed)
        reliance.examples = [
            Example(
                id=name,
                label=samples.classes[predicted[at]],
                text=inputs[at, 0],
                scores=scores[at, : len(words(inputs[at, 0]))].round(3).tolist(),
            )
            for name, at in zip(samples.ids(shown), np.searchsorted(rows, shown), strict=True)
        ]
        return [reliance]

    stage = run.stage("reliance", 1, list[Reliance], trained.stage.key, cues.key, limit)
    return next(iter(stage.once(compute)), None)
