"""The page with scripts, and served from the source."""

import csv
import json
import re
import shlex
import threading
import tomllib
import urllib.error
import urllib.request

import numpy as np
import pytest
from playwright.sync_api import expect

import audit
from audit.commands.serving import serving
from audit.errors import InputError
from audit.storage import Location
from tests.audits.conftest import HOSTILE, made_once
from tests.audits.test_causes import with_two_cues
from tests.datasets import audit_probes, topics, write_folders, write_rows

SITE = {"data": {"metadata": ["site"]}}
UNENCODED = {"photos": {"encoder": ""}}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


def choice(page, name):
    return page.get_by_role("combobox", name=name, exact=True)


def wire_rows():
    return [row | {"id": f"=row {n}"} for n, row in enumerate(with_two_cues())]


@pytest.fixture(scope="module")
def wire_run(tmp_path_factory):
    """With a tested model that follows the dateline."""

    def audit_into(folder):
        rows = wire_rows()
        audit_probes(write_rows(folder / "a.jsonl", rows), folder / "run", config=SITE)
        said = [{"id": one["id"], "prediction": "ba"["(Wire)" in one["text"]]} for one in rows]
        audit.stress(folder / "run", predictions=write_rows(folder / "wired.jsonl", said))

    return made_once(tmp_path_factory, "wire", audit_into)


@pytest.fixture(scope="module")
def dark_folder(tmp_path_factory):
    """Very dark images of 200 by 100 pixels. A third of the test split repeats training rows."""
    folder = tmp_path_factory.mktemp("dark")
    blocks = np.random.default_rng(0).integers(0, 16, (120, 10, 20, 3), np.uint8)
    images = list(blocks.repeat(10, axis=1).repeat(10, axis=2))
    write_folders(folder / "train", images[:100], ["a", "b"] * 50)
    write_folders(folder / "test", images[100:] + images[:10], ["a", "b"] * 15)
    return folder


@pytest.fixture
def opened(browser):
    """Opens a page with scripts. They must raise no error, and ask for nothing."""
    errors = []

    def open_page(run, **device):
        context = browser.new_context(**{"offline": not isinstance(run, str)} | device)
        page = context.new_page()
        address = run if isinstance(run, str) else (run / "report.html").as_uri()
        page.on("pageerror", lambda one: errors.append(one))
        page.on("console", lambda one: errors.append(one.text) if one.type == "error" else None)
        own = ("data:", "blob:", address)
        page.on("request", lambda one: one.url.startswith(own) or errors.append(one.url))
        page.goto(address)
        return page

    yield open_page
    assert errors == []


def test_filters_count_what_the_source_holds_and_a_model_follows_them(opened, wire_run):
    page, rows = opened(wire_run), wire_rows()
    choice(page, "Cause").select_option(label="giveaway")
    expect(page.locator("#counted")).to_contain_text("is right on 900 of 1,000 (90.0%)")
    choice(page, "Rows").select_option("misleads")
    choice(page, "site").select_option(label="south")
    wanted = [
        one["id"]
        for one in rows
        if "(Wire)" in one["text"] and one["label"] == "b" and one["site"] == "south"
    ]
    expect(page.locator("#counted")).to_contain_text(f"{len(wanted)} of 1,000 rows.")
    expect(page.locator("#counted")).to_contain_text(f"is right on 0 of {len(wanted)} ")
    assert page.locator("#rows mark").all_inner_texts() == ["(Wire)"] * len(wanted)
    with page.expect_download() as saved:
        page.click("#save")
    with open(saved.value.path(), encoding="utf-8-sig", newline="") as file:
        assert {one["id"] for one in csv.DictReader(file)} == {f"'{one}" for one in wanted}

    page.click("#copy-command")
    command = shlex.split(page.locator("#copied code").inner_text())
    assert command[1:5] == ["repair", str(wire_run), "--finding", "giveaway"]
    page.click("#copy-waiver")
    expect(page.locator("#copied")).to_contain_text("waivers")
    assert tomllib.loads(page.locator("#copied code").inner_text())["gate"]["waivers"] == [
        {"id": "giveaway", "reason": ""}
    ]


