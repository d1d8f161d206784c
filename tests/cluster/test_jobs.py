"""Jobs on a head without CPUs and two workers, against the same audit without Ray."""

import re

import pyarrow.fs as pafs
import pytest

import audit
from audit.cli import job
from benchmarks.in_process import in_process
from benchmarks.planted import digits, stamped
from tests.cluster.conftest import new_cluster
from tests.cluster.servers import ACCESS_KEY, HEAD, ROOT, S3, SECRET_KEY
from tests.datasets import pairs, write_folders, write_rows

PLAIN_LINE = re.compile(
    r"[\w ]+: (started|already done|done in .*|\d+%, about .* left)|So far.*|  shortcut: .*"
)
FACTORY = """
from torch import nn

def build(classes):
    return nn.Sequential(nn.Conv2d(3, 8, 3, 2), nn.ReLU(), nn.Flatten(), nn.Linear(1352, classes))
"""


@pytest.fixture(scope="module")
def running(bucket):
    with new_cluster() as cluster:
        cluster.start_head()
        yield cluster


@pytest.fixture
def cluster(running):
    while len(running.workers) < 2:
        running.add_worker()
    return running


def assert_same_findings(run, expected):
    first, second = (audit.load_report(one) for one in (run, expected))
    assert first.verdict == second.verdict and first.hull_ids == second.hull_ids != []
    assert first.to_dict()["dataset"] == second.to_dict()["dataset"]
    assert {one.id: (one.status, one.accuracy) for one in first.findings} == {
        one.id: (one.status, pytest.approx(one.accuracy, abs=0.01)) for one in second.findings
    }


def files(bucket, folder, ending=""):
    listed = bucket.get_file_info(pafs.FileSelector(folder, True, True))
    return {one.path: one.mtime_ns for one in listed if one.is_file and one.path.endswith(ending)}


def test_text_on_s3_with_keys_in_the_uri(cluster, bucket, tmp_path):
    source = write_rows(tmp_path / "pairs.jsonl", pairs(900, "label"))
    config = "tests/cluster/text.toml"
    outside = write_rows(tmp_path / "outside.jsonl", pairs(60, "label", seed=1))
    for file in (source, outside):
        pafs.copy_files(str(file), f"bucket/{file.name}", destination_filesystem=bucket)

    def uri(name):
        return f"s3://{ACCESS_KEY}:{SECRET_KEY}@bucket/{name}?scheme=http&endpoint_override={S3}"

    flags = ["--out", uri("text"), "--outside", uri("outside.jsonl"), "--config", config]
    submitted = cluster.submit(uri("pairs.jsonl"), *flags)
    submitted.wait_for_line("Training models: started")
    during = [bucket.open_input_stream(one).read() for one in files(bucket, "bucket/text", "json")]
    cluster.workers[0].wait_until("a trial", lambda: cluster.workers[0].running("ray::Implicit"))
    assert not cluster.head.running("ray::Implicit")
    assert submitted.finish() == 0, submitted.text
    with in_process():
        audit.run(source, tmp_path / "run", outside=[outside], config=ROOT / config)
    assert_same_findings("s3://bucket/text", tmp_path / "run")

    # Ray prints the command line before the audit starts.
    log = submitted.text[submitted.text.index("Checking the workers") :]
    assert all(
        map(PLAIN_LINE.fullmatch, log[: log.index("How the data was read")].strip().splitlines())
    ), log
    stored = [bucket.open_input_stream(one).read() for one in files(bucket, "bucket/text")]
    for content in (log.encode(), *during, *stored):
        assert SECRET_KEY.encode() not in content and ACCESS_KEY.encode() not in content


def test_nodes_lost_in_generation_search_and_attribution(cluster, bucket, tmp_path):
    (tmp_path / "a.toml").write_text(
        "copies.seek = false\nhull.rows = 300\nsearch.epochs = 12\nsearch.models = [\n"
        '{name = "cnn", learning_rates = [0.005]}, {name = "mixer", learning_rates = [0.005]}]'
    )
    flags = ["--candidates=1000000", "--keep=2500", f"--config={tmp_path}/a.toml"]
    submitted = cluster.submit(*flags, "--out", "s3://bucket/topology")

    def lose_a_node(stage, title, ready=lambda: True):
        submitted.wait_for_line(f"{stage}: started")
        submitted.wait_until(f"progress in {stage}", ready)
        busy = submitted.wait_until(title, lambda: [w for w in cluster.workers if w.running(title)])
        cluster.lose(busy[0])
        assert f"{stage}: done" not in submitted.text

    lose_a_node("Scoring candidates for level 0", "ray::MapBatches")
    cluster.add_worker()
    stages = "bucket/topology/stages"
    lose_a_node(
        "Training models",
        "ray::Implicit",
        lambda: len(files(bucket, stages, "checkpoint.safetensors")) == 2,
    )
    finished = files(bucket, stages, "manifest.json")
    cluster.add_worker()
    lose_a_node("Finding the hull", "ray::_Worker.call")  # this one is not replaced
    assert submitted.finish() == 0, submitted.text

    with in_process(), pytest.raises(SystemExit, match="0"):
        job([*flags, "--out", str(tmp_path / "run")])
    assert_same_findings("s3://bucket/topology", tmp_path / "run")
    assert len(finished) > 10 and finished.items() <= files(bucket, stages).items()
    trials, undisturbed = (
        audit.load_report(run).to_dict()["search"]
        for run in ("s3://bucket/topology", tmp_path / "run")
    )
    assert sum(bool(one["resumed_after"]) for one in trials) == 1
    assert [one["curve"] for one in trials] == [one["curve"] for one in undisturbed]


