"""`fix` on configs: limits, syntax, and keys in the wrong place."""

import pytest

from tests.support.workspace import skill

LONG = "Keep it small.\n" * 2300
CODEX_CONFIG = ".codex/config.toml"
TRUSTED = "version: 1\nassume: {trust: true}\n"


def fix(workspace, target, *arguments):
    return workspace.json("fix", f"--target={target}", *arguments)


def read(workspace, name):
    return (workspace.repo / name).read_bytes().decode()


def test_one_limit_covers_every_start_folder_and_says_that_it_needs_trust(workspace):
    workspace.write({"AGENTS.md": LONG, "a/AGENTS.md": "Short.\n", "b/AGENTS.md": "Name it well.\n" * 3000})
    report = fix(workspace, "codex")
    assert read(workspace, CODEX_CONFIG) == "project_doc_max_bytes = 98304\n"
    assert len(report["fixes"]) == 1
    assert "trusted" in str(report["fixes"])
    assert fix(workspace, "codex")["fixes"] == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("project_doc_max_bytes = 1_000  # ours\n", "project_doc_max_bytes = 65536  # ours\n"),
        ('\ufeffmodel = "x"\r\n', '\ufeffmodel = "x"\r\nproject_doc_max_bytes = 65536\r\n'),
        ("# ours\n[features]\nhooks = false\n", "project_doc_max_bytes = 65536\n\n# ours\n[features]\nhooks = false\n"),
    ],
)
def test_the_rest_of_a_toml_file_stays(workspace, before, after):
    workspace.write({"AGENTS.md": LONG, CODEX_CONFIG: before.encode()})
    fix(workspace, "codex")
    assert read(workspace, CODEX_CONFIG) == after


def test_the_limit_is_raised_in_the_layer_that_sets_it(workspace):
    workspace.write({"api/AGENTS.md": "Be brief.\n" * 20, f"api/{CODEX_CONFIG}": "project_doc_max_bytes = 100\n"})
    fix(workspace, "codex")
    assert read(workspace, f"api/{CODEX_CONFIG}") == "project_doc_max_bytes = 32768\n"
    assert not (workspace.repo / CODEX_CONFIG).exists()


def test_a_link_that_passes_the_limit_raises_it_too(workspace):
    workspace.write({"AGENTS.md": "Be brief.\n", "api/CLAUDE.md": LONG, ".context-tests.yml": TRUSTED})
    fix(workspace, "codex")
    assert (workspace.repo / "api/AGENTS.md").is_symlink()
    assert read(workspace, CODEX_CONFIG) == "project_doc_max_bytes = 65536\n"


CLAUDE_SETTINGS = ".claude/settings.json"
GEMINI_SETTINGS = ".gemini/settings.json"


@pytest.mark.parametrize(
    ("target", "config", "before", "after"),
    [
        ("claude", CLAUDE_SETTINGS, '{\r\n\t"a": ["é,]",],\r\n}\r\n', '{\r\n\t"a": ["é,]"]\r\n}\r\n'),
        ("claude", CLAUDE_SETTINGS, '{"claudemdexcludes": ["**/x.md"]}', '{"claudeMdExcludes": ["**/x.md"]}'),
        ("claude", CLAUDE_SETTINGS, '{"claudeMdExcludes": ["x.md"]}', '{"claudeMdExcludes": ["**/x.md"]}'),
        (
            "claude",
            CLAUDE_SETTINGS,
            '{\n  "permissions": {\n    "deny": [],\n    "claudeMdExcludes": [\n      "**/é.md"\n    ]\n  }\n}\n',
            '{\n  "permissions": {\n    "deny": []\n  },\n  "claudeMdExcludes": [\n    "**/é.md"\n  ]\n}\n',
        ),
        ("gemini", GEMINI_SETTINGS, '\ufeff{"ui": {}, // ours\n}\n', '{"ui": {} // ours\n}\n'),
        (
            "gemini",
            GEMINI_SETTINGS,
            '{\r\n\t// é\r\n\t"contextFileName": "AGENTS.md",\r\n\t"ui": {} // ours\r\n}\r\n',
            '{\r\n\t// é\r\n\t"ui": {}, // ours\r\n'
            '\t"context": {\r\n\t\t"fileName": ["AGENTS.md", "GEMINI.md"]\r\n\t}\r\n}\r\n',
        ),
        (
            "opencode",
            "opencode.jsonc",
            '{\n  "Instructions": ["x.md"], // ours\n}\n',
            '{\n  "instructions": ["x.md"], // ours\n}\n',
        ),
        (
            "codex",
            CODEX_CONFIG,
            "# project_doc_max_byte = 1\nproject_doc_max_byte = 90_000\nmodel = 'x'\n",
            "# project_doc_max_byte = 1\nproject_doc_max_bytes = 90_000\nmodel = 'x'\n",
        ),
        (
            "codex",
            CODEX_CONFIG,
            "[features]\r\nhooks = false\r\nproject_doc_max_bytes = 90_000 # ours\r\n",
            "project_doc_max_bytes = 90_000 # ours\r\n\r\n[features]\r\nhooks = false\r\n",
        ),
    ],
)
def test_a_setting_takes_effect_and_the_rest_of_its_file_stays(workspace, target, config, before, after):
    files = {"AGENTS.md": "Be brief.\n", "GEMINI.md": "Be kind.\n", "x.md": "Test it.\n"}
    workspace.write({**files, config: before.encode(), ".context-tests.yml": TRUSTED})
    report = fix(workspace, target)
    assert read(workspace, config) == after, report["left"]
    assert fix(workspace, target)["fixes"] == []