@pytest.mark.parametrize("by", ["mouse", "keyboard", "touch"])
def test_a_bar_leads_to_its_rows_and_a_row_opens(opened, wire_run, by):
    page = opened(wire_run, **PHONE if by == "touch" else {})
    act = {"mouse": "click", "touch": "tap"}.get(by)

    def press(target):
        return getattr(target, act)() if act else target.press("Enter")

    bar = page.locator("[data-cause='metadata:site'] tr[data-name]").first
    held = re.search(r"(\d+) of 500", bar.inner_text())[1]
    press(bar)
    expect(page.locator("#counted")).to_contain_text(f"{held} of 1,000 rows.")
    press(page.locator("#rows figure").first)
    row = {one["id"]: one for one in wire_rows()}[page.locator("#viewer .top bdi").inner_text()]
    assert row["label"] == bar.get_attribute("data-name")
    assert row["site"] in page.locator("#viewer td").all_inner_texts()
    assert row["text"] in page.locator("#viewer").inner_text()
    press(page.get_by_role("button", name="Close"))
    expect(page.locator("#viewer")).to_be_hidden()
    choice(page, "site").select_option(label=HOSTILE)
    assert page.locator("img[src=x]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_rows_are_sorted_by_how_far_the_cue_gives_them_away(opened, wire_run):
    page, own = opened(wire_run), audit.load_report(wire_run).rows_frame()["giveaway"]
    choice(page, "Cause").select_option(label="giveaway")
    for order, rising in (("Most given away", False), ("Most misled", True)):
        choice(page, "First").select_option(label=order)
        first = own[page.locator("#rows .id").all_text_contents()].tolist()
        assert first == own.sort_values(ascending=rising).tolist()[:60]


def test_a_picture_opens_with_its_region_and_each_models_map(opened, image_run):
    page, report = opened(image_run), audit.load_report(image_run).to_dict()
    page.locator("#cause-1 img").first.press("Enter")
    assert page.locator("#viewer .top bdi").inner_text() == report["causes"][0]["agreeing"][0]["id"]
    assert page.locator("#viewer .large img").first.bounding_box()["width"] > 300
    assert page.locator("#viewer .layer:visible").count() == 1
    page.keyboard.press("Escape")
    page.evaluate("id => openRow(rowOf.get(id))", report["hull"]["sample_ids"][0])
    for model in report["hull"]["methods"]:
        page.get_by_label(f"map of {model}").check()
    assert page.locator("#viewer .layer:visible").count() == 1 + len(report["hull"]["methods"])


_BRIGHTEST = """image => {
  const context = new OffscreenCanvas(50, 50).getContext("2d");
  context.drawImage(image, 0, 0);
  return Math.max(...context.getImageData(0, 0, 50, 50).data.filter((_, at) => at % 4 < 3));
}"""


def test_a_leak_shows_its_copy_and_the_server_gives_only_the_runs_rows(
    opened, dark_folder, tmp_path
):
    audit_probes(dark_folder, tmp_path, config=UNENCODED)
    with serving(Location.parse(tmp_path)) as (server, address):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            for page, width in ((opened(tmp_path), 64), (opened(address), 200)):
                page.locator("#cause-1 tr[data-name=test]").click()
                expect(page.locator("#counted")).to_contain_text("10 of 130 rows.")
                page.locator("#rows figure").first.click()
                expect(page.locator("#viewer .rows figcaption")).to_contain_text("train")
                image = page.locator("#viewer .large img")
                expect(image).to_have_js_property("naturalWidth", width)
                assert image.evaluate(_BRIGHTEST) < 40
                page.get_by_label("Stretch the contrast").check()
                page.wait_for_function(f"() => ({_BRIGHTEST})(one('.large img')) > 200")
            assert server.server_address[0] == "127.0.0.1"
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert "picture" in json.load(direct.open(f"{address}whole/129"))
            root = address.rsplit("/", 2)[0]
            for other in (
                f"{address}whole/130",
                f"{address}report.json",
                f"{root}/",
                f"{root}/whole/0",
            ):
                with pytest.raises(urllib.error.HTTPError, match="404"):
                    direct.open(other)
        finally:
            server.shutdown()


@pytest.mark.parametrize("kind", ["images", "texts"])
def test_a_private_page_holds_no_row_and_is_not_served(opened, dark_folder, tmp_path, kind):
    source, config = (dark_folder, UNENCODED) if kind == "images" else (wire_rows(), SITE)
    for private in (False, True):
        audit_probes(source, tmp_path, config=config, private=private)
        content = opened(tmp_path).content()
        secrets = [".png", "data:image/png"] if kind == "images" else ["=row 1", "Wire", "south"]
        assert {one in content for one in [*secrets, str(tmp_path), "<script"]} == {not private}
        assert len(list(tmp_path.glob("explorer.*"))) == 2 * (not private)
    with pytest.raises(InputError, match="private"), serving(Location.parse(tmp_path)):
        pass


def test_the_explorer_works_in_a_notebooks_frame(opened, wire_run, tmp_path):
    (tmp_path / "report.html").write_text(audit.load_report(wire_run)._repr_html_())
    frame = opened(tmp_path).frame_locator("iframe")
    frame.locator("#cause-1 tr[data-name]").first.click()
    expect(frame.locator("#counted")).to_contain_text("450 of 1,000 rows.")


def test_without_scripts_the_page_has_no_dead_controls(page, wire_run):
    page.goto((wire_run / "report.html").as_uri())
    assert page.locator("button:visible, select:visible").count() == 0
    assert "450 of 500" in page.locator("#cause-1 .rates").inner_text()


def test_long_texts_in_another_script_still_give_a_page_that_can_be_mailed(opened, tmp_path):
    random = np.random.default_rng(0)
    rows = [
        {"text": "".join(map(chr, random.integers(0x4E00, 0x4F00, 420))), "label": "ab"[n % 2]}
        | {"site": "ab"[n % 2]}
        for n in range(2400)
    ]
    audit_probes(rows, tmp_path, config=SITE | {"copies": {"seek": False}})
    assert (tmp_path / "report.html").stat().st_size < 6_000_000
    page = opened(tmp_path)
    expect(page.locator("#counted")).to_contain_text("2,400 of 2,400 rows.")
    assert 1000 < page.evaluate("data.samples.filter(Boolean).length") < 2400


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_pages_of_slices_a_baseline_and_several_labels(opened, wire_run, tmp_path, device):
    audit_probes(wire_rows(), tmp_path / "sliced", wire_run / "report.json", slices=["site"])
    rows = [
        one | {"label": [one["label"], *["c"] * (n % 3 == 0)]}
        for n, one in enumerate(wire_rows()[:300])
    ]
    labels = audit_probes(rows, tmp_path / "several", config={"copies": {"seek": False}}).to_dict()[
        "labels"
    ]
    sliced, whole, own = (
        opened(tmp_path / name, **device)
        for name in ("sliced", "several", f"several/{labels[0]['folder']}")
    )
    choice(sliced, "site").select_option(label="south")
    expect(sliced.locator("#counted")).to_contain_text("500 of 1,000 rows.")
    expect(sliced.locator("#baseline")).to_be_visible()
    expect(own.locator("#counted")).to_contain_text("300 of 300 rows.")
    assert whole.locator("#explorer").count() == 0 and whole.locator("#labels").is_visible()
    for page in (sliced, whole, own):
        assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_a_quiet_page_says_what_was_checked_and_folds_the_rest(opened, tmp_path):
    report = audit_probes(topics(1000), tmp_path)
    page, least = opened(tmp_path), min(filter(None, (one.smallest_cue for one in report.findings)))
    told = page.locator("blockquote").inner_text()
    assert "(1,000 texts in 2 classes)" in told and "exact copies of the whole input" in told
    assert f"right answer in {least:.0%}" in told and "It did not check hull." in told
    assert "single words" not in told  # a text's vocabulary is allowed
    expect(page.locator("#cues")).to_be_hidden()


def test_a_cue_of_the_test_split_alone_leads_to_its_rows(opened, tmp_path):
    test = topics(200, "{} (Wire)".format, seed=1)
    report = audit_probes(topics(300), tmp_path, test=test)
    assert report.to_dict()["causes"][0]["finding"] == "giveaway@split=test"
    page = opened(tmp_path)
    page.locator("[data-cause='giveaway@split=test'] tr[data-name]").first.click()
    shown = page.locator("#rows figure").all_inner_texts()
    assert shown and all("(Wire)" in one and "test/" in one for one in shown)
    assert page.locator("#counted").inner_text().startswith("100 of 500 rows")
    assert "the rows are counted from 1" in page.locator("#explorer").inner_text()


def test_what_tells_the_splits_apart_leads_to_its_rows(opened, tmp_path):
    test = [row | {"text": row["text"] * 3} for row in topics(100, seed=1)]
    cause = audit_probes(topics(300), tmp_path, test=test).to_dict()["causes"][0]
    assert cause["finding"] == "splits"
    page = opened(tmp_path)
    for name, (held, _) in cause["counts"].items():
        page.locator(f"[data-cause='splits'] tr[data-name='{name}']").click()
        assert page.locator("#counted").inner_text().startswith(f"{held} of 400 rows")
