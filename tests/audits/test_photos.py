"""Photos under the real encoder, with drawn subjects and grounds."""

from contextlib import suppress

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from scipy import ndimage
from transformers import AutoImageProcessor, AutoModel

import audit
from audit.images.encoder import Encoder
from audit.images.patches import GRID, PATCH, SIDE, unit
from benchmarks.photos.things import logo, planted
from tests.audits.conftest import one_rate
from tests.audits.test_audits import by_id, stages
from tests.datasets import audit_probes, noise_images

# The toys are two drawings, moved and recoloured, so they would form only a few families.
APART = {"copies": {"seek": False}}
NAMED = APART | {"photos": {"namer": "google/siglip-base-patch16-224"}}


def ground(is_water, random, plain):
    grain = ndimage.gaussian_filter(
        random.normal(size=(SIDE, SIDE, 1)), (1.5, 8, 0) if is_water else (4, 0.7, 0)
    )
    colour = np.array((60, 120, 190) if is_water else (70, 130, 50)) + random.integers(-20, 20, 3)
    return (colour + 30 * grain / grain.std() * (not plain)).clip(0, 255).astype(np.uint8)


def toys(count, cue, plain=False):
    """Faces and houses on water or grass. Only the `cue` goes with the label."""
    random = np.random.default_rng(0)
    rows, subjects, logos = [], [], []
    for number in range(count):
        label, other = number % 2, number // 2 % 2
        layer = Image.new("RGBA", (SIDE, SIDE))
        draw, (x, y) = ImageDraw.Draw(layer), random.integers(85, 140, 2).tolist()
        colour = tuple(random.integers(90, 255, 3).tolist())
        if label:
            draw.ellipse((x - 45, y - 45, x + 45, y + 45), colour, "black", 3)
            draw.arc((x - 28, y - 25, x + 28, y + 30), 20, 160, "black", 5)
        else:
            draw.rectangle((x - 40, y - 25, x + 40, y + 45), colour, "black", 3)
            draw.polygon([(x - 48, y - 25), (x, y - 60), (x + 48, y - 25)], "brown")
        for eye in (x - 22, x + 10):
            draw.rectangle((eye, y - 18, eye + 12, y - 4), "black")
        image = Image.fromarray(ground(label if cue == "ground" else other, random, plain)).convert(
            "RGBA"
        )
        pixels = np.asarray(Image.alpha_composite(image, layer).convert("RGB"))
        place = np.zeros((SIDE, SIDE), bool)
        if label if cue == "logo" else number // 4 % 2:
            pixels, place = planted(pixels, logo(), random)
        rows.append({"id": str(number), "image": pixels, "label": ("house", "face")[label]})
        subjects.append(np.asarray(layer)[..., 3] > 0)
        logos.append(place)
    return rows, np.array(subjects), np.array(logos)


def regions(report, finding, rows):
    return np.array([report.region(finding, row["id"]) for row in rows])


@pytest.mark.slow
def test_a_background_is_found_shown_and_named(tmp_path, page):
    rows, subjects, _ = toys(120, "ground", plain=True)
    report = audit_probes(rows, tmp_path, config=NAMED)
    assert by_id(report)["background"].status == "shortcut"
    assert regions(report, "background", rows)[subjects].mean() < 0.05
    named = {one["label"]: one["guesses"] for one in report.to_dict()["backgrounds"]["classes"]}
    assert "a blue backdrop" in named["face"] and "a green backdrop" in named["house"]
    page.goto((tmp_path / "report.html").as_uri())
    assert (
        page.locator(".pair img").evaluate_all("all => all.filter(i => i.naturalWidth).length")
        == 16
    )

    before = stages(tmp_path)
    private = audit_probes(rows, tmp_path, config=NAMED, private=True)
    assert stages(tmp_path) == before and private.findings == report.findings
    assert all(
        "image/jpeg" not in (tmp_path / f"report.{one}").read_text() for one in ("html", "json")
    )


