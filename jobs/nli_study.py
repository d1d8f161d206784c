#!/usr/bin/env python
r"""The NLI artifact study as a Ray job, with the study's models and its definitions of a cue.

    ray job submit --working-dir . -- \
        python jobs/nli_study.py TRAIN --test DEV --outside HANS --out DIR

It takes the flags of `shortcut-audit run`. Without a GPU, add `--suite small`.
"""

import sys
from pathlib import Path

# A job's workers import the uploaded package, so its driver must too.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from audit.cli import job

if __name__ == "__main__":
    job(["--config", str(Path(__file__).with_suffix(".toml")), *sys.argv[1:]])
