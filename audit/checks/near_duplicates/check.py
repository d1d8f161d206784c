"""Edited copies as a check."""

from collections.abc import Sequence

from audit.checks.base import Check, Method, Pending, Raised, Result, Section
from audit.checks.common.duplicates import leak_pointers, leak_trait, only_a_sample
from audit.checks.near_duplicates.images import SKETCHES
from audit.checks.near_duplicates.inflation import Inflation, inflation_of
from audit.checks.near_duplicates.leaks import Copies, Leak, describe_copies, describe_reworded
from audit.checks.near_duplicates.reworded import find_reworded, why_not_sought
from audit.checks.near_duplicates.search import PAIRS_FILE, VERSION
from audit.checks.photos.encoding import HEAD, Photos, photos_of
from audit.checks.reference import full_input_view, head_name, linear_name
from audit.data.features import Feature
from audit.data.task import Task
from audit.findings.finding import Finding
from audit.findings.pointers import Pointers
from audit.findings.skips import Skip, does_not_apply, turned_off
from audit.findings.tallies import share
from audit.findings.traits import Trait
from audit.learning.run import Run
from audit.settings import Settings
from audit.stats.decide import OPEN, Bars, Decisions, Estimate, Status, ceiling_of
from audit.storage import Location

_COPIES_CSV, _REWORDED_CSV = "copies.csv", "reworded.csv"
REWORDED = "near_duplicates:reworded"
_WORTH_FITTING = 0.01  # a smaller leak cannot add a whole point
COPIES = Section[Copies | None](
    "copies",
    Copies,
    "checks/near_duplicates/copies.html",
    (_COPIES_CSV, _REWORDED_CSV),
    "See the search for copies.",
    preview="checks/near_duplicates/preview.html",
)


class NearDuplicates(Check):
    name, section, repair_rank = "near_duplicates", COPIES, 0
    reads, reads_labels = ("image", "text"), False
    breadth = 1

    def skipped(self, task: Task, settings: Settings) -> Skip | None:
        if task.beside and not task.has_images:
            return does_not_apply("Questions may recur. `groups:images` counts shared images.")
        off = turned_off("The search for copies is turned off.", "Set copies.seek = true.")
        return None if settings.copies.seek else off

    def features(self, task: Task, settings: Settings) -> list[Feature]:
        return [SKETCHES] * task.has_images

    def pointers(self, found: Raised) -> Pointers | None:
        if found.finding.id != self.name:
            return None
        return found.run.executor.call(leak_pointers, found.run.samples)

    def trait(self, found: Raised, pointers: Pointers | None) -> Trait | None:
        if found.finding.id == self.name:
            return found.run.executor.call(leak_trait, found.run.samples)
        leaks: list[Leak] = found.result.detail.reworded_leaks
        worst, kind = max(leaks, key=lambda one: one.share), "may be reworded copies"
        fact = (
            f"The {worst.name} split repeats earlier rows: {worst.leaked:,} of its {worst.rows:,} "
            f"rows ({share(worst.share)}) {kind}"
        )
        counts = {one.name: (one.leaked, one.rows) for one in leaks}
        return Trait("", fact, f"Rows that {kind}", counts, None)

    def repairs(self, finding: Finding, task: Task) -> tuple[Method, ...]:
        return ("deduplicate", "resplit") if finding.id == self.name else ()

    def measure(self, run: Run) -> Pending:
        found = run.samples.index_file.parent / PAIRS_FILE
        stage = run.stage("copies", 2, Copies, VERSION, run.settings.photos)
        files = {_COPIES_CSV: stage.folder / _COPIES_CSV}
        copies = stage.once(lambda: _described(run, found, files[_COPIES_CSV]))
        bars, intent = run.settings.thresholds, run.settings.intent
        ceiling = ceiling_of(self.name, "shortcut", intent)
        edited = _estimate(
            copies.leaks, Bars(bars.duplicates_suspect, bars.duplicates_shortcut, ceiling)
        )
        applies = copies.leaks and not run.task.has_images
        unsought = why_not_sought(run) if applies else None
        if applies and not unsought:
            pairs = find_reworded(run)
            files[_REWORDED_CSV] = pairs.parent / _REWORDED_CSV
            copies.reworded_leaks, copies.reworded = run.executor.call(
                describe_reworded, run.samples, run.task, pairs, files[_REWORDED_CSV]
            )
        # Honest texts of one class often say the same, so this takes more, and proves less.
        doubtful = Bars(bars.suspect, 1, "clear" if ceiling == "clear" else "suspect")
        reworded = _estimate(copies.reworded_leaks, doubtful)

        def describe(decisions: Decisions) -> Result:
            findings = [_finding(run, copies, decisions[edited].status)]
            if unsought:
                findings[0].summary += f" Reworded texts were not sought. {unsought.why}"
                findings += [unsought.of(REWORDED)] * (unsought.kind == "could_not_run")
            if copies.reworded_leaks:
                findings.append(_reworded_finding(copies, decisions[reworded].status))
            return Result(findings, copies if copies.pairs or copies.leaks else None, files)

        return Pending([edited, *[reworded] * bool(copies.reworded_leaks)], describe)


