import csv
import json

import numpy as np
import pytest

import audit
from tests.datasets import Loaded, exit_code, noise_images, pairs, write_folders, write_rows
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
    written = (tmp_path / "out" / "train-00000.tsv").read_text().splitlines()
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
    with pytest.raises(audit.InputError, match="Collect 'a' from 'y', and other classes from 'x'"):
        repaired("apart", 0)
    assert list((tmp_path / "apart-out").iterdir()) == []
