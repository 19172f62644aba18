"""The Context page."""

import html
import json
import re

import pytest

from tests.support.workspace import skill

MARKUP = "<script>window.ran=1</script><img src=x onerror=window.ran=1>{{ 7*7 }}"
TOO_LONG = "First line.\n" + "A line of filler.\n" * 2000 + "Last line.\n"
FILES = {
    "AGENTS.md": "Use tabs.\n",
    "CLAUDE.md": "@AGENTS.md\n",
    "api/AGENTS.md": TOO_LONG,
    "api/main.py": "",
    ".claude/rules/python.md": "---\npaths: ['**/*.py']\n---\nAnnotate types.\n",
    ".claude/skills/release/SKILL.md": skill("release", "Cuts a release."),
}


@pytest.fixture
def project(workspace):
    return workspace.write(FILES).track()


def version(answer):
    return re.search(r'data-version="(\w+)"', answer.text)[1]


def text_of(app, target, folder=".", **controls):
    return app.get("context/text", folder=json.dumps(folder), target=target, **controls).text


def test_the_address_leads_to_the_map_that_the_command_draws(project, app):
    def table(page):
        return re.search(r"<table.*</table>", page, re.DOTALL)[0]

    assert app.get().headers["Location"] == f"{app.parts.path}context/"
    assert table(app.get("context/").text) == table(project.run("--format", "html").stdout)


@pytest.mark.parametrize(
    "change",
    [
        lambda project: project.write({"AGENTS.md": "Use TABS.\n"}),
        lambda project: project.write({"web/deep/AGENTS.md": "New."}),
        lambda project: project.write({"../home/.codex/config.toml": "project_doc_max_bytes = 9"}),
        lambda project: project.write({".gitignore": "api\n"}),
        lambda project: project.git("rm", "--cached", "CLAUDE.md"),
        lambda project: (project.repo / "CLAUDE.md").unlink(),
    ],
    ids=["same size", "new folder", "home", "gitignore", "index", "deleted"],
)
def test_the_map_is_drawn_again_when_something_it_rests_on_changes(project, app, change):
    project.write({".gitignore": "build\n"})
    seen = version(app.get("context/"))
    assert app.get("context/map", version=seen).status == 204
    change(project)
    assert version(app.get("context/map", version=seen)) != seen


def test_saving_source_code_draws_nothing(project, app):
    seen = version(app.get("context/"))
    project.write({"api/main.tmp": "print()"})
    (project.repo / "api/main.tmp").replace(project.repo / "api/main.py")
    assert app.get("context/map", version=seen).status == 204


def test_a_wrong_contract_takes_the_place_of_the_map_until_it_is_corrected(project, app):
    project.write({".context-tests.yml": "version: [\n"})
    broken = app.get("context/")
    assert ".context-tests.yml" in broken.text and "<table" not in broken.text
    (project.repo / ".context-tests.yml").unlink()
    assert "<table" in app.get("context/map", version=version(broken)).text


def test_a_cell_has_the_text_that_show_prints_and_marks_the_cut(project, app):
    project.write({"../home/.codex/AGENTS.md": "Personal.\n"})
    parts = project.json("show", "--text", "-C", "api", "--target", "codex")["targets"][0]["parts"]
    page = text_of(app, "codex", "api")
    texts = [html.unescape(text) for text in re.findall(r"<pre[^>]*>\n(.*?)</pre>", page, re.DOTALL)]
    assert texts == [part["text"] for part in parts if part["isSent"]]
    assert "Personal." in page and "Last line." not in page
    assert f"Cut here, at line {parts[2]['cutLine']}." in page


def test_the_controls_change_what_a_cell_gets(project, app):
    assert "- release: Cuts a release." in text_of(app, "claude")
    assert "Annotate types." not in text_of(app, "claude")
    assert "Annotate types." in text_of(app, "claude", touching="README.md\r\napi/*.py")
    assert "Annotate types." not in text_of(app, "claude", touching="api/main.py", compacted="on")
    assert "Use tabs." not in text_of(app, "claude", subagent="Explore")
    assert "Gemini CLI" in app.get("context/", agents="all").text


