"""Builds the challenge splits that need no trained model."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from audit.checks.nli_study import paraphrase
from audit.checks.nli_study.splits import FILTERED_ABOVE, SLICE_COLUMNS, Split, matched_labels
from audit.checks.text.cue_counts import CueFinder
from audit.checks.text.cue_stage import cue_finder
from audit.checks.text.cues import WordStatistics
from audit.data.columns import METADATA_PREFIX
from audit.data.index import PROBLEM
from audit.data.labels import labelled
from audit.data.parts import Source
from audit.data.rows import raw_shards
from audit.data.samples import Samples
from audit.data.sources import open_split
from audit.data.splits import Role
from audit.downloads import CONFIG, TOKENIZER, WEIGHTS, Download, explain
from audit.errors import InputError
from audit.findings.views import values_in
from audit.learning.run import Run
from audit.settings import DataSettings, Settings

_MAX_BASE_ROWS = 30_000
_MAX_OUTSIDE_ROWS = 200_000
_TEXTS_A_TASK = 400


def base_split(run: Run) -> Split:
    """The supplied test split, else the supplied validation split, else the held-out rows."""
    samples = run.samples
    name, rows = ([("held-out", samples.rows(Role.HELD_OUT)), *samples.supplied().items()])[-1]
    random = np.random.default_rng(run.settings.seed)
    rows = np.sort(random.permutation(rows)[:_MAX_BASE_ROWS])
    inputs = values_in(samples.take(rows, run.modality.columns("whole")))
    return unchanged(samples, name, rows, inputs)


def unchanged(samples: Samples, name: str, rows: np.ndarray, inputs: np.ndarray) -> Split:
    return Split(
        name="base",
        note=f"The {name} rows, unchanged.",
        ids=np.array(samples.ids(rows), dtype=object),
        inputs=inputs,
        labels=np.array(samples.classes, dtype=object)[samples.labels[rows]],
        groups=samples.groups[rows],
    )


def cue_lifts(counted: WordStatistics, finder: CueFinder) -> dict[str, float]:
    """The study takes every frequent token's lift. By default a lift must also be significant."""
    return {
        word: lift
        for word, lift in counted.lift.items()
        if finder.study or word in counted.significant
    }


def filtered_split(base: Split, lifts: dict[str, float], finder: CueFinder) -> Split:
    clean = [
        all(lifts.get(token, 1) <= FILTERED_ABOVE for token in finder.tokens(text))
        for text in base.inputs[:, -1]
    ]
    return base.subset(
        "filtered",
        f"Rows without a cue word of lift above {FILTERED_ABOVE}.",
        np.flatnonzero(clean),
    )


def why_no_paraphrase(settings: Settings) -> str | None:
    from audit.checks.nli_study.wordnet import has_wordnet

    if settings.text.paraphrase_rows == 0:
        return "It is turned off. Raise text.paraphrase_rows."
    if not has_wordnet(settings.text.wordnet):
        return (
            "WordNet was not found. Install Debian's wordnet-base, or set text.wordnet to the "
            "folder that holds WordNet's data.noun."
        )
    download = fluency_download(settings)
    return (problem := download.problem()) and explain({download: problem})


def fluency_download(settings: Settings) -> Download:
    remedy = "set text.fluency_model to a saved copy's folder"
    return Download(settings.text.fluency_model, (CONFIG, TOKENIZER, WEIGHTS), remedy, True)


def paraphrased_splits(run: Run, base: Split, lifts: dict[str, float]) -> list[Split]:
    """The paraphrased rows, and the same rows as they were: they were easier to begin with."""
    from audit.checks.nli_study.wordnet import Thesaurus

    text, finder = run.settings.text, cue_finder(run)
    originals, synonyms = base.inputs[:, -1], functools.cache(Thesaurus(text.wordnet).synonyms)
    written = np.array(
        [paraphrase.paraphrase(one, lifts, synonyms, finder.negates) for one in originals],
        dtype=object,
    )
    changed = np.random.default_rng(run.settings.seed).permutation(
        np.flatnonzero(written != originals)
    )
    rows = np.sort(changed[: text.paraphrase_rows])
    texts = sorted({*originals[rows], *written[rows]})
    pieces = [
        (text.fluency_model, texts[at : at + _TEXTS_A_TASK])
        for at in range(0, len(texts), _TEXTS_A_TASK)
    ]
    found = run.executor.map(paraphrase.perplexities, pieces, "Checking paraphrases", True)
    perplexity = dict(zip(texts, itertools.chain.from_iterable(found), strict=True))
    ratios = np.array([perplexity[written[row]] / perplexity[originals[row]] for row in rows])
    rows = rows[ratios < paraphrase.MAX_PERPLEXITY_RATIO]

    before = base.subset("before paraphrase", "The paraphrased rows as they were.", rows)
    after = replace(
        before,
        name="paraphrased",
        note=f"Cue words of lift above {paraphrase.REPLACED_ABOVE:g} became synonyms; "
        f"{len(rows):,} of {len(ratios):,} changed rows stayed fluent.",
        inputs=np.column_stack([before.inputs[:, :-1], written[rows]]),
        extra={"original": originals[rows]},
        verified=False,
    )
    return [after, before]


def open_outside(where: str, source: Source, data: DataSettings) -> Source:
    """By the columns that the run was given, or else by the usual names."""
    try:
        opened = open_split(where, data.model_copy(update={"metadata": SLICE_COLUMNS}))
    except InputError:
        opened = open_split(where, DataSettings(metadata=SLICE_COLUMNS, encoding=data.encoding))
    if opened.task != source.task or source.task.has_images:
        raise InputError(
            f"{where} is not of the source's kind. Outside sets are for text, like the source."
        )
    return opened


def outside_splits(run: Run, given: Sequence[str]) -> list[Split]:
    """Their groups are numbered past the run's own, so that intervals keep the two apart."""
    samples = run.samples
    sources = [open_outside(one, run.source, run.settings.data) for one in given]
    return [
        outside_split(
            source, f"outside {number}: {source.name}", samples.classes, samples.groups.max() + 1
        )
        for number, source in enumerate(sources, start=1)
    ]


def outside_split(source: Source, name: str, classes: Sequence[str], first_group: int) -> Split:
    table = pa.concat_tables(
        shard for part in source.parts for shard in raw_shards(part, source.task, SLICE_COLUMNS)
    )
    if len(table) > _MAX_OUTSIDE_ROWS:
        raise InputError(f"{source.name} has over {_MAX_OUTSIDE_ROWS:,} rows. Give a sample of it.")
    inputs = values_in(table.select(source.task.inputs))
    labels, _ = labelled(table["label"], np.zeros(len(table), bool))
    usable = (labels != "") & table[PROBLEM].is_null().to_numpy()
    if not usable.any():
        raise InputError(f"{source.name} has no labelled rows. Give a labelled set.")
    table, inputs = table.filter(usable), inputs[usable]
    columns = {
        column: values_in(table.select([METADATA_PREFIX + column]))[:, 0]
        for column in SLICE_COLUMNS
    }
    left_out = (
        f" {(~usable).sum():,} unlabelled or unusable rows were left out."
        if not usable.all()
        else ""
    )
    return Split(
        name=name,
        note="An outside set." + left_out,
        ids=values_in(table.select(["id"]))[:, 0],
        inputs=inputs,
        labels=matched_labels(list(labels[usable]), classes, source.name),
        groups=first_group + np.unique(inputs[:, 0], return_inverse=True)[1],
        extra={column: values for column, values in columns.items() if any(values)},
    )
