"""A stage is a folder of results, named by what determines them. It lets a run resume."""

import functools
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

from audit.storage import Location
from audit.user_code import UserCode

Content = TypeVar("Content")


@dataclass(frozen=True)
class Stage(Generic[Content]):
    """Its manifest is written last, and says that it is done."""

    folder: Location
    key: str
    record: type[Content]

    def done(self) -> bool:
        return is_written(self.folder / "manifest.json")

    def result(self) -> Content:
        return _adapter(self.record).validate_json((self.folder / "manifest.json").read_bytes())

    def commit(self, result: Content) -> None:
        (self.folder / "manifest.json").write_bytes(_adapter(self.record).dump_json(result))

    def once(self, compute: Callable[[], Content]) -> Content:
        if not self.done():
            self.commit(compute())
        return self.result()


_adapter: Callable[[Any], TypeAdapter] = functools.cache(TypeAdapter)


def is_written(file: Location) -> bool:
    # An upload that is interrupted before its first byte leaves an empty object.
    return bool(file.info().size)


def key_of(*determined_by: Any) -> str:
    described = json.dumps(determined_by, default=_plain, sort_keys=True)
    return hashlib.sha256(described.encode()).hexdigest()[:16]


def _plain(value: Any) -> Any:
    if isinstance(value, UserCode):
        return [str(value), value.digest]
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else vars(value)
