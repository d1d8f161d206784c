"""Items with options as a modality. The units are the words of all options, in their order."""

import itertools
from dataclasses import dataclass

import numpy as np

from audit.data.task import joined, parts_of
from audit.learning.modality import Network
from audit.settings import ModelSettings
from audit.text.modality import Texts
from audit.text.words import only_words, spans


@dataclass(frozen=True)
class Choices(Texts):
    def shapes(self, inputs: np.ndarray) -> np.ndarray:
        return np.array([(1, len(spans(text))) for text in inputs[:, -1]])

    def keep(self, inputs: np.ndarray, kept: np.ndarray, profile: np.ndarray) -> np.ndarray:
        items = []
        for options, mask in zip(map(parts_of, inputs[:, -1]), kept.tolist(), strict=True):
            bounds = itertools.pairwise([0, *itertools.accumulate(map(word_count, options))])
            items.append(joined(map(only_words, options, (mask[a:b] for a, b in bounds))))
        return np.array(items, dtype=object)[:, None]

    def lent(self, inputs: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """An option's other class is the next option, cut or repeated to the same length."""
        items = [
            joined(
                only_words(other, [True] * word_count(own)) if word_count(other) else own
                for own, other in zip(options, [*options[1:], options[0]], strict=True)
            )
            for options in map(parts_of, inputs[:, -1])
        ]
        return np.array(items, dtype=object)[:, None]

    def network(self, model: ModelSettings, classes: int, profile: np.ndarray) -> Network:
        from audit.text.choice_network import ChoiceNetwork

        return ChoiceNetwork(super().network(model, 2, profile), classes)

    def _length(self, row: list[str]) -> int:
        return super()._length([row[0], max(parts_of(row[1]), key=len)])

    def _shared_as(self, row: list[str]) -> list[str]:
        return [row[0], joined(sorted(parts_of(row[1])))]


def word_count(text: str) -> int:
    return len(spans(text))


def each_option(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row for each option, beside its item's context if there is one, and each item's count."""
    options = list(map(parts_of, inputs[:, -1]))
    counts = np.array(list(map(len, options)), dtype=int)
    rows = inputs.repeat(counts, axis=0)
    rows[:, -1] = np.array(list(itertools.chain.from_iterable(options)), dtype=object)
    return rows, counts
