"""A run folder: its marker, and the stages that let a run resume."""

import functools
import hashlib
import json
import platform
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import tomli_w

from audit.data.names import REPAIR_FOLDER
from audit.data.parts import Source
from audit.engine.lock import Lock, is_unused
from audit.errors import InputError
from audit.images.modality import USUAL_SIDE
from audit.report.document import FORMAT_VERSION, require_known_format
from audit.settings import Settings, resolve_settings
from audit.storage import Location
from audit.user_code import UserCode
from audit.version import VERSION

MARKER = "run.json"
_TOOL = "shortcut-audit"
_LIBRARIES = ("ray", "torch", "timm", "transformers", "scikit-learn", "numpy", "pillow")


@dataclass(frozen=True)
class Stage:
    """A folder of results. Its manifest is written last, and says that it is done."""

    folder: Location
    key: str

    def done(self) -> bool:
        # An upload that is interrupted before its first byte leaves an empty object.
        return bool((self.folder / "manifest.json").info().size)

    def result(self) -> Any:
        return (self.folder / "manifest.json").read_json()

    def commit(self, result: Any) -> None:
        (self.folder / "manifest.json").write_json(result)


class RunFolder:
    def __init__(self, root: Location) -> None:
        """Checks that `root` is new, empty or a run. Nothing is written yet."""
        self.root, self.lock = root, Lock(root)
        if "/runtime_resources/working_dir_files/" in self.root.path:
            raise InputError(
                f"{self.root} lies in the job's copy of its working folder, which Ray deletes. "
                "Give --out a URI, or an absolute path that every node can see."
            )
        if not is_unused(root) and not self._is_run():
            raise InputError(
                f"{root} exists and is not a run folder, so it was left alone. Give --out a new "
                "or empty folder."
            )

    def keep_outside(self, source: Source) -> None:
        for folder in source.folders:
            below = f"{self.root}/".removeprefix(f"{folder}/")
            if below != f"{self.root}/" and not below.startswith(f"{REPAIR_FOLDER}/"):
                raise InputError(
                    f"{self.root} lies inside the source {folder}, where it would be read as "
                    "data. Give --out a folder outside it."
                )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        with self.lock:
            if not self._is_run():
                (self.root / MARKER).write_json({"tool": _TOOL, "format_version": FORMAT_VERSION})
            yield

    def stage(self, name: str, *determined_by: Any) -> Stage:
        self.lock.require_held()
        described = json.dumps(
            [code_digest(), versions(), name, determined_by], default=_plain, sort_keys=True
        )
        key = hashlib.sha256(described.encode()).hexdigest()[:16]
        return Stage(self.root / "stages" / f"{name}-{key}", key)

    def describe(
        self, settings: Settings, fingerprint: str, sources: tuple[str | None, ...]
    ) -> None:
        """Written with the report, so that a failed rerun does not misdescribe the last one."""
        resolved = tomli_w.dumps(settings.model_dump(mode="json", exclude_none=True))
        (self.root / "settings.toml").write_bytes(resolved.encode())
        (self.root / MARKER).write_json(
            {
                "tool": _TOOL,
                "format_version": FORMAT_VERSION,
                "fingerprint": fingerprint,
                "sources": sources,
                "versions": versions(),
            }
        )

    def _is_run(self) -> bool:
        try:
            marker = (self.root / MARKER).read_json()
        except (OSError, ValueError):
            return False
        if not isinstance(marker, dict) or marker.get("tool") != _TOOL:
            return False
        require_known_format(marker, self.root)
        return True


def stored_sources(run: Location) -> list[str | None]:
    sources = (run / MARKER).read_json().get("sources") or [None]
    if sources[0] is None:
        raise InputError(
            f"{run} does not say where its data is, as when that was in memory. Pass it again in "
            "Python, as source=..."
        )
    return sources


def stored_settings(run: Location, image_size: int | None, suite: str = "probes") -> Settings:
    """Those that its views need. Any that name code or models are left out."""
    stored = tomllib.loads((run / "settings.toml").read_bytes().decode())
    kept = {name: stored[name] for name in ("seed", "data", "intent", "thresholds")}
    kept["report"] = stored.get("report", {})
    kept["intent"]["rule_out"] = [one for one in kept["intent"]["rule_out"] if one != "custom"]
    kept["text"] = stored.get("text", {}) | {"outside": []}
    # Naming a size that would be chosen anyway would keep the run's samples from being reused.
    larger = image_size if (image_size or 0) > USUAL_SIDE else None
    return resolve_settings(kept, suite=suite, image_size=larger)


@functools.cache
def versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {_TOOL: VERSION, "python": platform.python_version(), **libraries}


@functools.cache
def code_digest() -> str:
    """Results from other code are computed again, never mixed with new ones."""
    package = Path(__file__).parents[1]
    files = sorted(path for path in package.rglob("*.py") if path.parent.name != "report")
    code = b"".join(path.read_bytes() for path in files)
    return hashlib.sha256(code).hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, UserCode):
        return [str(value), value.digest]
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else vars(value)
