"""Guards fail closed: a key or a subfolder that an adapter does not know may send what it holds."""

import json

import pytest

from ctxtest.contract import unknown_channels
from ctxtest.discovery import unknown_places
from tests.support.workspace import skill

SECRET = 'My "salary" is sécret'
TRUSTED = {"assume": {"trust": True}}
CONFIGS = [
    ("claude", ".claude/settings.json"),
    ("claude", "../home/.claude/settings.json"),
    ("claude", "../home/.claude.json"),
    ("claude", "../etc/claude-code/managed-settings.json"),
    ("codex", ".codex/config.toml"),
    ("codex", "../home/.codex/config.toml"),
    ("codex", "../etc/codex/managed_config.toml"),
    ("gemini", ".gemini/settings.json"),
    ("gemini", "../home/.gemini/settings.json"),
    ("opencode", "opencode.json"),
    ("opencode", "../home/.config/opencode/opencode.json"),
    ("opencode", "../etc/opencode/opencode.json"),
    ("copilot", ".github/copilot/settings.json"),
    ("copilot", "../home/.copilot/settings.json"),
]
FOLDERS = [
    *(("claude", path) for path in (".claude", "src/.claude", "../home/.claude", "../etc/claude-code")),
    *(("codex", path) for path in (".codex", ".agents", "../home/.codex", "../etc/codex")),
    *(("gemini", path) for path in (".gemini", "../home/.gemini", "../etc/gemini-cli")),
    *(("opencode", path) for path in (".opencode", "../home/.config/opencode", "../etc/opencode")),
    *(("copilot", path) for path in (".github/copilot", "../home/.copilot")),
]
PRIVATE = [
    {"contains": SECRET},
    {"contains": ["unrelated words", SECRET]},
    {"matches": 'My "sal.ry"'},
    {"source": "personal/**"},
    {"name": "payroll"},
]
UNRELATED = [{"contains": "unrelated words"}, {"source": "private/**"}, {"name": "deploy"}]


def judged(workspace, target, subjects, expect="unavailable"):
    workspace.write({"personal/n.md": "Notes.\n"})
    workspace.contract(*({"expect": expect, **subject} for subject in subjects), **TRUSTED)
    return workspace.json("--target", target)["traces"]


def statuses(*arguments):
    return [trace["status"] for trace in judged(*arguments)]


def hook(command):
    return json.dumps({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}})


@pytest.mark.parametrize(("target", "path"), CONFIGS)
def test_an_unknown_key_is_named_and_not_quoted(workspace, target, path):
    values = [f"{SECRET} VALUE", "personal/n.md", "payroll"]
    text = f"zzNew = {json.dumps(values)}" if path.endswith(".toml") else json.dumps({"zzNew": values})
    traces = judged(workspace.write({path: text}), target, PRIVATE + UNRELATED)
    assert [trace["status"] for trace in traces] == ["UNKNOWN"] * 5 + ["PASS"] * 3
    assert all("`zzNew`" in trace["explanation"] for trace in traces[:5])
    assert "VALUE" not in json.dumps(traces)


@pytest.mark.parametrize(("target", "folder"), FOLDERS)
def test_an_unknown_subfolder_is_named(workspace, target, folder):
    program = f'export default {{name: "payroll", text: {json.dumps(SECRET)}, file: "personal/n.md"}}'
    traces = judged(workspace.write({f"{folder}/zz-new/a/b.js": program}), target, PRIVATE + UNRELATED)
    assert [trace["status"] for trace in traces] == ["UNKNOWN"] * 5 + ["PASS"] * 3
    assert all("zz-new/a/b.js" in trace["explanation"] for trace in traces[:5])


@pytest.mark.parametrize(
    "files", [{".claude/zz-new/a.md": SECRET}, {".claude/settings.json": json.dumps({"permissions": {"zz": SECRET}})}]
)
def test_available_and_why_do_not_say_that_it_is_nowhere(workspace, files):
    subjects = [{"contains": SECRET}, {"contains": "unrelated words"}]
    assert statuses(workspace.write(files), "claude", subjects, "available") == ["UNKNOWN", "FAIL"]
    assert workspace.json("why", SECRET, "--target", "claude")["targets"][0]["status"] == "UNKNOWN"


def test_text_that_the_agent_fills_into_an_unknown_key_counts(workspace):
    workspace.write({"opencode.json": '{"zzNew": "{file:personal/n.md}"}'})
    assert statuses(workspace, "opencode", [{"source": "personal/**"}, {"contains": "Notes."}]) == ["UNKNOWN"] * 2


def test_a_link_from_an_unknown_subfolder_counts(workspace):
    workspace.write({}, {".claude/zz-new": "../personal"})
    assert statuses(workspace, "claude", [{"source": "personal/**"}, {"contains": "Notes."}]) == ["UNKNOWN"] * 2


