"""A whole audit, from settings to the report."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from typing import Any

from audit import engine
from audit.data.parts import Source
from audit.data.sources import open_source
from audit.pipeline.auditing import audit_source, publish
from audit.pipeline.outputs import require_no_output_is_read
from audit.pipeline.planning import plan
from audit.report.document import Document
from audit.runs.budget import Budget
from audit.runs.folder import RunFolder
from audit.runs.progress import Progress
from audit.settings import Resources, Settings
from audit.storage import Location

_SECONDS_TO_LIST = 1


@contextmanager
def opened_beside_ray(
    places: Sequence[Any], settings: Settings, progress: Progress, address: str | None
) -> Iterator[Source]:
    """If listing the source, validation and test takes long, workers start meanwhile."""
    if not all(one is None or isinstance(one, str | os.PathLike) for one in places):
        yield open_source(places[0], places[1], places[2], settings.data)
        return
    # Ray starts under a home of its own.
    source, validation, test = (one and os.path.expanduser(one) for one in places)
    opened: Future[Source] = Future()

    def open_it() -> None:
        try:
            opened.set_result(open_source(source, validation, test, settings.data))
        except BaseException as error:
            opened.set_exception(error)

    threading.Thread(target=open_it, daemon=True).start()  # so that Ctrl-C need not wait for it
    with ExitStack() as stack:
        if not wait([opened], _SECONDS_TO_LIST).done:
            no_gpu_yet = Settings(resources=Resources(cpus=settings.resources.cpus, gpus=0))
            early = stack.enter_context(engine.on_ray(address, no_gpu_yet, progress))
            early.warm_up(["audit.findings.probes"])
        yield opened.result()


def run_audit(
    source: Source,
    out: Location,
    given: Settings,
    progress: Progress,
    address: str | None = None,
    baseline: Document | None = None,
) -> None:
    folder, budget = RunFolder(out), Budget(given.time_budget)
    folder.keep_outside(source)
    require_no_output_is_read(source, folder)
    settings = plan(source, given, progress)
    with folder.claimed():
        with engine.for_source(source, address, settings, progress) as executor:
            audit = audit_source(source, folder, settings, executor, budget)
        publish(audit, folder, baseline)
