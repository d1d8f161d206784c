"""No command deletes or overwrites a file that it did not write."""

import json
import shutil

import pytest

import audit
from audit.commands.ladder import own_levels
from audit.runs.executor import Executor
from audit.runs.folder import RunFolder
from audit.storage import Location
from tests.audits.test_formats import FORMAT_1
from tests.audits.test_ladder import GENERATOR, generate
from tests.datasets import audit_probes, exit_code, pairs, topics, write_rows

MINE = "my own"


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(MINE)
    return [folder / name for name in names]


def are_intact(files):
    return [one.read_text() for one in files] == [MINE] * len(files)


def test_a_run_replaces_its_own_outputs_and_no_others(tmp_path):
    run, marked = tmp_path / "run", topics(100, "(Wire) {}".format)
    several = [
        row | {"label": [row["label"], *["c"] * (n % 4 < 2)]} for n, row in enumerate(marked)
    ]
    audit_probes(several, run)
    first, second = sorted((run / "labels").iterdir())
    names = ["labels/mine.csv", "labels/old/a.txt", "marks.csv", "stress/hard.jsonl"]
    mine = put(run, *names, "private.json", ".lock-notes", "a.partial") + put(first, "notes.txt")
    source = write_rows(run / "labels" / "rows.csv", marked)

    (taken,) = put(run, "cues.csv")
    with pytest.raises(audit.InputError, match=r"cues\.csv is in the way"):
        audit_probes(source, run)
    assert are_intact([taken]) and audit.load_report(second).verdict == "shortcut"
    taken.unlink()

    assert audit_probes(source, run).verdict == "shortcut"
    assert are_intact(mine) and source.exists() and not second.exists()
    assert sorted(one.name for one in first.iterdir()) == ["notes.txt", "run.json"]
    with pytest.raises(audit.InputError, match="would replace its own source"):
        audit_probes(run / "cues.csv", run, text="cue")
    audit_probes(several, run)
    assert are_intact(mine) and not taken.exists() and (first / "report.json").exists()


def test_a_run_that_listed_no_outputs_is_replaced_by_what_its_report_shows(tmp_path):
    run = shutil.copytree(FORMAT_1 / "pairs", tmp_path / "run")
    mine = put(run, "marks.csv", "labels/a.txt")
    audit_probes(topics(100), run)
    assert are_intact(mine) and not (run / "hull.parquet").exists()
    assert "cues.csv" in json.loads((run / "run.json").read_text())["outputs"]


@pytest.mark.parametrize("name", ["summary.md", "report.html"])
def test_a_report_is_not_drawn_over_another_page(tmp_path, name):
    shutil.copy(FORMAT_1 / "gated" / "report.json", tmp_path)
    (mine,) = put(tmp_path, name)
    assert exit_code("report", tmp_path) == 2 and are_intact([mine])
    mine.unlink()
    assert exit_code("report", tmp_path) == exit_code("report", tmp_path) == 0


@pytest.mark.parametrize("name", ["download.partial", ".lock-notes"])
def test_a_folder_is_not_empty_for_names_like_the_tools_own(tmp_path, name):
    put(tmp_path, name)
    with pytest.raises(audit.InputError, match="is not a run folder"):
        RunFolder(Location.parse(tmp_path))


def test_generate_takes_no_name_that_is_in_use_and_removes_no_folder(tmp_path):
    out = shutil.copytree(FORMAT_1 / "topology", tmp_path / "out")
    manifest = json.loads((out / ".manifest.json").read_text())
    listed = {"files": [*manifest["files"], "..", "notes"]}
    (out / ".manifest.json").write_text(json.dumps(manifest | listed))
    mine = put(out, "train-00001.parquet", "notes/a.txt")
    assert generate(out, "--candidates", 1000, "--keep", 1000) == 2
    assert generate(out, "--candidates", 10, "--keep", 10, "--seed", 7) == 0
    assert are_intact(mine)


def test_a_changed_generator_replaces_only_the_files_that_it_wrote(tmp_path):
    def make(name, code):
        (tmp_path / name).write_text(code)
        own_levels(f"{tmp_path / name}:make", 0)(0, Location.parse(level))

    level, other = tmp_path / "levels" / "0", GENERATOR.replace("rows.csv", "new.csv")
    linked = put(tmp_path / "data", "a.txt")
    make("a.py", f"{GENERATOR}    Path(folder, 'link').symlink_to({str(tmp_path / 'data')!r})")
    (mine,) = put(level, "notes.txt")
    with pytest.raises(audit.InputError, match=r"notes\.txt is in the way"):
        make("b.py", other)
    assert are_intact([mine]) and (level / "rows.csv").exists()
    mine.unlink()
    make("b.py", other)
    assert [one.name for one in level.iterdir()] == ["new.csv"] and are_intact(linked)


def test_inspect_leaves_a_file_alone(tmp_path):
    (mine,) = put(tmp_path, "audit.toml")
    source = write_rows(tmp_path / "a.csv", topics(40))
    assert exit_code("inspect", source, "--out", mine) == 0 and are_intact([mine])


@pytest.mark.parametrize(("cue", "verdict"), [("label", "shortcut"), (None, "inconclusive")])
def test_an_early_page_is_drawn_before_training_and_is_no_finished_run(
    tmp_path, monkeypatch, cue, verdict
):
    def interrupt(*_):
        raise KeyboardInterrupt

    rows, config = pairs(600, cue), {"search": {"models": ["bag"]}}
    monkeypatch.setattr(Executor, "train", interrupt)
    with pytest.raises(KeyboardInterrupt):
        audit.run(rows, tmp_path, config=config)
    early = (tmp_path / "report.html").read_text()
    assert "This is an early report" in early and f": {verdict}</title>" in early
    assert "For a paper" not in early and not (tmp_path / "report.json").exists()

    audit.run(rows, tmp_path, suite="probes")
    finished = (tmp_path / "report.html").read_text()
    with pytest.raises(KeyboardInterrupt):
        audit.run(rows, tmp_path, config=config)
    assert "early report" not in finished == (tmp_path / "report.html").read_text()
