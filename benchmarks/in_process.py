"""For benchmarks of many tiny audits, which would spend their time starting workers."""

from contextlib import nullcontext
from unittest.mock import patch

from audit import engine
from audit.runs.executor import Executor


def in_process():
    return patch.multiple(
        engine,
        needs_ray=lambda *_: True,
        on_ray=lambda _, __, progress: nullcontext(Executor(progress)),
    )
