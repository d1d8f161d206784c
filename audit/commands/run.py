"""A whole audit, from settings to the report."""

from audit import engine
from audit.data.parts import Source
from audit.pipeline.auditing import audit_source, publish
from audit.pipeline.planning import plan
from audit.report.baseline import Baseline
from audit.runs.budget import Budget
from audit.runs.folder import RunFolder
from audit.runs.progress import Progress
from audit.settings import Settings
from audit.storage import Location


def run_audit(
    source: Source,
    out: Location,
    given: Settings,
    progress: Progress,
    address: str | None = None,
    baseline: Baseline | None = None,
) -> None:
    folder, budget = RunFolder(out), Budget(given.time_budget)
    folder.keep_outside(source)
    settings = plan(source, given, progress)
    with folder.claimed():
        with engine.on_ray(address, settings, progress) as executor:
            audit = audit_source(source, folder, settings, executor, budget)
        publish(audit, folder, baseline)
