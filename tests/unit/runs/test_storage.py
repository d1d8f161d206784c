"""URIs, failed writes, locks, and credentials."""

import io
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.fs as pafs
import pyarrow.parquet as pq
import pytest

from audit.cli import job_command
from audit.errors import InputError, RunError, without_credentials
from audit.runs.folder import RunFolder
from audit.runs.lock import Lock
from audit.settings import resolve_settings
from audit.storage import Location
from tests.datasets import Loaded, topics, write_rows

FULL_DISK = """
import resource, sys
from audit.storage import Location
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
Location.parse(sys.argv[1]).write_bytes(bytes(1000))
"""
HOLDER = """
import sys
from audit.runs.lock import Lock
from audit.storage import Location
with Lock(Location.parse(sys.argv[1])):
    print(flush=True)
    input()
"""


@pytest.mark.parametrize(
    "name", ["my data", "caf\xe9", "why?", "a?b=c", "take#2", "50% off", "a+b"]
)
def test_a_uri_names_its_whole_path(tmp_path, name):
    (tmp_path / name).write_text("whole")
    assert Location.parse(f"file://{tmp_path}/{name}").read_bytes() == b"whole"
    assert Location.parse((tmp_path / name).as_uri()).read_bytes() == b"whole"


@pytest.mark.parametrize("pattern", ["part-{000..001}.csv", "part-00?.csv"])
def test_a_uri_can_be_a_pattern(tmp_path, pattern):
    for seed, name in enumerate(["000", "001", "100"]):
        write_rows(tmp_path / "my data" / f"part-{name}.csv", topics(20, seed=seed))
    assert len(Loaded(f"file://{tmp_path}/my data/{pattern}", tmp_path / "work").ids) == 40


@pytest.mark.parametrize("options", ["", "?endpoint_override=http://store:9000&scheme=http"])
def test_a_buckets_options_are_told_from_its_path(options):
    with mock.patch("audit.storage.pafs.FileSystem") as arrow:
        arrow.from_uri.return_value = mock.Mock(), ""
        Location.parse(f"s3://id:a+b@bucket/why? #1/{{0..9}}.tar{options}")
    escaped = f"s3://id:a+b@bucket/why%3F%20%231/%7B0..9%7D.tar{options}"
    arrow.from_uri.assert_called_once_with(escaped)


def test_a_write_that_runs_out_of_room_keeps_the_old_file_and_leaves_no_part(tmp_path):
    (tmp_path / "a").write_text("old")
    done = subprocess.run([sys.executable, "-c", FULL_DISK, tmp_path / "a"], capture_output=True)
    assert b"RunError: Cannot write" in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_an_empty_manifest_does_not_mark_a_stage_as_done(tmp_path):
    stage = RunFolder(Location.parse(tmp_path)).stage("a", 1, dict)
    (stage.folder / "manifest.json").write_bytes(b"")
    assert not stage.done()
    stage.commit(None)
    assert stage.done()


def test_a_living_process_holds_the_folder_and_a_killed_one_does_not(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], **pipes) as holder:
        holder.stdout.readline()
        with (
            pytest.raises(InputError, match=f"process {holder.pid}"),
            Lock(Location.parse(tmp_path)),
        ):
            pass
        holder.kill()
    with RunFolder(Location.parse(tmp_path)).claimed():
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]


def test_another_machines_lock_counts_only_while_it_beats(tmp_path, monkeypatch):
    folder = Location.parse(tmp_path)
    machines = iter(range(10**6))
    monkeypatch.setattr("audit.runs.lock._machine", lambda: str(next(machines)))
    with Lock(folder, 0.05), pytest.raises(InputError, match="Another run"), Lock(folder, 0.5):
        pass
    with Lock(folder, 1000) as stalled, Lock(folder, 0.01) as taker:
        taker.require_held()
        with pytest.raises(RunError, match="lost its lock"):
            stalled.require_held()


def test_of_writers_that_start_together_at_most_one_gets_the_folder(tmp_path):
    start, end = threading.Barrier(6), threading.Barrier(6)

    def write(_):
        start.wait()
        try:
            with Lock(Location.parse(tmp_path)):
                end.wait()
                return 1
        except InputError:
            end.wait()
            return 0

    with ThreadPoolExecutor(6) as threads:
        assert sum(threads.map(write, range(6))) <= 1


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("at 's3://id:a/b+c@bucket/x?scheme=http'", "at 's3://bucket/x?scheme=http'"),
        ("abfs://box@host/x?sv=1&sig=abc%3D&sp=r", "abfs://box@host/x?sv=1&sig=&sp=r"),
        ("s3://bucket/a:b@c", "s3://bucket/a:b@c"),
    ],
)
def test_credentials_are_taken_out_of_messages_and_stored_settings(given, shown):
    assert without_credentials(given) == str(InputError(given)) == shown
    stored = json.loads(resolve_settings(outside=[given]).model_dump_json())
    assert stored["text"]["outside"] == [shown]


def test_a_job_has_a_default_folder_that_outlives_it(tmp_path, monkeypatch):
    monkeypatch.setenv("AUDIT_RUNS", "s3://b/runs/?scheme=http")
    assert job_command([]) == ["ladder", "topology", "--out", "s3://b/runs/topology?scheme=http"]
    assert job_command(["--seed", "1", "/a/dev.jsonl.gz"])[-1] == "s3://b/runs/dev?scheme=http"
    assert job_command(["a/", "--out=b"]) == ["run", "a/", "--out=b"]
    with pytest.raises(InputError, match="which Ray deletes"):
        RunFolder(Location.parse(tmp_path / "runtime_resources/working_dir_files/_ray_pkg_1/out"))


@pytest.mark.parametrize("failing", ["write", "read"])
def test_a_failed_upload_keeps_the_old_object(tmp_path, failing):
    class Bucket(pafs.FSSpecHandler):
        def open_output_stream(self, path, metadata):
            if failing == "write":
                raise OSError("503 Slow Down")
            return super().open_output_stream(path, metadata)

        def open_input_stream(self, path):
            return pa.PythonFile(Broken(), mode="r")

    class Broken(io.BytesIO):
        def read(self, *_):
            raise OSError("connection reset")

    (tmp_path / "a").write_text("old")
    file = Location(pafs.PyFileSystem(Bucket(fsspec.filesystem("file"))), str(tmp_path / "a"))
    with pytest.raises((RunError, OSError), match=r"Slow Down|connection reset"):
        file.write_bytes(b"new") if failing == "write" else file.copy_from(file.parent / "b")
    assert (tmp_path / "a").read_text() == "old"


@pytest.mark.parametrize(("row_bytes", "groups"), [(10, 1), (50_000, 17), (300_000, 100)])
def test_some_rows_of_a_table_are_those_of_the_whole(tmp_path, row_bytes, groups):
    random, file = np.random.default_rng(0), Location.parse(tmp_path / "table.parquet")
    values = [random.bytes(row_bytes) for _ in range(100)]
    file.write_table(pa.table({"number": range(100), "value": values}))
    assert pq.ParquetFile(file.path).num_row_groups == groups
    for rows in ([0], [99], [5, 6, 6, 98], range(100), random.permutation(100)[:9]):
        assert file.read_rows("value", np.array(rows)).to_pylist() == [values[at] for at in rows]