def _described(run: Run, found: Location, table: Location) -> Copies:
    copies = run.executor.call(describe_copies, run.samples, run.task, found, table)
    for leak in copies.leaks:
        if leak.share >= _WORTH_FITTING:
            leak.inflation = _inflation(run, leak.name, copies.training_rows)
    return copies


def _inflation(run: Run, split: str, training_rows: int) -> Inflation | None:
    name, view, samples = linear_name(run), full_input_view(run), run.samples
    # A sample of the photos would leave most copies out.
    photos = photos_of(run)
    if isinstance(photos, Photos) and (photos.run.samples.folds >= 0).sum() == training_rows:
        name, view, samples = head_name(run.settings.photos.encoder), HEAD, photos.run.samples
    return run.executor.call(inflation_of, name, view, samples, split, run.settings.seed)


def _estimate(leaks: Sequence[Leak], bars: Bars) -> Estimate:
    """Of the split that leaks most. Every row was searched, so it is a count."""
    return Estimate.counted(max((one.share for one in leaks), default=0), bars)


def _finding(run: Run, copies: Copies, status: Status) -> Finding:
    worst = max(copies.leaks, key=lambda one: one.share, default=None)
    # A cause's headline stands in for the first sentence, and speaks of the split that leaks most.
    ranked = sorted(copies.leaks, key=lambda one: -(one.leaked + one.exact) / one.rows)
    sentences = [sentence for one in ranked for sentence in _of_leak(one, copies.leaks)]
    sentences += ["No split was supplied, so none can leak."] * (not sentences)
    sentences.append(
        f"Within the training rows, {copies.copied:,} of {copies.training_rows:,} have an edited "
        "copy." + " The audit's own splits keep such copies together." * bool(copies.copied)
    )
    if copies.parted:
        sentences.append(
            f"But {copies.parted:,} pairs were parted, since their chains were too long for a fold."
        )
    if copies.conflicts:
        sentences.append(f"Pairs of copies with two different labels: {copies.conflicts:,}.")
    step = f"When you split this data, keep the copies in {_COPIES_CSV} on one side."
    step *= copies.copied >= run.settings.thresholds.duplicates_shortcut * copies.training_rows
    if status in OPEN:
        step = (
            "Look at the pairs. A repair drops the leaked training rows or, with --method "
            "resplit, deals the splits again so that copies stay together."
        )
    skip = None
    if whole := run.dataset.sampled_from:
        covered = f"Only {run.dataset.rows / whole:.0%} of the rows were searched"
        sentences.append(f"{covered}, which misses most pairs of copies.")
        if status not in OPEN:
            unsearched = only_a_sample(run, "near_duplicates", "").of("near_duplicates")
            status, skip, step = unsearched.status, unsearched.skip, unsearched.next_step
    return Finding(
        id="near_duplicates",
        check="near_duplicates",
        status=status,
        skip=skip,
        summary=" ".join(sentences),
        next_step=step,
        view="edited copies of the whole input",
        strength=worst.share if worst else None,
        rows=run.dataset.rows,
        rate_interval=worst.interval if worst else None,
    )


def _of_leak(leak: Leak, all_leaks: Sequence[Leak]) -> list[str]:
    earlier = "training" if leak is all_leaks[0] else "training or validation"
    exact = f", and exact copies add {leak.exact:,}" * bool(leak.exact)
    told = [f"{_counted(leak)} are edited copies of a {earlier} row{exact}."]
    if one := leak.inflation:
        gain, low, high = (100 * x for x in (one.accuracy - one.without_leak, *one.interval))
        told.append(
            f"With those copies in training, {one.model} scores {one.accuracy:.1%} on the "
            f"{leak.name} split, and without them {one.without_leak:.1%}: {gain:+.1f} points "
            f"({low:+.1f} to {high:+.1f})."
        )
    return told


def _counted(leak: Leak) -> str:
    return (
        f"{leak.leaked:,} of {leak.rows:,} {leak.name} rows ({leak.share:.1%}; 95% interval "
        f"{leak.interval[0]:.1%} to {leak.interval[1]:.1%})"
    )


def _reworded_finding(copies: Copies, status: Status) -> Finding:
    counts = " and ".join(map(_counted, copies.reworded_leaks))
    return Finding(
        id=REWORDED,
        check="near_duplicates",
        status=status,
        summary=f"{counts} may be an earlier row in other words. That is less sure than an edited "
        "copy: honest texts can say the same thing.",
        next_step=f"Read the pairs in {_REWORDED_CSV}." * (status in OPEN),
        view="reworded copies of the whole input",
        rate_interval=max(copies.reworded_leaks, key=lambda one: one.share).interval,
    )
