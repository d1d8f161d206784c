"""Runs a command, and prints its time and its peak memory.

python -m benchmarks.peak_memory COMMAND...
"""

import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass
class Used:
    seconds: float = 0
    driver: float = 0  # GB
    tree: float = 0  # of all its processes together


def watched(command: list, output=None) -> Used:
    started, used = time.monotonic(), Used()
    root = psutil.Popen(command, stdout=output)
    while root.poll() is None:
        with suppress(psutil.Error, OSError, IndexError):
            status = Path(f"/proc/{root.pid}/status").read_text()
            used.driver = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9
            held = 0
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.Error):
                    held += process.memory_full_info().pss  # shared pages count once
            used.tree = max(used.tree, held / 1e9)
        with suppress(psutil.TimeoutExpired):
            root.wait(1)
    if code := root.wait():
        sys.exit(f"The command ended with {code}.")
    used.seconds = time.monotonic() - started
    return used


if __name__ == "__main__":
    peak = watched(sys.argv[1:])
    print(f"{peak.seconds:.0f} s, {peak.tree:.2f} GB at most, {peak.driver:.2f} GB in the driver")
