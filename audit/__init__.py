"""Finds out whether a dataset's labels can be predicted for the wrong reason, and where.

Only the names in `__all__` are public.
"""

from typing import TYPE_CHECKING, Any

from audit.errors import InputError
from audit.version import VERSION

if TYPE_CHECKING:
    from audit.api import Finding, Report, load_report, repair, run, stress

__version__ = VERSION
__all__ = ["Finding", "InputError", "Report", "load_report", "repair", "run", "stress"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `--help` need not wait for the numerical libraries.
    if name not in __all__:
        raise AttributeError(f"module 'audit' has no attribute {name!r}")
    from audit import api

    return getattr(api, name)
