"""Single texts and sentence pairs as a modality."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from audit.data.index import DIGEST, PROBLEM, SENTENCE_PREFIX, digest
from audit.data.samples import Samples, to_vectors
from audit.data.splits import Role
from audit.downloads import CONFIG, TOKENIZER, WEIGHTS, Download
from audit.errors import InputError
from audit.findings.custom import Extracted, Extractors
from audit.findings.judge import ceiling_of
from audit.findings.views import View, values_in
from audit.hull.confirmation import Claim
from audit.learning.origins import built_in, with_defaults
from audit.modality import Network, Part
from audit.settings import Intent, ModelSettings
from audit.storage import Location
from audit.text import views
from audit.text.words import MAX_LENGTH, canonical, only_words, spans, words

TOO_LONG = "too_long"

_SMALL: dict[str, dict[str, Any]] = {
    "bert": {"huggingface": "google/bert_uncased_L-2_H-128_A-2", "learning_rates": (2e-4, 5e-4)},
    "cnn": {"learning_rates": (0.002, 0.006)},
    "lstm": {"learning_rates": (0.002, 0.006)},
    "bag": {"learning_rates": (0.002, 0.006)},
}
_PAPER = {
    name: {"huggingface": repository, "learning_rates": (2e-5,), "batch_size": 16}
    for name, repository in (
        ("bert-base", "google-bert/bert-base-uncased"),
        ("distilbert", "distilbert/distilbert-base-uncased"),
        ("roberta", "FacebookAI/roberta-base"),
    )
}
_HUB_RECIPE = {"learning_rates": (2e-5, 5e-5), "batch_size": 16}
_FACTORY_RECIPE = {"learning_rates": (0.001, 0.003)}
_SAMPLES_SEEN = 60_000
_VOCABULARY = 20_000
_VOCABULARY_ROWS = 200_000


@dataclass(frozen=True)
class Texts:
    sentences: tuple[str, ...]  # the input columns; the last is the examined one

    @property
    def paired(self) -> bool:
        return len(self.sentences) == 2

    def prepare(self, rows: pa.Table, root: Location, custom: Extractors) -> pa.Table:
        texts = [
            [(text or "").strip() for text in rows[name].to_pylist()] for name in self.sentences
        ]
        canonicals = [[canonical(text) for text in column] for column in texts]
        columns = dict(zip(rows.column_names, rows.columns, strict=True))
        columns |= {name: pa.array(one) for name, one in zip(self.sentences, texts, strict=True)}
        pieces = [sum(text.count(" ") + 1 for text in row) for row in zip(*canonicals, strict=True)]
        columns[TOO_LONG] = pa.array(np.array(pieces) > MAX_LENGTH)
        columns[DIGEST] = _digests(["\n".join(row) for row in zip(*canonicals, strict=True)])
        columns["style"] = _vectors([views.style_features(text) for text in texts[-1]])
        if self.paired:
            cut = [list(map(words, column)) for column in texts]
            columns["overlap"] = _vectors(list(map(views.overlap_features, *cut)))
            columns["copied"] = _vectors(list(map(views.copied_features, *cut)))
            for name, column in zip(self.sentences, canonicals, strict=True):
                columns[SENTENCE_PREFIX + name] = _digests(column)
        extracted = Extracted(custom, rows)
        for row, sentences in enumerate(zip(*texts, strict=True)):
            if not rows[PROBLEM][row].is_valid:
                extracted.add(row, sentences if self.paired else sentences[0])
        return pa.table(columns | extracted.columns())

    def views(self) -> list[View]:
        return views.pair_views() if self.paired else views.single_views()

    def reference_views(self) -> list[View]:
        return [views.whole_view(self.sentences)]

    def examined_view(self) -> View | None:
        return views.sentence_view("hypothesis") if self.paired else None

    def claim(self, intent: Intent) -> Claim:
        # No part of a hypothesis should be enough, however large. A single text has no default.
        ruled_out = self.paired or intent.min_extent is not None
        return Claim(
            ceiling=ceiling_of("hull", "shortcut" if ruled_out else "suspect", intent),
            extent=None if self.paired else intent.min_extent,
            units="words",
            remedy="Read the hull words. Where they are not what the label is about, add rows "
            "that use them with the other labels.",
        )

    def columns(self, part: Part) -> list[str]:
        return list(self.sentences if part == "whole" else self.sentences[-1:])

    def inputs(self, rows: pa.Table) -> np.ndarray:
        return values_in(rows)

    def cost(self, inputs: np.ndarray) -> np.ndarray:
        return np.array([sum(map(len, row)) for row in inputs])

    def shapes(self, inputs: np.ndarray) -> np.ndarray:
        return np.array([(1, min(len(spans(text)), MAX_LENGTH)) for text in inputs[:, -1]])

    def original_shapes(self, samples: Samples, rows: np.ndarray) -> np.ndarray:
        texts = samples.take(rows, self.sentences[-1:])[0].to_pylist()
        return np.array([(1, len(spans(text))) for text in texts])

    def background(self, samples: Samples) -> np.ndarray:
        counts: Counter[str] = Counter()
        rows = samples.balanced(samples.rows(Role.FIT), _VOCABULARY_ROWS, seed=0)
        for part in samples.by_shard(rows):
            for text in values_in(samples.take(part, self.sentences)).ravel():
                counts.update(words(text))
        ranked = sorted(counts, key=lambda word: (-counts[word], word))[:_VOCABULARY]
        return np.array([word for word in ranked if counts[word] > 1], dtype=object)

    def keep(self, inputs: np.ndarray, kept: np.ndarray, background: np.ndarray) -> np.ndarray:
        texts = list(map(only_words, inputs[:, -1], kept.tolist()))
        return np.array(texts, dtype=object)[:, None]

    def suite(self, name: str, evaluation: bool) -> Sequence[ModelSettings]:
        return [ModelSettings(name=model) for model in (_PAPER if name == "paper" else _SMALL)]

    def suite_settings(self, name: str) -> dict[str, Any]:
        return {}

    def complete(self, model: ModelSettings) -> ModelSettings:
        if model.timm or model.augment:
            raise InputError(
                f"search.models: {model.name!r} is set up for images, but the data is text."
            )
        if model.built_in:
            return with_defaults(model, built_in(model, _SMALL | _PAPER))
        return with_defaults(model, _HUB_RECIPE if model.huggingface else _FACTORY_RECIPE)

    def download(self, model: ModelSettings) -> Download | None:
        needs = (CONFIG, TOKENIZER, WEIGHTS) if model.pretrained else (CONFIG, TOKENIZER)
        remedy = 'set search.models = ["cnn", "lstm", "bag"]'
        return Download(model.huggingface, needs, remedy) if model.huggingface else None

    def epochs(self, model: ModelSettings, rows: int) -> int:
        if model.name in _PAPER:
            return 3
        return int(np.clip(math.ceil(_SAMPLES_SEEN / rows), 2, 6))

    def network(self, model: ModelSettings, classes: int, background: np.ndarray) -> Network:
        from audit.text.network import HubNetwork, WordNetwork

        if model.huggingface:
            return HubNetwork(model, model.huggingface, classes)
        return WordNetwork(model, classes, background)


def _digests(texts: list[str]) -> pa.Array:
    return pa.array([digest(text.encode()) for text in texts], pa.int64())


def _vectors(rows: list[list[float]]) -> pa.Array:
    return to_vectors(np.array(rows, dtype=np.float32))
