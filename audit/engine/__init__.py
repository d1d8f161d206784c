"""The executor on Ray. The only package that imports Ray."""

from collections.abc import Iterator
from contextlib import contextmanager

from audit.runs.executor import Executor
from audit.runs.progress import Progress
from audit.settings import Settings


@contextmanager
def on_ray(address: str | None, settings: Settings, progress: Progress) -> Iterator[Executor]:
    from audit.engine.executor import RayExecutor  # Ray is slow to import
    from audit.engine.session import ray_session

    with ray_session(address):
        yield RayExecutor(progress, settings)
