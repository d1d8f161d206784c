"""A function or class of the user's, named in the settings or handed over in Python."""

import hashlib
import inspect
import pkgutil
import runpy
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle
from pydantic_core import core_schema

from audit.errors import InputError


class UserCode:
    """It is loaded on the driver and travels by value, so workers need not see its file."""

    def __init__(self, given: str | Callable[..., Any]) -> None:
        self._given = given

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def __str__(self) -> str:
        if isinstance(self._given, str):
            return self._given
        named = self._given if hasattr(self._given, "__qualname__") else type(self._given)
        return f"{named.__module__}:{named.__qualname__}"

    def __getstate__(self) -> dict[str, Any]:
        return {"_given": str(self), "function": self.function, "digest": self.digest}

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            cls._validated, serialization=core_schema.to_string_ser_schema()
        )

    @classmethod
    def _validated(cls, given: Any) -> "UserCode":
        if not (isinstance(given, str) or callable(given)):
            raise ValueError("give a function, or name one as file.py:function")
        return given if isinstance(given, cls) else cls(given)

    def check(self) -> None:
        """Refuses code that cannot be loaded, or cannot be sent to a worker."""
        _ = self.digest

    @cached_property
    def function(self) -> Callable[..., Any]:
        if not isinstance(self._given, str):
            return self._given
        file, _, name = self._given.rpartition(":")
        try:
            in_file = file.endswith(".py")
            found = runpy.run_path(file)[name] if in_file else pkgutil.resolve_name(self._given)
        except (OSError, ImportError, AttributeError, KeyError, ValueError, SyntaxError) as error:
            raise InputError(
                f"Cannot load {self._given!r} ({error!r}). Write it as file.py:function or "
                "package.module:function."
            ) from error
        if not callable(found):
            raise InputError(f"{self._given!r} is not a function. Name one that is.")
        return found

    @cached_property
    def digest(self) -> str:
        """Changes with the code, so that its results are computed again."""
        function, content = self.function, b""
        file = self._given.rpartition(":")[0] if isinstance(self._given, str) else ""
        with suppress(OSError, TypeError):  # a notebook's cell has no file
            content = Path(file if file.endswith(".py") else inspect.getfile(function)).read_bytes()
        try:
            pickled = cloudpickle.dumps(function)
        except Exception as error:
            raise InputError(
                f"{self} cannot be sent to a worker ({error}). Open files and connections inside "
                "it, not beside it."
            ) from error
        # An object may hold values that its file does not show.
        return hashlib.sha256(content + (b"" if file else pickled)).hexdigest()