@pytest.mark.slow
def test_a_logo_is_found_and_located_and_can_be_allowed(tmp_path):
    rows, _, logos = toys(100, "logo")
    report = audit_probes(rows, tmp_path, config=APART)
    assert by_id(report)["concepts:face"].status == "shortcut"
    near = ndimage.maximum_filter(logos, 17, axes=(1, 2))
    assert near[regions(report, "concepts:face", rows)].mean() > 0.7
    with pytest.raises(KeyError, match="No region"):
        report.region("colour", "0")

    allowed = audit_probes(rows, tmp_path, config=APART | {"intent": {"allow": ["concepts:face"]}})
    assert by_id(allowed)["concepts:face"].status == by_id(allowed)["hull"].status == "clear"
    tiny = audit_probes(rows, tmp_path, config=APART | {"intent": {"min_extent": 0.001}})
    assert by_id(tiny)["concepts:face"].status == "suspect"


@pytest.mark.slow
def test_the_default_hull_lies_on_a_thing_that_alone_gives_the_label(tmp_path, page):
    random, rows, places = np.random.default_rng(0), [], []
    for number in range(120):
        pixels, place = ground(number // 2 % 2, random, plain=False), np.zeros((SIDE, SIDE), bool)
        if number % 2:
            pixels, place = planted(pixels, logo(), random)
        rows.append({"id": str(number), "image": pixels, "label": ("bare", "marked")[number % 2]})
        places.append(place)
    report = audit.run(rows, tmp_path, config=APART)
    assert by_id(report)["hull"].status == "shortcut" and not report.to_dict()["search"]
    (cause,) = [one for one in report.to_dict()["causes"] if "hull" in one["explains"]]
    assert "concepts:marked" in (cause["finding"], *cause["explains"])
    hulls = np.array(list(map(report.hull, report.hull_ids)))
    assert (hulls & places).any(axis=(1, 2))[1::2].mean() > 0.9 and hulls[::2].mean() < 0.001
    page.goto((tmp_path / "report.html").as_uri())
    assert page.get_by_alt_text("A photo, with the thing outlined").count() >= 8


@pytest.mark.slow
def test_a_background_and_a_logo_at_random_are_not_found(tmp_path):
    rows, subjects, logos = toys(100, None, plain=True)
    report = audit_probes(rows, tmp_path, config=APART)
    assert by_id(report)["background"].strength < 0.1
    # A drawn subject's outline looks added, and so may be raised. But it is too large to convict.
    assert by_id(report)["hull"].status in ("clear", "suspect")
    near = ndimage.maximum_filter(subjects, 2 * PATCH + 1, axes=(1, 2))
    hulls = regions(report, "hull", rows)
    assert near[hulls].mean() > 0.8 and logos[hulls].mean() < 0.01


@pytest.mark.slow
def test_a_class_with_too_few_photos_is_named_with_how_many_it_lacks(tmp_path):
    rows = toys(112, None)[0]
    rows[100:] = [one | {"label": "rare"} for one in rows[100:]]
    found = by_id(audit_probes(rows, tmp_path))["concepts"]
    assert found.status == "inconclusive" and "too few photos to search 'rare'." in found.summary
    assert int(found.next_step.split()[2]) == pytest.approx(40 - 12, abs=4)


@pytest.mark.slow
def test_the_networks_hull_is_said_to_lie_on_the_background(tmp_path):
    search = {"epochs": 15, "models": one_rate("cnn", "mixer")}
    config = APART | {"search": search}
    config["hull"] = {"rows": 20}
    rows = toys(120, None, plain=True)[0]
    rows = [row | {"label": ("grass", "water")[at // 2 % 2]} for at, row in enumerate(rows)]
    found = by_id(audit.run(rows, tmp_path, config=config))
    assert "of it lies on the background." in found["hull"].summary


def test_without_a_peer_the_small_networks_make_the_hull(tmp_path, monkeypatch):
    monkeypatch.setattr("audit.images.suites.SMALL", {"mixer": {}})
    monkeypatch.setattr("audit.images.modality._SAMPLES_SEEN", 1)
    config = APART | {"photos": {"peers": []}}
    report = audit.run(toys(40, None)[0], tmp_path, config=config)
    assert {one["model"] for one in report.to_dict()["search"]} == {"mixer"}
    assert by_id(report)["concepts"].skip == "turned_off"


def test_without_the_encoder_the_audit_runs_and_says_what_it_skipped(tmp_path, offline):
    report = audit_probes(toys(80, "ground")[0], tmp_path / "run")
    assert by_id(report)["background"].status == by_id(report)["concepts"].status == "skipped"
    assert by_id(report)["border"].accuracy > 0.95
    assert "background, concepts could not run" in (tmp_path / "run" / "summary.md").read_text()


def test_a_check_of_photos_cannot_be_ruled_out_of_small_images(tmp_path):
    with pytest.raises(audit.InputError, match="'concepts', which does not apply"):
        config = {"intent": {"rule_out": ["concepts"]}}
        audit_probes((noise_images(60), np.arange(60) % 2), tmp_path, config=config)


# The ResNet's patches are those of its third stage, whose grid is 14 by 14.
@pytest.mark.parametrize(
    ("name", "width"), [("facebook/dinov2-small", 384), ("timm/resnet18.a1_in1k", 256)]
)
def test_an_encoder_attends_to_the_subject_at_any_size(name, width):
    (rows, subjects, _), encoder = toys(4, "ground", plain=True), Encoder(name)
    pixels = np.array([row["image"] for row in rows])
    found, inside = encoder(pixels), subjects[:, 7::14, 7::14]
    assert found.patches.shape == (4, GRID, GRID, width)
    assert found.attention[inside].mean() > found.attention[~inside].mean()
    assert encoder(pixels[:, :112, :112]).patches.shape == found.patches.shape


def test_the_encoder_agrees_with_the_plain_model_in_full_precision():
    name, rows = "facebook/dinov2-small", toys(4, "ground")[0]
    pixels = np.array([row["image"] for row in rows])
    prepare = AutoImageProcessor.from_pretrained(name, do_resize=False, do_center_crop=False)
    with torch.inference_mode():
        output = AutoModel.from_pretrained(name)(**prepare(list(pixels), return_tensors="pt"))
    expected = output.last_hidden_state[:, 1:].reshape(4, GRID, GRID, -1).numpy()
    assert (unit(Encoder(name)(pixels).patches) * unit(expected)).sum(axis=-1).mean() > 0.995


@pytest.mark.slow
@pytest.mark.parametrize("cue", ["ground", "logo"])
def test_found_regions_serve_to_test_a_model_but_not_to_edit(tmp_path, cue):
    rows, _, logos = toys(120, cue, plain=cue == "ground")
    config = APART | {"photos": {"rows": 100}}
    report = audit_probes(rows, tmp_path / "run", config=config)
    check = {"ground": "background", "logo": "concepts"}[cue]

    def on_the_logo(name):
        covered = 0
        for row, mask in zip(rows, logos, strict=True):
            with suppress(KeyError):  # only a sample was encoded
                covered += report.region(name, row["id"])[mask].sum()
        return covered

    # Which concept comes first turns on the encoder's precision, and so on the processor.
    finding = max((one.id for one in report.findings if one.check == check), key=on_the_logo)

    def reads(pixels):
        if cue == "ground":
            return np.median(pixels[..., 2]) > 120
        return (np.abs(pixels - (200, 30, 40)).max(axis=2) < 30).sum() > 20

    def model(images):
        return [("house", "face")[int(reads(np.asarray(one)))] for one in images]

    result = audit.stress(tmp_path / "run", model, source=rows, rows=60)
    assert {one["id"]: one["answer"] for one in result["findings"]}[finding] == "relies"
    with pytest.raises(audit.InputError, match="takes weights, balance, thin"):
        audit.repair(
            tmp_path / "run", tmp_path / "out", source=rows, finding=finding, method="mask"
        )


@pytest.mark.slow
def test_several_labels_share_one_encoding(tmp_path):
    rows = toys(120, "ground", plain=True)[0]
    rows = [row | {"label": [row["label"], *["odd"] * (n // 2 % 2)]} for n, row in enumerate(rows)]
    report = audit_probes(rows, tmp_path, config=APART)
    found = {one.label: one.status for one in report.findings if one.check == "background"}
    assert found["face"] == found["house"] == "shortcut" and found["odd"] not in (
        "shortcut",
        "suspect",
    )
    assert [len(list(tmp_path.glob(f"stages/{one}-*"))) for one in ("encoded", "surroundings")] == [
        1,
        1,
    ]
    assert report.region("background@face", "0").shape == (SIDE, SIDE)
