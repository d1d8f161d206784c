"""What an image's file says about the camera and the programs that made it."""

from collections.abc import Sequence
from dataclasses import replace

from audit.checks.base import Check
from audit.data.features import Feature
from audit.data.task import Task
from audit.findings.views import View, values_in
from audit.images.decoding import FILE_FACTS
from audit.images.modality import Picture
from audit.learning.run import Run
from audit.settings import Settings

_COLUMNS = tuple(f"file:{fact}" for fact in FILE_FACTS)
_NAMES = (
    "the format", "the colour mode", "the JPEG quality", "the camera", "the software",
    "the resolution tag", "the colour profile", "the kind and view of the scan",
)  # fmt: skip


class FileMetadata(Check):
    name, reads = "file_metadata", ("image",)

    def features(self, task: Task, settings: Settings) -> list[Feature]:
        return [Feature("files", 4, _COLUMNS, _facts)]

    def views(self, run: Run) -> list[View]:
        name = "the files' format, compression and camera tags"
        remedy = (
            "The classes went through different cameras or programs, and that usually shows in "
            "the pixels too. Gather every class through the same ones."
        )
        view = View(self.name, name, "shortcut", remedy, "column", _COLUMNS, values_in, _NAMES)
        return [replace(view, kind="incidental")]


def _facts(items: Sequence[Picture]) -> list[list[str]]:
    return [[one.decoded.facts[fact] for one in items] for fact in FILE_FACTS]
