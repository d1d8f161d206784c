import csv
import json
import shutil
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest

import audit
from benchmarks.planted import png
from tests.datasets import (
    Loaded,
    audit_probes,
    exit_code,
    items,
    noise_images,
    pairs,
    topics,
    write_folders,
    write_rows,
)
from tests.unit.repairing.test_repairing import half_cued


def after(summary, name):
    return next(one["after"] for one in summary["changes"] if one["id"] == name)


def test_a_decoy_is_masked_in_every_split_and_the_source_is_left_alone(tmp_path, capsys):
    for seed, (split, count) in enumerate({"train": 240, "test": 90}.items()):
        labels, images = np.arange(count) % 3, noise_images(count, 20, seed) // 2
        images[np.arange(count), 8 + labels, 8:14] += 90
        shades = labels if split == "train" else np.random.default_rng(0).integers(3, size=count)
        images[:, 1:5, 1:5] = noise_images(3, 4, 9)[shades] // 2 + 120 + images[:, :4, :4] % 2
        write_folders(tmp_path / "data" / split, images, labels)
    before = {path: path.read_bytes() for path in (tmp_path / "data").rglob("*.png")}
    audit.run(tmp_path / "data", tmp_path / "run", suite="probes")
    assert exit_code("repair", tmp_path / "run", "--out", tmp_path / "out") == 0
    assert "Repaired marks by mask" in capsys.readouterr().out
    summary = json.loads((tmp_path / "out" / "_repair" / "repair.json").read_text())
    fresh = audit.load_report(tmp_path / "out" / "_repair" / "audit").to_dict()
    assert fresh["verdict"] != "shortcut" and not any(one["stamped"] for one in fresh["marks"])
    assert summary["rows_after"] == summary["rows_before"] == dict.fromkeys("012", 80)
    assert summary["misled_after"]["accuracy"] > summary["misled_before"]["accuracy"] + 0.3
    assert "Nothing was gained" not in summary["outcome"]
    misleading = list((tmp_path / "out" / "_repair" / "misleading").rglob("*.png"))
    assert len(misleading) == summary["misleading_rows"] == (shades != labels).sum()

    repaired = Loaded(tmp_path / "out", tmp_path / "w", side=20)
    varying = np.array(repaired.column("pixels")).reshape(330, 20, 20, 3).std(axis=0).all(axis=2)
    assert not varying[1:5, 1:5].any() and (~varying).sum() == 16
    assert before == {path: path.read_bytes() for path in (tmp_path / "data").rglob("*.png")}
    assert exit_code("repair", tmp_path / "run", "--out", tmp_path / "out") == 2


def test_pairs_are_filtered_to_chance(tmp_path):
    source = write_rows(tmp_path / "a.tsv", half_cued())
    test = write_rows(tmp_path / "b.jsonl", pairs(300, "random", seed=1))
    audit.run(source, tmp_path / "run", test=test, suite="probes")
    summary = audit.repair(tmp_path / "run", tmp_path / "out")
    assert (summary["finding"], summary["method"]) == ("hypothesis_only", "thin")
    assert after(summary, "hypothesis_only")["strength"] == pytest.approx(0, abs=0.08)
    with open(tmp_path / "out" / "_repair" / "rows.csv", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))[:3000]
    kept = np.array([row["kept"] == "True" for row in rows])
    giveaway = np.array([float(row["hypothesis_only"]) for row in rows])
    assert kept.sum() == sum(summary["rows_after"].values()) >= 1500
    assert giveaway[~kept].mean() > giveaway[kept].mean() + 0.05
    lines = source.read_text().splitlines()
    written = (tmp_path / "out" / "train" / "a.tsv").read_text().splitlines()
    assert written == [lines[0], *np.array(lines[1:])[kept]]

    write_rows(source, half_cued()[1:])
    with pytest.raises(audit.InputError, match="The data is not what"):
        audit.repair(tmp_path / "run", tmp_path / "other")


