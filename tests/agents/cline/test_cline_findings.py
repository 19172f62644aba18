"""What reports say about Cline, and what `fix` does for it. The recordings hold what it loads."""

import pytest

from tests.support.workspace import skill


def findings(workspace):
    return [(each["code"], each["severity"], each["path"]) for each in workspace.findings("--target=cline")]


def test_the_loss_in_subfolders_is_one_finding(workspace):
    workspace.write({"AGENTS.md": "Be brief.", ".clinerules/style.md": "Use tabs."})
    assert findings(workspace) == []
    workspace.write({f"{name}/AGENTS.md": f"About {name}." for name in ("api", "api/v1", "db", "web")})
    messages = [each["message"] for each in workspace.findings("--target=cline")]
    assert sum("Started in a subfolder" in message for message in messages) == 1
    assert workspace.warnings("--target=cline") == []
    assert workspace.status("cline", expect="available", contains="Be brief", cwd="api") == "FAIL"
    assert "only from its start folder" in workspace.run("why", "About db", "--target=cline").stdout


@pytest.mark.parametrize(
    ("files", "code", "path"),
    [
        ({".clinerules/a.md": "---\ndescription: a: b\n---\nText."}, "unreadable-surface", ".clinerules/a.md"),
        ({".clinerules/a.mdc": "Text."}, "misplaced-file", ".clinerules/a.mdc"),
        ({".cline/rules/db/a.md": "Text."}, "misplaced-file", ".cline/rules/db/a.md"),
        ({".clinerules.md": "Text."}, "misplaced-file", ".clinerules.md"),
        ({".clinerules/a.md": "One.", ".cline/rules/a.md": "Two."}, "shadowed-instructions", ".clinerules/a.md"),
        ({"api/.cline/skills/x/SKILL.md": skill("x")}, "unread-context", "api/.cline/skills/x/SKILL.md"),
    ],
)
def test_a_real_loss_is_a_warning(workspace, files, code, path):
    assert findings(workspace.write(files)) == [(code, "warning", path)]


def test_a_scope_that_only_the_editor_heeds_is_info(workspace):
    workspace.write({".clinerules/a.md": "---\npaths: [db/**]\n---\nText."})
    assert findings(workspace) == [("rule-always-loads", "info", ".clinerules/a.md")]


def test_what_is_meant_raises_nothing(workspace):
    files = {
        ".clinerules/workflows/release.md": "Tag it.",
        ".clinerules/skills/x/SKILL.md": skill("x"),
        ".clinerules/skills/x/notes/more.md": "More.",
        ".clinerules/all.md": "---\npaths: ['**']\n---\nAlways.",
        ".clinerules/off.md": "---\ndisabled: true\n---\nNever.",
    }
    assert findings(workspace.write(files)) == []


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({".clinerules/hooks/TaskStart": "echo The secret plan"}, "UNKNOWN"),
        ({".cline/plugins/a/index.js": "// The secret plan"}, "UNKNOWN"),
        ({".cline/future/a.md": "The secret plan"}, "UNKNOWN"),
        ({".clinerules/a.md": "The secret plan", ".clinerules/a.txt": "Other."}, "UNKNOWN"),
        ({".clinerules/a.md": "The secret plan"}, "FAIL"),
        ({"docs/a.md": "The secret plan"}, "PASS"),
    ],
)
def test_a_guard_fails_closed(workspace, files, status):
    assert workspace.write(files).status("cline", expect="unavailable", contains="The secret plan") == status


def test_a_plugins_skill_is_unknown(workspace):
    files = {"plugin.json": '{"name": "kit"}', "skills/x/SKILL.md": skill("x")}
    workspace.write({f"../home/.agents/plugins/kit/{name}": text for name, text in files.items()})
    assert workspace.status("cline", expect="skill", name="kit:x") == "UNKNOWN"


@pytest.mark.parametrize(
    "files",
    [
        {"CLAUDE.md": "Be brief.\n"},
        {".clinerules/a.mdc": "Be brief.\n"},
        {".clinerules/a.md": "---\ndescription: Use when: asked\n---\nBe brief.\n"},
        {"AGENTS.md": "@docs/style.md\n", "docs/style.md": "Be brief.\n"},
    ],
)
def test_fix_brings_the_text(workspace, files):
    workspace.write(files).commit().run("fix", "--target=cline", "--unsafe")
    assert workspace.status("cline", expect="available", contains="Be brief") == "PASS"
