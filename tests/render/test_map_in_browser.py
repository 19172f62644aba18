"""The map in Chromium."""

import pytest

from tests.runs.html import test_browser as report_tests

pytestmark = pytest.mark.slow

visit = report_tests.visit
LINE = "x" * 99 + "\n"


@pytest.fixture
def monorepo(workspace):
    workspace.write({"AGENTS.md": LINE * 200, "CLAUDE.md": "@AGENTS.md", "web/AGENTS.md": LINE})
    workspace.write({f"services/{name}/AGENTS.md": LINE * 150 for name in ("auth", "mail", "pay")})
    workspace.contract({"id": "tests-first", "expect": "available", "contains": "Test first.", "cwd": "web"})
    return workspace.track()


@pytest.fixture
def text(monorepo):
    return monorepo.run("--format", "html").stdout


def folders(page):
    return page.locator(".folder:visible th").all_inner_texts()


def title(page):
    return page.locator("#map-panel[open] h2").inner_text()


def test_the_keyboard_unfolds_a_row_opens_a_cell_and_comes_back(visit, text):
    page = visit(text)
    assert folders(page) == ["(root)", "web"]
    page.locator("a.tile").first.focus()
    for key in ("ArrowDown", "Enter", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert title(page) == "Codex in services/mail"
    assert page.locator("#map-panel ol code").all_inner_texts() == ["AGENTS.md", "services/mail/AGENTS.md"]
    assert "Cut at line 128, 2,232 bytes lost" in page.inner_text("#map-panel ol")
    for key in ("Escape", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert title(page) == "Claude Code in services/mail"


def test_findings_and_results_lead_to_their_cells_and_back(visit, text):
    page = visit(text)
    page.click("#results >> text=codex · web")
    assert title(page) == "Codex in web"
    page.click("#map-panel >> text=tests-first")
    assert "tests-first" in page.inner_text(":target")
    assert not page.is_visible("#map-panel")

    page.click("#findings >> text=codex · services/pay")
    assert title(page) == "Codex in services/pay"
    page.reload()
    assert title(page) == "Codex in services/pay"
    page.click("#map-close")

    page.locator("#findings li", has_text="shadowed-instructions").get_by_role("button").click()
    assert folders(page) == ["services/auth", "services/mail", "services/pay", "web"]
    assert page.inner_text("#map-status") == "4 of 5 folders: shadowed-instructions"
    assert page.locator(".marked").evaluate_all("all => all.map(each => each.dataset.target)") == ["claude"] * 4


def test_the_filter_finds_a_folded_folder(visit, text):
    page = visit(text)
    page.fill("#map-filter", "PAY")
    assert folders(page) == ["services/pay"]
    page.fill("#map-filter", "nowhere")
    assert page.inner_text("#map-status") == "No start folder matches."
    page.click("#map-reset")
    page.click("#map-unfold")
    assert len(folders(page)) == 5


@pytest.mark.parametrize("width", [375, 1000])
def test_every_agent_fits_the_width_in_light_and_dark(visit, monorepo, width):
    text = monorepo.run("--format", "html", "--target", "all").stdout
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = visit(text, width, color_scheme=scheme)
        page.click("#map-unfold")
        page.locator("a.tile.bad").first.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("#map-panel").evaluate("panel => panel.scrollWidth <= panel.clientWidth")
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_a_script_gets_the_exact_folder_and_a_name_runs_nothing(visit, workspace):
    name = "\"'><img src=x onerror=window.ran=1>\x1b::"
    workspace.write({f"{name}/CLAUDE.md": "@gone.md"})
    page = visit(workspace.run("--format", "html").stdout)
    page.evaluate("document.addEventListener('cell-open', event => window.folder = event.detail.folder)")
    page.locator("a.tile.bad").click()
    assert page.evaluate("[window.folder, window.ran, document.images.length]") == [name, None, 0]