@pytest.mark.parametrize(
    ("kind", "subject", "flags"),
    [("text", "Last line.", ()), ("file", "api/AGENTS.md", ("--file",)), ("skill", "release", ("--skill",))],
)
def test_why_answers_as_the_command_does(project, app, kind, subject, flags):
    (expected,) = project.json("why", *flags, subject, "-C", "api", "--target", "codex")["targets"]
    answer = app.get("context/why", kind=kind, subject=subject, folder='"api"', target="codex")
    assert expected["explanation"] in html.unescape(answer.text)


@pytest.mark.parametrize("folder", ['"../home"', '"/"', "api", "[]"])
def test_a_cell_is_only_one_of_the_map(project, app, folder):
    answer = app.get("context/text", folder=folder, target="codex")
    assert (answer.status, "not on the map" in answer.text) == (422, True)


def test_a_wrong_pattern_gets_a_message_beside_its_field_and_stays_typed(project, app):
    page = app.get("context/", touching="web/*.ts", subagent="Plan").text
    assert re.search(r'>web/\*\.ts</textarea>\s*<p class="field-error"[^>]*>[^<]*matches no file', page)
    assert 'value="Plan"' in page


def test_instructions_and_what_was_typed_are_shown_as_text(project, app):
    project.write({"AGENTS.md": MARKUP})
    typed = app.get("context/", touching=f"</textarea>{MARKUP}", subagent=f'">{MARKUP}').text
    for page in (text_of(app, "codex"), typed, app.get("context/why", kind="skill", subject=MARKUP).text):
        assert "<img" not in page and "<img src=x" in html.unescape(page)


def cell(page, target, folder="."):
    return page.locator(f"a.tile[data-target='{target}'][data-folder='{json.dumps(folder)}']")


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 375])
def test_reading_a_cell_and_asking_why_while_the_files_change(project, app, visit, width):
    page = visit(app, width=width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    cell(page, "codex", "api").press("Enter")
    panel = page.get_by_role("dialog")
    panel.get_by_text("Cut here, at line").wait_for()
    box = panel.get_by_label("Why does it arrive here, or not?")
    box.press("Enter")
    panel.get_by_text("Type a text").wait_for()
    box.fill("Last line.")
    box.press("Enter")
    panel.locator(".answer .badge.bad").wait_for()

    box.press_sequentially(" More")
    project.write({"api/AGENTS.md": f"{MARKUP}\nLast line.\n"})
    panel.locator(".answer .badge.good").wait_for()
    panel.get_by_text(MARKUP).wait_for()
    assert panel.get_by_text("Cut here").count() == 0
    assert box.input_value() == "Last line. More"
    assert page.evaluate("[document.activeElement.id, window.ran]") == ["cell-why", None]
    page.keyboard.press("Escape")
    assert "cut" not in cell(page, "codex", "api").inner_text()


@pytest.mark.slow
def test_the_controls_hold_for_the_map_the_text_and_why(project, app, visit):
    page = visit(app)
    page.get_by_text("Agents, files read").click()
    page.get_by_label("Files read").fill("api/*.ts")
    page.get_by_role("button", name="Show", exact=True).click()
    page.get_by_text("matches no file").wait_for()
    page.get_by_label("Files read").fill("api/*.py")
    page.get_by_role("button", name="Show", exact=True).click()
    cell(page, "claude").click()
    page.get_by_role("dialog").get_by_text("Annotate types.").wait_for()
    page.keyboard.press("Escape")

    page.get_by_label("Subagent", exact=True).fill("Explore")
    page.get_by_label("Subagent", exact=True).press("Enter")
    page.wait_for_url("**subagent=Explore*")
    page.get_by_label("Why does it arrive, or not?").fill("Use tabs.")
    page.get_by_role("button", name="Why?").click()
    page.locator(".answer h3:text('claude') + * .badge.bad").wait_for()


def test_a_folder_name_is_shown_as_text_and_still_opens_its_cell(project, app):
    name = "<img src=x>\x1b\udcff"
    project.write({f"{name}/AGENTS.md": "Odd folder."})
    page = app.get("context/").text
    assert "<img" not in page and "&lt;img src=x&gt;\\x1b\\xff" in page
    assert "Odd folder." in text_of(app, "codex", name)
