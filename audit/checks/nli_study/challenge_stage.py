"""The stage that scores the leading twins on the challenge splits, and exports those."""

import json
from collections.abc import Sequence

import numpy as np

from audit.checks.nli_study import challenges, workers
from audit.checks.nli_study.splits import ChallengeSplit, Split, describe, hits_of
from audit.checks.text.cue_stage import Cues, cue_finder
from audit.data.index import digest
from audit.learning.modality import Part
from audit.learning.run import Run
from audit.learning.search import Trained
from audit.runs.stages import Stage

_FILES = {
    name: f"stress/{name.replace(' ', '_')}.jsonl"
    for name in ("filtered", "paraphrased", "before paraphrase", "hard")
}
CHALLENGE_FILES = tuple(_FILES.values())


def score_challenges(
    run: Run, lead: dict[Part, Trained], cues: Cues, outside: Sequence[Split]
) -> tuple[list[ChallengeSplit], Stage]:
    no_paraphrase = challenges.why_no_paraphrase(run.settings)
    keys = [one.stage.key for one in lead.values()]
    asked = (cues.key, run.settings.text, no_paraphrase, [_digest(one, run) for one in outside])
    stage = run.stage("challenges", 1, list[ChallengeSplit], keys, *asked)
    if stage.done():
        run.progress.reused("Scoring challenge splits")
        return stage.result(), stage

    finder, base = cue_finder(run), challenges.base_split(run)
    lifts = challenges.cue_lifts(cues.of_fitted_rows(), finder)
    splits = [base, challenges.filtered_split(base, lifts, finder)]
    skipped = {"paraphrased": no_paraphrase} if no_paraphrase else {}
    if not no_paraphrase:
        splits += challenges.paraphrased_splits(run, base, lifts)
    hits = _hits(run, lead, [*splits, *outside])
    if "whole" in lead:
        missed = np.flatnonzero(~hits["base"]["examined"])
        note = (
            f"Rows that the model of {run.dataset.called('examined')} alone gets wrong, so it "
            "scores zero by construction."
        )
        splits.append(base.subset("hard", note, missed))
        hits["hard"] = {part: one[missed] for part, one in hits["base"].items()}
    else:
        skipped["hard"] = "A single text has no partial-input model. It needs a context."

    described = []
    for split in [*splits, *outside]:
        if len(split.ids) == 0:
            skipped[split.name] = f"No row qualified. {split.note}"
            continue
        described.append(describe(split, hits[split.name], base, hits["base"]))
        if file := _FILES.get(split.name):
            described[-1].file = file
            (stage.folder / file).write_bytes(_exported(split, run.task.inputs))
    described += [ChallengeSplit(name=one, note=why, skipped=True) for one, why in skipped.items()]
    stage.commit(described)
    return described, stage


def _hits(
    run: Run, lead: dict[Part, Trained], splits: Sequence[Split]
) -> dict[str, dict[str, np.ndarray]]:
    """Each distinct input is predicted once, so a row gets the same answer in every split."""
    seen = {
        part: [
            list(map(tuple, split.inputs[:, -len(run.modality.columns(part)) :]))
            for split in splits
        ]
        for part in lead
    }
    distinct = {part: sorted({row for rows in seen[part] for row in rows}) for part in lead}
    work = [(lead[part], np.array(distinct[part], dtype=object)) for part in lead]
    hits: dict[str, dict[str, np.ndarray]] = {split.name: {} for split in splits}
    for part, classes in zip(lead, workers.predict(run, work), strict=True):
        answers = dict(zip(distinct[part], classes, strict=True))
        for split, rows in zip(splits, seen[part], strict=True):
            predicted = np.array([run.samples.classes[answers[row]] for row in rows], dtype=object)
            hits[split.name][part] = hits_of(split.labels, predicted)
    return hits


def _exported(split: Split, names: Sequence[str]) -> bytes:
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


def _digest(split: Split, run: Run) -> list:
    return [split.name, split.note, digest(_exported(split, run.task.inputs))]
