"""Finds a column by a name that may be spelled a little differently."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from audit.errors import InputError


@lru_cache(4096)  # finding a header tries hundreds of usual names on each of the first rows
def folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


class Lookup:
    def __init__(self, names: Sequence[str], file: str) -> None:
        self.names, self.file = list(names), file
        self._folded = {folded(name): name for name in reversed(self.names)}

    def find(self, wanted: str) -> str | None:
        return wanted if wanted in self.names else self._folded.get(folded(wanted))

    def first(self, usual: Iterable[str]) -> str | None:
        return next(filter(None, map(self.find, usual)), None)

    def named(self, wanted: str, flag: str) -> str:
        if (column := self.find(wanted)) is None:
            raise self.error(f"there is no column {wanted!r}", f"Correct {flag}")
        return column

    def error(self, cause: str, remedy: str) -> InputError:
        listed = ", ".join(repr(name[:40]) for name in self.names[:30])
        return InputError(f"{self.file}: {cause}. Its columns are {listed}. {remedy}.")
