"""Guesses in words what a set of pictures shows, that other pictures do not."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from audit.checks.photos.models import with_model
from audit.checks.photos.vocabulary import PHRASES
from audit.downloads import CONFIG, PROCESSOR, TOKENIZER, WEIGHTS, Download, explain
from audit.learning.run import Run
from audit.settings import Settings

if TYPE_CHECKING:
    from audit.images.namer import Namer

Pictures = Sequence[np.ndarray]
_GUESSES, _PHRASES_A_CALL = 3, 32


def namer_download(settings: Settings) -> Download:
    needs = (CONFIG, PROCESSOR, TOKENIZER, WEIGHTS)
    return Download(settings.photos.namer, needs, 'set photos.namer = ""', True)


def fits(run: Run, key: object, sets: Callable[[], Sequence[Pictures]]) -> np.ndarray | None:
    """Sets x phrases. None without a namer. `key` says what the sets are of."""
    name, download = run.settings.photos.namer, namer_download(run.settings)
    stage = run.stage("names", 1, list[list[float]], name, PHRASES, key)
    if stage.done():
        return np.array(stage.result())
    if not name:
        return None
    if problem := run.executor.call(download.problem):
        run.progress.note(f"Warning: nothing is named. {explain({download: problem})}")
        return None
    known = run.folder.stage("phrases", 1, list[list[float]], name, PHRASES)
    starts = range(0, 0 if known.done() else len(PHRASES), _PHRASES_A_CALL)
    calls: list[tuple] = [("phrases", PHRASES[at : at + _PHRASES_A_CALL]) for at in starts]
    calls += [("pictures", one) for one in sets()]
    found = with_model(run, partial(_namer, name), _embedded, calls, "Naming what was found")
    phrases = np.array(known.once(lambda: np.concatenate(found[: len(starts)]).tolist()))
    stage.commit([(phrases @ one.mean(axis=0)).tolist() for one in found[len(starts) :]])
    return np.array(stage.result())


def guesses(fit: np.ndarray) -> list[str]:
    return [PHRASES[at] for at in np.argsort(-fit)[:_GUESSES]]


def _namer(name: str) -> "Namer":
    from audit.images.namer import Namer

    return Namer(name)


def _embedded(namer: "Namer", method: str, given: Sequence) -> np.ndarray:
    return getattr(namer, method)(given)
