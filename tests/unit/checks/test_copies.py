"""The search for edited copies, on data whose copies are known."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, spatial

from audit.checks.near_duplicates import election, voting
from audit.checks.near_duplicates.neighbours import neighbours_of
from audit.checks.near_duplicates.pairs import tallied
from audit.data.families import has_copy_in, joined
from audit.runs.executor import Executor
from audit.runs.progress import Progress
from audit.storage import Location
from benchmarks.copies import edits
from benchmarks.copies.cases import split_at_random, with_copies
from benchmarks.copies.searching import searched
from benchmarks.planted import digits
from tests.datasets import pairs

SCRIPTS = {"latin": (0x61, " "), "cyrillic": (0x430, " "), "han": (0x4E00, "")}


def texture(random, side=112):
    layers = [s * ndimage.gaussian_filter(random.normal(size=(side, side)), s) for s in (2, 4, 8)]
    return Image.fromarray((128 + 80 * sum(layers)).clip(0, 255).astype(np.uint8)).convert("RGB")


def textures(count):
    random = np.random.default_rng(0)
    return split_at_random([{"image": texture(random), "label": n % 2} for n in range(count)])


def stories(count, script="latin", words=30):
    """Of random words, with labels that nothing but a copy can predict."""
    random, (first, space) = np.random.default_rng(0), SCRIPTS[script]
    codes = random.integers(26, size=(5000, 5)) if space else np.arange(5000)[:, None]
    vocabulary = ["".join(map(chr, first + one)) for one in codes]
    texts = (space.join(random.choice(vocabulary, words)) for _ in range(count))
    return split_at_random([{"text": one, "label": n % 2} for n, one in enumerate(texts)])


def planted_in(rows):
    return {(one["id"], one["id"].split(":")[1]) for one in rows if ":" in one["id"]}


def listed(found):
    return {frozenset((r["id"], r["copy_of"])): r["similarity"] for r in found.tables["copies.csv"]}


def test_neighbours_agree_with_a_search_of_all_pairs():
    random = np.random.default_rng(0)
    vectors = (random.normal(size=(4000, 4)) @ random.normal(size=(4, 32))).astype(np.float32)
    distances, places = neighbours_of(vectors)
    exact = spatial.KDTree(vectors).query(vectors, 5)
    assert (places[:, :5] == exact[1]).mean() > 0.98
    assert np.allclose(distances[:, 5], np.linalg.norm(vectors[places[:, 5]] - vectors, axis=1))


def test_edited_images_are_found_in_any_order_and_in_parts(tmp_path, monkeypatch):
    rows = with_copies(textures(70), edits.KNOWN["images"], 2, 0)
    found = searched(rows, tmp_path)
    assert found.across == planted_in(rows) and len(listed(found)) == 14
    assert (found.findings[0].status, found.findings[0].strength) == ("shortcut", 0.5)
    assert listed(searched(rows[::-1], tmp_path)) == listed(found)
    monkeypatch.setattr(voting, "_PART", 1500)
    assert listed(searched(rows, tmp_path)) == listed(found)


def test_frames_of_one_camera_are_no_copies(tmp_path):
    random, rows = np.random.default_rng(1), textures(60)
    scene = texture(random)
    for row in rows:
        thing, row["image"] = row["image"].crop((0, 0, 28, 28)), scene.copy()
        row["image"].paste(thing, tuple(random.integers(80, size=2).tolist()))
    assert listed(searched(rows, tmp_path)) == {}


def test_small_images_are_copies_when_mirrored_or_shifted_but_not_when_alike(tmp_path):
    def shift(image, random):
        return np.roll(image, random.integers(-4, 0, 2), (0, 1))

    def turn(image, random):
        return np.rot90(image[::-1], random.integers(4))

    base = [{"image": image, "label": label} for image, label in zip(*digits(), strict=True)]
    rows = with_copies(split_at_random(base[:600]), [shift, turn], 10, 0)
    found = searched(rows, tmp_path).across
    assert planted_in(rows) <= found and len(found) <= 22


@pytest.mark.parametrize("script", SCRIPTS)
def test_edited_texts_are_found_in_any_script(tmp_path, script):
    def reordered(text, random):
        return text[len(text) // 2 :] + "; " + text[: len(text) // 2]

    def shortened(text, random):
        return text[:10] + text[12 : int(0.9 * len(text))]

    kinds = [edits.punctuation, edits.case, edits.added_words, reordered, shortened]
    rows = with_copies(stories(300, script), kinds, 4, 0)
    found = searched(rows, tmp_path)
    assert found.across == planted_in(rows) and len(listed(found)) == 20
    assert listed(searched(rows[::-1], tmp_path)) == listed(found)


def test_a_shared_template_neither_makes_nor_hides_a_copy(tmp_path):
    template = stories(1, words=150)[0]["text"].upper()[::-1]
    rows = with_copies(stories(300, words=15), [edits.added_words], 10, 0)
    rows = [one | {"text": f"{template} {one['text']}"} for one in rows]
    assert searched(rows, tmp_path).across == planted_in(rows)


def test_texts_without_words_or_with_other_symbols_are_no_copies(tmp_path):
    odd = [":)", ":(", "2 + 3", "2 < 3", "\N{GRINNING FACE}", "\N{POUTING FACE}"]
    rows = stories(60)
    rows[: len(odd)] = [row | {"text": text} for row, text in zip(rows, odd, strict=False)]
    assert listed(searched(rows, tmp_path)) == {}


def test_two_hypotheses_of_one_premise_are_no_copies(tmp_path):
    long, rows = [one["text"] for one in stories(3)], split_at_random(pairs(300))
    first = {"premise": long[0], "hypothesis": long[1], "label": "neutral", "split": "train"}
    others = {
        "other": {"hypothesis": long[2]},
        "negated": {"hypothesis": f"not {long[1]}", "label": "contradiction"},
        "edited": {"premise": f"so {long[0]}"},
    }
    rows += [first | {"id": "first"}, *(first | one | {"id": n} for n, one in others.items())]
    assert set(listed(searched(rows, tmp_path))) == {frozenset(("first", "edited"))}


def test_families_stay_in_one_fold_and_a_chain_is_cut(tmp_path):
    base, words = stories(200), stories(1, words=400)[0]["text"][::-1].split()
    rows = [
        {"id": f"{one['id']}-{n}", "text": one["text"] + "!" * n, "label": one["label"]}
        for one in base
        for n in range(3)
    ]
    rows += [
        {"id": f"chain-{n}", "text": " ".join(words[n : n + 40]), "label": 0} for n in range(300)
    ]
    found = searched(rows, tmp_path)
    samples = found.run.samples
    assert (np.ptp(samples.folds[:600].reshape(200, 3), axis=1) == 0).all()
    assert len(np.unique(samples.groups[:600])) == 200
    assert 20 < np.bincount(samples.groups).max() <= 900 // 20
    assert found.findings[0].status == "clear" and "pairs were parted" in found.findings[0].summary
    assert "keep the copies" in found.findings[0].next_step


def test_joining_agrees_with_connected_components_and_a_cut_pair_still_leaks():
    from scipy.sparse import coo_matrix, csgraph

    links = np.random.default_rng(0).integers(500, size=(300, 2))
    graph = coo_matrix((np.ones(300), links.T), (500, 500))
    truth, own = csgraph.connected_components(graph)[1], joined(np.arange(500), links, 500)
    assert np.array_equal(truth[:, None] == truth, own[:, None] == own)
    rows, link = np.arange(3), np.array([[0, 1]])
    assert has_copy_in(rows == 0, joined(rows, link, 1), rows, link).tolist() == [True, True, False]


def test_a_family_may_be_larger_than_the_neighbours_that_are_searched(tmp_path):
    random, rows = np.random.default_rng(0), textures(230)
    for at in range(1, 20):
        turned = rows[0]["image"].rotate(random.uniform(-4, 4), Image.Resampling.BILINEAR)
        rows[at]["image"] = edits.recompress(turned, random)
    named = set().union(*listed(searched(rows, tmp_path)))
    assert named == {str(at) for at in range(20)}


@pytest.mark.parametrize("span", [7, 1000])
def test_each_row_keeps_its_best_four_however_the_count_is_divided(tmp_path, monkeypatch, span):
    random, totals = np.random.default_rng(0), Counter()
    samples = SimpleNamespace(labels=np.zeros(40), digests=random.permutation(40))
    ballots = [Location.parse(tmp_path / name) for name in "abc"]
    for file in ballots:
        first, second = random.integers(40, size=(2, 500))
        file.write_table(tallied(first, second))
        totals.update(
            frozenset(one) for one in zip(first, second, strict=True) if len(set(one)) > 1
        )
    expected = set()
    for row in range(40):
        rivals = [one for one in range(40) if totals[frozenset((row, one))] >= 2]
        rivals.sort(key=lambda one: (-totals[frozenset((row, one))], samples.digests[one]))
        expected |= {(min(row, one), max(row, one)) for one in rivals[:4]}
    monkeypatch.setattr(election, "_ROWS_A_SPAN", span)
    found = election.all_elected(Executor(Progress(False)), samples, ballots, 2)
    assert list(map(tuple, found.tolist())) == sorted(expected)
