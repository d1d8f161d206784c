"""Marks that recur, against planted ones and their controls."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from audit.checks.marks.hiding import hiding_marks
from audit.checks.marks.search import find_marks
from benchmarks.detection.cases import Case, build
from benchmarks.planted import glyphs
from tests.datasets import Loaded, noise_images

LABELS = np.arange(450) % 3


def textures():
    return ndimage.gaussian_filter(noise_images(450, 32), (0, 1.2, 1.2, 0)) * 2 + 128


def stamp(images, rows, pattern, moving, opacity=1.0):
    places = np.random.default_rng(1).integers(0, 26, (450, 2)) if moving else np.full((450, 2), 9)
    marked = np.zeros(images.shape[:3], dtype=bool)
    for row in np.flatnonzero(rows):
        at = row, *(slice(start, start + len(pattern)) for start in places[row])
        images[at], marked[at] = (1 - opacity) * images[at] + opacity * pattern[..., None], True
    return marked


def covered(found, images):
    covers = [one.mark.cover(one.mark.find(images), images.shape[1]) for one in found]
    return np.logical_or.reduce(covers)


@pytest.mark.parametrize("moving", [False, True])
def test_a_mark_on_part_of_one_class_is_found_outlined_and_hidden(moving):
    images, draws = textures(), np.random.default_rng(0).random(450)
    pattern = np.kron(glyphs(1)[0, :3, :3], np.ones((2, 2)))
    marked = stamp(images, draws < np.where(LABELS == 1, 0.4, 0.02), pattern, moving)
    (found,) = find_marks(images, LABELS, 0.03)
    assert (found.label, found.small) == (1, True)
    assert np.array_equal(covered([found], images), marked)

    edit = hiding_marks([found.mark], images)
    edited = np.array([edit.apply(Image.fromarray(one)) for one in images])
    assert (edited != images).any(axis=3).mean() < 0.04
    assert (edited != images).any(axis=(1, 2, 3)).all(), "or the patch would be the next cue"
    assert find_marks(edited, LABELS, 0.03) == []


@pytest.mark.parametrize("shape", [(2, 7), (7, 2), (1, 9)])
def test_a_bar_of_one_colour_on_a_plain_ground_is_a_mark(shape):
    images = np.zeros((450, 32, 32, 3), dtype=np.uint8)
    images[:, 14:, 14:] = textures()[:, 14:, 14:]
    marked = np.zeros(images.shape[:3], dtype=bool)
    marked[LABELS == 0, 3 : 3 + shape[0], 3 : 3 + shape[1]] = True
    images[marked] = (20, 200, 90)
    (found,) = find_marks(images, LABELS, 0.03)
    assert np.array_equal(covered([found], images), marked)


def test_a_mark_dealt_at_random_is_not_reported():
    images = textures()
    stamp(images, np.random.default_rng(0).random(450) < 0.4, glyphs(1)[0], moving=True)
    assert find_marks(images, LABELS, 0.03) == []


def test_a_mark_that_one_class_only_leaves_uncovered_is_not_reported():
    random, images = np.random.default_rng(0), np.zeros((450, 32, 32, 3), dtype=np.uint8)
    covered_rows = random.random(450) < np.where(LABELS == 0, 0.05, 0.8)
    images[covered_rows, 6:20, 6:20] = textures()[covered_rows, 6:20, 6:20]
    for rows, count in ((random.random(450) < 0.5, 0), (LABELS == 0, 1)):
        marked = images.copy()
        stamp(marked, rows, glyphs(1)[0], moving=False, opacity=0.3)
        assert len(find_marks(marked, LABELS, 0.03)) == count


@pytest.mark.parametrize("by_class", [False, True])
def test_ink_that_lies_on_the_other_classes_subjects_is_counted_there(by_class):
    images, rows = np.zeros((450, 32, 32, 3), dtype=np.uint8), np.random.default_rng(0).random(450)
    images[LABELS > 0, 4:20, 4:20] = textures()[LABELS > 0, 4:20, 4:20]
    has = rows < (np.where(LABELS == 0, 0.8, 0.1) if by_class else 0.8)
    images[has, 9:13, 9:13] |= glyphs(1)[0, ..., None]
    assert sum(one.small for one in find_marks(images, LABELS, 0.03)) == by_class


@pytest.mark.parametrize(("rates", "status"), [((0.2, 0), "shortcut"), ((0.2, 0.2), "clear")])
def test_a_small_set_leaves_enough_rows_to_score_a_rare_mark(tmp_path, rates, status):
    images, draws = textures(), np.random.default_rng(0).random(450)
    stamp(images, draws < np.where(LABELS == 0, *rates), glyphs(1)[0], moving=True)
    found = Loaded((images, LABELS), tmp_path, side=32).findings("marks")["marks"]
    assert (found.status, found.rows) == (status, 225)


def test_a_second_mark_is_found_behind_the_first():
    images = textures()
    marked = stamp(images, LABELS == 0, np.kron(glyphs(1)[0], np.ones((2, 2)))[:7, :7], False)
    images[(LABELS == 0) & (np.arange(450) < 200), 25:29, 2:6] = glyphs(2)[1, ..., None]
    found = covered(find_marks(images, LABELS, 0.03), images)
    assert found[marked].all() and found[:, 26, 3].sum() == 67


def test_a_see_through_mark_is_found_in_its_place():
    images = (ndimage.gaussian_filter(noise_images(450, 32).astype(float), (0, 1, 1, 0))).astype(
        np.uint8
    )
    stamp(images, LABELS == 2, glyphs(1)[0], moving=False, opacity=0.1)
    (found,) = find_marks(images, LABELS, 0.03)
    assert (found.label, found.mark.overlay, found.mark.place) == (2, True, (9, 9))


def test_parts_of_a_drawn_object_are_not_taken_for_stamps():
    random, images = np.random.default_rng(0), []
    for label in LABELS:
        image, (left, top) = Image.new("RGB", (32, 32)), random.integers(1, 12, 2)
        draw, size = ImageDraw.Draw(image), random.integers(12, 19)
        shape = (draw.rectangle, draw.ellipse, draw.rounded_rectangle)[label]
        shape(
            (left, top, left + size, top + size),
            fill="orange",
            **{"radius": 3} if label == 2 else {},
        )
        images.append(np.asarray(image))
    assert not [one for one in find_marks(np.array(images), LABELS, 0.03) if one.small]


def test_the_tips_of_strokes_are_not_taken_for_stamps():
    random, images = np.random.default_rng(0), np.zeros((450, 32, 32, 3), dtype=np.uint8)
    for image, label in zip(images, LABELS, strict=True):
        for _ in range(3):  # one class writes across, one down, and one both ways
            start, length = random.integers(3, 12), random.integers(8, 14)
            path = (random.integers(8, 24) + random.choice([-1, 0, 0, 0, 1], length).cumsum()) % 32
            at = path, np.arange(start, start + length)
            image[at if label == 0 or (label == 2 and random.random() < 0.5) else at[::-1]] = 255
    images[0, 0, :16, 0] = np.arange(16)
    found = find_marks(images, LABELS, 0.03)
    assert found and not [one for one in found if one.small]


def test_the_middle_of_a_thick_stroke_is_not_taken_for_a_stamp():
    random, images = np.random.default_rng(0), np.zeros((450, 32, 32, 3), dtype=np.uint8)
    for image, label in zip(images, LABELS, strict=True):
        top, left = 14 + random.integers(-14, 14, 2) * (label > 0)
        up, back, down, on = random.geometric(0.3, 4) - 1
        image[max(top - up, 0) : top + 4 + down, max(left - back, 0) : left + 4 + on] = 255
    assert not [one for one in find_marks(images, LABELS, 0.03) if one.small]


def test_the_edge_of_a_stroke_is_no_stamp_where_ink_is_common():
    random, images = np.random.default_rng(0), []
    for label in LABELS:
        pen = ImageDraw.Draw(page := Image.new("L", (32, 32)))
        for _ in range(3):
            angle = random.normal((0, 0.8, 1.6)[label], 0.3)
            middle, half = random.uniform(4, 28, 2), 9 * np.array([np.cos(angle), np.sin(angle)])
            pen.line([*(middle - half), *(middle + half)], 255, 3)
        images.append(page.resize((28, 28)) if random.random() < 0.2 else page.crop((2, 2, 30, 30)))
    found = find_marks(np.array([one.convert("RGB") for one in images]), LABELS, 0.03)
    assert found and not [one for one in found if one.small]


@pytest.mark.parametrize("sizes", [(9, 10), (10, 15), (20, 23)])
def test_a_printed_character_is_no_stamp_though_a_mark_beside_it_is(sizes):
    random, pages = np.random.default_rng(0), []
    for label in LABELS:
        pen = ImageDraw.Draw(page := Image.new("RGB", (32, 32), "white"))
        font = ImageFont.load_default(int(random.integers(*sizes)))
        pen.text(random.integers(6, 33 - sizes[1], 2).tolist(), "247"[label], "black", font)
        pages.append(page)
    images = np.array(pages)
    found = find_marks(images, LABELS, 0.03)
    assert found and not [one for one in found if one.small]

    images[LABELS == 1, :4, :4] = 255 - glyphs(1)[0, ..., None]
    (found,) = [one for one in find_marks(images, LABELS, 0.03) if one.small]
    assert covered([found], images)[LABELS == 1, :4, :4].all()


@pytest.mark.parametrize("base", ["mnist", "fashion_mnist", "potato_leaves"])
def test_seeded_cases_of_the_benchmark(real_data, base):
    case = Case(base, "even", "moving_mark", 70, seed=7)
    for one, expected in ((case, True), (case.control, False), (case.unplanted, False)):
        rows, marked = build(one, real_data)
        images, labels = (np.array([row[name] for row in rows]) for name in ("image", "label"))
        found = [one for one in find_marks(images, labels, 0.03) if not one.mark.overlay]
        assert bool(found) == expected
        assert not found or marked[covered(found, images)].mean() > 0.8
