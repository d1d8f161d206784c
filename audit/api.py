"""The public functions and the report that they return."""

import html
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from audit.checks.hull.check import HULL
from audit.checks.hull.file import SampleHull, read_hulls
from audit.checks.regions import over_the_original, read_regions, regions_file
from audit.data.rows_file import read_rows
from audit.errors import InputError
from audit.findings.finding import Finding, Verdict
from audit.report.baseline import read_baseline
from audit.report.document import EVIDENCE_FILE, read_document
from audit.report.html import render_html
from audit.runs.progress import Progress
from audit.settings import Config, resolve_settings
from audit.storage import Location

if TYPE_CHECKING:
    import pandas

__all__ = ["Finding", "Report", "load_report", "repair", "run", "stress"]


class Report:
    """A finished audit. Get one from `run` or `load_report`."""

    def __init__(self, folder: Location) -> None:
        self._folder, self._document = folder, read_document(folder)

    def __repr__(self) -> str:
        return f"<Report of {self._document.dataset.name!r}: {self.verdict}>"

    @property
    def verdict(self) -> Verdict:
        return self._document.verdict

    @property
    def findings(self) -> list[Finding]:
        """Sorted by status, then strength."""
        return list(self._document.findings)

    @property
    def hull_ids(self) -> list[str]:
        """The samples that `hull` knows."""
        return list(self._hulls) or [row for name, row in self._regions if name == "hull"]

    @property
    def passed(self) -> bool | None:
        """Whether the gate let the data through. None if no `fail_on` was set."""
        return self._document.gate.passed if self._document.gate else None

    def hull(self, sample_id: str) -> np.ndarray:
        """Booleans over the upright original's pixels, or over the text's words."""
        if stored := not self._hulls and self._regions.get(("hull", sample_id)):
            return over_the_original(*stored)
        if sample_id not in self._hulls:
            raise KeyError(
                f"No hull was made for {sample_id!r}; hull_ids lists those that have one."
            )
        return self._hulls[sample_id].hull()

    def region(self, finding_id: str, sample_id: str) -> np.ndarray:
        """Where a finding lies in a sample, as `hull` gives it."""
        for label in self._document.labels:
            if label.folder and finding_id.endswith(end := f"@{label.name}"):
                return Report(self._folder / label.folder).region(
                    finding_id[: -len(end)], sample_id
                )
        if finding_id == "hull":
            return self.hull(sample_id)
        if (stored := self._regions.get((finding_id, sample_id))) is None:
            raise KeyError(f"No region of {finding_id!r} was made for {sample_id!r}.")
        return over_the_original(*stored)

    def to_dict(self) -> dict[str, Any]:
        """What report.json holds."""
        return self._document.model_dump(mode="json")

    def findings_frame(self) -> "pandas.DataFrame":
        """One row for each finding, indexed by its id."""
        import pandas

        figures = ("accuracy", "chance", "strength", "share", "p_value")
        rows = [
            one.model_dump(include={"id", "check", "status", "summary", "next_step", *figures})
            | dict(zip(("low", "high"), one.interval or (None, None), strict=True))
            for one in self.findings
        ]
        return (
            pandas.DataFrame(rows)
            .set_index("id")
            .astype(dict.fromkeys([*figures, "low", "high"], float))
        )

    def rows_frame(self) -> "pandas.DataFrame":
        """One row for each sample, used or skipped, indexed by its id.

        Each cause has a column: the probability that its cue gives the row's label.
        """
        return read_rows(self._folder).to_pandas().set_index("id")

    def evidence(self) -> "pandas.DataFrame":
        """A line for each scored row and finding, with the row's `gain` by that finding's cue."""
        import pandas

        if not (self._folder / EVIDENCE_FILE).exists() and not self._document.labels:
            raise InputError(f"{self._folder} has no {EVIDENCE_FILE}. Repeat the run's command.")
        runs = {
            f"@{one.name}": self._folder / one.folder for one in self._document.labels if one.folder
        }
        frames = [
            (frame := (run / EVIDENCE_FILE).read_table().to_pandas()).assign(
                finding=frame.finding + end
            )
            for end, run in (runs or {"": self._folder}).items()
            if (run / EVIDENCE_FILE).exists()
        ]
        empty = pandas.DataFrame(columns=["id", "finding", "gain"])
        return pandas.concat(frames or [empty], ignore_index=True)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's.
        page = html.escape(render_html(self._folder, self._document))
        frame = 'sandbox="allow-scripts allow-downloads" style="width:100%;height:720px;border:0"'
        return f'<iframe {frame} srcdoc="{page}"></iframe>'

    @cached_property
    def _regions(self) -> dict[tuple[str, str], tuple[bytes, list[int]]]:
        ids, checks = {one.id for one in self.findings}, {one.check for one in self.findings}
        files = [self._folder / regions_file(name) for name in checks]
        return {
            key: one for file in files for key, one in read_regions(file).items() if key[0] in ids
        }

    @cached_property
    def _hulls(self) -> dict[str, SampleHull]:
        return {one.id: one for one in read_hulls(self._folder)} if HULL.of(self._document) else {}


