#!/usr/bin/env python
"""The whole audit as a Ray job. It takes the flags of `shortcut-audit run`.

    ray job submit --working-dir . -- python jobs/full_audit.py [SOURCE] --out DIR

Without a SOURCE it audits a demo dataset, which it writes beside DIR.
"""

import sys
from pathlib import Path

# A job's workers import the uploaded package, so its driver must too.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from audit.cli import job

if __name__ == "__main__":
    job()
