"""Completes and checks the settings for a source, before any work starts."""

from collections.abc import Sequence

from audit.data.parts import Source
from audit.downloads import CONFIG, TOKENIZER, Download, require
from audit.engine.ingest import modality_of
from audit.errors import InputError
from audit.modality import Modality
from audit.settings import ModelSettings, Settings, over_defaults
from audit.text.cue_counts import STUDY_TOKENIZER
from audit.text.modality import Texts


def plan(source: Source, given: Settings, evaluation: bool = False) -> Settings:
    """The user's settings win over the suite's, and those over any that the source stores."""
    modality = modality_of(source.kind, few_colours=True, has_objects=given.data.has_objects)
    settings = over_defaults(given, modality.suite_settings(given.suite))
    settings = over_defaults(settings, _stored_settings(source, settings))
    _refuse_idle_intent(settings, modality)
    for code in filter(None, [*settings.custom.views.values(), settings.custom.attribution]):
        code.check()
    if settings.search.debias and settings.suite == "probes":
        raise InputError("search.debias trains networks. Drop it, or use --suite small.")
    if settings.text.outside and settings.suite == "probes":
        raise InputError("Outside sets are scored by networks. Drop them, or use --suite small.")
    settings = with_models(settings, planned_models(modality, settings, evaluation))
    require(downloads_of(modality, settings))
    return settings


def downloads_of(modality: Modality, settings: Settings) -> list[Download]:
    """What an audit cannot do without."""
    downloads = list(filter(None, map(modality.download, settings.search.models)))
    if settings.text.definitions == "study" and isinstance(modality, Texts):
        remedy = 'set text.definitions = "default"'
        downloads.append(Download(STUDY_TOKENIZER, (CONFIG, TOKENIZER), remedy))
    return downloads


def planned_models(modality: Modality, settings: Settings, evaluation: bool) -> list[ModelSettings]:
    if settings.suite == "probes":
        return []
    models = settings.search.models or modality.suite(settings.suite, evaluation)
    if not settings.search.pretrained:
        models = [model.model_copy(update={"pretrained": False}) for model in models]
    return list(map(modality.complete, models))


def with_models(settings: Settings, models: Sequence[ModelSettings]) -> Settings:
    search = settings.search.model_copy(update={"models": tuple(models)})
    return settings.model_copy(update={"search": search})


def _stored_settings(source: Source, settings: Settings) -> dict:
    stored = source.stored_settings.model_dump(exclude_unset=True)
    if settings.suite == "paper":
        stored.pop("search", None)  # it has its own recipe
    if intent := stored.get("intent"):
        intent["rule_out"] = [one for one in intent["rule_out"] if one not in settings.intent.allow]
    return stored


def _refuse_idle_intent(settings: Settings, modality: Modality) -> None:
    """Ruling out a check that cannot run would pass in silence."""
    checks = {"hull", "duplicates", "metadata"} | {view.check for view in modality.views()}
    checks |= set() if isinstance(modality, Texts) else {"marks"}
    checks |= {"custom"} if settings.custom.views else set()
    named = {"intent.rule_out": settings.intent.rule_out, "gate.require": settings.gate.require}
    for setting, wanted in named.items():
        if idle := [check for check in wanted if check not in checks]:
            raise InputError(
                f"{setting} names {idle[0]!r}, which does not apply to this data. Its checks are "
                f"{', '.join(sorted(checks))}."
            )