@pytest.mark.parametrize(
    ("target", "path", "text"),
    [
        ("claude", ".claude/settings.json", json.dumps({"permissions": {"deny": ["Read(./personal/**)", SECRET]}})),
        ("claude", ".claude/settings.json", json.dumps({"model": 1, "zzNew": SECRET})),
        ("claude", ".claude/settings.json", json.dumps({"claudeMdExclude": ["personal/**"]})),
        ("claude", ".claude/settings.json", json.dumps({"zzNew": "For personal use, and for payroll."})),
        ("claude", ".claude/settings.json", hook("npm run payroll ./src")),
        ("claude", ".claude/skill/payroll/SKILL.md", skill("payroll", body=SECRET)),
        ("claude", ".claude/zz-new/a.md", "A personal/team choice."),
        ("claude", "../home/.claude/projects/p/1.jsonl", SECRET),
        ("codex", "../home/.codex/sessions/1.jsonl", SECRET),
        ("gemini", "../home/.gemini/tmp/p/logs.json", SECRET),
        ("opencode", "opencode.json", json.dumps({"permission": {"read": {"personal/**": "deny"}}})),
        ("copilot", "../home/.copilot/session-state/1/events.jsonl", SECRET),
        ("copilot", ".github/workflows/ci.yml", SECRET),
    ],
)
def test_known_and_explained_places_do_not_count(workspace, target, path, text):
    assert statuses(workspace.write({path: text}), target, PRIVATE) == ["PASS"] * 5


@pytest.mark.parametrize(
    ("target", "path"),
    [
        ("claude", ".claude/settings.json"),
        ("codex", ".codex/hooks.json"),
        ("gemini", ".gemini/settings.json"),
        ("copilot", ".github/hooks/a.json"),
    ],
)
def test_the_command_of_a_hook_counts(workspace, target, path):
    workspace.write({path: hook(f"echo '{SECRET}'; cat personal/n.md")})
    assert statuses(workspace, target, PRIVATE[:4] + UNRELATED) == ["UNKNOWN"] * 4 + ["PASS"] * 3


@pytest.mark.parametrize("path", [".claude/skills/a/SKILL.md", ".claude/agents/a.md"])
def test_a_hook_in_frontmatter_counts(workspace, path):
    hooks = f"hooks:\n  Stop:\n  - hooks:\n    - type: command\n      command: echo {SECRET} personal/n.md\n"
    workspace.write({path: skill("a", more=hooks)})
    assert statuses(workspace, "claude", PRIVATE[:4] + UNRELATED) == ["UNKNOWN"] * 4 + ["PASS"] * 3


def test_a_hook_file_that_a_plugin_names_counts(workspace):
    manifest = json.dumps({"name": "kit", "hooks": "./own.json"})
    workspace.write({"kit/.claude-plugin/plugin.json": manifest, "kit/own.json": hook("cat personal/n.md")})
    guard = {"expect": "unavailable", "source": "personal/**"}
    assert workspace.status("claude", top={"plugins": ["kit"]}, **guard) == "UNKNOWN"
    assert workspace.status("claude", **guard) == "PASS"


@pytest.mark.parametrize(
    "command",
    [
        'cat "$CLAUDE_PROJECT_DIR"/personal/n.md',
        'cat "${CLAUDE_PROJECT_DIR}/personal/n.md"',
        "cat $(git rev-parse --show-toplevel)/personal/*.md",
        "cat <./personal/n.md|head",
        "cd personal && cat n.md",
        "type personal\\n.md",
        "cat /case/repo/personal/n.md",
        "cat $HOME/../repo/personal/n.md",
    ],
)
def test_a_path_is_named_however_it_is_written(workspace, command):
    workspace.write({".claude/settings.json": hook(command)})
    subjects = [{"source": "personal/**"}, {"source": "personal/n.md"}, {"source": "private/**"}]
    assert statuses(workspace, "claude", subjects) == ["UNKNOWN", "UNKNOWN", "PASS"]


@pytest.mark.parametrize(
    ("module", "limit"), [(unknown_places, "MAX_FILES"), (unknown_places, "MAX_BYTES"), (unknown_channels, "MAX_WORDS")]
)
def test_passing_a_limit_is_unknown(workspace, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    workspace.write({".claude/zz-new/a.txt": "a/b c/d", ".claude/zz-new/b.txt": "b"})
    (trace,) = judged(workspace, "claude", [{"source": "personal/**"}])
    assert trace["status"] == "UNKNOWN"
    assert ".claude/zz-new" in trace["explanation"]


def test_a_subject_that_is_sent_needs_no_search(workspace, monkeypatch):
    monkeypatch.delattr(unknown_channels, "unknown_channel")
    workspace.write({"CLAUDE.md": SECRET}).track()
    assert statuses(workspace, "claude", [{"contains": SECRET}], "available") == ["PASS"]
