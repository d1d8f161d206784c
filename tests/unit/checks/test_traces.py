"""Each trace against the capture that it reads, and against subjects that could mislead it."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from audit.checks.image.stacks import grey_of
from audit.checks.image.statistics import trace
from audit.checks.image.traces import STEPS, traces
from audit.findings.probing import evidence_of_view
from audit.findings.values import trait_of
from audit.stats.gaps import kinds_of
from tests.datasets import Loaded

COUNT, SIDE = 60, 48


def scenes(roughness=1.5, seed=0):
    """Grey texture with a black and a white thing, as most photos have."""
    field = np.random.default_rng(seed).normal(size=(COUNT, SIDE, SIDE, 1))
    field = sum(ndimage.gaussian_filter(field, (0, s, s, 0)) * s for s in (roughness, 3, 6))
    images = (128 + 35 * field / field.std()).repeat(3, axis=3)
    images[:, 5:11, 5:11], images[:, 30:36, 30:36] = 0, 255
    return images


def measured(images):
    pixels = images.round().clip(0, 255).astype(np.float32)
    return {name: np.array(one).T for name, one in traces(pixels, grey_of(pixels)).items()}


def usual(images):
    return {name: np.median(one, axis=0).tolist() for name, one in measured(images).items()}


def parting(first, second):
    """The traces that put nearly all of each stack on its own side of a gap."""
    side, found = np.repeat([0, 1], [len(first), len(second)]), set()
    for name, values in measured(np.concatenate([first, second])).items():
        kinds = kinds_of(values, tuple(STEPS[name].values()), side >= 0)
        agreements = (kinds == side[:, None]).mean(axis=0)
        found |= {name} if np.abs(agreements - 0.5).max() > 0.45 else set()
    return found


def as_jpeg(images):
    for image in images.clip(0, 255).astype(np.uint8):
        Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=70)
        yield np.asarray(Image.open(file), dtype=float)


def noisy(images, channels):
    return images + np.random.default_rng(1).normal(0, 10, (*images.shape[:3], channels))


def specked(images):
    return np.where(np.random.default_rng(1).random((*images.shape[:3], 1)) < 0.01, 255, images)


def test_other_subjects_leave_no_gap():
    orange = scenes(seed=1)
    orange[:, 12:30, 8:40] *= (1, 0.6, 0.1)
    assert parting(scenes(), scenes(seed=1)) == parting(scenes(), scenes(1.2, seed=1)) == set()
    assert parting(scenes(), orange) == {"saturation"}


@pytest.mark.parametrize(
    ("name", "capture"),
    [
        ("levels", lambda x: x / 2 + 40),
        ("levels", lambda x: 255 * (x.clip(0) / 255) ** 2),
        ("cast", lambda x: x * (1, 1, 0.78)),
        ("floor", lambda x: noisy(x, 1)),
        ("floor", lambda x: noisy(x, 3)),
        ("floor", specked),
        ("edges", lambda x: ndimage.gaussian_filter(x, 1.5, axes=(1, 2))),
        ("edges", lambda x: ndimage.gaussian_filter1d(x, 2, axis=2)),
        ("compression", lambda x: np.array(list(as_jpeg(x)))),
        ("frame", lambda x: np.concatenate([x[:, :, :40], 0 * x[:, :, 40:]], axis=2)),
    ],
)
def test_a_capture_leaves_a_gap_in_its_trace(name, capture):
    assert name in parting(scenes(0.8), capture(scenes(0.8, seed=1)))


def test_traces_have_the_values_of_their_capture():
    assert usual(scenes() / 2 + 40)["levels"][:2] == [40, 168]
    assert usual(scenes() * (1, 1, 0.78))["cast"] == pytest.approx([0, -0.22, 0.22, 0.22], abs=0.01)
    stripes = 6 * np.sin(np.arange(SIDE) * np.pi / 2)[:, None]
    assert usual(scenes() + stripes)["frequency"][:2] == [0.25, 0]
    barred = scenes()
    barred[:, :3] = 0
    assert usual(barred)["frame"][0] == 3 / SIDE and usual(scenes())["frame"][0] == 0


def test_a_headline_quotes_only_a_measure_that_has_a_gap(tmp_path):
    """The black level has a gap. The white level tells more, but shades from class to class."""
    random, labels = np.random.default_rng(0), np.arange(400) % 2
    black = 40.0 * (labels == 0) * (random.random(400) < 0.6)
    white = random.uniform(0, 60, 400) + 130 + 60 * labels
    images = np.concatenate([scenes(seed=n) for n in range(7)])[:400].clip(0, 255)
    images = black.reshape(-1, 1, 1, 1) + images / 255 * (white - black).reshape(-1, 1, 1, 1)
    source, config = (images.round().astype(np.uint8), labels), {"photos": {"encoder": ""}}
    loaded = Loaded(source, tmp_path, config=config)
    view = trace("brightness:levels", "the range of tones")
    pointers = evidence_of_view(loaded.run, view).pointers(loaded.run.samples)
    assert "the black level" in trait_of(view, loaded.run.samples, pointers, False).fact


def test_light_strokes_on_dark_are_parted_from_dark_ones_on_light():
    strokes = 255.0 * (scenes() > 165)
    assert "levels" in parting(strokes, 255 - strokes)


def test_a_straight_stroke_is_no_periodic_pattern():
    images = np.zeros((COUNT, 28, 28, 3))
    images[:, 2:26, 12:16] = 255
    assert usual(ndimage.gaussian_filter(images, 1, axes=(1, 2)))["frequency"][:2] == [0, 0]


def test_jpeg_loses_detail_on_its_grid():
    assert usual(np.array(list(as_jpeg(scenes(0.8)))))["compression"][0] >= 0.25


def test_a_subject_is_off_centre_only_if_its_mass_and_its_box_are():
    images = np.zeros((2, SIDE, SIDE, 3))
    images[:, 14:34, 14:34], images[:, 14:34, 14:20] = 30, 255
    assert usual(images)["position"] == [0, 0]
    assert usual(np.roll(images, 5, axis=1))["position"] == pytest.approx([0, 0.08])
