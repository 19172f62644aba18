import pytest


def targets(workspace, *arguments):
    return [inspection["target"] for inspection in workspace.json(*arguments)["targets"]]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"CLAUDE.md": "C."}, ["claude"]),
        ({"api/AGENTS.md": "A."}, ["codex"]),
        ({".codex/config.toml": "", ".claude/settings.json": "{}"}, ["codex", "claude"]),
        ({"GEMINI.md": "G.", ".github/copilot-instructions.md": "P."}, ["gemini", "copilot"]),
        ({"opencode.json": "{}", ".github/workflows/ci.yml": ""}, ["opencode"]),
        ({"AGENTS.md": "A.", ".claude/settings.local.json": "{}", ".gitignore": "*.local.json"}, ["codex"]),
        ({"CLAUDE.md": "C.", "node_modules/x/AGENTS.md": "A.", ".claude/skills/s/AGENTS.md": "A."}, ["claude"]),
        ({"README.md": "No context."}, ["codex", "claude"]),
    ],
)
def test_auto_picks_the_agents_that_the_repository_has_files_for(workspace, files, expected):
    assert targets(workspace.write(files), "--target", "auto") == expected


def test_auto_leaves_out_what_the_contract_ignores(workspace):
    workspace.write({"CLAUDE.md": "C.", "samples/GEMINI.md": "G."}).contract(ignore=["samples/**"])
    assert targets(workspace, "--target", "auto") == ["claude"]


def test_groups_mix_with_agents(workspace):
    workspace.write({"CLAUDE.md": "C."})
    assert targets(workspace, "--target", "gemini", "--target", "AUTO") == ["gemini", "claude"]
    everyone = targets(workspace, "--target", "claude", "--target", "all")
    assert everyone[:5] == ["claude", "codex", "gemini", "opencode", "copilot"]
