"""What a run would read, found without Ray or any model."""

from audit.commands.inspection.reading import inspect_source
from audit.commands.inspection.writing import describe, settings_file

__all__ = ["describe", "inspect_source", "settings_file"]
