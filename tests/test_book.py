"""The rendered book in a browser. Build it first, with `make book`."""

import json
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
import yaml

from dnt_core.base.files import PROJECT_DIRECTORY

pytestmark = pytest.mark.book

HTML = PROJECT_DIRECTORY / "_build" / "html"
CONTENTS = yaml.safe_load((PROJECT_DIRECTORY / "_toc.yml").read_text())
PAGES = [
    CONTENTS["root"],
    *(chapter["file"] for part in CONTENTS["parts"] for chapter in part["chapters"]),
]
PHONE = {"width": 375, "height": 700}


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    found = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    assert found, "Install Chromium"
    assert HTML.is_dir(), "Run make book"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=HTML)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with sync_playwright() as playwright:
            chromium = playwright.chromium.launch(executable_path=found)
            yield chromium.new_context(base_url=f"http://127.0.0.1:{server.server_port}/")
            chromium.close()
        server.shutdown()


@pytest.fixture
def page(browser):
    """A tab that fails its test on an external request, a missing file or a console error."""
    tab, failures = browser.new_page(), []

    def refuse_request(route):
        failures.append(route.request.url)
        route.abort()

    tab.route(lambda url: not url.startswith("http://127.0.0.1:"), refuse_request)
    tab.on("response", lambda response: response.status < 400 or failures.append(response.url))
    tab.on("pageerror", lambda error: failures.append(error.message))
    tab.on("console", lambda message: message.type != "error" or failures.append(message.text))
    yield tab
    tab.close()
    assert failures == []


def list_clipped(page, selector):
    """The text of each element that is wider than the space that it has."""
    script = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText)"
    return page.locator(selector).evaluate_all(script)


@pytest.mark.parametrize("name", PAGES)
def test_page_renders_completely_at_phone_width(page, name):
    page.set_viewport_size(PHONE)
    page.goto(f"{name}.html")
    page.locator(".dnt details").evaluate_all("all => all.forEach(e => e.open = true)")
    page.wait_for_function(
        "[...document.querySelectorAll('.math')].every(m => m.querySelector('mjx-container'))"
    )
    assert page.locator("mjx-merror, .stderr, .traceback").count() == 0
    for width, alt in page.locator("article img").evaluate_all(
        "all => all.map(i => [i.naturalWidth, i.alt])"
    ):
        assert width > 0
        assert " " in alt
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert list_clipped(page, "article pre, .dnt-table") == []
    source = PROJECT_DIRECTORY / f"{name}.py"
    runs_experiment = source.exists() and "page.run(" in source.read_text(encoding="utf-8")
    assert page.get_by_text("Executed with profile").count() == runs_experiment
    assert page.locator(f"a[href='../_sources/{name}.ipynb']").count() == source.exists()
    for element, suffix in ((".dnt-table", "csv"), (".dnt > img", "svg")):
        assert page.locator(element).count() == page.locator(f"a[download$='.{suffix}']").count()


def test_menu_works_on_a_phone(page):
    page.set_viewport_size(PHONE)
    page.goto("index.html")
    page.locator(".primary-toggle:visible").click()
    page.get_by_role("link", name="Table 3: the full model").click()
    assert "DNT Table 3" in page.locator("article h1").inner_text()


def search(page, query):
    """Returns the titles of the results, once their snippets have loaded."""
    page.goto(f"search.html?q={query}")
    page.get_by_text("Search finished").wait_for()
    page.wait_for_load_state("networkidle")
    return page.locator("ul.search > li > a").all_inner_texts()


@pytest.mark.parametrize("query", ["Celebrity", "95.43"])
def test_search_finds_words_in_tables_and_fits_a_phone(page, query):
    page.set_viewport_size(PHONE)
    assert any("DNT Table 3" in title for title in search(page, query))
    assert list_clipped(page, "html, ul.search li") == []
    snippets = " ".join(page.locator("ul.search p.context").all_inner_texts())
    assert query in snippets
    assert not re.search(r"base64|glue:|display_table|\w{40}", snippets)


def test_search_ranks_figure_2_first_for_lbp(page):
    assert "DNT Figure 2" in search(page, "LBP")[0]
    page.locator("ul.search a").first.click()
    page.locator("a.right-next").click()
    assert "DNT Figure 3" in page.locator("article h1").inner_text()


def test_chart_opens_at_full_size(page):
    page.set_viewport_size(PHONE)
    page.goto("notebooks/index.html")
    page.locator(".dnt > img").click()
    assert page.locator("dialog img").evaluate("image => image.width == image.naturalWidth")
    page.keyboard.press("Escape")
    page.locator("dialog.dnt-zoom").wait_for(state="detached")


def test_long_table_keeps_its_heading_in_view(page):
    page.goto("notebooks/status.html")
    table = page.locator(".dnt-table").last
    table.evaluate("element => element.scrollTop = 1000")
    assert table.evaluate("element => element.scrollTop") == 1000
    assert abs(table.locator("th").first.bounding_box()["y"] - table.bounding_box()["y"]) < 3


def test_downloads_work_when_the_book_is_opened_from_disk(browser):
    tab = browser.new_page()
    tab.goto((HTML / "notebooks/dnt_table3_full_model.html").as_uri())
    paths = []
    for selector in ("a[download='table3.csv']", "a[download='table3.svg']", "a[href$='.ipynb']"):
        with tab.expect_download() as download:
            tab.locator(selector).dispatch_event("click")
        paths.append(download.value.path())
    assert pd.read_csv(paths[0]).paper_score.iloc[4] == 95.43
    assert "<svg" in paths[1].read_text(encoding="utf-8")
    assert json.loads(paths[2].read_bytes())["cells"]
    tab.close()
