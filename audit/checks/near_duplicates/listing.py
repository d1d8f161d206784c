"""Pairs of copies for people: a table of all, and a few side by side."""

from dataclasses import dataclass

import numpy as np

from audit.checks.pictures import pictures_at
from audit.data.samples import Samples
from audit.data.splits import Role, with_first
from audit.data.spreadsheet import spreadsheet
from audit.data.task import Task
from audit.findings.views import values_in
from audit.records import Record

SPLITS = ("train", "validation", "test")
_LONGEST_TEXT = 600


class Side(Record):
    id: str
    split: str
    label: str
    picture: str = ""  # a data URI
    texts: list[str] = []


class ShownPair(Record):
    similarity: float
    sides: list[Side]


@dataclass(frozen=True)
class Listing:
    """The first of a pair is the copy: it is in the later split."""

    samples: Samples
    pairs: np.ndarray
    similarities: np.ndarray

    @classmethod
    def of(cls, samples: Samples, pairs: np.ndarray, similarities: np.ndarray) -> "Listing":
        """An input that occurs more than once is named by its row in the earliest split."""
        order = np.lexsort((splits_of(samples), samples.digests))
        named = order[np.searchsorted(samples.digests[order], samples.digests[pairs])]
        later = splits_of(samples)[named] * len(order) + named
        return cls(samples, np.take_along_axis(named, np.argsort(-later, axis=1), 1), similarities)

    def with_exact_copies(self) -> "Listing":
        order = np.argsort(splits_of(self.samples), kind="stable")
        exact = order[with_first(self.samples.digests[order])]
        similarities = np.append(np.ones(len(exact)), self.similarities)
        return Listing(self.samples, np.vstack([exact, self.pairs]), similarities)

    def differ_in(self, values: np.ndarray) -> np.ndarray:
        return values[self.pairs[:, 0]] != values[self.pairs[:, 1]]

    def where(self, kept: np.ndarray) -> "Listing":
        return Listing(self.samples, self.pairs[kept], self.similarities[kept])

    def table(self) -> bytes:
        samples, (copies, originals) = self.samples, self.pairs.T
        splits, classes = np.array(SPLITS, object), np.array(samples.classes, object)
        return spreadsheet(
            {
                "id": samples.ids(copies),
                "copy_of": samples.ids(originals),
                "similarity": self.similarities.tolist(),
                "exact": ~self.differ_in(samples.digests),
                "split": splits[splits_of(samples)[copies]],
                "copy_of_split": splits[splits_of(samples)[originals]],
                "label": classes[samples.labels[copies]],
                "copy_of_label": classes[samples.labels[originals]],
            }
        )

    def shown(self, task: Task, count: int) -> list[ShownPair]:
        """Evenly spread from the surest to the most doubtful."""
        at = np.linspace(0, len(self.pairs) - 1, min(count, len(self.pairs))).astype(int)
        sides = _sides(self.samples, self.pairs[at].ravel(), task) if len(at) else []
        return [
            ShownPair(similarity=one, sides=sides[2 * number : 2 * number + 2])
            for number, one in enumerate(self.similarities[at])
        ]


def splits_of(samples: Samples) -> np.ndarray:
    """Each row's place in SPLITS."""
    return (samples.roles.astype(int) - Role.HELD_OUT).clip(0)


def _sides(samples: Samples, rows: np.ndarray, task: Task) -> list[Side]:
    sides = [
        Side(id=name, split=SPLITS[split], label=samples.classes[label])
        for name, split, label in zip(
            samples.ids(rows), splits_of(samples)[rows], samples.labels[rows], strict=True
        )
    ]
    if not task.has_images:
        for side, texts in zip(sides, values_in(samples.take(rows, task.inputs)), strict=True):
            side.texts = [one[:_LONGEST_TEXT] + "…" * (len(one) > _LONGEST_TEXT) for one in texts]
        return sides
    for side, shown in zip(sides, pictures_at(samples, rows), strict=True):
        side.picture = shown
    return sides
