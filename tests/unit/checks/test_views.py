"""Each view against a cue planted by label, and the same cue dealt at random."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from tests.datasets import Loaded, noise_images, pairs, write_folders, write_rows

ROWS = 240
ALARMS = ("shortcut", "suspect")


def scenes(count=ROWS):
    """A bright textured object on a dark ground."""
    images = noise_images(count, 32) // 8 + 40
    images[:, 8:24, 8:24] = noise_images(count, 16, seed=1) // 2 + 100
    return images


def paint_corner(image):
    image[:3, :3] = 200
    return image


def add_noise(image):
    return (image + np.random.default_rng(int(image.sum())).normal(0, 12, image.shape)).clip(0, 255)


IMAGE_CUES = {
    "border": (paint_corner, "shortcut"),
    "size": (lambda image: image[:, :30], "shortcut"),
    "brightness": (lambda image: image + 20, "suspect"),
    "colour": (lambda image: image + np.array([12, 0, -12]), "suspect"),
    "sharpness": (lambda image: ndimage.gaussian_filter(image, (1, 1, 0)), "suspect"),
    "noise": (add_noise, "suspect"),
}


@pytest.mark.parametrize("check", IMAGE_CUES)
def test_an_image_cue_is_found_and_its_control_is_not(tmp_path, check):
    plant, status = IMAGE_CUES[check]
    labels = np.arange(ROWS) % 2
    images = [
        plant(one).astype(np.uint8) if cue else one
        for one, cue in zip(scenes(), labels, strict=True)
    ]
    dealt = np.random.default_rng(0).permutation(labels)
    found = Loaded(write_folders(tmp_path / "a", images, labels), tmp_path / "wa").findings(check)
    control = Loaded(write_folders(tmp_path / "b", images, dealt), tmp_path / "wb").findings(check)
    assert found[check].status == status
    assert found[check].accuracy > 0.95
    assert control[check].status not in ALARMS


def test_jpeg_quality_by_class_is_a_file_shortcut_but_file_length_is_not(tmp_path):
    for number, image in enumerate(scenes()):
        label = number % 2
        for folder, quality in (("quality", 70 + 20 * label), ("length", 80)):
            (tmp_path / folder / str(label)).mkdir(parents=True, exist_ok=True)
            shown = Image.fromarray(image // (1 + 9 * label))
            shown.save(tmp_path / folder / str(label) / f"{number}.jpg", quality=quality)
    for folder, status in (("quality", "shortcut"), ("length", "clear")):
        findings = Loaded(tmp_path / folder, tmp_path / f"w{folder}").findings("file_metadata")
        assert findings["file_metadata"].status == status


def test_corners_of_a_texture_are_not_taken_for_background(tmp_path):
    labels = np.arange(ROWS) % 2
    images = noise_images(ROWS, 32) // 4 + (100 * labels[:, None, None, None]).astype(np.uint8)
    root = write_folders(tmp_path / "a", images, labels)
    border = Loaded(root, tmp_path / "w").findings("border")["border"]
    assert (border.status, border.accuracy) == ("suspect", 1)
    assert "may show the object" in border.summary

    intent = {"intent": {"rule_out": ["border", "linear"], "allow": ["brightness"]}}
    findings = Loaded(root, tmp_path / "w", config=intent).findings(
        "border", "linear", "brightness"
    )
    statuses = {check: finding.status for check, finding in findings.items()}
    assert statuses == {"border": "shortcut", "linear": "shortcut", "brightness": "clear"}
    assert Loaded(root, tmp_path / "w").findings("linear")["linear"].status == "clear"


def test_a_mark_on_one_class_in_ten_is_named(tmp_path):
    images, labels = scenes(1000), np.arange(1000) % 10
    images[labels == 7, :3, :3] = 200
    border = Loaded(write_folders(tmp_path / "a", images, labels), tmp_path / "w").findings(
        "border"
    )["border"]
    assert border.strength < 0.2
    assert (border.status, border.classes[0].name) == ("shortcut", "7")
    assert [one.status for one in border.classes[1:]].count("shortcut") == 0


def test_a_cue_that_holds_in_training_only_shows_its_gap(tmp_path):
    train = write_rows(tmp_path / "a.csv", pairs(600, "label"))
    test = write_rows(tmp_path / "b.csv", pairs(300, "random", seed=1))
    finding = Loaded(train, tmp_path / "w", test=test).findings("hypothesis_only")[
        "hypothesis_only"
    ]
    assert (finding.status, finding.accuracy) == ("shortcut", 1)
    assert finding.splits[0].accuracy == pytest.approx(1 / 3, abs=0.07)
    assert "belongs to the training rows" in finding.summary


@pytest.mark.parametrize(("cue", "status"), [("label", "shortcut"), ("random", "clear")])
def test_a_word_in_the_hypothesis(tmp_path, cue, status):
    findings = Loaded(write_rows(tmp_path / "a.csv", pairs(3000, cue)), tmp_path / "w").findings()
    assert findings["hypothesis_only"].status == findings["tokens"].status == status
    assert findings["premise_only"].status == "clear"


def test_words_of_a_single_text_only_inform(tmp_path):
    rows = [{"text": row["hypothesis"], "label": row["label"]} for row in pairs(300, "label")]
    tokens = Loaded(write_rows(tmp_path / "a.csv", rows), tmp_path / "w").findings()["tokens"]
    assert (tokens.status, tokens.accuracy) == ("clear", 1)


def test_overlap_is_suspect_and_hypothesis_style_a_shortcut(tmp_path):
    copied, shouted = pairs(300), pairs(300)
    for one, other in zip(copied[::3], shouted[::3], strict=True):
        one["premise"] = one["hypothesis"] + " too"
        other["hypothesis"] = other["hypothesis"].capitalize()
    for name, rows, status in (("a", copied, "suspect"), ("b", shouted, "shortcut")):
        loaded = Loaded(write_rows(tmp_path / f"{name}.csv", rows), tmp_path / name)
        assert loaded.findings("surface")["surface"].status == status


def test_named_columns_are_scored_one_by_one(tmp_path):
    random = np.random.default_rng(0)
    rows = [
        row
        | {
            "site": row["label"][0],
            "time": 1_700_000_000 + n % 3 * 20 + random.integers(20),
            "coin": random.integers(2),
        }
        for n, row in enumerate(pairs(1500))
    ]
    config = {"data": {"metadata": ["site", "time", "coin"]}}
    findings = Loaded(write_rows(tmp_path / "a.csv", rows), tmp_path / "w", config=config).findings(
        "metadata"
    )
    assert {name: one.status for name, one in findings.items()} == {
        "metadata:site": "shortcut",
        "metadata:time": "shortcut",
        "metadata:coin": "clear",
    }


def test_few_rows_are_inconclusive_not_clear(tmp_path):
    findings = Loaded(write_rows(tmp_path / "a.csv", pairs(30)), tmp_path / "w").findings()
    assert findings["hypothesis_only"].status == "inconclusive"


@pytest.mark.parametrize(("copies", "status"), [(0, "clear"), (2, "suspect"), (10, "shortcut")])
def test_duplicates_are_judged_across_splits(tmp_path, copies, status):
    train = pairs(90)
    test = train[:copies] + pairs(100 - copies, seed=1)
    train += [row | {"label": "neutral"} for row in train[:30]]
    loaded = Loaded(
        write_rows(tmp_path / "a.csv", train),
        tmp_path / "w",
        test=write_rows(tmp_path / "b.csv", test),
    )
    finding = loaded.findings("duplicates")["duplicates"]
    assert finding.status == status
    assert f"{copies} of 100 test rows" in finding.summary
    assert "30 repeat another's input. Over all rows, 20 inputs have more than" in finding.summary


def test_counterfactual_snli_has_no_hypothesis_shortcut(real_data, tmp_path):
    root = real_data / "counterfactual_snli"
    (tmp_path / "both").mkdir()
    for part in ("original", "revised_premise"):
        (tmp_path / "both" / f"{part}.tsv").write_bytes((root / part / "train.tsv").read_bytes())
    joined = Loaded(tmp_path / "both", tmp_path / "a").findings("hypothesis_only")[
        "hypothesis_only"
    ]
    alone = Loaded(root / "original" / "train.tsv", tmp_path / "b").findings("hypothesis_only")
    assert (joined.status, joined.accuracy) == ("clear", pytest.approx(1 / 3, abs=0.005))
    assert alone["hypothesis_only"].status in ALARMS


def test_a_test_split_that_lacks_classes_shows_no_gap(tmp_path):
    def rows(count, classes):
        cues = np.random.default_rng(count).integers(10, size=count)
        return [
            {
                "text": f"row{count}x{n} w{n % classes if n % 7 < 2 else cues[n]}",
                "label": n % classes,
            }
            for n in range(count)
        ]

    train, test = (
        write_rows(tmp_path / "a.csv", rows(3000, 10)),
        write_rows(tmp_path / "b.csv", rows(1000, 2)),
    )
    config = {"intent": {"rule_out": ["tokens"]}}
    loaded = Loaded(train, tmp_path / "w", test=test, config=config)
    summary = loaded.findings("tokens")["tokens"].summary
    assert "which lacks some classes" in summary and "belongs to" not in summary


@pytest.mark.parametrize("form", ["folder", "array", "box", "four columns"])
def test_the_background_is_what_lies_outside_the_given_object(tmp_path, form):
    labels, inside = np.arange(ROWS) % 2, np.zeros((32, 32), dtype=np.uint8)
    inside[8:24, 8:24] = 1
    for cued, status in (((slice(2, 6), slice(4, 28)), "shortcut"), ((slice(8, 24),) * 2, "quiet")):
        images = scenes()
        images[labels == 1, *cued] = 230
        corners = dict(zip("abcd", (8, 8, 24, 24), strict=True))
        source = [
            {"image": one, "label": label, "m": inside, "box": [0.25, 0.25, 0.75, 0.75], **corners}
            for one, label in zip(images, labels, strict=True)
        ]
        data = {
            "folder": {"object_mask": "../masks"},
            "array": {"object_mask": "m"},
            "box": {"object_box": "box"},
            "four columns": {"object_box": list("abcd")},
        }[form]
        if form == "folder":
            source = write_folders(tmp_path / "a", images, labels, ".bmp")
            write_folders(tmp_path / "masks", [inside] * ROWS, labels)
        found = Loaded(source, tmp_path / "w", config={"data": data}).findings("background")
        assert (found["background"].status in ALARMS) == (status == "shortcut")


def test_a_trace_has_a_finding_of_its_own_only_when_it_finds_something(tmp_path):
    labels, images = np.arange(ROWS) % 2, scenes().astype(float)
    quiet = Loaded((images.astype(np.uint8), labels), tmp_path).findings("noise")
    assert list(quiet) == ["noise"] and len(quiet["noise"].other_views) == 3
    images[labels == 1] += 25 * np.sin(0.6 * np.pi * np.arange(32))[:, None]
    found = Loaded((images.astype(np.uint8), labels), tmp_path).findings("noise")["noise:frequency"]
    assert found.status == "suspect"
    assert found.medians["its frequency across"] == {"0": 0, "1": pytest.approx(0.3, abs=0.03)}


def test_a_thousand_classes(tmp_path):
    rows = [
        {"text": f"{row['hypothesis']} w{n % 1000}", "label": n % 1000, "lot": n % 1000 + n / 1e5}
        for n, row in enumerate(pairs(6000))
    ]
    findings = Loaded(rows, tmp_path, metadata=["lot"]).findings()
    assert findings["tokens"].accuracy > 0.9 and findings["tokens"].chance == 0.001
    assert (findings["metadata:lot"].status, findings["surface"].status) == ("shortcut", "clear")
    assert len(findings["tokens"].classes) == 20


def test_many_classes_of_images(tmp_path):
    labels, images = np.arange(1200) % 60, noise_images(1200)
    images[:, 4:8, 4:8] = noise_images(60, 4, seed=1)[labels]
    findings = Loaded((images, labels), tmp_path).findings("linear", "border")
    assert findings["linear"].accuracy > 0.9 and findings["border"].status == "clear"


@pytest.mark.parametrize("cued", [True, False])
def test_one_row_in_a_hundred(tmp_path, cued):
    rows = [
        row | {"label": "rare" if n % 100 == 0 else "usual"} for n, row in enumerate(pairs(5000))
    ]
    for row in rows[::100] if cued else rows[1::100]:
        row["hypothesis"] += " nobody"
    finding = Loaded(rows, tmp_path).findings("hypothesis_only")["hypothesis_only"]
    assert finding.chance == 0.5
    assert finding.status == "shortcut" if cued else finding.status in ("clear", "inconclusive")
    assert finding.accuracy == pytest.approx(1 if cued else 0.5, abs=0.08)
