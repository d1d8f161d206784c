"""What a released version wrote must open in every later one. Never rewrite these fixtures."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import audit
from audit.cli import main
from audit.settings import resolve_settings
from audit.topology.dataset import Topology
from benchmarks.planted import GLYPH
from tests.datasets import Loaded

FORMAT_1 = Path(__file__).parent / "fixtures" / "format_1"


def holds(whole, part):
    if isinstance(part, dict):
        return all(name in whole and holds(whole[name], part[name]) for name in part)
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("name", ["images", "pairs"])
def test_a_run_opens_whole_and_is_drawn_again(tmp_path, name):
    run = shutil.copytree(FORMAT_1 / name, tmp_path / name)
    report = audit.load_report(run)
    assert report.verdict == "shortcut"
    assert holds(report.to_dict(), json.loads((run / "report.json").read_text()))
    assert resolve_settings(run / "settings.toml").hull.rows == 30
    with pytest.raises(SystemExit, match="0"):
        main(["report", str(run)])
    assert 'id="gallery"' in (run / "report.html").read_text(encoding="utf-8")


def test_stored_hulls_still_lie_on_their_cues():
    images, pairs = (audit.load_report(FORMAT_1 / name) for name in ("images", "pairs"))
    hulls = np.array([images.hull(name) for name in images.hull_ids])
    assert hulls.shape == (30, 28, 28) and hulls[:, *GLYPH].sum() > 0.9 * hulls.sum()
    assert {pairs.hull(name).shape for name in pairs.hull_ids} == {(8,)}


def test_a_generated_source_opens_and_its_seed_gives_the_same_images(tmp_path):
    loaded = Loaded(FORMAT_1 / "topology", tmp_path, side=29)
    assert loaded.source.stored_settings.intent.rule_out == ("linear", "templates")
    assert len(loaded.ids) == 30
    for name, pixels in zip(loaded.ids, loaded.column("pixels"), strict=True):
        label, number = map(int, name.split("-"))
        drawn = Topology(level=0).images(label, np.array([number]))
        assert np.array_equal(np.array(pixels[::3]) > 0, drawn.ravel())
