"""The pretrained models' hull, in words and pictures."""

import numpy as np

from audit.checks.concepts.places import Place
from audit.checks.photos.encoding import photos_at
from audit.checks.pretrained_hull.stage import Swaps
from audit.data.samples import Samples
from audit.findings.finding import Figure, Finding
from audit.images.drawing import outlined_photo
from audit.images.patches import in_pixels
from audit.records import Record, Shared
from audit.stats.decide import Decided, Estimate

_SHOWN = 6
_LOOK = "Look at the pictures."
_REMOVE = f"{_LOOK} If the label is not about this, remove it, or have it as often in every class."
_MEANINGS = {
    "shortcut": ("The intent says that this should not give the label.", _REMOVE),
    "suspect": ("It may be a legitimate part of the task.", _REMOVE),
    "inconclusive": ("That neither shows a cue nor rules one out.", _LOOK),
    "clear": ("Over all classes, the hull brings too little to count.", ""),
}


class ClassHull(Record):
    label: Shared[str]
    lies_on: Shared[str]
    share: float  # of the hull that lies there
    carried: float  # the share of the class's evidence that it brings into another photo
    carried_displaced: float
    pictures: list[str]  # data URIs


class PretrainedHull(Record):
    models: Shared[list[Figure]]
    extent: float
    classes: Shared[list[ClassHull]]  # the worst first


def shown(samples: Samples, swaps: Swaps, places: dict[int, Place]) -> list[ClassHull]:
    rows, hulls, classes = np.array(swaps.rows), swaps.masks(), []
    for label, place in places.items():
        own = np.flatnonzero(samples.labels[rows] == label)
        carried, displaced = swaps.carried(own).mean(axis=1)
        photos = photos_at(samples, rows[own[:_SHOWN]])
        record = ClassHull(
            label=samples.classes[label],
            lies_on=place.name,
            share=place.share,
            carried=carried,
            carried_displaced=displaced,
            pictures=list(map(outlined_photo, photos, in_pixels(hulls[own]))),
        )
        classes.append(record)
    return classes


def finding_of(
    hull: PretrainedHull, estimate: Estimate, decided: Decided, learned: bool
) -> Finding:
    first, (meaning, next_step) = hull.classes[0], _MEANINGS[decided.status]
    if decided.status == "clear" and decided.uncapped != "clear":
        meaning = "The intent allows this."
    summary = (
        f"{len(hull.models)} pretrained models agree on {hull.extent:.1%} of each photo. In "
        f"{first.label!r}, {first.share:.0%} of that lies on {first.lies_on}. Pasted into a photo "
        f"of another class, it brings {first.carried:.0%} of the evidence for {first.label!r}, "
        f"and a displaced piece brings {first.carried_displaced:.0%}. {meaning}"
    )
    if not learned:
        summary = "Fewer than two pretrained models learned the data, and a hull takes two."
        next_step = "Check the labels, add rows, or name models that suit the data in photos.peers."
    return Finding(
        id="pretrained_hull",
        check="pretrained_hull",
        status=decided.status,
        summary=summary,
        next_step=next_step * (decided.status != "clear"),
        view="the hull of pretrained models",
        strength=estimate.effect if learned else None,
        p_value=decided.p_value,
        groups=estimate.groups,
    )
