"""Runs pretrained models on the executor's workers."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from audit.errors import InputError
from audit.learning.run import Run
from audit.runs.executor import Flow, as_it_is

if TYPE_CHECKING:
    from audit.images.encoder import Encoder

Read = Callable[..., Iterable[tuple]]


def with_encoder(
    run: Run, function: Callable, calls: Sequence[tuple], title: str, read: Read = as_it_is
) -> list:
    load = partial(_encoder, run.settings.photos.encoder)
    return with_model(run, load, function, calls, title, read)


def with_encoders(run: Run, function: Callable, calls: Sequence[tuple], title: str) -> list:
    """In place of a model, `function` is given one that loads any encoder by its name."""
    return with_model(run, partial(cache, _encoder), function, calls, title)


def with_model(
    run: Run,
    load: Callable[[], Any],
    function: Callable,
    calls: Sequence[tuple],
    title: str,
    read: Read = as_it_is,
) -> list:
    """`function(model, *call)` for each call, or for what `read` makes of it away from the GPU."""
    return run.executor.stream(Flow(calls, function, read, load, len(calls)), title)


def _encoder(name: str) -> "Encoder":
    from audit.images.encoder import Encoder

    try:
        return Encoder(name)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"photos: {name!r} cannot encode patches of an image ({error}). Name a vision "
            "model of Hugging Face, or of timm as timm/NAME."
        ) from error
