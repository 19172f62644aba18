"""The Fixes page."""

import html
import re

import pytest

from tests.support.workspace import skill

FAULTY = {
    "AGENTS.md": "Use tabs.\n",
    "CLAUDE.md": "Be brief.\n",
    ".agents/skills/release/SKILL.md": skill("release"),
}
IMPORT, LINK = "Add the line `@AGENTS.md` to CLAUDE.md.", "Link .claude/skills to .agents/skills."
MARKUP = "<script>window.ran=1</script><img src=x onerror=window.ran=1>{{ 7*7 }}"


def values(page, name):
    return [html.unescape(value) for value in re.findall(f'name="{name}" value="([^"]*)"', page.text)]


def confirm(app, chosen, **switches):
    """The form that the confirmation would send."""
    page = app.post("fixes/review", {"fix": chosen, **switches})
    return {"fix": values(page, "fix"), "confirmed": values(page, "confirmed"), **switches}


@pytest.fixture
def faulty(workspace):
    return workspace.write(FAULTY).track()


def test_each_fix_has_its_own_patch_and_gains(faulty, app):
    cards = app.get("fixes/").text.split("<article")[1:]
    (imports,), (links,) = ([card for card in cards if title in card] for title in (IMPORT, LINK))
    assert "+@AGENTS.md" in imports and "gains 1 source: AGENTS.md" in imports and "skills" not in imports
    assert "+../.agents/skills" in links and "gains 1 skill: release" in links and "CLAUDE.md" not in links


def test_only_the_chosen_fix_is_applied_and_only_once_it_is_confirmed(faulty, app):
    form = confirm(app, [LINK])
    assert app.post("fixes/apply", {"fix": [LINK]}).status == 409
    assert not (faulty.repo / ".claude").exists()
    assert "Run git add for .claude/skills." in app.post("fixes/apply", form).text
    assert (faulty.repo / ".claude/skills/release/SKILL.md").is_file()
    assert [fix["title"] for fix in faulty.json("fix", "--diff")["fixes"]] == [IMPORT]
    assert app.post("fixes/apply", form).status == 409


@pytest.mark.parametrize("switches", [{}, {"unsafe": "on"}, {"no_links": "on"}])
def test_choosing_all_does_what_the_command_does(faulty, app, switches):
    flags = [f"--{name.replace('_', '-')}" for name in switches]
    expected = faulty.commit().json("fix", "--diff", *flags)["patch"]
    assert app.post("fixes/apply", confirm(app, values(app.get("fixes/", **switches), "fix"), **switches)).status == 200
    assert faulty.json("fix", "--diff", *flags)["patch"] == ""
    (faulty.base / "fix.patch").write_bytes(expected.encode())
    faulty.git("apply", "--reverse", str(faulty.base / "fix.patch"))
    assert faulty.git("status", "--porcelain") == ""


def test_an_edit_since_the_confirmation_is_never_overwritten(faulty, app):
    form = confirm(app, [IMPORT])
    faulty.write({"CLAUDE.md": "Be very brief.\n"})
    answer = app.post("fixes/apply", form)
    assert (answer.status, "nothing was written" in answer.text, "Be very brief." in answer.text) == (409, True, True)
    assert (faulty.repo / "CLAUDE.md").read_text() == "Be very brief.\n"


def test_a_fix_that_is_not_proven_is_named_and_left_out(faulty, app):
    page = app.post("fixes/review", {"fix": ["Delete everything."]}).text
    assert "Left out" in page and "Delete everything." in page and ">Apply<" not in page


def test_choosing_nothing_gets_a_message_and_keeps_the_options(faulty, app):
    answer = app.post("fixes/review", {"unsafe": "on"})
    assert answer.status == 422
    assert "Choose at least one fix." in answer.text and 'name="unsafe" checked' in answer.text


def test_a_follow_up_has_a_patch_of_its_own_and_comes_with_its_fix(workspace, serve):
    workspace.write({".agents/skills/release/skill.md": "---\ndescription: Cuts a release.\n---\nSteps.\n"}).track()
    app = serve(workspace, targets=("codex", "opencode"))
    page = app.get("fixes/")
    rename, follow_up = page.text.split("<article")[1:]
    assert "rename to .agents/skills/release/SKILL.md" in rename and "+name:" not in rename
    assert "+name: release" in follow_up and "checkbox" not in follow_up
    assert app.post("fixes/apply", confirm(app, values(page, "fix"))).status == 200
    assert "name: release" in (workspace.repo / ".agents/skills/release/SKILL.md").read_text()


def test_a_wrong_contract_is_shown_until_it_is_corrected(workspace, app):
    workspace.write({".context-tests.yml": "version: [\n"})
    assert (app.get("fixes/").status, ".context-tests.yml" in app.get("fixes/").text) == (422, True)
    (workspace.repo / ".context-tests.yml").unlink()
    assert "Nothing to fix." in app.get("fixes/").text


def test_a_patch_is_shown_as_text(faulty, app):
    faulty.write({"CLAUDE.md": f"{MARKUP}\x1b\n"})
    for page in (app.get("fixes/"), app.post("fixes/review", {"fix": [IMPORT, MARKUP]})):
        assert "<img" not in page.text and f"{MARKUP}\\x1b" in html.unescape(page.text)


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 375])
def test_choosing_confirming_and_applying_in_a_browser(faulty, app, visit, width):
    faulty.write({"CLAUDE.md": f"{MARKUP}\n"})
    page = visit(app, "fixes/", width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.get_by_role("button", name="Choose none").click()
    page.get_by_role("button", name="Review the chosen fixes").click()
    assert page.get_by_role("alert").inner_text() == "Choose at least one fix."

    page.get_by_label(IMPORT).press("Space")
    page.get_by_role("button", name="Review the chosen fixes").press("Enter")
    page.get_by_role("button", name="Back to the list").click()
    assert (page.get_by_label(IMPORT).is_checked(), page.get_by_label(LINK).is_checked()) == (True, False)

    page.get_by_role("button", name="Review the chosen fixes").click()
    page.get_by_role("heading", name="Apply 1 edit?").wait_for()
    assert MARKUP in page.locator(".patch").inner_text()
    assert page.evaluate("window.ran") is None
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("link", name="See what is left").click()
    page.get_by_label(LINK).wait_for()
    assert page.get_by_label(IMPORT).count() == 0
    assert "@AGENTS.md" in (faulty.repo / "CLAUDE.md").read_text()
