"""Which column of a table plays which part."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from audit.errors import InputError
from audit.settings import DataSettings

Kind = Literal["image", "pair", "text"]

INPUTS: dict[Kind, tuple[str, ...]] = {
    "image": ("image",),
    "pair": ("premise", "hypothesis"),
    "text": ("text",),
}
METADATA_PREFIX = "metadata:"

_USUAL_PAIRS = [
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("sentence_1", "sentence_2"),
    ("sentence_a", "sentence_b"),
    ("context", "hypothesis"),
    ("question1", "question2"),
    ("question", "sentence"),
    ("text1", "text2"),
    ("text_a", "text_b"),
]
_USUAL = {
    "label": (
        "gold_label",
        "label",
        "labels",
        "entailment_judgment",
        "class",
        "target",
        "category",
    ),
    "image": ("image", "img", "image_path", "file_name", "filename", "filepath", "path", "file"),
    "text": ("text", "sentence", "review", "tweet", "content", "comment"),
    "id": ("id", "pairid", "pair_id", "sentence_pair_id", "uid", "idx"),
    "split": ("split",),
}
_SPLIT_NAMES = {
    "train": "train", "training": "train",
    "val": "validation", "valid": "validation", "validation": "validation", "dev": "validation",
    "test": "test", "testing": "test",
}  # fmt: skip


def split_named(name: str) -> str | None:
    return _SPLIT_NAMES.get(name.strip().casefold())


@dataclass(frozen=True)
class Columns:
    kind: Kind
    names: dict[str, str]  # the sample table's column -> the file's


def find_columns(header: Sequence[str], given: DataSettings, file: str, training: bool) -> Columns:
    """Groups and metadata are required of training files only: outside sets often lack them."""
    lookup = _Header(header, file)
    kind, names = _find_inputs(lookup, given)
    label = lookup.named(given.label, "--label") if given.label else lookup.usual("label")
    if label is None:
        raise lookup.error("no label column was recognised", "Name it with --label")
    if len({label, *names.values()}) <= len(names):
        raise lookup.error("one column is named twice", "Give the label and each input its own")
    names["label"] = label
    for part in ("id", "split"):
        if (column := lookup.usual(part)) and column not in names.values():
            names[part] = column
    if given.group and (training or lookup.find(given.group)):
        names["group"] = lookup.named(given.group, "--group")
    for column in given.metadata:
        if training or lookup.find(column):
            names[METADATA_PREFIX + column] = lookup.named(column, "data.metadata")
    return Columns(kind, names)


class _Header:
    def __init__(self, names: Sequence[str], file: str) -> None:
        self.names, self.file = list(names), file

    def find(self, wanted: str) -> str | None:
        if wanted in self.names:
            return wanted
        folded = wanted.strip().casefold()
        return next((name for name in self.names if name.strip().casefold() == folded), None)

    def usual(self, part: str) -> str | None:
        return next(filter(None, map(self.find, _USUAL[part])), None)

    def named(self, wanted: str, flag: str) -> str:
        if (column := self.find(wanted)) is None:
            raise self.error(f"there is no column {wanted!r}", f"Correct {flag}")
        return column

    def error(self, cause: str, remedy: str) -> InputError:
        listed = ", ".join(repr(name[:40]) for name in self.names[:30])
        return InputError(f"{self.file}: {cause}. Its columns are {listed}. {remedy}.")


def _find_inputs(header: _Header, given: DataSettings) -> tuple[Kind, dict[str, str]]:
    for kind, parts in INPUTS.items():
        if getattr(given, parts[0]):
            return kind, {part: header.named(getattr(given, part), f"--{part}") for part in parts}
    for first, second in _USUAL_PAIRS:
        if (premise := header.find(first)) and (hypothesis := header.find(second)):
            return "pair", {"premise": premise, "hypothesis": hypothesis}
    image, text = header.usual("image"), header.usual("text")
    if image and text:
        raise header.error(f"{image!r} or {text!r} could be the input", "Give --image or --text")
    if image:
        return "image", {"image": image}
    if text:
        return "text", {"text": text}
    raise header.error(
        "no input column was recognised", "Give --premise and --hypothesis, or --text, or --image"
    )
