"""Which column of a table plays which part."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from audit.data.task import IMAGES, PAIRS, TASKS, TEXTS, Task
from audit.errors import InputError
from audit.settings import DataSettings

METADATA_PREFIX = "metadata:"
OTHER_PREFIX = "other:"
MASK, MASK_PATH, BOX = "mask", "mask_path", "box"

_USUAL_PAIRS = [
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("sentence_a", "sentence_b"),
    ("context", "hypothesis"),
    ("question1", "question2"),
    ("question", "sentence"),
    ("#1 string", "#2 string"),
    ("text1", "text2"),
    ("text_a", "text_b"),
]
_USUAL = {
    "label": (
        "gold_label",
        "label",
        "labels",
        "entailment_judgment",
        "entailment_label",
        "is_duplicate",
        "class",
        "target",
        "category",
        "sentiment",
    ),
    "image": ("image", "img", "image_path", "file_name", "filepath", "path", "file"),
    "text": ("text", "sentence", "review", "tweet", "content", "comment"),
    "id": ("id", "pair_id", "sentence_pair_id", "uid", "idx", "index"),
    "prediction": ("prediction", "predictions", "predicted", "predicted_label", "pred", "y_pred"),
    "split": ("split", "semeval_set"),
}
_GROUP_COLUMN = re.compile(
    r"(patient|subject|participant|person|lesion|case|study|speaker|video|session|slide|document|"
    r"doc|user|group|p)[ _-]?(id|no|number|name)|patient|subject|participant|speaker|video|group",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Columns:
    task: Task
    names: dict[str, str]  # the sample table's column -> the file's
    others: tuple[str, ...]  # the file's columns that play no part

    @property
    def likely_groups(self) -> list[str]:
        return [name for name in self.others if _GROUP_COLUMN.fullmatch(name.strip())]


def find_columns(
    header: Sequence[str], given: DataSettings, file: str, training: bool, labelled: bool = True
) -> Columns:
    """Groups and metadata are required of training files only: outside sets often lack them."""
    lookup = _Header(header, file)
    task, names = _find_inputs(lookup, given)
    if label := _find_label(lookup, given):
        if len({label, *names.values()}) <= len(names):
            raise lookup.error("one column is named twice", "Give the label and each input its own")
        names["label"] = label
    elif labelled and given.label:
        lookup.named(given.label, "--label")
    elif labelled:
        raise lookup.error("no label column was recognised", "Name it with --label")
    for part in ("id", "split"):
        if (column := lookup.usual(part)) and column not in names.values():
            names[part] = column
    if given.group and (training or lookup.find(given.group)):
        names["group"] = lookup.named(given.group, "--group")
    for column in given.metadata:
        if training or lookup.find(column):
            names[METADATA_PREFIX + column] = lookup.named(column, "data.metadata")
    if given.has_objects and not task.has_images:
        raise InputError("data.object_mask and data.object_box are for images. Drop them.")
    if given.object_mask:
        names[MASK] = lookup.named(given.object_mask, "data.object_mask")
    boxes = [given.object_box] if isinstance(given.object_box, str) else given.object_box or ()
    names |= {f"{BOX}{n}": lookup.named(one, "data.object_box") for n, one in enumerate(boxes)}
    if twice := [column for column in names.values() if lookup.names.count(column) > 1]:
        raise lookup.error(f"two columns are called {twice[0]!r}", "Rename one")
    others = [name for name in header if name.strip() and name not in names.values()]
    return Columns(task, names, tuple(dict.fromkeys(others)))


def prediction_columns(
    header: Sequence[str], classes: Sequence[str], file: str
) -> tuple[str, list[str]]:
    """The ids' column, and the predictions': one of labels, or one of scores for each class."""
    lookup = _Header([name for name in header if name.strip()], file)
    if (key := lookup.usual("id") or lookup.usual("image")) is None:
        raise lookup.error("no column of ids was recognised", "Call it id")
    if column := lookup.usual("prediction"):
        return key, [column]
    if len(scores := list(filter(None, map(lookup.find, classes)))) == len(classes):
        return key, scores
    if len(others := [name for name in lookup.names if name != key]) != 1:
        raise lookup.error("no column of predictions was recognised", "Call it prediction")
    return key, others


def header_score(cells: Sequence[str], given: DataSettings) -> int:
    """One point if these cells name a label's column, and one if they name an input's."""
    lookup = _Header(cells, "")
    named = [getattr(given, part) for task in TASKS.values() for part in task.inputs]
    inputs = [
        *filter(None, named),
        *_USUAL["image"],
        *_USUAL["text"],
        *(b for _, b in _USUAL_PAIRS),
    ]
    return bool(_find_label(lookup, given)) + any(map(lookup.find, inputs))


def _find_label(header: "_Header", given: DataSettings) -> str | None:
    if given.label:
        return header.find(given.label)
    return header.usual("label") or (header.find("quality") if header.find("#1 string") else None)


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


class _Header:
    def __init__(self, names: Sequence[str], file: str) -> None:
        self.names, self.file = list(names), file
        self._folded = {_folded(name): name for name in reversed(self.names)}

    def find(self, wanted: str) -> str | None:
        return wanted if wanted in self.names else self._folded.get(_folded(wanted))

    def usual(self, part: str) -> str | None:
        return next(filter(None, map(self.find, _USUAL[part])), None)

    def named(self, wanted: str, flag: str) -> str:
        if (column := self.find(wanted)) is None:
            raise self.error(f"there is no column {wanted!r}", f"Correct {flag}")
        return column

    def error(self, cause: str, remedy: str) -> InputError:
        listed = ", ".join(repr(name[:40]) for name in self.names[:30])
        return InputError(f"{self.file}: {cause}. Its columns are {listed}. {remedy}.")


def _find_inputs(header: _Header, given: DataSettings) -> tuple[Task, dict[str, str]]:
    for task in TASKS.values():
        if getattr(given, task.inputs[0]):
            return task, {one: header.named(getattr(given, one), f"--{one}") for one in task.inputs}
    for first, second in _USUAL_PAIRS:
        if (premise := header.find(first)) and (hypothesis := header.find(second)):
            return PAIRS, {"premise": premise, "hypothesis": hypothesis}
    image, text = header.usual("image"), header.usual("text")
    if image and text:
        raise header.error(f"{image!r} or {text!r} could be the input", "Give --image or --text")
    if image:
        return IMAGES, {"image": image}
    if text:
        return TEXTS, {"text": text}
    raise header.error(
        "no input column was recognised", "Give --premise and --hypothesis, or --text, or --image"
    )
