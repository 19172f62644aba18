"""Claude Code's subagents and compaction, beyond the replayed verdicts: doubts, explanations, findings and fixes."""

import pytest

from tests.support.cases import load_moment_cases
from tests.support.workspace import Workspace, skill

HELPER = ".claude/agents/helper.md"
STYLE = {".claude/skills/code-style/SKILL.md": skill("code-style", body="Use tabs.")}


def helper(more="", body="Review."):
    return {HELPER: skill("helper", more=more, body=body)}


def recorded(name):
    return next(case for case in load_moment_cases() if case["id"] == name)


@pytest.mark.parametrize("expect", ["available", "unavailable"])
def test_what_a_read_added_is_conditional_after_compaction(workspace, expect):
    workspace.write({"src/CLAUDE.md": "Use tabs.", "src/a.ts": ""})
    trace = workspace.trace("claude", expect=expect, contains="Use tabs", touching=["src/a.ts"], compacted=True)
    assert trace["status"] == "UNKNOWN"
    assert trace["suggestedFix"].startswith("To make it last")


def test_a_nested_agents_md_is_gone_with_its_imports_unless_claude_md_imports_it(workspace):
    workspace.write({"src/AGENTS.md": "@style.md", "src/style.md": "Use tabs.", "src/a.ts": ""})
    question = {"expect": "available", "contains": "Use tabs", "touching": ["src/a.ts"], "compacted": True}
    assert workspace.status("claude", **question) == "FAIL"
    assert workspace.write({"src/CLAUDE.md": "@AGENTS.md"}).status("claude", **question) == "UNKNOWN"


def test_compaction_reads_the_files_as_they_are_then(tmp_path):
    case = recorded("claude-compact-rereads")
    workspace = Workspace(tmp_path, case).write({"CLAUDE.md": case["files"]["repo/next.txt"]})
    markers = ["ZZ_OLD", "ZZ_NEW"]
    statuses = {each: workspace.status("claude", expect="available", contains=each, compacted=True) for each in markers}
    assert [each for each in markers if statuses[each] == "PASS"] == case["observed"]["after_compact"]["settled"]


def test_a_subagent_that_we_cannot_read_may_have_any_name(workspace):
    assert workspace.write(helper()).status("claude", expect="subagent", name="other") == "FAIL"
    workspace.write(helper("x: " + "[" * 5000 + "]" * 5000 + "\n"))
    assert workspace.status("claude", expect="subagent", name="other") == "UNKNOWN"


def test_a_subagent_with_only_a_server_s_tools_may_start(workspace):
    workspace.write(helper("tools: mcp__docs__search\n") | {".mcp.json": '{"mcpServers": {"docs": {"command": "x"}}}'})
    assert workspace.status("claude", expect="subagent", name="helper") == "UNKNOWN"


def test_the_shell_can_stand_in_for_the_read_tool(workspace):
    workspace.write(helper("tools: Bash\n") | {"src/CLAUDE.md": "Secret.", "src/a.ts": ""})
    question = {"expect": "unavailable", "contains": "Secret", "touching": ["src/a.ts"], "subagent": "helper"}
    assert workspace.status("claude", **question) == "UNKNOWN"


def test_why_names_the_subagents_that_miss_a_text(workspace):
    workspace.write(
        helper("omitClaudeMd: true\n") | {".claude/agents/full.md": skill("full"), "CLAUDE.md": "Be brief."}
    )
    [answer] = workspace.json("why", "Be brief", "--target=claude")["targets"]
    assert "The subagents Explore and helper do not get it" in answer["explanation"]


@pytest.mark.parametrize(
    ("files", "line", "severity"),
    [
        (helper("skills: [gone]\n"), 4, "warning"),
        (helper("skills: [kit:gone]\n"), 4, "info"),
        (
            helper("skills: m\n") | {".claude/commands/m.md": skill("m", more="disable-model-invocation: true\n")},
            4,
            "warning",
        ),
        (helper("skills: p\n") | {".claude/skills/p/SKILL.md": skill("p", more="paths: '*.md'\n")}, 4, "info"),
        (helper("tools: read, search\n"), 4, "warning"),
        (helper("omitClaudeMd: yes\n"), 4, "warning"),
        (helper(body="Follow\n@docs/a.md") | {"docs/a.md": "A."}, 6, "warning"),
        ({".claude/skills/f/SKILL.md": skill("f", more="context: fork\nagent: gone\n")}, 5, "warning"),
    ],
)
def test_what_a_file_asks_for_in_vain(workspace, files, line, severity):
    findings = workspace.write(files).findings("--target=claude", code="subagent-context")
    assert [(finding["line"], finding["severity"]) for finding in findings] == [(line, severity)]


@pytest.mark.parametrize(
    "files",
    [
        helper("skills: code-style, simplify\ntools: Read, search\nomitClaudeMd: false\n") | STYLE,
        helper("tools: mcp__docs__search\n"),
        helper(body="Follow @CLAUDE.md, ask @team, and write `@a.md`.") | {"CLAUDE.md": "C.", "a.md": "A."},
        {".claude/skills/f/SKILL.md": skill("f", more="context: fork\nagent: Explore\n")},
        {".claude/skills/f/SKILL.md": skill("f", more="context: fork\n", body="Long.\n" * 5000)},
    ],
)
def test_nothing_lost_is_no_finding(workspace, files):
    codes = {finding["code"] for finding in workspace.write(files).findings("--target=claude")}
    assert codes.isdisjoint({"subagent-context", "compaction-limit"})


def test_the_recorded_limit_of_a_restored_skill(tmp_path):
    findings = Workspace(tmp_path, recorded("claude-compact-skill-cut")).findings(code="compaction-limit")
    assert [(finding["path"], finding["line"]) for finding in findings] == [(".claude/skills/zz-b/SKILL.md", 4)]


@pytest.mark.parametrize(
    ("written", "fixed", "options"),
    [
        ("omitClaudeMd: yes # lean\n", "omitClaudeMd: true # lean\n", []),
        ("tools: read, bash(grep x), web_fetch\n", "tools: Read, Bash(grep x), WebFetch\n", []),
        ("skills:\n  - Code_Style\n", "skills:\n  - code-style\n", []),
        ("skills: [code-styel]\n", "skills: [code-styel]\n", []),
        ("skills: [code-styel]\n", "skills: [code-style]\n", ["--unsafe"]),
    ],
)
def test_fix_corrects_a_word_and_guesses_only_if_asked(workspace, written, fixed, options):
    workspace.write(helper(written) | STYLE).track().run("fix", "--target=claude", "--only=subagent-context", *options)
    assert (workspace.repo / HELPER).read_text() == helper(fixed)[HELPER]
