"""The parts of report.json, and what a private report may show of them."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict

_SHAREABLE = object()
_Value = TypeVar("_Value")
# Marks a text or a collection that holds nothing of any sample.
Shared = Annotated[_Value, _SHAREABLE]


class Record(BaseModel):
    """Part of report.json. Fields that a later release adds are kept."""

    model_config = ConfigDict(extra="allow")


def redacted(value: Any, shared: bool = False) -> Any:
    """Numbers and intervals stay. Texts and collections are emptied, unless they are `Shared`."""
    if isinstance(value, Record):
        kept = {
            name: redacted(getattr(value, name), _SHAREABLE in field.metadata)
            for name, field in type(value).model_fields.items()
        }
        return value.model_construct(**kept)
    if isinstance(value, tuple):
        return tuple(redacted(one, shared) for one in value)
    if not isinstance(value, str | list | dict):
        return value
    if not shared:
        return type(value)()
    if isinstance(value, dict):
        return {name: redacted(one, True) for name, one in value.items()}
    return value if isinstance(value, str) else [redacted(one, True) for one in value]
