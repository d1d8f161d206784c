#!/usr/bin/env python
"""The whole audit as a Ray job.

    ray job submit --working-dir . -- python jobs/full_audit.py [SOURCE] [--out DIR]

With a SOURCE it takes the flags of `shortcut-audit run`. Without one it takes those of
`shortcut-audit ladder topology`: generate, train, select, diagnose and evaluate.
--out defaults to a folder in $AUDIT_RUNS, or else in ~/shortcut-audit-runs.
"""

import sys
from pathlib import Path

# A job's workers import the uploaded package, so its driver must too.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from audit.cli import job

if __name__ == "__main__":
    job(sys.argv[1:])
