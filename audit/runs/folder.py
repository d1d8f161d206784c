"""A run folder: its marker, its settings and its stages."""

import functools
import platform
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import metadata
from typing import Any

import tomli_w

from audit.data.names import REPAIR_FOLDER
from audit.data.parts import Source
from audit.errors import InputError
from audit.runs.lock import Lock, is_unused
from audit.runs.ownership import files_in
from audit.runs.stages import Content, Stage, key_of
from audit.settings import Settings
from audit.storage import Location
from audit.version import VERSION

FORMAT_VERSION = 1
MARKER = "run.json"
SETTINGS_FILE = "settings.toml"
_STAGE = re.compile(r"[\w-]+-[0-9a-f]{16}")
_TOOL = "shortcut-audit"
_LIBRARIES = ("ray", "torch", "timm", "transformers", "scikit-learn", "numpy", "pillow")


class RunFolder:
    def __init__(self, root: Location, earlier: Location | None = None) -> None:
        """Checks that `root` is new, empty or a run. Nothing is written yet.

        The finished stages of an `earlier` run are read where they lie.
        """
        self.root, self.lock, self._earlier = root, Lock(root), earlier
        if "/runtime_resources/working_dir_files/" in self.root.path:
            raise InputError(
                f"{self.root} lies in the job's copy of its working folder, which Ray deletes. "
                "Give --out a URI, or an absolute path that every node can see."
            )
        if not is_unused(root) and not self._marker():
            raise InputError(
                f"{root} exists and is not a run folder, so it was left alone. Give --out a new "
                "or empty folder."
            )

    def keep_outside(self, source: Source) -> None:
        for folder in source.folders:
            if folder.holds(self.root) and not (folder / REPAIR_FOLDER).holds(self.root):
                raise InputError(
                    f"{self.root} lies inside the source {folder}, where it would be read as "
                    "data. Give --out a folder outside it."
                )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        with self.lock:
            if not self._marker():
                self._mark(outputs=[])
            yield

    def outputs(self) -> list[str] | None:
        """What the run wrote beside its stages. None for an older run, which kept no list."""
        return marker.get("outputs") if (marker := self._marker()) else []

    def list_outputs(self, names: Iterable[str]) -> None:
        self._mark(outputs=sorted(names))

    def remove_stages(self) -> None:
        for entry in (self.root / "stages").entries():
            if _STAGE.fullmatch(entry.base_name):
                (self.root / "stages" / entry.base_name).remove()

    def remove_if_bare(self) -> bool:
        if bare := files_in(self.root) == [MARKER]:
            self.root.remove()
        return bare

    def stage(
        self, name: str, version: int | str, record: type[Content], *determined_by: Any
    ) -> Stage[Content]:
        """Raise `version` when the same arguments would give another result."""
        self.lock.require_held()
        key = key_of(versions(), name, version, determined_by)
        path = f"stages/{name}-{key}"
        if self._earlier and (stage := Stage(self._earlier / path, key, record)).done():
            return stage
        return Stage(self.root / path, key, record)

    def describe(
        self, settings: Settings, fingerprint: str, sources: tuple[str | None, ...]
    ) -> None:
        """Written with the report, so that a failed rerun does not misdescribe the last one."""
        resolved = tomli_w.dumps(settings.model_dump(mode="json", exclude_none=True))
        (self.root / SETTINGS_FILE).write_bytes(resolved.encode())
        self._mark(fingerprint=fingerprint, sources=sources, versions=versions())

    def _mark(self, **fields: Any) -> None:
        own = {"tool": _TOOL, "format_version": FORMAT_VERSION}
        (self.root / MARKER).write_json(self._marker() | own | fields)

    def _marker(self) -> dict[str, Any]:
        """Empty unless this is a run."""
        try:
            marker = (self.root / MARKER).read_json()
        except (OSError, ValueError):
            return {}
        if not isinstance(marker, dict) or marker.get("tool") != _TOOL:
            return {}
        require_known_format(marker, self.root)
        return marker


@functools.cache
def versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {_TOOL: VERSION, "python": platform.python_version(), **libraries}


def require_known_format(content: dict[str, Any], run: Location) -> None:
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{run} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade shortcut-audit."
        )
