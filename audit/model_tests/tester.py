"""One copy of the user's model, holding the rows that it is tried on."""

import functools
import hashlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from audit.checks.handles.base import Handle, Sample, Variant
from audit.checks.handles.options import options_of
from audit.checks.handles.stored import stored_samples
from audit.data.pixels import Scale
from audit.data.samples import Samples
from audit.data.task import Task, joined, parts_of
from audit.errors import ExplainedError, InputError
from audit.images.decoding import Decoded, decode
from audit.model_tests.cases import NO_DONOR
from audit.model_tests.labels import Matching
from audit.model_tests.request import Request
from audit.runs.stages import is_written
from audit.storage import Location
from audit.text.editing import shuffled

if TYPE_CHECKING:
    from audit.model_tests.explaining import Explained

Job = tuple[int, str | None, Variant | None, int]  # a row, a finding, an edit and a donor

_BATCH = 32
# As a job's edit: the row is asked without its image, or with the donor's.
NO_IMAGE: Variant = ("removed", None)
OTHER_IMAGE: Variant = ("swapped", None)


@dataclass(frozen=True)
class Material:
    task: Task
    samples: Samples
    rows: np.ndarray
    originals: Mapping[int, Location]  # of images, since a model must see them at their own size
    scale: Scale | None
    handles: Mapping[str, Handle]
    apart_from: Mapping[str, Sequence[str]]  # other causes' cues, which its edits must not move


class Tester:
    def __init__(self, request: Request, matching: Matching, material: Material) -> None:
        from audit.model_tests.models import UserModel

        with _explained(f"Cannot load {request.name}"):
            self._model = UserModel(request, material.task, matching)
        self._material, self._failed = material, f"{request.name} failed"
        stored = stored_samples(material.samples, material.rows, material.task)
        self._stored = dict(zip(material.rows.tolist(), stored, strict=True))
        self._sample = functools.lru_cache(maxsize=16)(self._original)
        self._apart = functools.lru_cache(maxsize=8)(self._without_others)

    def answer(self, contents: Iterable[Any]) -> list[str]:
        """Many edits change nothing, so equal inputs are asked once."""
        keys: dict[Any, int] = {}
        order: list[int] = []

        def distinct() -> Iterator[Any]:
            for content in contents:
                key, count = _key(content), len(keys)
                order.append(keys.setdefault(key, count))
                if len(keys) > count:
                    yield content

        answers: list[str] = []
        waiting = distinct()
        while batch := list(itertools.islice(waiting, _BATCH)):
            with _explained(self._failed):
                answers += self._model.answers(batch)
        return [answers[number] for number in order]

    def edit_and_answer(self, jobs: Sequence[Job]) -> list[str]:
        edited, task = itertools.starmap(self._edited, jobs), self._material.task
        if task.has_images:
            return self.answer(edited)
        ask = functools.partial(self._about, jobs) if self._model.sees else self._answer_by_length
        if not task.has_options:
            return ask(list(edited))
        orders, classes = list(itertools.starmap(self._order, jobs)), self._material.samples.classes
        shown = [
            (question, joined(parts_of(options)[at] for at in order))
            for (question, options), order in zip(edited, orders, strict=True)
        ]
        places = map(classes.index, ask(shown))
        return [classes[order[place]] for order, place in zip(orders, places, strict=True)]

    def sees(self) -> bool:
        return self._model.sees

    def _about(self, jobs: Sequence[Job], texts: Sequence[tuple[str, ...]]) -> list[str]:
        shown = [
            row if finding or not variant else donor if variant == OTHER_IMAGE else None
            for row, finding, variant, donor in jobs
        ]
        asked = list(zip(shown, texts, strict=True))
        with _explained(self._failed):
            answers = {
                one: self._model.answer_about(self._image(one[0]), one[1])
                for one in dict.fromkeys(asked)
            }
        return [answers[one] for one in asked]

    def _image(self, row: int | None) -> Any:
        file = None if row is None else self._material.originals.get(row)
        return self._decoded(file).image if file else None

    def _decoded(self, file: Location) -> Decoded:
        if isinstance(decoded := decode(file.read_bytes(), self._material.scale), str):
            raise InputError(f"{file} has changed since the audit ({decoded}). Audit again.")
        return decoded

    def kept(self, file: Location, method: str, asked: Sequence[Any]) -> list[str]:
        """The method's answers, from the file if an interrupted test left them there."""
        if is_written(file):
            return file.read_json()
        file.write_json(answers := getattr(self, method)(asked))
        return answers

    def _answer_by_length(self, texts: Sequence[tuple[str, ...]]) -> list[str]:
        ordered = sorted(texts, key=lambda one: sum(map(len, one)))  # so that little is padded
        answers = dict(zip(ordered, self.answer(ordered), strict=True))
        return [answers[one] for one in texts]

    def _order(self, row: int, finding: str | None, variant: Variant | None, _: int) -> list[int]:
        sample, material = self._stored[row], self._material
        if finding and variant and (order := material.handles[finding].order(variant, sample)):
            return order
        count = len(options_of(sample))
        # Where the right option is always stored first, a model that picks the first would pass.
        stored = material.task.always_right is None
        return list(range(count)) if stored else shuffled(sample.id, count)

    def explain(
        self, row: int, findings: Sequence[str], mean_image: np.ndarray | None
    ) -> "Explained | None":
        from audit.model_tests.explaining import explain

        sample = self._sample(row)
        masks: Any = [self._material.handles[name].mask(sample) for name in findings]
        return explain(self._model, sample.content, masks, mean_image)

    def _edited(self, row: int, finding: str | None, variant: Variant | None, donor: int) -> Any:
        if finding is None or variant is None:
            return self._sample(row).content
        lender = None if donor == NO_DONOR else self._apart(finding, donor)
        handle, sample = self._material.handles[finding], self._sample(row)
        if not self._material.task.has_images:
            return handle.apply(variant, self._apart(finding, row), lender)
        # The row keeps its own. Without them, a trifle could tip the model's answer.
        edited = handle.apply(variant, sample, lender)
        for other in self._others(finding, sample):
            edited = np.where(np.asarray(other.mask(sample))[..., None], sample.content, edited)
        return edited

    def _others(self, finding: str, sample: Sample) -> list[Handle]:
        handles = map(self._material.handles.__getitem__, self._material.apart_from[finding])
        return [one for one in handles if one.carries(sample)]

    def _without_others(self, finding: str, row: int) -> Sample:
        sample = self._sample(row)
        for other in self._others(finding, sample):
            sample = replace(sample, content=other.apply(("removed", None), sample, None))
        return sample

    def _original(self, row: int) -> Sample:
        stored, file = self._stored[row], self._material.originals.get(row)
        if file is None or not self._material.task.has_images:
            return stored
        return replace(stored, content=np.asarray(self._decoded(file).image), stored=stored.content)


def _key(content: Any) -> Any:
    if isinstance(content, np.ndarray):
        return content.shape, hashlib.md5(content.tobytes()).digest()
    return tuple(content)


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except (ExplainedError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"{what} ({type(error).__name__}: {str(error)[:500]}). docs/stress.md says what a "
            "model is given, and what it must return."
        ) from error
