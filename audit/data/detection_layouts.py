"""Datasets for object detection, which have boxes where an audit needs one label an image."""

from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from audit.errors import InputError

_NO_CLASSES = {"", "images", "jpegimages", "segmentationclass", "segmentationobject"}


def refusal(where: object, layout: str) -> InputError:
    return InputError(
        f"{where} has the {layout} layout for object detection, and an audit needs a label for "
        "each image. Write a table with a row for each image: its `image` path, the `label` of "
        "its main object, and that object's `box` as left, top, right, bottom. Then set "
        'data.object_box = "box". docs/sources.md has an example.'
    )


def refuse_detection(
    where: object, names: Collection[str], images: Sequence[str], classes: set[str]
) -> None:
    """Class folders may hold such files beside their images, and then those are passed over."""
    if len({one.lower() for one in classes} - _NO_CLASSES) > 1:
        return
    stems, files = {PurePosixPath(one).stem for one in images}, list(map(PurePosixPath, names))
    for suffix, layout in ((".xml", "Pascal VOC"), (".txt", "YOLO")):
        if sum(one.suffix == suffix and one.stem in stems for one in files) > len(stems) / 2:
            raise refusal(where, layout)
    for one in (str(one).lower() for one in files if one.suffix == ".json"):
        if any(word in one for word in ("instances_", "coco")):
            raise refusal(where, "COCO")