def test_a_killed_driver_resumes_and_a_second_is_refused(cluster, bucket, tmp_path):
    images, labels = digits()
    source = write_folders(tmp_path / "digits", stamped(images, labels)[:600], labels[:600])
    pafs.copy_files(str(source), "bucket/digits", destination_filesystem=bucket)
    (cluster.disk / "mine.py").write_text(FACTORY)  # only the head has it
    (tmp_path / "a.toml").write_text(
        "hull.rows = 50\n"
        'search.models = [{name = "cnn", learning_rates = [0.005, 0.01]},\n'
        f'{{name = "mine", factory = "{cluster.disk}/mine.py:build", learning_rates = [0.01]}}]'
    )
    arguments = ["s3://bucket/digits", "--out=s3://bucket/images", f"--config={tmp_path}/a.toml"]
    first = cluster.submit(*arguments)
    first.wait_for_line("Preparing samples: started")
    rival = cluster.command("run", *arguments, "--address", HEAD)
    assert rival.finish() == 2 and "Another run is writing" in rival.text

    def trials():
        return [one for one in files(bucket, "bucket/images", "manifest.json") if "trial" in one]

    first.wait_until("a finished trial", trials)
    for driver in cluster.head.running("full_audit.py"):
        driver.kill()
    assert first.finish() != 0
    finished = files(bucket, "bucket/images", "manifest.json")
    assert not files(bucket, "bucket/images", "report.json")
    assert any("/.lock-" in one for one in files(bucket, "bucket/images"))

    second = cluster.submit(*arguments)
    assert second.finish() == 0, second.text
    assert finished.items() <= files(bucket, "bucket/images").items()
    with in_process():
        audit.run(source, tmp_path / "run", config=tmp_path / "a.toml")
    assert_same_findings("s3://bucket/images", tmp_path / "run")


@pytest.mark.parametrize(
    ("source", "out", "settings", "message"),
    [
        ("{shared}", "{disk}/run", "", "cannot see {disk}/run. Use a bucket"),
        ("{disk}/a.csv", "s3://bucket/no", "", "cannot see {disk}/a.csv"),
        ("{shared}", "s3://bucket/no", "resources.gpus = 1", "no node has a GPU"),
        (
            "{shared}",
            "s3://bucket/no",
            'search.models = [{name = "bag", workers = 3}]',
            "3 workers",
        ),
    ],
)
def test_what_cannot_work_is_refused_early(cluster, tmp_path, source, out, settings, message):
    names = {"disk": cluster.disk, "shared": write_rows(tmp_path / "a.csv", pairs(60))}
    write_rows(cluster.disk / "a.csv", pairs(60))
    (tmp_path / "a.toml").write_text(f"text.paraphrase_rows = 0\n{settings}")
    flags = ["--out", out.format(**names), "--address", HEAD, "--config", tmp_path / "a.toml"]
    done = cluster.command("run", source.format(**names), *flags)
    assert done.finish() == 2, done.text
    assert message.format(**names) in done.text and "Reading" not in done.text


def test_wrong_keys_and_missing_models_are_named_without_a_cluster(bucket, tmp_path):
    source = write_rows(tmp_path / "a.csv", pairs(60))
    with pytest.raises(audit.InputError, match="s3://bucket/run") as refused:
        audit.run(source, f"s3://someone:hunter2@bucket/run?scheme=http&endpoint_override={S3}")
    assert "hunter2" not in str(refused.value)
    with pytest.raises(audit.InputError, match=r"bert-base-uncased.*distilbert.*roberta.*fetch"):
        audit.run(source, tmp_path / "run", suite="paper")
    assert not (tmp_path / "run").exists()
