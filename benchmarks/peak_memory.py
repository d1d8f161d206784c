"""Runs a command, and prints its time and the peak memory of all its processes together.

python -m benchmarks.peak_memory COMMAND...
"""

import sys
import time
from contextlib import suppress

import psutil


def main(command: list[str]) -> None:
    started, peak = time.monotonic(), 0
    root = psutil.Popen(command)
    while root.poll() is None:
        held = 0
        with suppress(psutil.Error):
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.Error):
                    held += process.memory_full_info().pss  # shared pages count once
        peak = max(peak, held)
        time.sleep(1)
    print(
        f"{time.monotonic() - started:.0f} s, {peak / 1e9:.2f} GB at most, exit code {root.wait()}"
    )


if __name__ == "__main__":
    main(sys.argv[1:])
