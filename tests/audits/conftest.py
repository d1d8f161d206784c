"""Whole audits, on the executor that needs no Ray."""

import os
import shutil

import pytest
from filelock import FileLock
from playwright.sync_api import sync_playwright

import audit
from benchmarks.planted import digits, stamped
from tests.conftest import without_ray
from tests.datasets import pairs, write_folders, write_rows

HOSTILE = "<img src=x onerror=alert(1)> $x$ [red] {{7*7}}"


def one_rate(*names, rate=0.005):
    return [{"name": name, "learning_rates": [5e-4 if name == "bert" else rate]} for name in names]


IMAGE_CONFIG = {
    "search": {"epochs": 6, "models": one_rate("cnn", "vit", "mixer")},
    "hull": {"rows": 200},
}


def made_once(tmp_path_factory, name, audit_into):
    """A run folder that all of pytest's workers share."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(f"{folder}.lock"), without_ray():
        if not (folder / "run" / "report.json").exists():
            audit_into(folder)
    return folder / "run"


@pytest.fixture(scope="session")
def image_run(tmp_path_factory):
    return made_once(tmp_path_factory, "images", audit_images)


@pytest.fixture(scope="session")
def text_run(tmp_path_factory):
    return made_once(tmp_path_factory, "pairs", audit_pairs)


def audit_images(folder):
    """Digits with a glyph that gives the class. One class has markup for a name."""
    images, labels = digits()
    names = [HOSTILE if label == 3 else label for label in labels]
    write_folders(folder / "data", stamped(images, labels), names)
    audit.run(folder / "data", folder / "run", config=IMAGE_CONFIG)


def audit_pairs(folder):
    """Pairs with a word that gives the label, and markup in every hypothesis."""
    for name, count, seed in (("train.jsonl", 1200, 0), ("dev.jsonl", 150, 1)):
        rows = [
            r | {"hypothesis": r["hypothesis"] + " </td><script>"}
            for r in pairs(count, "label", seed)
        ]
        write_rows(folder / name, [*rows, rows[0] | {"label": "-"}])
    folded = [
        row | {"label": "entailment" if n % 3 == 0 else "non-entailment", "heuristic": "ab"[n % 2]}
        for n, row in enumerate(pairs(60, "label", 2))
    ]
    write_rows(folder / "hans.tsv", folded)
    config = {
        "search": {"epochs": 3, "models": one_rate("bert", "lstm", "bag")},
        "hull": {"rows": 150},
        "text": {"fluency_model": "distilbert/distilgpt2", "paraphrase_rows": 40},
    }
    audit.run(
        folder / "train.jsonl",
        folder / "run",
        test=folder / "dev.jsonl",
        outside=folder / "hans.tsv",
        config=config,
    )


@pytest.fixture
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A page without JavaScript or a network."""
    return browser.new_context(java_script_enabled=False, offline=True).new_page()
