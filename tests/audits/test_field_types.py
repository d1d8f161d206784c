"""A toy type of input, a series of numbers, which the product knows nothing of."""

from types import SimpleNamespace

import numpy as np
import pytest

import audit
from audit.checks.field_types import FIELD_TYPES
from audit.checks.field_types.base import FieldType
from audit.data.features import Feature
from audit.data.index import DIGEST, digest
from audit.data.samples import from_vectors
from audit.data.task import TASKS, Field, Task
from audit.findings.causes import Shown
from audit.findings.views import View, vectors_in
from audit.learning.modality import Modality
from tests.audits.test_audits import by_id
from tests.datasets import write_rows


class Series(Modality):
    def open(self, raw, root):
        for name, cell in zip(raw["id"].to_pylist(), raw["series"].to_pylist(), strict=True):
            values = np.array(cell.split(), np.float32)
            yield SimpleNamespace(id=name, given=values, shape=values.shape)

    def stored(self):
        def columns(items):
            yield np.array([one.given for one in items])
            yield [digest(one.given.tobytes()) for one in items]

        return Feature("series", 1, ("series", DIGEST), columns)


class SeriesType(FieldType):
    units = "readings"

    def modality(self, task, storing):
        return Series()

    def whole(self, run):
        columns, encode = ("series",), vectors_in("series")
        return View("whole", "the series", "clear", "", "vectors", columns, encode, full_input=True)

    def show(self, samples, task, rows, cue):
        series = from_vectors(samples.take(rows, ["series"])[0])
        return [Shown(texts=[[f"starts at {one[0]:.0f}"]]) for one in series]


@pytest.mark.parametrize("planted", [True, False])
def test_a_new_type_of_input_needs_only_its_module(planted, tmp_path, monkeypatch):
    monkeypatch.setitem(FIELD_TYPES, "series", SeriesType())
    preset = Task("series", "series", (Field("series", "series", "examined"),))
    monkeypatch.setitem(TASKS, "series", preset)
    random, rows = np.random.default_rng(0), []
    for number in range(600):
        rising = number % 2
        values = np.arange(8) * (2 * rising - 1) + random.normal(size=8)
        values[0] = 50 * (rising if planted else random.integers(2))
        cell, site = " ".join(map(str, values)), random.choice(["north", "south"])
        rows.append({"series": cell, "site": site, "label": ["falling", "rising"][rising]})
    config = {"custom": {"views": {"start": lambda one: one[0]}}, "data": {"metadata": ["site"]}}
    report = audit.run(write_rows(tmp_path / "a.csv", rows), tmp_path / "run", config=config)

    statuses = {name: one.status for name, one in by_id(report).items()}
    assert statuses["custom:start"] == ("shortcut" if planted else "clear")
    assert statuses["metadata:site"] == statuses["duplicates"] == "clear"
    assert report.verdict == ("shortcut" if planted else "none_found")
    assert report.to_dict()["reference"]["name"] == "a linear model of the readings"
    assert "starts at 50" in (tmp_path / "run" / "report.html").read_text()
