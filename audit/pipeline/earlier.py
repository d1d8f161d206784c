"""What `stress` and `repair` need of a finished run."""

import tomllib
from collections.abc import Sequence
from typing import Any

from audit.data.dataset import Dataset
from audit.data.parts import Source
from audit.data.sources import open_source
from audit.errors import InputError
from audit.images.modality import USUAL_SIDE
from audit.learning.run import Run
from audit.pipeline.ingest import ingest
from audit.report.document import LABELS_FOLDER, Document, read_document
from audit.runs.budget import Budget
from audit.runs.executor import Executor
from audit.runs.folder import MARKER, RunFolder
from audit.settings import Settings, resolve_settings
from audit.storage import Location


def _stored_sources(run: Location) -> list[str | None]:
    sources = (run / MARKER).read_json().get("sources") or [None]
    if sources[0] is None:
        raise InputError(
            f"{run} does not say where its data is, as when that was in memory. Pass it again in "
            "Python, as source=..."
        )
    return sources


def audited_document(run: Location) -> Document:
    document = read_document(run, whole=True)
    if document.dataset.multi_label:
        raise InputError(
            f"{run} audited several labels, and this command takes one. Give a label's own run "
            f"folder in {run / LABELS_FOLDER}, or audit again with data.one_label."
        )
    return document


def stored_settings(run: Location, image_size: int | None, suite: str = "probes") -> Settings:
    """Those that its views need. Any that name code or models are left out."""
    stored = tomllib.loads((run / "settings.toml").read_bytes().decode())
    kept = {name: stored[name] for name in ("seed", "data", "intent", "thresholds")}
    kept |= {name: stored.get(name, {}) for name in ("report", "photos")}
    # A run from before that search has folds that were dealt without it.
    kept["copies"] = stored.get("copies", {"seek": False})
    kept["intent"]["rule_out"] = [one for one in kept["intent"]["rule_out"] if one != "custom"]
    kept["data"].setdefault("target", "classes")  # a run notes it if its label is a number
    kept["text"] = stored.get("text", {}) | {"outside": []}
    # Naming a size that would be chosen anyway would keep the run's samples from being reused.
    larger = image_size if (image_size or 0) > USUAL_SIDE else None
    return resolve_settings(kept, suite=suite, image_size=larger)


def reopened(run: Location, given: Sequence[Any], settings: Settings) -> Source:
    """`given` are the source, validation and test, if they are not where the run read them."""
    data, validation, test = given if given[0] is not None else _stored_sources(run)
    return open_source(data, validation, test, settings.data)


def ingest_again(
    source: Source, folder: RunFolder, settings: Settings, executor: Executor, audited: Dataset
) -> Run:
    run = ingest(source, folder, settings, executor, Budget())
    if audited.about_images:  # only its text is read again
        run.dataset.image_size, run.dataset.pixel_range = audited.image_size, audited.pixel_range
    if (run.dataset.fingerprint, run.dataset.image_size) != (
        audited.fingerprint,
        audited.image_size,
    ):
        raise InputError("The data is not what the run audited. Audit it again first.")
    return run
