"""What the user asks to have tested, checked before any work starts."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from audit.downloads import CONFIG, WEIGHTS, Download, require
from audit.errors import InputError
from audit.learning.origins import readable_weights
from audit.model_tests.labels import Labels
from audit.user_code import UserCode

DEFAULT_ROWS = 1000
_MIN_ROWS = 20
_PICKLES = (".pt", ".pth", ".bin", ".ckpt", ".pkl")


@dataclass(frozen=True)
class Origin:
    library: Literal["timm", "huggingface", "code"]
    name: str
    code: UserCode | None = None
    outputs: list[str] | None = None  # their names, where those are known before loading


@dataclass(frozen=True)
class Request:
    name: str
    origin: Origin | None
    weights: str | None
    preprocess: UserCode | None
    predictions: str | None
    labels: Labels
    outside: list[str] | None
    rows: int


def request_of(
    model: Any,
    weights: str | os.PathLike[str] | None,
    preprocess: Any,
    predictions: str | os.PathLike[str] | None,
    labels: Labels,
    name: str | None,
    outside: list[str] | None,
    rows: int | None,
) -> Request:
    if (model is None) == (predictions is None):
        raise InputError("Give either --model or --predictions.")
    if predictions is not None and any(one is not None for one in (weights, preprocess, rows)):
        raise InputError("--weights, --preprocess and --rows are for a model. Drop them.")
    if rows is not None and rows < _MIN_ROWS:
        raise InputError(f"Give --rows at least {_MIN_ROWS}.")
    if weights is not None and labels is None:
        raise InputError(
            "A file of weights does not name its outputs, and labels are never matched by "
            "position. Give --labels the classes in the order of the outputs."
        )
    origin = None if model is None else _origin(model, weights is None)
    prepare = None if preprocess is None else _code(preprocess)
    if prepare and origin and origin.library == "huggingface":
        raise InputError("A Hugging Face model brings its own preprocessing. Drop --preprocess.")
    file = weights or predictions
    return Request(
        name=name or (Path(file).name.partition("?")[0] if file else _title(model)),
        origin=origin,
        weights=None if weights is None else readable_weights(os.fspath(weights)),
        preprocess=prepare,
        predictions=None if predictions is None else os.fspath(predictions),
        labels=labels,
        outside=outside,
        rows=rows or DEFAULT_ROWS,
    )


def _title(model: Any) -> str:
    if not isinstance(model, str | os.PathLike):
        return getattr(model, "__name__", type(model).__name__)
    local = Path(str(model).partition(":")[0]).expanduser().exists()
    return Path(model).name if local else str(model)


def _code(given: Any) -> UserCode:
    if not (isinstance(given, str) or callable(given)):
        raise InputError(f"A {type(given).__name__} cannot be called. Give a module or a function.")
    code = UserCode(given)
    code.check()
    return code


def _origin(model: Any, pretrained: bool) -> Origin:
    if not isinstance(model, str | os.PathLike):
        return Origin("code", _title(model), _code(model))
    name = os.fspath(model).removeprefix("hf-hub:").removeprefix("local-dir:")
    if (folder := Path(name).expanduser()).is_dir():
        return _configured(str(folder.resolve()), folder / "config.json", "local-dir")
    if name.endswith((".safetensors", *_PICKLES)):
        raise InputError(
            f"{name} holds weights alone. Give them as --weights, in the safetensors format, and "
            "their architecture as --model."
        )
    if ":" in name:
        return Origin("code", name, _code(name))
    if "/" not in name:
        import timm

        if timm.is_model(name):
            from audit.images.modality import timm_repository

            if not pretrained:
                return Origin("timm", name)
            name = timm_repository(name, True)
    from huggingface_hub import hf_hub_download

    needs = (CONFIG, WEIGHTS) if pretrained else (CONFIG,)
    require([Download(name, needs, "give the folder of a saved copy")])
    return _configured(name, Path(hf_hub_download(name, *CONFIG)), "hf-hub")


def _configured(name: str, file: Path, scheme: str) -> Origin:
    try:
        config = json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {file} ({error}). Give a folder that transformers or timm saved."
        ) from error
    if "architecture" in config:
        return Origin("timm", f"{scheme}:{name}", outputs=_timm_outputs(config))
    names = config.get("id2label") or {str(n): f"LABEL_{n}" for n in range(2)}
    return Origin("huggingface", name, outputs=_in_order(names))


def _timm_outputs(config: dict[str, Any]) -> list[str]:
    if names := config.get("label_names"):
        return _in_order(names) if isinstance(names, dict) else list(map(str, names))
    count, tag = config.get("num_classes", 0), config.get("pretrained_cfg", {}).get("tag", "")
    if count == 1000 and "in1k" in tag:
        from timm.data import ImageNetInfo

        known = ImageNetInfo()
        return [
            f"{known.index_to_description(n)}, {known.index_to_label_name(n)}" for n in range(count)
        ]
    return [f"LABEL_{n}" for n in range(count)]


def _in_order(names: dict[str, Any]) -> list[str]:
    return [str(names[number]) for number in sorted(names, key=int)]
