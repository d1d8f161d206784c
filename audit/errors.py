import re
from collections.abc import Sequence


class ExplainedError(Exception):
    """Its message gives the cause and the remedy, so it needs no traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(without_credentials(message))


class InputError(ExplainedError, ValueError):
    """Bad data or settings. The message gives the cause and the remedy."""


class RunError(ExplainedError, RuntimeError):
    """The machine or the cluster failed. The same command resumes."""


def without_credentials(text: str) -> str:
    """Takes passwords and signatures out of any URI in the text."""
    text = re.sub(r"(?<=://)[^\s/:@]*:[^\s@]*@", "", text)
    return re.sub(
        r"(?i)(?<=[?&])(\w*(?:sig|secret|token|password|key)\w*)=[^\s&'\"]*", r"\1=", text
    )


def some_of(names: Sequence[str], shown: int = 5) -> str:
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(repr(name[:80]) for name in names[:shown]) + rest


def printable(text: str) -> str:
    """Control characters in a user's labels or file names must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: ascii(match[0])[1:-1], text)
