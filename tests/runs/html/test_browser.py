"""The page in Chromium."""

import re

import pytest
from msgspec.structs import replace

from ctxtest.runs.records import AgentRecord, CheckRecord, ContextFile, Discovery, Quote, VariantRecord
from tests.support.run_folders import case_record, plan, row, rows, sample

pytestmark = pytest.mark.slow

HOSTILE = (
    "\"'></pre></option></select></svg></script><script>window.ran=1</script>"
    '<img src=x.png onerror="window.ran=1"><a href="javascript:window.ran=1" injected=" {{ 7*7 }} <!--'
)
FILES = ("patch.diff", "stdout.log", "stderr.log", "prompt.txt", "setup.log", "validation.log")
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"


@pytest.fixture
def visit(browser, tmp_path):
    """Every page that a test opens must ask for nothing but itself, and log nothing."""
    path, requests, complaints, pages = tmp_path / "report.html", [], [], []

    def opened(text, width=1280, watched=True, **options):
        path.write_text(text, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        page.set_default_timeout(15_000)
        pages.append(page)
        if watched:
            page.on("request", lambda request: requests.append(request.url))
            page.on("console", lambda message: complaints.append(message.text))
            page.on("pageerror", lambda error: complaints.append(error.message))
        page.goto(path.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert set(requests) <= {path.as_uri()}
    assert complaints == []


@pytest.fixture
def ordinary(render):
    made, manifest, metadata = sample()
    made += rows("none", "PF", agent="codex", case="fix-rounding")
    cases = [replace(case, tags=("api", "slow")) if case.id == "add-endpoint" else case for case in manifest.cases]
    return render(made, plan(made, *cases), lambda row: {"stdout.log": f"Needle-{row.status}"}, **metadata)


def named(render, text):
    """A page with `text` wherever a run folder holds text."""
    fields = {"case": text, "agent": text, "error": text, "folder": "one"}
    made = rows(text, "PFE", **fields) + rows(text + "2", "PPF", **fields)
    failed = CheckRecord("c", "FAIL", text, text, (Quote(text, 1, text, text, False),))
    checks = (CheckRecord(text, "PASS", text), CheckRecord("b", text[:20], ""), failed)
    made = [replace(each, checks=checks) for each in made]
    manifest = plan(
        made,
        case_record(text, prompts=(text,), tags=(text,), validate=(text,), commit=text),
        agents=(AgentRecord(text, (text,), (text,)),),
        variants=(VariantRecord(text, text), VariantRecord(text + "2", text)),
    )
    return render(
        made,
        manifest,
        lambda _: dict.fromkeys(FILES, text.encode(errors="replace")),
        discoveries=(Discovery(text, text, (text,), (text,), 1),),
        shared_context=(text,),
        warnings=(text,),
        tool_version=text,
        project=text,
        context_files=(ContextFile(text, text, text, text, 1, text),),
    )


def shown(page):
    return page.locator(".run:visible").count()


def test_each_filter_narrows_the_runs(visit, ordinary):
    page = visit(ordinary)
    for name, label, expected in (
        ("Agent", "codex", 2),
        ("Variant", "short", 10),
        ("Status", "timeout", 1),
        ("Case", "fix-rounding", 17),
        ("Tag", "slow", 15),
    ):
        page.locator("#filters").get_by_label(name).select_option(label=label)
        assert (name, shown(page)) == (name, expected)
        page.get_by_role("button", name="Clear").click()
        assert shown(page) == 42


def test_text_is_found_in_closed_logs_and_joins_the_other_filters(visit, ordinary):
    page = visit(ordinary)
    page.get_by_role("searchbox").fill("needle-TIMEOUT")
    page.keyboard.press("Enter")
    assert (shown(page), page.inner_text("#shown")) == (1, "1 of 42 shown")
    page.select_option("#filter-variant", label="current")
    assert shown(page) == 0
    assert page.is_visible("#no-match")


def test_a_cell_leads_to_its_runs_by_keyboard_whatever_was_filtered(visit, ordinary):
    page = visit(ordinary)
    page.select_option("#filter-status", "error")
    page.locator("a.cell").first.focus()
    for key in ("Tab", "Enter", "Enter"):
        page.keyboard.press(key)
    assert shown(page) == 5
    assert "add-endpoint · claude · current · trial\xa01" in page.inner_text(".run[open] > summary")
    assert 0 < page.locator(".run[open]").bounding_box()["y"] < 800


def test_it_reads_without_javascript(visit, ordinary):
    page = visit(ordinary, java_script_enabled=False)
    assert shown(page) == 42
    assert not page.is_visible("#filters")
    page.locator("a.cell").nth(1).click()
    page.click(".run:target > summary")
    page.click(".run:target details > summary")
    assert "add-endpoint · claude · current" in page.inner_text(".run:target > summary")
    assert page.inner_text(".run:target pre") == "Needle-passed"


@pytest.mark.parametrize("bypass_csp", [False, True])
def test_hostile_text_stays_text_even_without_the_policy(visit, render, bypass_csp):
    page = visit(named(render, HOSTILE), bypass_csp=bypass_csp)
    page.evaluate(OPEN_ALL)
    page.locator("a.cell").first.click()
    assert page.evaluate("window.ran") is None
    assert page.locator("img, [onerror], [injected], a:not([href^='#'])").count() == 0
    assert page.locator("script").count() == 1
    assert page.locator("#run-1 pre").all_text_contents() == [HOSTILE] * len(FILES)
    assert page.text_content(".matrix tbody th") == HOSTILE
    assert shown(page) == 3


def test_invisible_characters_in_names_are_spelled_out(visit, render):
    page = visit(named(render, "a\u202eb\0\ud800"))
    assert page.text_content(".matrix tbody th") == "a\\u202eb\\x00\\ud800"


def test_the_policy_stops_what_is_not_ours(visit, ordinary, tmp_path):
    (tmp_path / "x.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    page = visit(ordinary.replace("<main>", "<main><script>window.ran=1</script><img src=x.svg>"), watched=False)
    assert page.evaluate("[window.ran, document.images[0].naturalWidth]") == [None, 0]


@pytest.mark.parametrize("width", [320, 375, 700, 1280])
def test_long_names_never_scroll_the_page_sideways(visit, render, width):
    page = visit(named(render, "W" * 150), width)
    page.evaluate(OPEN_ALL)
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_a_phone_shows_the_whole_matrix(visit, ordinary):
    page = visit(ordinary, 375)
    page.evaluate(OPEN_ALL)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.locator(".cell").evaluate_all("all => Math.max(...all.map(e => e.getBoundingClientRect().right))") < 375


def test_it_follows_the_colour_scheme(visit, ordinary):
    paint = "getComputedStyle(document.body).backgroundColor"
    light, dark = (visit(ordinary, color_scheme=scheme).evaluate(paint) for scheme in ("light", "dark"))
    assert (light, dark) == ("rgb(247, 248, 250)", "rgb(18, 22, 28)")


def test_a_mark_opens_its_own_run_whatever_was_filtered(visit, ordinary):
    page = visit(ordinary)
    page.select_option("#filter-status", "error")
    page.click("a.mark.timeout")
    assert "fix-rounding · claude · none · trial\xa04" in page.inner_text(".run[open] > summary")
    assert 0 <= page.locator(".run[open]").bounding_box()["y"] < 800
    assert re.search(r"report\.html#run-\d+$", page.evaluate("location.href"))


def test_the_address_keeps_the_filters_and_the_run(visit, ordinary):
    page = visit(ordinary, watched=False)
    page.select_option("#filter-variant", label="short")
    page.get_by_role("searchbox").fill("trial 3")
    address = page.evaluate("location.href")
    assert address.endswith("?variant=short&text=trial+3#runs")
    second = page.locator(".run:visible").nth(1).get_attribute("id")
    other = visit(ordinary, watched=False)
    other.goto(address.replace("#runs", f"#{second}"))
    assert (shown(other), other.get_attribute(".run[open]", "id")) == (2, second)


def test_search_finds_values_and_not_labels(visit, render):
    page = visit(render([row(tokens=12_345, denied=2), row(trial=2, status="timeout")]))
    for text, expected in (("12,345", 1), ("12345", 1), ("denied", 0), ("denied 2", 1), ("failed", 0), ("trial 2", 1)):
        page.get_by_role("searchbox").fill(text)
        assert (text, shown(page)) == (text, expected)


def test_a_log_opens_at_its_failure(visit, render):
    log = "ok\n" * 300 + "AssertionError\n" + "ok\n" * 300
    page = visit(render([row(status="failed")], None, lambda _: {"validation.log": log}))
    page.click(".run > summary")
    page.wait_for_function("() => document.querySelector('pre').scrollTop > 0")
    line, box = (page.locator(selector).bounding_box() for selector in (".failing", "pre"))
    assert box["y"] < line["y"] < box["y"] + box["height"]