def test_a_site_is_weighted_away_unless_a_class_has_it_alone(tmp_path):
    def repaired(name, exceptions):
        rows = [
            {
                "text": f"row {n}",
                "label": "ab"[n % 2],
                "site": "xy"[n % 2 ^ (n // 2 % 5 < exceptions)],
            }
            for n in range(1500)
        ]
        audit.run(rows, tmp_path / name, suite="probes", config={"data": {"metadata": ["site"]}})
        return audit.repair(
            tmp_path / name, tmp_path / f"{name}-out", source=rows, finding="metadata:site"
        )

    summary = repaired("mixed", 1)
    assert (
        summary["method"] == "weights" and abs(after(summary, "metadata:site")["strength"]) < 0.15
    )
    # The draw that is audited has used the weights up. Left in, they could give the label away.
    for folder, has_weights in (("mixed-out", True), ("mixed-out/_repair/drawn", False)):
        (file,) = (tmp_path / folder).glob("*.parquet")
        assert ("weight" in pq.read_schema(file).names) == has_weights
    with pytest.raises(audit.InputError, match="Collect 'a' from 'y', and other classes from 'x'"):
        repaired("apart", 0)
    assert list((tmp_path / "apart-out").iterdir()) == []


def test_a_giveaway_is_stripped_from_every_row_with_the_one_behind_it(tmp_path, page):
    rows = topics(600, "(Wire) <b>{}!".format)
    audit_probes(write_rows(tmp_path / "a.csv", rows), tmp_path / "run")
    assert exit_code("repair", tmp_path / "run", "--out", tmp_path / "out", "--preview") == 0
    (only,) = (one for one in (tmp_path / "out").rglob("*") if one.is_file())
    page.goto(only.as_uri())
    assert (
        "(Wire) <b>" in page.locator("mark").first.inner_text()
        and not page.locator("td p b").count()
    )
    summary = audit.repair(tmp_path / "run", tmp_path / "out")
    assert (summary["method"], summary["repaired"], only.exists()) == ("strip", True, True)
    with open(tmp_path / "out" / "a.csv") as file:
        assert list(csv.DictReader(file)) == topics(600)


def test_a_repair_says_what_is_left(tmp_path):
    audit_probes(rows := topics(600, lambda text: f"(Wire) {text} {text}"), tmp_path / "run")
    summary = audit.repair(tmp_path / "run", tmp_path / "out", source=rows)
    assert not summary["repaired"] and "finds surface (still suspect" in summary["outcome"]


@pytest.mark.parametrize("written", [str, list])
def test_options_are_shuffled_with_their_answers(tmp_path, written):
    rows = [row | {"answer": written("C")} for row in items(400)]
    audit_probes(write_rows(tmp_path / "a.jsonl", rows), tmp_path / "run")
    assert audit.repair(tmp_path / "run", tmp_path / "out")["method"] == "shuffle"
    new = list(map(json.loads, (tmp_path / "out" / "a.jsonl").read_text().splitlines()))
    for row, moved in zip(rows, new, strict=True):
        assert sorted(row["choices"]) == sorted(moved["choices"])
        assert moved["choices"]["ABCD".index(moved["answer"][0])] == row["choices"][2]
    assert all(70 < [one["answer"] for one in new].count(written(mark)) < 130 for mark in "ABCD")


@pytest.mark.parametrize("method", ["deduplicate", "resplit"])
@pytest.mark.parametrize("in_a_column", [False, True])
def test_a_leak_is_repaired_in_a_benchmark_without_a_training_split(tmp_path, in_a_column, method):
    splits = {"dev": pairs(300), "test": pairs(300)[:60] + pairs(240, seed=1)}
    for name, rows in splits.items():
        own = [one | {"split": name} for one in rows] if in_a_column else rows
        write_rows(
            tmp_path / "data" / f"{'ab'[name == 'test'] if in_a_column else name}.jsonl", own
        )
    audit_probes(tmp_path / "data", tmp_path / "run")
    done = audit.repair(tmp_path / "run", tmp_path / "out", method=method, progress=False)
    dataset = audit_probes(tmp_path / "out", tmp_path / "again").to_dict()["dataset"]
    assert done["repaired"] and "validation" not in dataset["roles"]
    assert dataset["roles"]["test"] == pytest.approx(270, abs=45)
    assert dataset["rows"] == pytest.approx(600 if method == "resplit" else 540, abs=5)


def test_the_answers_to_one_question_stay_or_go_together(tmp_path):
    rows = [
        {
            "premise": f"q{n}",
            "hypothesis": text + " indeed" * (label != (n % 10 < 3)),
            "label": label,
        }
        for n, item in enumerate(items(600, 2))
        for label, text in enumerate(item["choices"])
    ]
    audit_probes(write_rows(tmp_path / "a.jsonl", rows), tmp_path / "run")
    audit.repair(tmp_path / "run", tmp_path / "out", finding="hypothesis_only")
    kept = list(map(json.loads, (tmp_path / "out" / "a.jsonl").read_text().splitlines()))
    assert set(Counter(one["premise"] for one in kept).values()) == {2}
    assert np.mean([("indeed" in one["hypothesis"]) == one["label"] for one in kept]) < 0.65


@pytest.mark.parametrize("agreement", [0.9, 1])
def test_an_edit_that_would_paint_over_the_subject_is_not_made(tmp_path, agreement):
    """Scans that fill the frame, with a light rim on one class."""
    labels, images = np.arange(300) % 2, noise_images(300, 24) // 2 + 40
    rimmed = labels ^ (np.random.default_rng(0).random(300) > agreement) == 1
    images[np.ix_(rimmed, *[[0, 1, 2, -3, -2, -1]] * 2)] += 80
    write_folders(tmp_path / "data", images, labels)
    audit_probes(tmp_path / "data", tmp_path / "run")
    if agreement == 1:
        with pytest.raises(audit.InputError, match=r"over 3% of the subject.*data.object_mask"):
            audit.repair(tmp_path / "run", tmp_path / "out", finding="border")
        assert [one.name for one in (tmp_path / "out").rglob("*.*")] == ["preview.html"]
        return
    summary = audit.repair(tmp_path / "run", tmp_path / "out", finding="border")
    assert summary["method"] == "weights" and "spare the task" in summary["warnings"][-1]
    for file in (tmp_path / "out").glob("[01]/*"):
        assert file.read_bytes() == (tmp_path / "data" / file.parent.name / file.name).read_bytes()


def test_backgrounds_are_masked_around_the_given_boxes(tmp_path):
    labels, images = np.arange(300) % 2, noise_images(300, 32) // 8
    images += 150 * (labels ^ (np.arange(300) % 22 < 2)).astype(np.uint8)[:, None, None, None]
    images[:, 12:20, 12:20] = (
        noise_images(300, 8, 1) // 4 + 150 * np.eye(3, dtype=np.uint8)[labels, None, None]
    )
    rows = [
        {"image": one, "label": n, "box": "12 12 20 20"}
        for one, n in zip(images, labels, strict=True)
    ]
    audit_probes(rows, tmp_path / "run", config={"data": {"object_box": "box"}})
    given = {"source": rows, "finding": "background", "method": "mask"}
    assert audit.repair(tmp_path / "run", tmp_path / "out", **given)["subject_altered"] == 0
    new = Loaded(tmp_path / "out", tmp_path / "w", side=32)
    pixels = np.array(new.column("pixels")).reshape(-1, 32, 32, 3)
    assert {one[12:20, 12:20].tobytes() for one in pixels.astype(np.uint8)} <= {
        one[12:20, 12:20].tobytes() for one in images
    }
    pixels[:, 12:20, 12:20] = pixels[0, 0, 0]
    assert (pixels == pixels[0, 0, 0]).all()


def files_in(folder):
    return {one: one.read_bytes() for one in folder.rglob("*") if one.is_file()}


def test_a_repair_never_clears_a_folder_for_its_manifest(tmp_path):
    audit_probes(write_rows(tmp_path / "a.csv", topics(300, "(Wire) {}".format)), tmp_path / "run")
    audit.repair(tmp_path / "run", out := tmp_path / "out")
    shutil.rmtree(out / "_repair")
    shutil.copy(tmp_path / "a.csv", out)
    audit_probes(out / "a.csv", tmp_path / "again")
    before = files_in(out)
    for run, message in (("again", "holds the source"), ("run", "is in use")):
        with pytest.raises(audit.InputError, match=message):
            audit.repair(tmp_path / run, out, preview=True)
    assert files_in(out) == before


def test_an_interrupted_repair_is_taken_up_unless_other_files_have_come(tmp_path, monkeypatch):
    for name, rows in (("run", 300), ("other", 302)):
        source = write_rows(tmp_path / name / "data" / "a.csv", topics(rows, "(Wire) {}".format))
        audit_probes(source, tmp_path / name / "run")
    run, out = tmp_path / "run" / "run", tmp_path / "out"
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr("audit.commands.repair.run_audit", None)
        audit.repair(run, out)
    with pytest.raises(audit.InputError, match="is in use"):
        audit.repair(tmp_path / "other" / "run", out)
    (out / "notes.txt").write_text("Mine")
    before = files_in(out)
    with pytest.raises(audit.InputError, match="is in use"):
        audit.repair(run, out)
    assert files_in(out) == before and out / "a.csv" in before
    (out / "notes.txt").unlink()
    assert audit.repair(run, out)["repaired"]


def test_what_is_made_from_a_private_run_is_private(tmp_path, capsys):
    source = write_rows(tmp_path / "a.csv", topics(300, "(Signed Okafor) {}".format))
    audit_probes(source, tmp_path / "run", private=True)
    assert exit_code("repair", tmp_path / "run", "--out", out := tmp_path / "out") == 0
    assert "Okafor" not in "".join(capsys.readouterr())
    assert not [file for file, content in files_in(out).items() if b"Okafor" in content]
    assert "the cat" not in (out / "_repair" / "preview.html").read_text()
    assert audit_probes(out, tmp_path / "again").to_dict()["settings"]["report"]["private"]


def test_groups_and_a_column_of_weights_outlast_a_repair(tmp_path):
    rows = []
    for n, image in enumerate(noise_images(300, 20)):
        name, large = f"images/patient{n // 3}_scan{n % 3}.png", n // 3 % 2 != (n // 6 % 10 == 0)
        (tmp_path / "data" / "images").mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_bytes(png(image if large else image[:16, :16]))
        rows.append({"image": name, "label": str(n // 3 % 2), "weight": f"{55 + n % 7}.50"})
    config = {"data": {"group_pattern": r"patient(\d+)"}}
    audit_probes(
        write_rows(tmp_path / "data" / "metadata.csv", rows), tmp_path / "run", config=config
    )
    summary = audit.repair(tmp_path / "run", out := tmp_path / "out", finding="size")
    with open(out / "metadata.csv") as file:
        written = list(csv.DictReader(file))
    assert len({row.pop("weight_2") for row in written}) > 1
    assert all(row in rows for row in written) and len(written) == sum(
        summary["rows_after"].values()
    )
    assert Loaded(out, tmp_path / "w", config=config).run.dataset.groups == len(written) / 3
