"""Which column of a table plays which part."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from audit.data.choices.layouts import choice_task, key_column, option_columns
from audit.data.headers import Lookup
from audit.data.nested import paths_among
from audit.data.task import FIELDS, IMAGES, PAIRS, TASKS, TEXTS, Field, Task
from audit.errors import InputError, some_of
from audit.settings import DataSettings

METADATA_PREFIX = "metadata:"
OTHER_PREFIX = "other:"
LABEL_PREFIX = "label:"  # of a column that says whether a row has one label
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
    ("evidence_sentence", "claim"),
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
    # Beside a question or options, these can hardly be anything else.
    "shown": ("image", "img", "image_path", "image_name", "image_file"),
    "text": ("text", "sentence", "review", "tweet", "content", "comment"),
    # Only where no name above is found.
    "other text": ("messages", "conversations", "conversation", "claim"),
    "id": ("id", "pair_id", "sentence_pair_id", "uid", "idx", "index"),
    "prediction": ("prediction", "predictions", "predicted", "predicted_label", "pred", "y_pred"),
    "split": ("split", "semeval_set"),
}
_NOT_AUDITED = {"audio": ("audio", "wav", "speech"), "video": ("video", "video_path", "clip")}
# Any of these is the label or the input only if it has no rival.
_VAGUE = {
    "class",
    "target",
    "category",
    "sentiment",
    "sentence",
    "review",
    "tweet",
    "content",
    "comment",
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
    def told(self) -> str:
        parts = ", ".join(f"{part} = {name!r}" for part, name in self.names.items())
        return f"Columns: {parts}." + f" Not used: {some_of(self.others, 8)}." * bool(self.others)


def is_a_group_name(column: str) -> bool:
    return bool(_GROUP_COLUMN.fullmatch(column.strip()))


def keys_of(field: Field) -> dict[str, str]:
    """Its columns, by their keys in `Columns.names`."""
    if len(field.columns) == 1:
        return {field.name: field.columns[0]}
    return {f"{field.name} {n}": column for n, column in enumerate(field.columns, start=1)}


def find_columns(
    header: Sequence[str], given: DataSettings, file: str, training: bool, labelled: bool = True
) -> Columns:
    """Groups and metadata are required of training files only: outside sets often lack them."""
    lookup = Lookup(header, file)
    task = _find_task(lookup, given)
    fields = filter(None, (*task.fields, task.beside))
    names = {key: name for one in fields for key, name in keys_of(one).items()}
    if task.has_options:
        label = key_column(lookup, given, list(task.examined.columns))
    else:
        label = _find_label(lookup, given)
        if not (given.label or given.label_columns):
            _refuse_rivals(lookup, "label", task.examined.columns)
    if len({label, *names.values()}) < len(names) + (task.always_right is None):
        raise lookup.error("one column is named twice", "Give the label and each input its own")
    if given.label_columns:
        if labelled or lookup.find(given.label_columns[0]):
            names |= {
                LABEL_PREFIX + one: lookup.named(one, "--label") for one in given.label_columns
            }
    elif label:
        names["label"] = label
    elif labelled and given.label:
        lookup.named(given.label, "--label")
    elif labelled and task.has_options:
        raise lookup.error(
            "no column of answers was recognised",
            "Name it with --label. If one option's column is always right, name that one",
        )
    elif labelled:
        raise lookup.error(
            "no label column was recognised",
            "Name it with --label. If each label has a column of 0 and 1, repeat the flag",
        )
    for part in ("id", "split"):
        if (column := lookup.first(_USUAL[part])) and column not in names.values():
            names[part] = column
    if given.split and (training or lookup.find(given.split)):
        names["split"] = lookup.named(given.split, "data.split")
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
    lookup = Lookup([name for name in header if name.strip()], file)
    if (key := lookup.first(_USUAL["id"]) or lookup.first(_USUAL["image"])) is None:
        raise lookup.error("no column of ids was recognised", "Call it id")
    if column := lookup.first(_USUAL["prediction"]):
        return key, [column]
    if len(scores := list(filter(None, map(lookup.find, classes)))) == len(classes):
        return key, scores
    if len(others := [name for name in lookup.names if name != key]) != 1:
        raise lookup.error("no column of predictions was recognised", "Call it prediction")
    return key, others


def header_score(cells: Sequence[str], given: DataSettings) -> int:
    """One point if these cells name a label's column, and one if they name an input's."""
    lookup = Lookup([*cells, *paths_among(cells, given.named_columns)], "")
    named = [given.image, given.premise, given.hypothesis, *given.texts, *given.choices]
    inputs = [
        *filter(None, named),
        *_USUAL["image"],
        *_USUAL["shown"],
        *_USUAL["text"],
        *_USUAL["other text"],
        *(b for _, b in _USUAL_PAIRS),
    ]
    options = option_columns(lookup, given.model_copy(update={"choices": ()}))
    options = list(filter(None, map(lookup.find, given.choices))) or options
    label = _find_label(lookup, given) or (options and key_column(lookup, given, options))
    return bool(label) + bool(options or any(map(lookup.find, inputs)))


def _find_label(header: Lookup, given: DataSettings) -> str | None:
    if named := given.label or next(iter(given.label_columns), None):
        return header.find(named)
    about = header.first(filter(None, ["passage", given.image, *_USUAL["shown"]]))
    others = ["answer"] * bool(about and (header.find("question") or given.image))
    others += ["quality"] * bool(header.find("#1 string"))
    return header.first([*_USUAL["label"], *others])


def is_usual_label(name: str) -> bool:
    return Lookup([name], "").first(_USUAL["label"]) is not None


def _refuse_rivals(header: Lookup, part: str, taken: Sequence[str | None]) -> None:
    found = [one for one in _USUAL[part] if header.find(one) not in (None, *taken)]
    if len(found) > 1 and found[0] in _VAGUE:
        first, second = map(header.find, found[:2])
        raise header.error(f"{first!r} or {second!r} could be the {part}", f"Give --{part}")


def _find_task(header: Lookup, given: DataSettings) -> Task:
    """Text goes with an image if flags name both, or if none is given and it is a question."""
    options, named = option_columns(header, given), given.texts or given.choices or given.premise
    if given.image and (named or given.context):
        image, plain = header.named(given.image, "--image"), dict[str, object](image=None)
        if not named:
            plain |= {"text": given.context, "context": ()}
        return _find_inputs(header, given.model_copy(update=plain), options).with_images(image)
    unnamed = not (given.image or named or given.context)
    question, captions = header.find("question"), header.find("negative_caption")
    shown = header.first([*_USUAL["shown"], *("filename", "file_name") * bool(captions)])
    if unnamed and shown and options and (question or captions):
        key = key_column(header, given, options)
        return choice_task(header, given, options, key).with_images(shown)
    if unnamed and shown and question:
        return TEXTS.read_from({"text": [question]}).with_images(shown)
    return _find_inputs(header, given, options)


def _find_inputs(header: Lookup, given: DataSettings, options: list[str]) -> Task:
    for task in (IMAGES, PAIRS):
        if getattr(given, task.inputs[0]):
            named = {one: [header.named(getattr(given, one), f"--{one}")] for one in task.inputs}
            return task.read_from(named)
    context = [header.named(one, "--context") for one in given.context if one]
    texts = [header.named(one, "--text") for one in given.texts]
    for first, second in () if texts or context else _USUAL_PAIRS:
        if (premise := header.find(first)) and (hypothesis := header.find(second)):
            return PAIRS.read_from({"premise": [premise], "hypothesis": [hypothesis]})
    image = None if texts or context else header.first(_USUAL["image"])
    guessed, texts = not texts, texts or list(filter(None, [header.first(_USUAL["text"])]))
    # Beside an image, or a text with a label, columns called a and b can be anything.
    vague = texts and _find_label(header, given) and all(len(one) == 1 for one in options)
    if given.choices or (options and not image and not vague):
        return choice_task(header, given, options, key_column(header, given, options))
    if image and texts:
        raise header.error(
            f"{image!r} or {texts[0]!r} could be the input", "Give --image, --text or both"
        )
    if image:
        return IMAGES.read_from({"image": [image]})
    if texts:
        if guessed:
            _refuse_rivals(header, "text", [*context, header.find(given.label or "")])
        return (FIELDS if context else TEXTS).read_from({"context": context, "text": texts})
    if (passage := header.find("passage")) and (question := header.find("question")):  # BoolQ
        return PAIRS.read_from({"premise": [passage], "hypothesis": [question]})
    if text := header.first(_USUAL["other text"]):
        return (FIELDS if context else TEXTS).read_from({"context": context, "text": [text]})
    for task in TASKS.values():
        if not task.has_context and (column := header.find(task.examined.name)):
            return task.read_from({task.examined.name: [column]})
    for kind, usual in _NOT_AUDITED.items():
        if header.first(usual):
            raise header.error(
                f"it seems to hold {kind}, and only images and text can be audited",
                "If a column has text, name it with --text",
            )
    raise header.error(
        "no input column was recognised",
        "Give --text, --choices, --image, or --premise and --hypothesis. If the file has no "
        "header, name its columns with --columns, such as label,title,text. A plain table of "
        "numbers and categories cannot be audited",
    )
