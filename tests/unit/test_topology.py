from collections import Counter

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage, stats

from audit.images.network import turned
from audit.topology import paper
from audit.topology.dataset import Topology, best_ranks, deal, merge_ranks

# The regions inside each loop, nested as tuples.
SHAPES = {
    "paper": [((),), ((), ()), (((),),)],
    "balanced": [((),), ((), ((),)), ((), (), ((), ()))],
}


def nesting(image):
    """An independent oracle: flood-fills both colours, and walks inwards from the outside."""
    white, loops = ndimage.label(image)
    regions = np.where(image, white, ndimage.label(~image)[0] + loops)
    touching = set()
    for grid in (regions, regions.T):
        pairs = np.unique(np.stack([grid[:-1].ravel(), grid[1:].ravel()], axis=1), axis=0)
        touching |= {pair for a, b in pairs.tolist() if a != b for pair in ((a, b), (b, a))}

    def beyond(region, came_from):
        return [b for a, b in touching if a == region and b != came_from]

    def inside(region, came_from):
        found = []
        for loop in beyond(region, came_from):
            (interior,) = beyond(loop, region)
            found.append(inside(interior, loop))
        return tuple(sorted(found))

    return inside(regions[0, 0], None)


@pytest.mark.parametrize("variant", SHAPES)
@pytest.mark.parametrize("level", [0, 1, 5])
@pytest.mark.parametrize("label", range(3))
def test_labels_match_a_flood_fill_and_white_pixels_are_equal(variant, level, label):
    images = Topology(level=level, variant=variant).images(label, np.arange(40))
    nodes = 7 + 2 * level
    assert images.shape == (40, 4 * nodes + 1, 4 * nodes + 1)
    assert {nesting(image) for image in images} == {SHAPES[variant][label]}
    assert set(images.sum(axis=(1, 2))) == {8 * nodes**2}


@pytest.mark.parametrize("variant", SHAPES)
@pytest.mark.parametrize("label", range(3))
def test_flips_turns_and_resizing_keep_the_label(variant, label):
    image = Topology(level=0, variant=variant).images(label, np.arange(1))[0]
    torch.manual_seed(0)
    moved = turned(torch.tensor(image).expand(80, 1, -1, -1))[:, 0].numpy()
    distinct = np.unique(moved, axis=0)
    resized = np.asarray(Image.fromarray(image).resize((224, 224), Image.Resampling.NEAREST))
    assert len(distinct) == 8
    assert {nesting(one) for one in [*distinct, resized]} == {SHAPES[variant][label]}


def test_trees_are_uniform_over_kirchhoffs_count():
    path = np.diag([1, 2, 1]) - np.eye(3, k=1) - np.eye(3, k=-1)
    laplacian = np.kron(path, np.eye(3)) + np.kron(np.eye(3), path)
    joins = np.zeros((20_000, 9, 2), dtype=bool)
    paper.candidates(3, 0, 0, np.arange(len(joins)), joins)
    counts = Counter(one.tobytes() for one in joins)
    assert len(counts) == round(np.linalg.det(laplacian[1:, 1:])) == 192
    assert stats.chisquare(list(counts.values())).pvalue > 0.01


@pytest.mark.parametrize("label", [1, 2])
def test_the_score_counts_the_sites_where_the_loops_face_each_other(label):
    topology, numbers = Topology(level=1), np.arange(50)
    for image, score in zip(
        topology.images(label, numbers), topology.scores(label, numbers), strict=True
    ):
        loops, facing = ndimage.label(image)[0], 0
        for grid in (loops, loops.T):
            # Opposite corners of a site's block lie on its two walls, joined or not.
            facing += (grid[1::4, 3:-2:4] != grid[3::4, 5::4]).sum()
        assert score == facing


def test_the_best_are_kept_however_the_candidates_are_cut():
    topology = Topology(level=0, candidates=3000, keep=50)
    whole = best_ranks(topology, 2, 0, 3000)
    parts = [best_ranks(topology, 2, *span) for span in ((2000, 3000), (0, 7), (7, 2000))]
    assert np.array_equal(merge_ranks(topology, *parts), whole)

    splits = deal(topology, [np.arange(50), whole, whole])
    assert np.bincount(splits["train"][:, 0]).tolist() == [40] * 3
    assert np.bincount(splits["test"][:, 0]).tolist() == [10] * 3
    rows = np.concatenate(list(splits.values()))
    scores = topology.scores(2, np.arange(3000))
    assert sorted(scores[rows[rows[:, 0] == 2, 1]]) == sorted(scores)[-50:]


def joins_of(images):
    return np.hstack(
        [
            images[:, 1::4, 4:-1:4].reshape(len(images), -1),
            images[:, 4:-1:4, 1::4].reshape(len(images), -1),
        ]
    )


def test_join_counts_give_the_label_only_in_the_paper_variant():
    for variant, expected in (("paper", [48, 47, 49]), ("balanced", [48, 48, 48])):
        topology = Topology(level=0, variant=variant)
        for label in range(3):
            assert set(joins_of(topology.images(label, np.arange(200))).sum(axis=1)) == {
                expected[label]
            }


def test_every_join_is_equally_likely_in_each_balanced_class():
    topology = Topology(level=0, variant="balanced", candidates=200_000, keep=20_000)
    winners = [best_ranks(topology, label, 0, 200_000) % 2**40 for label in range(3)]
    joined = np.array(
        [joins_of(topology.images(label, winners[label])).sum(axis=0) for label in range(3)]
    )
    p_values = [stats.chi2_contingency([site, 20_000 - site]).pvalue for site in joined.T]
    assert min(p_values) * len(p_values) > 0.01


def test_seeds_give_other_rows():
    first, second = (Topology(level=0, seed=seed).images(0, np.arange(100)) for seed in (0, 1))
    assert len(np.unique(np.concatenate([first, second]), axis=0)) == 200