def run(
    source: Any,
    out: str | os.PathLike[str],
    *,
    validation: Any = None,
    test: Any = None,
    outside: Sequence[str | os.PathLike[str]] | None = None,
    suite: str | None = None,
    label: str | Sequence[str] | None = None,
    premise: str | None = None,
    hypothesis: str | None = None,
    text: str | Sequence[str] | None = None,
    context: str | Sequence[str] | None = None,
    choices: str | Sequence[str] | None = None,
    answers: str | None = None,
    target: str | None = None,
    columns: Sequence[str] | None = None,
    image: str | None = None,
    group: str | None = None,
    metadata: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    config: Config = None,
    seed: int | None = None,
    slices: Sequence[str] | None = None,
    baseline: str | os.PathLike[str] | None = None,
    fail_on: str | None = None,
    private: bool | None = None,
    time_budget: float | None = None,
    address: str | None = None,
    progress: bool = True,
) -> Report:
    """Audits `source` and writes the run folder `out`. The same call resumes.

    A source is a path, a URI or data in memory; docs/sources.md lists the kinds.
    `config` is a TOML file or a mapping of the same shape; the other arguments win over it.
    Raises `InputError` for bad data or settings.
    """
    inputs = {"premise": premise, "hypothesis": hypothesis, "text": text, "image": image}
    settings = resolve_settings(
        config,
        outside=_listed(outside),
        slices=_listed(slices),
        fail_on=fail_on,
        private=private,
        time_budget=time_budget,
        suite=suite,
        seed=seed,
        label=_listed(label),
        group=group,
        metadata_file=metadata and os.fspath(metadata),
        encoding=encoding,
        context=_listed(context),
        choices=_listed(choices),
        answers=answers,
        target=target,
        columns=_listed(columns),
        **inputs,
    )
    from audit.commands.run import opened_beside_ray, run_audit

    folder, shown = Location.parse(out), Progress(progress)
    with opened_beside_ray((source, validation, test), settings, shown, address) as opened:
        earlier = None if baseline is None else read_baseline(baseline, folder, opened.task.kind)
        run_audit(opened, folder, settings, shown, address, earlier)
        for log in opened.logs:
            stress(out, predictions=log, address=address, progress=progress)
    return load_report(out)


def stress(
    run: str | os.PathLike[str],
    model: Any = None,
    *,
    weights: str | os.PathLike[str] | None = None,
    preprocess: Any = None,
    predictions: str | os.PathLike[str] | None = None,
    labels: Sequence[str] | Mapping[str, str] | None = None,
    name: str | None = None,
    outside: Sequence[str | os.PathLike[str]] | None = None,
    rows: int | None = None,
    source: Any = None,
    validation: Any = None,
    test: Any = None,
    address: str | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Tests a trained model against the run's causes. Returns its section of the report.

    docs/stress.md lists the kinds of model. Give the data again only if it was in memory, or has
    moved.
    """
    from audit.model_tests.request import request_of

    request = request_of(
        model, weights, preprocess, predictions, labels, name, _listed(outside), rows
    )
    from audit.commands.stress import stress_model

    sources = (source, validation, test)
    done = stress_model(Location.parse(run), request, sources, Progress(progress), address)
    return done.model_dump(mode="json")


def repair(
    run: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    finding: str | None = None,
    method: str | None = None,
    preview: bool = False,
    source: Any = None,
    validation: Any = None,
    test: Any = None,
    address: str | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Writes the run's data to `out` with one shortcut taken out. Returns what repair.json holds.

    With `preview` it writes only the page of samples before and after, and returns the plan.
    Give the data again only if it was in memory, or has moved.
    """
    from audit.commands.repair import repair as repaired

    folders, sources = (Location.parse(run), Location.parse(out)), (source, validation, test)
    return repaired(*folders, sources, finding, method, Progress(progress), address, preview)


def load_report(run: str | os.PathLike[str]) -> Report:
    """Opens the run folder `run`."""
    return Report(Location.parse(run))


def _listed(given: Any) -> list[str] | None:
    given = [given] if isinstance(given, str | os.PathLike) else given
    return [os.fspath(one) for one in given] if given else None
