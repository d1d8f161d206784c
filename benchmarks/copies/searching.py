"""The check alone, on rows in memory."""

import csv
import io
import shutil
from dataclasses import dataclass
from pathlib import Path

from audit.checks.near_duplicates.check import NearDuplicates
from audit.data.sources import open_source
from audit.findings.finding import Finding
from audit.learning.run import Run
from audit.pipeline.ingest import ingest
from audit.runs.budget import Budget
from audit.runs.executor import Executor
from audit.runs.folder import RunFolder
from audit.runs.progress import Progress
from audit.settings import resolve_settings
from audit.stats.decide import decide
from audit.storage import Location

_WITHOUT_MODELS = {"photos": {"encoder": ""}, "text": {"encoder": ""}}


@dataclass(frozen=True)
class Searched:
    run: Run
    findings: list[Finding]
    tables: dict[str, list[dict[str, str]]]

    @property
    def across(self) -> set[tuple[str, str]]:
        listed = self.tables["copies.csv"]
        return {(r["id"], r["copy_of"]) for r in listed if r["split"] != r["copy_of_split"]}


def ingested(rows: object, work: Path, config: dict | None = None) -> Run:
    shutil.rmtree(work, ignore_errors=True)
    settings = resolve_settings(_WITHOUT_MODELS | (config or {}), suite="probes")
    source, folder = open_source(rows, None, None, settings.data), RunFolder(Location.parse(work))
    return ingest(source, folder, settings, Executor(Progress(False)), Budget())


def searched(rows: object, work: Path, config: dict | None = None) -> Searched:
    run = ingested(rows, work, config)
    pending = NearDuplicates().measure(run)
    result = pending.describe(decide(pending.estimates, run.settings.thresholds.alpha))
    tables = {
        name: list(csv.DictReader(io.StringIO(file.read_bytes().decode("utf-8-sig"))))
        for name, file in result.files.items()
    }
    return Searched(run, list(result.findings), tables)
