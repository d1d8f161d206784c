"""The API as a script or a notebook uses it, inside a Ray session of the caller's."""

import html
import runpy
import sys
import threading
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import ray

import audit
from audit import engine
from audit.commands import run as run_command
from audit.data.formats import base, in_memory
from audit.data.sources import open_source
from audit.pipeline.ingest import ingest
from audit.runs.budget import Budget
from audit.runs.executor import Executor
from audit.runs.folder import RunFolder
from audit.runs.progress import Progress
from audit.settings import Settings
from audit.storage import Location
from tests.datasets import Loaded, noise_images, pairs, write_rows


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


def test_a_probes_audit_of_text_and_its_repair_keep_the_rows_off_the_driver(tmp_path, monkeypatch):
    read, read_table = [], Location.read_table
    monkeypatch.setattr(
        Location, "read_table", lambda *given: read.append(given[0].name) or read_table(*given)
    )
    source = write_rows(tmp_path / "rows.csv", pairs(450, "label") + pairs(450, seed=1))
    report = audit.run(source, tmp_path / "run", suite="probes")
    repaired = audit.repair(tmp_path / "run", tmp_path / "repaired")
    assert (report.verdict, repaired["method"], read) == ("shortcut", "thin", [])
    assert len(report.rows_frame()) == 900 and read == ["rows.parquet"]


def test_a_ray_dataset_runs_once_and_only_workers_read_it(tmp_path, monkeypatch):
    images, labels = noise_images(90) / 64 - 2, np.arange(90) % 2

    def counted(batch):
        for number in batch["id"]:
            (tmp_path / f"{number}.seen").touch(exist_ok=False)
        return {"image": images[batch["id"]], "label": labels[batch["id"]]}

    expected = Loaded((images, labels), tmp_path / "plain", side=None)
    monkeypatch.setattr(base, "PIECE_ROWS", 20)
    monkeypatch.setattr(in_memory, "frame_rows", None)
    monkeypatch.setattr(in_memory, "encoded", None)
    dataset = ray.data.range(90, override_num_blocks=9).map_batches(counted)
    settings = Settings(suite="probes", copies={"seek": False})
    source, folder = open_source(dataset, None, None, settings.data), Location.parse(tmp_path / "r")
    with engine.on_ray(None, settings, Progress(False)) as executor:
        run = ingest(source, RunFolder(folder), settings, executor, Budget())
    assert len(run.samples.shards) == 5
    assert run.dataset.fingerprint == expected.run.dataset.fingerprint


def test_ray_starts_while_a_slow_source_is_listed(tmp_path, monkeypatch):
    started = threading.Event()

    def on_ray(_, __, progress):
        started.set()
        return nullcontext(Executor(progress))

    monkeypatch.setattr(engine, "on_ray", on_ray)
    with pytest.raises(audit.InputError, match="does not exist"):
        audit.run(tmp_path / "missing", tmp_path / "run")
    assert not started.is_set()
    monkeypatch.setattr(run_command, "open_source", lambda *_: started.wait(60))
    given = ([tmp_path, None, None], Settings(), Progress(False), None)
    with run_command.opened_beside_ray(*given) as opened:
        assert opened is True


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
