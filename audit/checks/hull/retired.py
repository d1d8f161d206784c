"""A second hull, which only the reports of earlier releases have."""

from audit.checks.base import Section
from audit.checks.regions import regions_file
from audit.findings.finding import Figure
from audit.records import Record, Shared


class ClassHull(Record):
    label: Shared[str]
    lies_on: Shared[str]
    share: float
    carried: float
    carried_displaced: float
    pictures: list[str]


class PretrainedHull(Record):
    models: Shared[list[Figure]]
    extent: float
    classes: Shared[list[ClassHull]]


PRETRAINED_HULL = Section[PretrainedHull | None](
    "pretrained_hull",
    PretrainedHull,
    "checks/hull/retired.html",
    (regions_file("pretrained_hull"),),
)
