"""Where a model comes from: a built-in recipe, the user's factory, or a file."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from audit.errors import InputError
from audit.settings import ModelSettings


def model_digest(model: ModelSettings) -> list[str | None]:
    """Changes with the model's own files, so that an edited model is trained again."""
    return [
        model.factory.digest if model.factory else None,
        model.weights and _file_digest(model.weights),
    ]


def _file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def with_defaults(model: ModelSettings, defaults: Mapping[str, Any]) -> ModelSettings:
    """Also makes local paths absolute, because workers have their own working folder."""
    update = {name: value for name, value in defaults.items() if name not in model.model_fields_set}
    if model.weights:
        update |= {"weights": readable_weights(model.weights), "pretrained": False}
    if model.huggingface and Path(model.huggingface).is_dir():
        update["huggingface"] = str(Path(model.huggingface).resolve())
    if model.factory:
        model.factory.check()
    return model.model_copy(update=update)


def readable_weights(path: str) -> str:
    try:
        with safe_open(path, "np"):
            return str(Path(path).resolve())
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"Cannot read {path} ({error}). Give weights as a safetensors file."
        ) from error


def built_in(model: ModelSettings, recipes: Mapping[str, Mapping[str, Any]]) -> Mapping[str, Any]:
    if model.name not in recipes:
        raise InputError(
            f"search.models: {model.name!r} is not built in for this data. Use one of "
            f"{', '.join(recipes)}, or give the model a timm, huggingface or factory field."
        )
    return recipes[model.name]
