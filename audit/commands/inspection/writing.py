"""An inspection in words, and as a settings file."""

from typing import Any

import numpy as np
import tomli_w

from audit.commands.inspection.reading import Inspection
from audit.data.index import LABEL_SET
from audit.data.parts import TablePart
from audit.data.readings import readings_of
from audit.data.samples import from_vectors
from audit.data.splits import Role
from audit.settings import Settings

_CLASSES_SHOWN = 20


def describe(found: Inspection) -> str:
    source, index = found.source, found.index
    lines = [f"{source.name}: {len(index.table):,} {source.task.noun}"]
    lines += [*readings_of(source, index), *([found.scale.told] if found.scale else [])]
    lines += ["", *_class_table(found), ""]
    lines += ["Some rows, as they were read:", *(f"  {one}" for one in found.first_rows), ""]
    if found.not_decoded:
        lines.append(f"{found.not_decoded:,} images were not opened, so a run may skip more.")
    for one in index.likely_groups:
        lines.append(f"Likely groups: {one.codes.max() + 1:,} in {one.origin}")
    for column, score in found.giveaways.items():
        lines.append(
            f"Gives the label away: {column!r}, with {score.accuracy:.0%} balanced accuracy where "
            f"chance is {score.chance:.0%}"
        )
    return "\n".join(lines + [f"Warning: {note}" for note in index.notes])


def settings_file(found: Inspection, settings: Settings) -> str:
    """What was given or found is set. What needs the user's judgement is commented out."""
    given = settings.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    data: dict[str, Any] = {"label": label} if (label := _columns(found).get("label")) else {}
    for field in found.source.task.fields if _columns(found) else ():
        several = field.is_joined or field.name == "context"
        data[field.name] = list(field.columns) if several else field.columns[0]
    data |= {"image": _columns(found)["image"]} if found.source.task.beside else {}
    data |= given.pop("data", {})
    intent = given.pop("intent", {})
    plain = {name: given.pop(name, getattr(settings, name)) for name in ("suite", "seed")}
    lines = [
        "# Pass this file as --config. The suite is probes (no networks), small or paper.",
        tomli_w.dumps(plain),
        "[data]",
        *tomli_w.dumps(data).splitlines(),
        "# Rows of one patient, speaker or video must stay in one split. Use one of these:",
    ]
    groups = [(one.setting, one.value) for one in found.index.likely_groups]
    for name, value in groups or [("group", "patient"), ("group_pattern", r"patient(\d+)")]:
        lines += _suggested(name, value)
    lines.append("# Columns that should not predict the label. Each becomes a finding.")
    if found.giveaways:
        lines.append("# These do. Leave out any that merely restate the label.")
    lines += _suggested("metadata", list(found.giveaways) or ["site"])
    example = "colour" if found.source.task.has_images else "surface"
    lines += [
        "\n[intent]",
        *tomli_w.dumps(intent).splitlines(),
        "# Checks that belong to the task, and checks that the label must not depend on.",
        *_suggested("allow", [example]),
        *_suggested("rule_out", [example]),
        "",
        tomli_w.dumps(given),
    ]
    return "\n".join(lines).rstrip() + "\n"


def _suggested(name: str, value: Any) -> list[str]:
    return [f"# {line}" for line in tomli_w.dumps({name: value}).rstrip().split("\n")]


def _columns(found: Inspection) -> dict[str, str]:
    """Those of the first training table."""
    tables = [part for part in found.source.parts if isinstance(part, TablePart)]
    return next((part.columns.names for part in tables if part.split == "train"), {})


def _class_table(found: Inspection) -> list[str]:
    labels, roles = (found.index.table[name].to_numpy() for name in ("label", "role"))
    members = {"train": roles <= Role.HELD_OUT}
    members |= {role.name.lower(): roles == role for role in (Role.VALIDATION, Role.TEST)}
    classes = found.index.labels or found.index.classes
    held = from_vectors(found.index.table[LABEL_SET]) if found.index.labels else None
    counts = {
        name: np.bincount(labels[at], minlength=len(classes)) if held is None else held[at].sum(0)
        for name, at in members.items()
        if at.any()
    }
    names = [" ".join(name.split())[:50] for name in classes[:_CLASSES_SHOWN]]
    rows = [("Class" if held is None else "Label", list(counts))]
    rows += [(name, [f"{one[at]:,}" for one in counts.values()]) for at, name in enumerate(names)]
    rows.append((f"All {len(classes):,}", [f"{members[one].sum():,}" for one in counts]))
    width = max(len(name) for name, _ in rows)
    return [name.ljust(width) + "".join(cell.rjust(12) for cell in cells) for name, cells in rows]
