import pytest

from tests.audits.conftest import HOSTILE
from tests.datasets import CUES


@pytest.mark.parametrize("run", ["image_run", "text_run"])
def test_the_page_is_whole_offline_and_fits_a_phone(page, request, run):
    address, requested = (request.getfixturevalue(run) / "report.html").as_uri(), []
    page.on("request", lambda one: requested.append(one.url))
    page.goto(address)
    assert [url for url in requested if not url.startswith("data:")] == [address]
    assert page.locator("body > :first-child .badge").inner_text() == "shortcut"
    assert page.locator("script[src], main script:not([type='application/json'])").count() == 0
    assert page.locator("img").evaluate_all("all => all.length && all.every(i => i.naturalWidth)")
    assert page.locator("#gallery tr").count() == 13
    for link in page.locator("a").all():
        assert page.locator(link.get_attribute("href")).count() == 1
    assert "data.metadata" in " ".join(page.locator("tr.skipped").all_text_contents())
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_class_and_file_names_stay_text(page, image_run):
    page.goto((image_run / "report.html").as_uri())
    assert f"{HOSTILE}/" in page.locator("#gallery").inner_text()
    assert page.locator("img[src=x]").count() == 0


def test_hull_words_are_highlighted_and_texts_stay_text(page, text_run):
    page.goto((text_run / "report.html").as_uri())
    assert page.locator("#gallery").inner_text().count("</td><script>") == 12
    assert set(CUES) <= set(page.locator("#gallery td > span mark").all_inner_texts())
