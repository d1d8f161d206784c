"""Completes and checks the settings for a source, before any work starts."""

from audit.checks import active, require_known_checks
from audit.checks.field_types import type_of
from audit.checks.field_types.base import Storing
from audit.data.parts import Source
from audit.data.task import Task
from audit.downloads import Download, require
from audit.errors import InputError
from audit.learning.modality import Modality
from audit.runs.progress import Progress
from audit.settings import ModelSettings, Settings, over_defaults, with_models


def plan(
    source: Source, given: Settings, progress: Progress | None = None, evaluation: bool = False
) -> Settings:
    """The user's settings win over the suite's, and those over any that the source stores."""
    modality = modality_of(source.task)
    settings = over_defaults(given, modality.suite_settings(given.suite))
    settings = over_defaults(settings, _stored_settings(source, settings))
    require_known_checks(settings, source.task)
    for code in filter(None, [*settings.custom.views.values(), settings.custom.attribution]):
        code.check()
    if settings.text.outside and settings.suite == "probes":
        raise InputError("Outside sets are scored by networks. Drop them, or use --suite small.")
    settings = with_models(settings, planned_models(modality, settings, evaluation))
    require(needed_downloads(source.task, settings))
    for check in active(source.task, settings):
        check.plan(source, settings, progress or Progress(False))
    return settings


def downloads_of(task: Task, settings: Settings) -> list[Download]:
    models = filter(None, map(modality_of(task).download, settings.search.models))
    return [*models, *(one for c in active(task, settings) for one in c.downloads(task, settings))]


def needed_downloads(task: Task, settings: Settings) -> list[Download]:
    return [one for one in downloads_of(task, settings) if not one.optional]


def planned_models(modality: Modality, settings: Settings, evaluation: bool) -> list[ModelSettings]:
    if settings.suite == "probes":
        return []
    models = settings.search.models or modality.suite(settings.suite, evaluation)
    if not settings.search.pretrained:
        models = [model.model_copy(update={"pretrained": False}) for model in models]
    return list(map(modality.complete, models))


def _stored_settings(source: Source, settings: Settings) -> dict:
    stored = source.stored_settings.model_dump(exclude_unset=True)
    if settings.suite == "paper":
        stored.pop("search", None)  # it has its own recipe
    if intent := stored.get("intent"):
        intent["rule_out"] = [one for one in intent["rule_out"] if one not in settings.intent.allow]
    return stored


def modality_of(task: Task, storing: Storing | None = None) -> Modality:
    return type_of(task).modality(task, storing or Storing())
