"""Whole inputs that occur more than once, within a split or across splits."""

import numpy as np

from audit.checks.base import Check, Method, Pending, Result, settled
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.finding import Finding, Status, capped, skipped
from audit.findings.judge import ceiling_of
from audit.learning.run import Run
from audit.settings import Settings
from audit.stats.scoring import wilson_interval

_EXAMPLES = 8


class Duplicates(Check):
    name = "duplicates"

    def measure(self, run: Run) -> Pending:
        found = run.executor.call(find_duplicates, run.samples, run.settings)
        if run.dataset.sampled_from and found.status == "clear":
            why = "A sample of the rows misses most pairs of copies."
            found = skipped(self.name, why, "Audit all rows, with --suite probes.")
        return settled(Result([found]))

    def repairs(self, finding: Finding, task: Task) -> tuple[Method, ...]:
        return ("deduplicate",)


def find_duplicates(samples: Samples, settings: Settings) -> Finding:
    digests, thresholds = samples.digests, settings.thresholds
    earlier = samples.training_rows()
    sentences: list[str] = []
    rate, repeated, interval = 0.0, [], None
    for name, rows in samples.supplied().items():
        leaked = rows[np.isin(digests[rows], digests[earlier])]
        if len(leaked) / len(rows) >= rate:
            rate = len(leaked) / len(rows)
            interval = wilson_interval(rate, len(rows))
        against = "a training or validation" if name == "test" and sentences else "a training"
        sentences.append(
            f"{len(leaked):,} of {len(rows):,} {name} rows ({len(leaked) / len(rows):.1%}) "
            f"repeat {against} input."
        )
        repeated += digests[leaked[:_EXAMPLES]].tolist()
        earlier = np.concatenate([earlier, rows])
    if not sentences:
        sentences.append("No split was supplied; the audit's own splits keep copies together.")

    training = samples.training_rows()
    distinct, counts = np.unique(digests[training], return_counts=True)
    order = training[np.lexsort((samples.labels[training], digests[training]))]
    differs = (np.diff(digests[order]) == 0) & (np.diff(samples.labels[order]) != 0)
    conflicts = len(np.unique(digests[order][1:][differs]))
    sentences.append(
        f"Within the training rows, {len(training) - len(distinct):,} repeat another's input, "
        f"and {conflicts:,} inputs have more than one label."
    )
    repeated += distinct[counts > 1][:_EXAMPLES].tolist()

    status: Status = "clear"
    if rate >= thresholds.duplicates_suspect:
        status = "shortcut" if rate >= thresholds.duplicates_shortcut else "suspect"
    status = capped(status, ceiling_of("duplicates", "shortcut", settings.intent))
    shown = [
        _first_and_last(np.flatnonzero(digests == digest))
        for digest in list(dict.fromkeys(repeated))[:_EXAMPLES]
    ]
    ids = iter(samples.ids(np.concatenate(shown)) if shown else [])
    return Finding(
        id="duplicates",
        check="duplicates",
        status=status,
        summary=" ".join(sentences),
        next_step="" if status == "clear" else "Keep each input in one split, and score again.",
        view="exact copies of the whole input",
        rows=len(digests),
        rate_interval=interval,
        examples=[[next(ids) for _ in rows] for rows in shown],
    )


def _first_and_last(rows: np.ndarray) -> np.ndarray:
    return np.union1d(rows[:2], rows[-2:])
