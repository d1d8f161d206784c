"""Labels that are numbers, and tables of facts beside the data."""

import numpy as np
import pytest
from scipy import stats

import audit
from audit.errors import InputError
from tests.audits.test_audits import by_id
from tests.datasets import Loaded, audit_probes, noise_images, topics, write_folders, write_rows


def essays(count=900, by_length=0.0, scales=(10,), seed=0):
    """A score rests on the share of good words, and `by_length` on their number."""
    random, rows = np.random.default_rng(seed), []
    for number in range(count):
        merit, size, scale = random.random(), random.random(), scales[number % len(scales)]
        kinds = np.where(random.random(int(10 + 30 * size + scale)) < merit, "good", "poor")
        score = scale * ((1 - by_length) * merit + by_length * size)
        text = " ".join(f"{one}{random.integers(100, 300)}" for one in kinds)
        rows.append({"text": text, "score": round(score), "essay_set": f"s{scale}"})
    return rows


@pytest.mark.parametrize("scales", [(20,), (2, 40)])
@pytest.mark.parametrize("by_length", [0, 0.6])
def test_length_is_raised_only_where_it_moves_the_score(tmp_path, scales, by_length):
    """With two scales the longer essays have the higher one, so pooled they always score more."""
    rows = essays(by_length=by_length, scales=scales)
    report = audit_probes(rows, tmp_path, label="score")
    surface = by_id(report)["surface"]
    if not by_length:
        assert report.verdict == "none_found" and abs(surface.correlation) < 0.12
        return
    own = rows[len(scales) - 1 :: len(scales)]
    truth = stats.spearmanr([len(one["text"]) for one in own], [one["score"] for one in own])
    assert surface.status == "suspect"
    assert surface.correlation == pytest.approx(truth.statistic, abs=0.15)


@pytest.mark.parametrize(
    ("column", "values", "target", "classes"),
    [
        ("label", [n / 2 for n in range(2, 11)], None, 3),
        ("label", [n / 2 for n in range(2, 11)], "classes", 9),
        ("age", range(20, 50), None, 3),
        ("label", range(20), None, 20),
        ("rating", range(1, 6), None, 5),
        ("rating", range(1, 6), "number", 3),
    ],
)
def test_which_numbers_are_measurements_is_never_guessed_in_silence(
    tmp_path, column, values, target, classes
):
    rows = [
        {"text": one["text"], column: values[n % len(values)]} for n, one in enumerate(topics(300))
    ]
    read = Loaded(rows, tmp_path, label=column, target=target)
    assert len(read.samples.classes) == classes
    assert target or any("--target" in one for one in read.run.dataset.readings)
    if classes == 3:
        order = np.argsort([one[column] for one in rows])
        assert read.samples.classes == ("low", "middle", "high")
        assert (np.diff(read.samples.labels[order]) >= 0).all()


def test_a_model_that_gives_numbers_is_tested_and_the_data_repaired(tmp_path):
    rows = essays(by_length=0.6, scales=(20,))
    audit_probes(write_rows(tmp_path / "a.csv", rows), tmp_path / "run", label="score")
    scores = {one["text"]: float(one["score"]) for one in rows}
    result = audit.stress(tmp_path / "run", lambda texts: [scores.get(t, 0.0) for t in texts])
    assert result["accuracy"] == 1
    audit.repair(tmp_path / "run", tmp_path / "out", finding="surface", progress=False)
    after = audit.load_report(tmp_path / "out" / "_repair" / "audit")
    before = audit.load_report(tmp_path / "run")
    assert by_id(after)["surface"].correlation < by_id(before)["surface"].correlation - 0.15


@pytest.fixture
def scans(tmp_path):
    """Class folders, and lines about them. The site and the age give the class."""
    random, labels = np.random.default_rng(0), ["ab"[n % 2] for n in range(800)]
    lines = [
        {
            "age": int(random.integers(20, 50)) + 25 * (label == "a"),
            "file": f"{number:04}",
            "site": ("north", "south")[(label == "a") ^ (random.random() < 0.1)],
            "shift": random.choice(["day", "night"]),
            "patient": f"p{number // 4}",
        }
        for number, label in enumerate(labels)
    ]
    return write_folders(tmp_path / "data", noise_images(800), labels), lines


def test_a_table_of_facts_is_joined_to_class_folders(tmp_path, scans):
    folder, lines = scans
    table = write_rows(tmp_path / "facts.csv", lines[:5:-1])
    config = {"data": {"metadata": ["site", "shift"]}}
    read = Loaded(folder, tmp_path, config=config, metadata_file=str(table), group="patient")
    found = read.findings("metadata")
    assert {name: one.status for name, one in found.items()} == {
        "metadata:site": "shortcut",
        "metadata:shift": "clear",
        "metadata:age": "suspect",
    }
    sites = {f"{one['file']}.png": one["site"] for one in lines[6:]}
    assert read.column("metadata:site") == [sites.get(one[2:]) for one in read.ids]
    assert "6 of 800 rows have no line" in " ".join(read.run.dataset.readings)
    assert read.run.dataset.groups == 199 + 6


def test_a_name_in_another_folder_is_not_matched_and_an_ambiguous_one_is_refused(tmp_path, scans):
    folder, lines = scans
    whole = [one | {"file": f"data/a/{one['file']}.png"} for one in lines]
    table = str(write_rows(tmp_path / "facts.csv", whole))
    assert "400 of 800" in " ".join(Loaded(folder, tmp_path, metadata_file=table).index.readings)
    write_rows(tmp_path / "facts.csv", [*lines, lines[0] | {"site": "east"}])
    with pytest.raises(InputError, match="lines that differ for '0000'"):
        Loaded(folder, tmp_path, metadata_file=table)
    write_rows(tmp_path / "facts.csv", [one | {"file": f"x{one['file']}"} for one in lines])
    with pytest.raises(InputError, match="no column holds the samples' ids"):
        Loaded(folder, tmp_path, metadata_file=table)
