"""Every type of input. CONTRIBUTING.md shows how to add one."""

from audit.checks.field_types.base import FieldType
from audit.checks.field_types.image import ImageType
from audit.checks.field_types.text import TextType
from audit.data.task import Task

FIELD_TYPES: dict[str, FieldType] = {"image": ImageType(), "text": TextType()}


def type_of(task: Task) -> FieldType:
    return FIELD_TYPES[task.examined.type]
