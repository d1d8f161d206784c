"""Whole inputs that occur more than once, within a split or across splits."""

import numpy as np

from audit.checks.base import Check, Pending, Raised, Result
from audit.data.samples import Samples
from audit.findings.finding import Finding
from audit.findings.pointers import Pointers
from audit.findings.skips import Skip, allowing, could_not_run, does_not_apply
from audit.findings.tallies import Tally, count, rate, share
from audit.findings.traits import Trait
from audit.learning.run import Run
from audit.stats.decide import Bars, Decisions, Estimate, ceiling_of
from audit.stats.intervals import count_interval

_EXAMPLES, _ROWS_LISTED = 8, 300_000


class Duplicates(Check):
    name = "duplicates"
    methods, reads_labels = ("deduplicate", "resplit"), False

    def measure(self, run: Run) -> Pending:
        found, worst = run.executor.call(_copies, run.samples)
        bars = run.settings.thresholds
        ceiling = ceiling_of(self.name, "shortcut", run.settings.intent)
        own = Bars(bars.duplicates_suspect, bars.duplicates_shortcut, ceiling)
        estimate = Estimate.counted(worst, own)

        def describe(decisions: Decisions) -> Result:
            found.status = decisions[estimate].status
            if found.status != "clear":
                found.next_step = "Keep each input in one split, and score again."
            elif run.dataset.sampled_from:
                why = "A sample of the rows misses most pairs of copies."
                return Result([only_a_sample(run, self.name, why).of(self.name)])
            return Result([found])

        return Pending([estimate], describe)

    def pointers(self, found: Raised) -> Pointers | None:
        return found.run.executor.call(leak_pointers, found.run.samples)

    def trait(self, found: Raised, pointers: Pointers | None) -> Trait | None:
        return found.run.executor.call(leak_trait, found.run.samples)


def only_a_sample(run: Run, check: str, why: str) -> Skip:
    """Without a supplied split nothing can leak, however many rows are searched."""
    remedy = "Audit all rows, with --suite probes."
    if run.dataset.roles.keys().isdisjoint(["validation", "test"]):
        return does_not_apply(why, remedy)
    return could_not_run(why, remedy, allowing(check))


def leak_pointers(samples: Samples) -> Pointers:
    """Of the supplied splits: 1 where a row has a copy in an earlier split, and else 0."""
    rows = np.flatnonzero(samples.folds < 0)[:_ROWS_LISTED]
    leaked = (samples.leaked | repeats(samples, samples.digests))[rows]
    pointing = (samples.labels[rows], leaked.astype(np.float32), leaked, np.empty((len(rows), 0)))
    return Pointers.at(samples, rows, *pointing)


def leak_trait(samples: Samples) -> Trait:
    """Exact and edited copies are one leak."""
    exact, rows = repeats(samples, samples.digests), np.flatnonzero(samples.folds < 0)
    leaked, splits = samples.leaked | exact, samples.supplied()
    counts = {name: count(leaked[own]) for name, own in splits.items()}
    worst = max(counts, key=lambda one: rate(counts[one]))
    (copies, size), own = counts[worst], splits[worst][leaked[splits[worst]]]
    same = int(exact[own].sum())
    kinds = {copies: "exact copies", 0: "edited copies"}.get(
        same, f"copies, {same:,} of them exact"
    )
    fact = (
        f"The {worst} split repeats earlier rows: {copies:,} of its {size:,} rows "
        f"({share(copies / size)}) are {kinds}"
    )
    labelled = samples.families.astype(np.int64) * len(samples.classes) + samples.strata
    # A copy that a full family parted from its original says nothing of that one's label.
    relabelled = repeats(samples, samples.families) & ~repeats(samples, labelled)
    if others := int(relabelled[own].sum()):
        fact += f". In {others:,} of those the earlier row has another label"
    return Trait("", fact, "Rows that are copies", counts, Tally.of(rows, *[leaked[rows]] * 2))


def repeats(samples: Samples, keys: np.ndarray) -> np.ndarray:
    """Whether a row of an earlier split has the same key."""
    found, earlier = np.zeros(len(keys), bool), samples.training_rows()
    for rows in samples.supplied().values():
        found[rows], earlier = np.isin(keys[rows], keys[earlier]), np.append(earlier, rows)
    return found


def _copies(samples: Samples) -> tuple[Finding, float]:
    """The finding, as yet undecided, and the highest share of a split that is copied."""
    digests, exact = samples.digests, repeats(samples, samples.digests)
    sentences: list[str] = []
    worst, repeated, interval = 0.0, [], None
    for name, rows in samples.supplied().items():
        leaked = rows[exact[rows]]
        if len(leaked) / len(rows) >= worst:
            worst, interval = len(leaked) / len(rows), count_interval(len(leaked), len(rows))
        against = "a training or validation" if name == "test" and sentences else "a training"
        sentences.append(
            f"{len(leaked):,} of {len(rows):,} {name} rows ({len(leaked) / len(rows):.1%}) "
            f"repeat {against} input."
        )
        if inner := len(rows) - len(np.unique(digests[rows])):
            sentences.append(f"{inner:,} repeat another {name} row's.")
        repeated += digests[leaked[:_EXAMPLES]].tolist()
    if not sentences:
        sentences.append("No split was supplied; the audit's own splits keep copies together.")

    training = samples.training_rows()
    distinct, counts = np.unique(digests[training], return_counts=True)
    order = np.lexsort((samples.labels, digests))
    differs = (np.diff(digests[order]) == 0) & (np.diff(samples.labels[order]) != 0)
    conflicts = len(np.unique(digests[order][1:][differs]))
    sentences.append(
        f"Within the training rows, {len(training) - len(distinct):,} repeat another's input. "
        f"Over all rows, {conflicts:,} inputs have more than one label."
    )
    repeated += distinct[counts > 1][:_EXAMPLES].tolist()

    shown = [
        _first_and_last(np.flatnonzero(digests == digest))
        for digest in list(dict.fromkeys(repeated))[:_EXAMPLES]
    ]
    ids = iter(samples.ids(np.concatenate(shown)) if shown else [])
    finding = Finding(
        id="duplicates",
        check="duplicates",
        status="inconclusive",
        summary=" ".join(sentences),
        view="exact copies of the whole input",
        rows=len(digests),
        rate_interval=interval,
        examples=[[next(ids) for _ in rows] for rows in shown],
    )
    return finding, worst


def _first_and_last(rows: np.ndarray) -> np.ndarray:
    return np.union1d(rows[:2], rows[-2:])
