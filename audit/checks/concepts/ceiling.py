"""The worst status that the intent leaves a concept."""

from audit.checks.base import LEAST_EXTENT
from audit.checks.concepts.stage import Concept
from audit.settings import Settings
from audit.stats.decide import Status, ceiling_of


def is_too_small_for_the_task(concept: Concept, settings: Settings) -> bool:
    least = settings.intent.min_extent or LEAST_EXTENT
    return concept.extent is not None and concept.extent <= least


def ceiling_for(concept: Concept, settings: Settings) -> Status:
    own: Status = "shortcut" if is_too_small_for_the_task(concept, settings) else "suspect"
    return ceiling_of(concept.id, ceiling_of("concepts", own, settings.intent), settings.intent)
