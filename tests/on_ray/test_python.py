"""The API as a script or a notebook uses it, inside a Ray session of the caller's."""

import html
import runpy
import sys
from pathlib import Path

import pandas as pd
import ray

import audit
from audit.storage import Location
from tests.datasets import pairs, write_rows


def test_a_ray_dataset_and_a_data_frame_give_the_same_report(tmp_path):
    rows = [*pairs(300, "label"), {"premise": "a", "hypothesis": "b", "label": "-"}]
    first, second = (
        audit.run(data, tmp_path / str(number), suite="probes", config={"text": {"encoder": ""}})
        for number, data in enumerate((ray.data.from_items(rows), pd.DataFrame(rows)))
    )
    assert ray.is_initialized()
    pd.testing.assert_frame_equal(first.findings_frame(), second.findings_frame())
    assert second.findings_frame().loc["hypothesis_only", "status"] == "shortcut"
    used = second.rows_frame()
    assert used["label"].tolist()[:300] == [row["label"] for row in rows[:300]]
    assert used["skipped"].dropna().to_dict() == {"rows:301": "unlabelled"}
    assert html.escape((tmp_path / "1" / "report.html").read_text()) in second._repr_html_()


def test_a_probes_audit_of_text_keeps_its_rows_off_the_driver(tmp_path, monkeypatch):
    read, read_table = [], Location.read_table
    monkeypatch.setattr(
        Location, "read_table", lambda *given: read.append(given[0].name) or read_table(*given)
    )
    source = write_rows(tmp_path / "rows.csv", pairs(300, "label"))
    report = audit.run(source, tmp_path / "run", suite="probes")
    assert (report.verdict, read) == ("shortcut", [])
    assert len(report.rows_frame()) == 300 and read == ["rows.parquet"]


def test_the_example_of_a_view_a_model_and_a_method_defined_in_a_script(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["custom.py", str(tmp_path)])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "custom.py"), run_name="__main__")
    report = audit.load_report(tmp_path)
    view = report.findings_frame().loc["custom:top edge"]
    assert (view["status"], view["accuracy"]) == ("shortcut", 1)
    assert report.to_dict()["hull"]["methods"] == {"cnn": "custom", "mine": "custom"}
    labels = report.rows_frame()["label"]
    on_mark = [report.hull(name)[0, 3 + int(labels[name])] for name in report.hull_ids]
    assert sum(on_mark) > 0.5 * len(on_mark)