def test_what_a_repaired_file_excludes_may_be_lost(workspace):
    files = {"CLAUDE.md": "Be brief.\n", ".claude/rules/old.md": "Use tabs.\n"}
    workspace.write({**files, CLAUDE_SETTINGS: '{"claudeMdExcludes": ["**/old.md"],}'})
    fix(workspace, "claude")
    assert read(workspace, CLAUDE_SETTINGS) == '{"claudeMdExcludes": ["**/old.md"]}'


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ('"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}', "hooks"),
        ('"permissions": {"allow": ["Bash"]}', "permissions.allow"),
        ('"enableAllProjectMcpServers": true', "enableAllProjectMcpServers"),
    ],
)
def test_a_repair_that_switches_on_commands_is_unsafe_and_says_so(workspace, setting, named):
    workspace.write({CLAUDE_SETTINGS: f"{{{setting},}}"})
    assert fix(workspace, "claude")["fixes"] == []
    assert f"also switches on {named}" in str(fix(workspace, "claude", "--unsafe")["fixes"])
    assert read(workspace, CLAUDE_SETTINGS) == f"{{{setting}}}"


@pytest.mark.parametrize(
    "text", ['{\n// ours\n"model": "x",\n}', '{"claudeMdExcludes": ["**/a.md"], "claudemdexcludes": ["**/b.md"]}']
)
def test_no_comment_and_no_value_is_given_up(workspace, text):
    workspace.write({CLAUDE_SETTINGS: text})
    assert len(fix(workspace, "claude", "--unsafe")["left"]) == 1
    assert read(workspace, CLAUDE_SETTINGS) == text


@pytest.mark.parametrize(
    ("target", "files", "config", "after"),
    [
        (
            "opencode",
            {".github/skills/a/SKILL.md": skill("a")},
            "opencode.json",
            '{\n  "skills": {\n    "paths": [".github/skills"]\n  }\n}\n',
        ),
        (
            "opencode",
            {
                ".github/copilot-instructions.md": "Be brief.\n",
                "opencode.jsonc": '{\n  "instructions": [\n    // ours\n  ],\n}\n',
            },
            "opencode.jsonc",
            '{\n  "instructions": [\n    // ours\n    ".github/copilot-instructions.md"\n  ],\n}\n',
        ),
        (
            "copilot",
            {".codex/skills/a/SKILL.md": skill("a")},
            ".github/copilot/settings.json",
            '{\n  "skillDirectories": [".codex/skills"]\n}\n',
        ),
        (
            "gemini",
            {"AGENTS.md": "Be brief.\n", ".gitignore": "GEMINI.md\n"},
            GEMINI_SETTINGS,
            '{\n  "context": {\n    "fileName": ["GEMINI.md", "AGENTS.md"]\n  }\n}\n',
        ),
        (
            "codex",
            {"CLAUDE.md": "Be brief.\n", ".gitignore": "AGENTS.md\n"},
            CODEX_CONFIG,
            'project_doc_fallback_filenames = ["CLAUDE.md"]\n',
        ),
    ],
)
def test_without_links_a_setting_brings_the_context(workspace, target, files, config, after):
    workspace.write({**files, ".context-tests.yml": TRUSTED})
    report = fix(workspace, target, "--no-links")
    assert [edit["path"] for each in report["fixes"] for edit in each["edits"]] == [config], report["left"]
    assert read(workspace, config) == after
