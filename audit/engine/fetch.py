"""Gathers the models that an audit would download, for a machine with no network."""

from collections.abc import Sequence
from pathlib import Path

from audit.data.columns import Kind
from audit.downloads import Download, explain
from audit.engine.ingest import modality_of
from audit.engine.planning import downloads_of, planned_models, with_models
from audit.engine.stress_splits import fluency_download, paraphrases
from audit.errors import InputError
from audit.report.progress import Progress
from audit.settings import Settings


def needed(kinds: Sequence[Kind], given: Settings) -> list[Download]:
    """For data of any of these kinds that the settings suit."""
    downloads: list[Download] = []
    unsuited = []
    for kind in kinds:
        modality = modality_of(kind)
        try:
            settings = with_models(given, planned_models(modality, given, evaluation=True))
        except InputError as error:
            unsuited.append(error)
            continue
        downloads += downloads_of(modality, settings)
        if paraphrases(kind, settings):
            downloads.append(fluency_download(settings))
    if len(unsuited) == len(kinds):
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
