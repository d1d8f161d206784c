"""Cleans up after a driver that was killed outright. It runs as a process of its own."""

import select
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def watched(processes: Sequence[psutil.Process], folder: str) -> Iterator[None]:
    command = [sys.executable, "-P", __file__, folder, *(str(one.pid) for one in processes)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


def _watch(folder: str, pids: Sequence[str]) -> None:
    known = set()
    for pid in pids:
        with suppress(psutil.Error):
            known.add(psutil.Process(int(pid)))
    roots, alive = list(known), True
    while alive:
        for root in roots:
            with suppress(psutil.Error):
                known.update(root.children())
        # The driver's end of the pipe closes when it dies.
        alive = not select.select([sys.stdin], [], [], 5)[0]
    for process in known:
        with suppress(psutil.Error):  # psutil spares a process that has only the same id
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1], sys.argv[2:])
