"""The stage that scores the leading twins on the stress splits, and exports those."""

import json
from collections.abc import Sequence

import numpy as np

from audit.data.index import digest
from audit.engine import stress_splits, text_workers
from audit.engine.context import Context
from audit.engine.cues import Cues, cue_finder
from audit.engine.run_folder import Stage
from audit.engine.search import Trained
from audit.modality import Part
from audit.text.stress import Split, StressSplit, describe, hits_of

_FILES = {
    name: f"stress/{name.replace(' ', '_')}.jsonl"
    for name in ("filtered", "paraphrased", "before paraphrase", "hard")
}
STRESS_FILES = tuple(_FILES.values())


def score_stress_splits(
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
    for part, classes in zip(lead, text_workers.predict(context, work), strict=True):
        answers = dict(zip(distinct[part], classes, strict=True))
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
