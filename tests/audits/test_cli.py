import json
import shutil

from tests.datasets import exit_code, pairs, write_rows


def test_fail_on_follows_the_verdict(tmp_path, capsys):
    rows = [{"body": row["hypothesis"], "y": row["label"]} for row in pairs(300, "label")]
    command = [
        "run",
        write_rows(tmp_path / "a.csv", rows),
        "--out",
        tmp_path / "run",
        "--suite",
        "probes",
    ]
    command += ["--text", "body", "--label", "y"]
    (tmp_path / "a.toml").write_text('[intent]\nallow = ["surface"]')
    command += ["--config", tmp_path / "a.toml"]
    assert exit_code(*command) == 0
    assert "Verdict: suspect" in capsys.readouterr().out
    assert exit_code(*command, "--fail-on", "shortcut") == 0
    assert exit_code(*command, "--fail-on", "suspect") == 1
    write_rows(tmp_path / "a.csv", [row | {"body": f"row {n}"} for n, row in enumerate(rows)])
    assert exit_code(*command, "--fail-on", "shortcut") == 1
    assert "Verdict: inconclusive" in capsys.readouterr().out


def test_report_draws_the_same_page_without_the_stages(image_run, tmp_path, capsys):
    run = shutil.copytree(
        image_run, tmp_path / "run", ignore=shutil.ignore_patterns("stages", "*.html")
    )
    assert exit_code("report", run) == 0
    first = (image_run / "report.html").read_text().replace(str(image_run), str(run))
    assert (run / "report.html").read_text() == first
    assert f"Report: {run}/report.html" in capsys.readouterr().out


def test_a_folder_that_is_no_run_is_left_alone(tmp_path, capsys):
    source = write_rows(tmp_path / "data" / "a.csv", pairs(60))
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "run.json").write_text('{"mine": true}')
    (tmp_path / "link").symlink_to(source.parent)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for out, cause in (
        (tmp_path / "mine", "not a run folder"),
        (source, "not a run folder"),
        (source.parent / "run", "inside the source"),
        (tmp_path / "link" / "run", "inside the source"),
    ):
        assert exit_code("run", source.parent, "--out", out) == 2
        assert cause in capsys.readouterr().err
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_a_newer_format_asks_for_an_upgrade(tmp_path, capsys):
    (tmp_path / "report.json").write_text(json.dumps({"format_version": 99}))
    assert exit_code("report", tmp_path) == 2
    assert "Upgrade" in capsys.readouterr().err
