"""The worst status that a concept can have."""

from audit.checks.base import LEAST_EXTENT
from audit.checks.concepts.stage import Concept
from audit.settings import Settings
from audit.stats.decide import Status


def is_too_small_for_the_task(concept: Concept, settings: Settings) -> bool:
    least = settings.intent.min_extent or LEAST_EXTENT
    return concept.extent is not None and concept.extent <= least


def own_ceiling(concept: Concept, settings: Settings) -> Status:
    """Before the intent allows any. `clear` makes it mere context."""
    ruled_out = not {"concepts", "hull"}.isdisjoint(settings.intent.rule_out)
    if is_too_small_for_the_task(concept, settings) or (ruled_out and not concept.subject):
        return "shortcut"
    return "suspect" if concept.foreign else "clear"


def ceiling_for(concept: Concept, settings: Settings) -> Status:
    allowed = not {"concepts", concept.id}.isdisjoint(settings.intent.allow)
    return "clear" if allowed else own_ceiling(concept, settings)
