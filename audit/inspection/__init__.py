"""What a run would read, found without Ray or any model."""

from audit.inspection.reading import inspect_source
from audit.inspection.writing import describe, settings_file

__all__ = ["describe", "inspect_source", "settings_file"]
