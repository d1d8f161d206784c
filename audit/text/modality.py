"""Single texts and sentence pairs as a modality."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from audit.data.features import Feature, Item
from audit.data.index import DIGEST, PROBLEM, SENTENCE_PREFIX, digest
from audit.data.samples import Samples
from audit.data.splits import Role
from audit.data.task import Field, as_given, joined
from audit.downloads import CONFIG, TOKENIZER, WEIGHTS, Download
from audit.errors import InputError
from audit.findings.views import values_in
from audit.learning.modality import Modality, Network, Part
from audit.learning.origins import built_in, with_defaults
from audit.settings import ModelSettings
from audit.storage import Location
from audit.text.words import MAX_LENGTH, canonical, only_words, spans, words

TOO_LONG = "too_long"
WRITTEN = "written"  # the examined text, where it had whitespace around it

# One rate each: searching a lower and a higher one gained no accuracy on held-out rows.
_SMALL: dict[str, dict[str, Any]] = {
    "bert": {"huggingface": "google/bert_uncased_L-2_H-128_A-2", "learning_rates": (3e-4,)},
    "cnn": {"learning_rates": (0.004,)},
    "lstm": {"learning_rates": (0.004,)},
    "bag": {"learning_rates": (0.004,)},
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


@dataclass
class Writing:
    id: str
    given: str | tuple[str, ...]
    sentences: tuple[str, ...]
    written: str  # the examined text, with the whitespace around it
    shape: tuple[int, ...] = ()


@dataclass(frozen=True)
class Texts(Modality):
    fields: tuple[Field, ...]  # the last is the examined one

    @property
    def sentences(self) -> tuple[str, ...]:
        return tuple(one.name for one in self.fields)

    def open(self, raw: pa.Table, root: Location) -> Iterator[Item | str]:
        columns = (raw[name].to_pylist() for name in ("id", PROBLEM, *self.sentences))
        for name, problem, *texts in zip(*columns, strict=True):
            if problem:
                yield problem
                continue
            stored = tuple(map(_stripped, self.fields, texts))
            yield Writing(name, as_given(self.fields, stored), stored, texts[-1])

    def stored(self) -> Feature:
        hashes = [SENTENCE_PREFIX + name for name in self.sentences if len(self.sentences) > 1]
        return Feature("texts", 1, (*self.sentences, TOO_LONG, DIGEST, *hashes), self._stored)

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

    def profile(self, samples: Samples) -> np.ndarray:
        counts: Counter[str] = Counter()
        rows = samples.balanced(samples.rows(Role.FIT), _VOCABULARY_ROWS, seed=0)
        for part in samples.by_shard(rows):
            for text in values_in(samples.take(part, self.sentences)).ravel():
                counts.update(words(text))
        ranked = sorted(counts, key=lambda word: (-counts[word], word))[:_VOCABULARY]
        return np.array([word for word in ranked if counts[word] > 1], dtype=object)

    def keep(self, inputs: np.ndarray, kept: np.ndarray, profile: np.ndarray) -> np.ndarray:
        texts = list(map(only_words, inputs[:, -1], kept.tolist()))
        return np.array(texts, dtype=object)[:, None]

    def lent(self, inputs: np.ndarray, donors: np.ndarray) -> np.ndarray:
        return inputs[donors]

    def suite(self, name: str, evaluation: bool) -> Sequence[ModelSettings]:
        return [ModelSettings(name=model) for model in (_PAPER if name == "paper" else _SMALL)]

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
        return int(np.clip(round(_SAMPLES_SEEN / rows), 1, 6))

    def network(self, model: ModelSettings, classes: int, profile: np.ndarray) -> Network:
        from audit.text.network import HubNetwork, WordNetwork

        if model.huggingface:
            return HubNetwork(model, model.huggingface, classes)
        return WordNetwork(model, classes, profile)

    def _stored(self, items: Sequence[Writing]) -> Iterator[Sequence]:
        yield from zip(*(one.sentences for one in items), strict=True)
        rows = [list(map(canonical, one.sentences)) for one in items]
        yield [self._length(row) > MAX_LENGTH for row in rows]
        yield [digest("\n".join(row).encode()) for row in rows]
        for column in zip(*map(self._shared_as, rows), strict=True) if self.fields[1:] else ():
            yield [digest(text.encode()) for text in column]

    def _length(self, row: list[str]) -> int:
        """The most that a network must read at once."""
        return sum(text.count(" ") + 1 for text in row)

    def _shared_as(self, row: list[str]) -> list[str]:
        """Rows that have one of these in common stay in one fold."""
        return row


def _stripped(field: Field, text: str) -> str:
    return joined(map(str.strip, field.parts(text))) if field.is_joined else text.strip()
