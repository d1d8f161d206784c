"""Runs pretrained models in the executor's pool."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from audit.errors import InputError
from audit.learning.run import Run

if TYPE_CHECKING:
    from audit.images.encoder import Encoder

# Given a function, calls and a title, it returns `function(what the actor holds, *call)` for each.
Ask = Callable[[Callable, Sequence[tuple], str], list]


def with_encoder(run: Run, function: Callable, calls: Sequence[tuple], title: str) -> list:
    """`function(encoder, *call)` for each call."""
    return on_actors(run, partial(_encoder, run.settings.photos.encoder), function, calls, title)


def with_encoders(run: Run) -> AbstractContextManager[Ask]:
    """Its actors hold a function that gives any encoder by its name."""
    return _holding(run, partial(cache, _encoder), run.executor.at_once(runs_networks=True))


def on_actors(
    run: Run, load: Callable[[], Any], function: Callable, calls: Sequence[tuple], title: str
) -> list:
    if not calls:
        return []
    with _holding(run, load, min(len(calls), run.executor.at_once(runs_networks=True))) as ask:
        return ask(function, calls, title)


@contextmanager
def _holding(run: Run, load: Callable[[], Any], size: int) -> Iterator[Ask]:
    def ask(function: Callable, calls: Sequence[tuple], title: str) -> list:
        with run.progress.stage(title, len(calls)) as advance:
            return pool.map("run", [(function, *call) for call in calls], advance)

    with closing(run.executor.pool(partial(_Holder, load), size)) as pool:
        yield ask


class _Holder:
    def __init__(self, load: Callable[[], Any]) -> None:
        self._model = load()

    def run(self, function: Callable, *arguments: Any) -> Any:
        return function(self._model, *arguments)


def _encoder(name: str) -> "Encoder":
    from audit.images.encoder import Encoder

    try:
        return Encoder(name)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"photos: {name!r} cannot encode patches of an image ({error}). Name a vision "
            "model of Hugging Face, or of timm as timm/NAME."
        ) from error
