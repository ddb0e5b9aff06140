"""The page in Chromium: offline, filtered, printed, and on a phone."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stratabench.report.blocks import Picture, Section, Table
from stratabench.report.page import render_page
from stratabench.report.sheet import Sheet

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
A4_TEXT_WIDTH = 688
CLUSTERS = [f"Cluster {number}" for number in range(12)]
WIDE = pd.DataFrame(
    [["age_at_initial_pathologic_diagnosis", "median", *["58.5 (49.2 to 67.5)"] * 12, "<0.001"]] * 60,
    columns=["Variable", "Value", *(f"{name} (n=1,000)" for name in CLUSTERS), "p"],
)
LONG = pd.DataFrame(
    {
        "cluster": np.resize(CLUSTERS, 3987),
        "feature": [*(f"gene{number}" for number in range(3985)), "</script><b>", "OLIG2"],
        "effect": np.random.default_rng(0).normal(size=3987),
    }
)
SCORES = pd.DataFrame(
    {"data": "acc", "method": ["consensus_clustering_adapted"] * 2} | dict.fromkeys("ABCDEFGHIJKL", 0.123)
)
LEVELS = pd.DataFrame(
    [["sex", "f", "0.500"], ["sex", "m", ""], *([["stage", "I", "0.010"]] + [["stage", "II", ""]] * 12)],
    columns=["Variable", "Value", "p"],
)


def labelled_sheet(width):
    sheet = Sheet(width)
    sheet.text(1, 1, "label")
    return sheet.finished(3)


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    subtypes = pd.DataFrame(
        {"Subtype": CLUSTERS, **dict.fromkeys("ABCDE", "higher Ruthenibacterium_lactatiformans")}
    )
    sections = [
        Section("The answer", ["Text.", Table("subtypes", "", subtypes, row_colours=["red"] * 12)]),
        Section(
            "Wide",
            [
                Table("wide", "", WIDE, folded=False, for_paper=True),
                Picture("p", "", labelled_sheet(7.2)),
                Picture.at_both_widths("both", "", labelled_sheet),
                Table("scores", "", SCORES, folded=False),
                Table("levels", "", LEVELS, folded=False, for_paper=True),
            ],
        ),
        Section("Long", [Table("long", "", LONG, folded=True)]),
    ]
    whole = render_page("Test", sections, tmp_path_factory.mktemp("page"), journal=True)
    address = Path(shutil.copy(whole, tmp_path_factory.mktemp("sent_alone"))).as_uri()
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=FLAGS).new_page(), address, whole.parent


@pytest.fixture
def page(opened):
    page, address, _ = opened
    errors, requests = [], []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(address)
    yield page
    assert errors == [] and [url for url in requests if not url.startswith(("data:", "blob:"))] == [address]


def figure(page, name):
    return page.locator("figure", has=page.locator(f'a[href="tables/{name}.tsv"]'))


def right_edge(locator):
    return locator.evaluate_all("all => Math.max(...all.map(each => each.getBoundingClientRect().right))")


def test_the_filter_finds_every_row_and_picks_one_cluster(page):
    table = figure(page, "long")
    table.locator("summary").click()
    features = table.locator("td:nth-child(2):visible")
    for query, found in (("olig2", ["OLIG2"]), ("</script>", ["</script><b>"]), ("gene2500", ["gene2500"])):
        table.locator("input").fill(query)
        assert features.all_inner_texts() == found
    table.locator("input").fill("")
    table.locator("select").select_option("Cluster 1")
    table.locator(".more").click()
    assert features.all_inner_texts() == LONG["feature"][LONG["cluster"] == "Cluster 1"].tolist()


def test_sorting_covers_the_rows_that_are_not_shown(page):
    table = figure(page, "long")
    table.locator("summary").click()
    for end in (LONG["effect"].idxmin(), LONG["effect"].idxmax()):
        table.locator("th").nth(2).click()
        assert table.locator("td").nth(1).inner_text() == LONG["feature"][end]


def test_print_loses_no_column_and_gives_a_folded_table_a_few_rows(page):
    page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 1000})
    page.emulate_media(media="print")
    assert set(figure(page, "wide").locator("th:visible").all_inner_texts()) == set(WIDE)
    assert figure(page, "wide").locator("table:visible").first.locator("tbody tr").count() == len(WIDE)
    assert right_edge(page.locator("th:visible, img")) <= A4_TEXT_WIDTH
    assert 0 < figure(page, "long").locator("tbody tr:visible").count() < 10
    assert "tables/long.tsv has them all" in figure(page, "long").inner_text()


def test_on_a_phone_the_contents_tables_and_figures_can_be_used(page):
    page.set_viewport_size({"width": 390, "height": 700})
    page.wait_for_selector("nav details:not([open])")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert right_edge(figure(page, "subtypes").locator("td")) <= 390
    page.locator("nav summary").click()
    page.locator("nav a", has_text="Wide").click()
    assert 30 < page.locator("h2", has_text="Wide").bounding_box()["y"] < 150
    last = figure(page, "wide").locator("th:visible").last
    last.scroll_into_view_if_needed()
    assert right_edge(last) <= 391
    assert 0 <= figure(page, "wide").locator("td").first.bounding_box()["x"] < 30
    assert right_edge(page.locator("img")) <= 390
    wide, both = page.locator("img").all()
    assert both.bounding_box()["height"] > 0.8 * both.bounding_box()["width"]  # Its one-column form.
    wide.click()
    assert wide.bounding_box()["width"] / 7.2 * 7 / 72 >= 8  # The height of its text, in pixels.


def test_on_a_phone_both_labels_of_a_row_stay_in_view_and_break_between_words(page):
    page.set_viewport_size({"width": 390, "height": 700})
    table = figure(page, "scores")
    for _ in ("as written", "as sorted"):
        table.locator("th:visible").last.scroll_into_view_if_needed()
        method = table.locator("tbody tr").first.locator("td").nth(1)
        assert 30 < method.bounding_box()["x"] < 150 and method.inner_text() == "consensus_clustering_adapted"
        assert method.locator("wbr").count() == 2
        table.locator("th:visible").last.click()


def test_a_page_that_was_sent_alone_gives_each_of_its_files(page, opened):
    for name in ("tables/long.tsv", "tables/wide.docx", "figures/p.png", "figures/both_one_column.pdf"):
        with page.expect_download() as started:
            page.locator(f'a[href="{name}"]').click()
        assert started.value.suggested_filename == Path(name).name
        assert Path(started.value.path()).read_bytes() == (opened[2] / name).read_bytes()
    for name, points in (("both", "518.4pt"), ("both_one_column", "252pt")):
        with page.expect_download() as started:
            page.locator(f'a[href="figures/{name}.svg"]').click()
        assert f'width="{points}"' in Path(started.value.path()).read_text()


def test_sorting_keeps_the_levels_of_a_variable_together(page):
    table = figure(page, "levels")
    table.locator("th").nth(2).click()
    assert table.locator("td:nth-child(2):visible").all_inner_texts() == ["I", *["II"] * 12, "f", "m"]
