"""One copy of the user's model, holding the rows that it is tried on."""

import functools
import hashlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from audit.checks.handles import Handle, Sample, Variant
from audit.data.samples import Samples
from audit.data.task import Task
from audit.errors import ExplainedError, InputError
from audit.images.decoding import decode
from audit.model_tests.cases import NO_DONOR, stored_samples
from audit.model_tests.labels import Matching
from audit.model_tests.request import Request
from audit.storage import Location

if TYPE_CHECKING:
    from audit.model_tests.explaining import Explained

Job = tuple[int, str | None, Variant | None, int]  # a row, a finding, an edit and a donor

_BATCH = 32


@dataclass(frozen=True)
class Material:
    task: Task
    samples: Samples
    rows: np.ndarray
    columns: list[str]
    originals: Mapping[int, Location]  # of images, since a model must see them at their own size
    handles: Mapping[str, Handle]


class Tester:
    def __init__(self, request: Request, matching: Matching, material: Material) -> None:
        from audit.model_tests.models import UserModel

        with _explained(f"Cannot load {request.name}"):
            self._model = UserModel(request, material.task, matching)
        self._material, self._failed = material, f"{request.name} failed"
        stored = stored_samples(material.samples, material.rows, material.columns)
        self._stored = dict(zip(material.rows.tolist(), stored, strict=True))
        self._sample = functools.lru_cache(maxsize=16)(self._original)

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
        edited = itertools.starmap(self._edited, jobs)
        if self._material.task.has_images:
            return self.answer(edited)
        texts = list(edited)
        ordered = sorted(texts, key=lambda one: sum(map(len, one)))  # so that little is padded
        answers = dict(zip(ordered, self.answer(ordered), strict=True))
        return [answers[one] for one in texts]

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
        lender = None if donor == NO_DONOR else self._sample(donor)
        return self._material.handles[finding].apply(variant, self._sample(row), lender)

    def _original(self, row: int) -> Sample:
        if (file := self._material.originals.get(row)) is None:
            return self._stored[row]
        if isinstance(decoded := decode(file.read_bytes()), str):
            raise InputError(f"{file} has changed since the audit ({decoded}). Audit again.")
        stored = self._stored[row]
        return replace(stored, content=np.asarray(decoded.image), stored=stored.content)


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
