import re


class InputError(ValueError):
    """Bad data or settings. The message gives the cause and the remedy."""


def printable(text: str) -> str:
    """Control characters in a user's labels or file names must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: ascii(match[0])[1:-1], text)
