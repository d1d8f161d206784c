"""Runs the cases that WORK does not hold yet, then prints the table of docs/results.md.

python -m benchmarks.photos DATA WORK developed_on|held_out [PLAN ...]

Each is an audit with default settings, in one process and without guesses at names.
"""

import sys
from pathlib import Path

from benchmarks.photos.running import main

main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
