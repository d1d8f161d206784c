"""Models from outside the package: the user's factories, and the model hub."""

import hashlib
import inspect
import pkgutil
import runpy
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from audit.errors import InputError
from audit.settings import ModelSettings


def load_factory(reference: str) -> Callable[..., Any]:
    """`reference` is `file.py:function` or `package.module:function`."""
    file, _, name = reference.rpartition(":")
    try:
        factory = (
            runpy.run_path(file)[name] if file.endswith(".py") else pkgutil.resolve_name(reference)
        )
    except (OSError, ImportError, AttributeError, KeyError, ValueError, SyntaxError) as error:
        raise InputError(
            f"Cannot load the factory {reference!r} ({error!r}). Write it as file.py:function or "
            "package.module:function."
        ) from error
    if not callable(factory):
        raise InputError(
            f"The factory {reference!r} is not a function. Name one that builds a model."
        )
    return factory


def factory_digest(reference: str) -> str:
    file = reference.rpartition(":")[0]
    return _file_digest(file if file.endswith(".py") else inspect.getfile(load_factory(reference)))


def model_digest(model: ModelSettings) -> list[str | None]:
    """Changes with the model's own files, so that an edited model is trained again."""
    return [
        model.factory and factory_digest(model.factory),
        model.weights and _file_digest(model.weights),
    ]


def _file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def with_defaults(model: ModelSettings, defaults: Mapping[str, Any]) -> ModelSettings:
    """Also makes local paths absolute, because workers have their own working folder."""
    update = {name: value for name, value in defaults.items() if name not in model.model_fields_set}
    if model.factory:
        load_factory(model.factory)
        file, _, name = model.factory.rpartition(":")
        if file.endswith(".py"):
            update["factory"] = f"{Path(file).resolve()}:{name}"
    if model.weights:
        try:
            with safe_open(model.weights, "np"):
                update |= {"weights": str(Path(model.weights).resolve()), "pretrained": False}
        except (OSError, SafetensorError) as error:
            raise InputError(
                f"Cannot read {model.weights} ({error}). Give weights as a safetensors file."
            ) from error
    if model.huggingface and Path(model.huggingface).is_dir():
        update["huggingface"] = str(Path(model.huggingface).resolve())
    return model.model_copy(update=update)


def built_in(model: ModelSettings, recipes: Mapping[str, Mapping[str, Any]]) -> Mapping[str, Any]:
    if model.name not in recipes:
        raise InputError(
            f"search.models: {model.name!r} is not built in for this data. Use one of "
            f"{', '.join(recipes)}, or give the model a timm, huggingface or factory field."
        )
    return recipes[model.name]


def require_on_hub(repository: str, remedy: str) -> None:
    if Path(repository).is_dir():
        return
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        if not isinstance(try_to_load_from_cache(repository, "config.json"), str):
            hf_hub_download(repository, "config.json")
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot get the model {repository!r} from Hugging Face ({type(error).__name__}). "
            f"Check its name and the network, or {remedy}."
        ) from error
