"""Gathers the models that an audit would download, for a machine with no network."""

from collections.abc import Sequence
from pathlib import Path

from audit.data.task import Task
from audit.downloads import Download, explain
from audit.errors import InputError
from audit.pipeline.planning import downloads_of, modality_of, planned_models
from audit.runs.progress import Progress
from audit.settings import Settings, with_models


def needed(tasks: Sequence[Task], given: Settings) -> list[Download]:
    """For data of any of these tasks that the settings suit."""
    downloads: list[Download] = []
    unsuited = []
    for task in tasks:
        try:
            settings = with_models(given, planned_models(modality_of(task), given, evaluation=True))
        except InputError as error:
            unsuited.append(error)
            continue
        downloads += downloads_of(task, settings)
    if len(unsuited) == len(tasks):
        raise unsuited[0]
    return list(dict.fromkeys(downloads))


def fetch(downloads: Sequence[Download], home: Path | None, progress: Progress) -> None:
    """`home` gets the layout of HF_HOME. One failure does not stop the rest."""
    from huggingface_hub.utils import disable_progress_bars

    disable_progress_bars()
    problems = {}
    for download in downloads:
        try:
            with progress.stage(f"Fetching {download.repository}", 1):
                download.fetch(home and home / "hub")
        except Exception as error:  # the hub's client lets its transport's errors through
            problems[download] = type(error).__name__
    if problems:
        raise InputError(explain(problems, "Check the name, the network and the folder"))
