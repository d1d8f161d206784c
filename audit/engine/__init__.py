"""The executors. This is the only package that imports Ray."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from audit.data.formats.base import TableFile
from audit.data.formats.text_files import TextFiles
from audit.data.parts import FolderPart, Part, Source
from audit.engine.machine import exit_on_terminate, has_nvidia_card
from audit.runs.executor import Executor
from audit.runs.progress import Progress
from audit.settings import Settings

_SMALL_FILES, _SMALL_BYTES = 20_000, 16 * 2**20
_IMAGES_WEIGH = 16  # a few bytes of a table can name a large file


def for_source(
    source: Source, address: str | None, settings: Settings, progress: Progress
) -> AbstractContextManager[Executor]:
    if needs_ray(source, address, settings):
        return on_ray(address, settings, progress)
    return on_this_machine(settings, progress)


def needs_ray(source: Source, address: str | None, settings: Settings) -> bool:
    """Ray serves a cluster, images on a GPU, the suite's trials and a large source."""
    is_open = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    if address or os.environ.get("RAY_ADDRESS") or is_open or settings.suite != "probes":
        return True
    gpus = settings.resources.gpus
    # The encoder reads a bounded sample of texts, sooner than Ray and a GPU would start.
    repays = gpus is None and source.task.has_images
    if gpus or (repays and (has_nvidia_card() or shutil.which("nvidia-smi"))):
        return True
    return sum(map(_size, source.parts)) > 1


def _size(part: Part) -> float:
    """As a share of the largest small source. Only this process can read data in memory."""
    if isinstance(part, FolderPart):
        return len(part.files) / _SMALL_FILES
    if isinstance(part.table, TextFiles):
        return len(part.table.files) / _SMALL_FILES
    size = part.table.file.info().size if isinstance(part.table, TableFile) else 0
    return size * (_IMAGES_WEIGH if "image" in part.columns.names else 1) / _SMALL_BYTES


@contextmanager
def on_ray(address: str | None, settings: Settings, progress: Progress) -> Iterator[Executor]:
    from audit.engine.executor import RayExecutor  # Ray is slow to import
    from audit.engine.session import ray_session

    with ray_session(address), closing(RayExecutor(progress, settings)) as executor:
        yield executor


@contextmanager
def on_this_machine(settings: Settings, progress: Progress) -> Iterator[Executor]:
    from audit.engine.local import LocalExecutor

    with exit_on_terminate(), closing(LocalExecutor(progress, settings.resources.cpus)) as executor:
        yield executor
