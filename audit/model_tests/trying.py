"""Runs the user's model in actors: on plain rows, edited rows and other sets of texts."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial

import numpy as np

from audit.checks.handles.images import Region
from audit.checks.handles.stored import stored_samples
from audit.checks.handles.texts import Words
from audit.errors import InputError
from audit.learning.run import Run
from audit.model_tests import rates
from audit.model_tests.cases import NO_DONOR, Pairing
from audit.model_tests.effects import Edited
from audit.model_tests.labels import Matching
from audit.model_tests.request import Request
from audit.model_tests.tester import NO_IMAGE, OTHER_IMAGE, Job, Material, Tester
from audit.report.tested import Shown, Tested
from audit.runs.executor import Pool
from audit.runs.stages import is_written, key_of
from audit.storage import Location

_ACTORS = 4  # each holds a copy of the model, which may be large
_ROWS_A_CALL, _TEXTS_A_CALL = 16, 128
_ROWS_SHOWN = 6
_ROWS_FOR_ONE_ATTRIBUTED = 50  # an attribution costs fifty to a thousand predictions


class Tryout:
    def __init__(
        self, run: Run, pool: Pool, material: Material, rows: np.ndarray, kept: Location
    ) -> None:
        self._run, self._pool, self._material, self._rows = run, pool, material, rows
        self._kept = kept

    def on_rows(
        self, pairings: dict[str, Pairing], leaders: Collection[str]
    ) -> tuple[np.ndarray, dict[str, Edited]]:
        """Each row's predicted class, and its predicted classes under each finding's edits."""
        plain, edited = np.zeros(len(self._rows), int), {}
        # For each row: what to ask, and the array that the answer goes into.
        jobs: list[list[tuple[Job, np.ndarray]]] = [
            [((row, None, None, NO_DONOR), plain)] for row in self._rows.tolist()
        ]
        for name, pairing in pairings.items():
            edited[name] = one = Edited(self._material.handles[name], pairing, {})
            for variant in one.handle.variants:
                deciding = variant[1] in (None, *one.handle.controls)
                if not (name in leaders or (deciding and variant[0] == one.handle.variants[-1][0])):
                    continue  # the rest only describes, and a cause is described once
                draws = pairing.donors(variant)[: None if deciding else 1]
                one.predicted[variant] = np.zeros(draws.shape, int)
                for donors, answers in zip(draws, one.predicted[variant], strict=True):
                    for at in np.flatnonzero(pairing.applies(variant)).tolist():
                        job = (int(self._rows[at]), name, variant, int(donors[at]))
                        jobs[at].append((job, answers))
        batches = [[job for own in some for job, _ in own] for some in _cut(jobs, _ROWS_A_CALL)]
        given = iter(self._classes(batches, "Trying the model"))
        for at, own in enumerate(jobs):
            for _, answers in own:
                answers[at] = next(given)
        return plain, edited

    def without_their_images(self) -> list[np.ndarray]:
        """Each row's predicted class with no image, and with another's. Or none, if it is blind."""
        if not (self._material.originals and self._pool.map("sees", [()])[0]):
            return []
        rows, samples = self._rows.tolist(), self._material.samples
        lenders = np.intersect1d(rows, list(self._material.originals))
        random, groups = np.random.default_rng(self._run.settings.seed), samples.groups
        # The rows of one image are in one group.
        others = (lenders[groups[lenders] != groups[row]] for row in rows)
        donors = [int(random.choice(one if len(one) else lenders)) for one in others]
        jobs = [
            (row, None, variant, donor)
            for variant in (NO_IMAGE, OTHER_IMAGE)
            for row, donor in zip(rows, donors, strict=True)
        ]
        return np.split(self._classes(_cut(jobs, _ROWS_A_CALL), "Trying it without the images"), 2)

    def on_texts(self, texts: Sequence[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
        ordered = sorted(set(texts), key=lambda one: (sum(map(len, one)), one))
        answers = self._all("answer", _cut(ordered, _TEXTS_A_CALL), "Scoring challenge splits")
        return dict(zip(ordered, answers, strict=True))

    def attribute(
        self, results: Sequence[Tested], pairings: dict[str, Pairing], predicted: np.ndarray
    ) -> list[Shown] | None:
        """Fills in the results' attribution. None if the model gave none."""
        material, samples = self._material, self._material.samples
        masked = [
            one for one in results if isinstance(material.handles.get(one.id), Region | Words)
        ]
        masked = [one for one in masked if pairings[one.id].carries.any()]
        if not masked:
            return []
        masked.sort(key=lambda one: one.id != "hull")
        count = int(np.clip(len(self._rows) // _ROWS_FOR_ONE_ATTRIBUTED, 12, 100))
        carrying = self._rows[pairings[masked[0].id].carries]
        rows = samples.balanced(carrying, count, self._run.settings.seed)
        mean_image = self._run.profile if material.task.has_images else None
        calls = [(row, [one.id for one in masked], mean_image) for row in rows.tolist()]
        with self._run.progress.stage("Attributing", len(calls)) as advance:
            explained = self._pool.map("explain", calls, advance)
        found = {row: one for row, one in zip(rows.tolist(), explained, strict=True) if one}
        if not found:
            return None
        groups = samples.groups[list(found)]
        for number, result in enumerate(masked):
            result.attribution = rates.rate(
                np.array([one.shares[number] for one in found.values()]), groups
            )
            result.attribution_error = float(np.median([one.error for one in found.values()]))
            result.extent = float(np.mean([one.extents[number] for one in found.values()]))
        shown = samples.balanced(np.array(list(found)), _ROWS_SHOWN, 0)
        return [
            Shown(
                label=samples.classes[samples.labels[row]],
                predicted=samples.classes[predicted[np.searchsorted(self._rows, row)]],
                pictures=found[row].pictures,
                text=None if material.task.has_images else sample.content[-1],
                scores=found[row].scores,
            )
            for row, sample in zip(
                shown.tolist(), stored_samples(samples, shown, material.task), strict=True
            )
        ]

    def _classes(self, batches: Sequence[list[Job]], title: str) -> np.ndarray:
        answers = self._all("edit_and_answer", batches, title)
        return class_numbers(self._material.samples.classes, answers)

    def _all(self, method: str, batches: Sequence[list], title: str) -> list[str]:
        if not (calls := [(one,) for one in batches]):
            return []
        folder = self._kept / key_of(method, calls)
        if is_written(first := folder / "0.json"):
            # A model's files can change without a trace in its name or its code.
            if self._pool.map(method, calls[:1]) == [first.read_json()]:
                self._run.progress.note(f"{title}: going on from an interrupted test")
            else:
                self._kept.remove()
        kept = [(folder / f"{number}.json", method, *call) for number, call in enumerate(calls)]
        with self._run.progress.stage(title, len(calls)) as advance:
            return [one for answers in self._pool.map("kept", kept, advance) for one in answers]


@contextmanager
def open_tryout(
    run: Run, request: Request, matching: Matching, material: Material, rows: np.ndarray
) -> Iterator[Tryout]:
    """Answers are kept until the test ends, so that an interrupted one resumes."""
    cues = [(name, one.cue, one.words) for name, one in material.handles.items()]
    kept = run.stage("answers", 1, type(None), request, cues).folder
    with closing(run.executor.pool(partial(Tester, request, matching, material), _ACTORS)) as pool:
        yield Tryout(run, pool, material, rows, kept)
    kept.remove()


def _cut(asked: list, size: int) -> list[list]:
    return [asked[at : at + size] for at in range(0, len(asked), size)]


def class_numbers(classes: Sequence[str], answers: Sequence[str]) -> np.ndarray:
    numbers = {name: n for n, name in enumerate(classes)}
    if unknown := [one for one in answers if one not in numbers]:
        raise InputError(
            f"The model answers {unknown[0]!r}, which is not one of the run's {len(numbers)} "
            "classes. Test it against a run that has its classes."
        )
    return np.array([numbers[one] for one in answers])
