"""The plain worker processes of a small audit, and when Ray is taken instead."""

import os
import signal
import time
import uuid
from contextlib import closing

import psutil
import pytest

from audit import engine
from audit.data.sources import open_source
from audit.engine import machine
from audit.engine.local import LocalExecutor
from audit.errors import InputError, RunError
from audit.runs.executor import Flow
from audit.runs.progress import Progress
from audit.settings import Settings, resolve_settings
from benchmarks.planted import digits, stamped
from tests.datasets import audit_probes, noise_images, pairs, write_folders, write_rows

NEEDS_RAY = engine.needs_ray  # before the tests' own executor replaces it


@pytest.fixture
def workers():
    with closing(LocalExecutor(Progress(False), 2)) as own:
        yield own


@pytest.mark.parametrize("kind", ["pairs", "images"])
def test_plain_processes_give_what_one_process_gives(tmp_path, monkeypatch, kind):
    images, labels = (one[:700] for one in digits())
    source = (
        write_rows(tmp_path / "a.csv", pairs(400, "label"))
        if kind == "pairs"
        else write_folders(tmp_path / "data", stamped(images, labels % 2), labels % 2)
    )
    config = {"text": {"encoder": ""}, "photos": {"encoder": ""}}
    expected = audit_probes(source, tmp_path / "one", config=config)
    before = psutil.Process().children()
    monkeypatch.setattr(engine, "needs_ray", lambda *_: False)
    found = audit_probes(source, tmp_path / "many", config=config)
    assert found.verdict == "shortcut" and found.to_dict() == expected.to_dict()
    assert found.evidence().equals(expected.evidence())
    assert psutil.Process().children() == before


def test_results_keep_their_order_whatever_the_work_prints(workers):
    def slow_first(number):
        time.sleep(0.3 * (number == 0))
        os.write(1, b"noise")
        return number**2

    assert workers.map(slow_first, [(n,) for n in range(9)], "") == [n**2 for n in range(9)]


def test_a_worker_loads_a_model_once(workers):
    flow = Flow([(n,) for n in range(12)], lambda model, n: (os.getpid(), model), model=uuid.uuid4)
    held = set(workers.stream(flow, ""))
    assert len(held) == len({pid for pid, _ in held}) <= 2


def test_faults_reach_the_caller(workers):
    def refuse():
        raise InputError("bad row")

    with pytest.raises(InputError, match=r"^bad row$"):
        workers.call(refuse)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        workers.call(lambda: 1 / 0)
    assert workers.call(sum, [1, 2]) == 3
    with pytest.raises(RunError, match="ended with -9"):
        workers.call(lambda: os.kill(os.getpid(), signal.SIGKILL))


def test_ray_is_for_the_suite_a_cluster_a_gpu_and_a_large_source(tmp_path, monkeypatch):
    def needs(source, address=None, **config):
        opened = open_source(source, None, None, Settings().data)
        return NEEDS_RAY(opened, address, resolve_settings({"suite": "probes"} | config))

    monkeypatch.setattr(machine, "_PCI_DEVICES", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    table = write_rows(tmp_path / "a.csv", pairs(60))
    folder = write_folders(tmp_path / "data", noise_images(20), "ab" * 10)
    assert not needs(table) and not needs(folder) and not needs(pairs(60))
    assert needs(table, "local") and needs(table, suite="small")
    assert needs(table, resources={"gpus": 1})
    (tmp_path / "nvidia-smi").touch(0o755)
    assert needs(folder) and not needs(folder, resources={"gpus": 0}) and not needs(table)
    (tmp_path / "nvidia-smi").unlink()
    (manifest := tmp_path / "images.csv").write_text("image,label\n" + "12/123456.png,3\n" * 10**5)
    assert needs(manifest)
    monkeypatch.setattr(engine, "_SMALL_FILES", 19)
    monkeypatch.setattr(engine, "_SMALL_BYTES", table.stat().st_size - 1)
    assert needs(table) and needs(folder)
