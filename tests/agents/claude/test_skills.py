"""What recordings cannot show: reasons, problems, line marks and hard input."""

import json
import os

import pytest

from ctxtest.agents.claude import adapter as claude
from ctxtest.agents.kit.adapter import Launch
from ctxtest.findings import Code
from ctxtest.graph import Assumption, Cause, State
from tests.support.cases import load_cases, open_case

SKILLS = "repo/.claude/skills"
A = f"{SKILLS}/a/SKILL.md"


def skill(fields="description: Does a thing.", body="Body."):
    return f"---\n{fields}\n---\n{body}\n"


@pytest.fixture
def launch(tmp_path):
    return lambda files, granted=(), **case: Launch(*open_case({"files": files, **case}, tmp_path), granted)


def warnings(graph):
    return [(p.code, p.place.path.removeprefix("/case/"), p.place.line) for p in graph.problems if not p.harmless]


@pytest.mark.parametrize(
    ("path", "text", "code", "line"),
    [
        (f"{SKILLS}/ops/a/SKILL.md", skill(), Code.SKIPPED_SKILL, None),
        (f"{SKILLS}/a/skill.md", skill(), Code.SKIPPED_SKILL, None),
        (f"{SKILLS}/a.md", skill(), Code.SKIPPED_SKILL, None),
        (A, {"repeat": "a", "times": 1_000_001}, Code.SKIPPED_SKILL, None),
        (A, skill("name: a\ndescription: 'It isn't'"), Code.SKIPPED_SKILL, 3),
        (A, skill("description: One --- two"), Code.SKIPPED_SKILL, 2),
        (A, skill("description: Fixes #12 too"), Code.SKIPPED_SKILL, 2),
        (A, "\n" + skill(), Code.SKIPPED_SKILL, 2),
        (A, skill().encode("utf-16"), Code.UNREADABLE_SURFACE, 1),
        (A, skill("description: " + "a" * 1537), Code.SKILL_LIST_LIMIT, 2),
        (A, skill("paths: ./src/**"), Code.DEAD_RULE_PATTERN, 2),
        (A, skill("paths: " + "a{b,c}" * 100), Code.DEAD_RULE_PATTERN, 2),
        ("repo/.claude/agents/a.md", skill(), Code.SKIPPED_SKILL, None),
    ],
    ids=range(13),
)
def test_a_loss_is_one_warning(launch, path, text, code, line):
    assert warnings(claude.discover(launch({path: text, "repo/src/a.ts": ""}))) == [(code, path, line)]


def test_a_healthy_project_has_no_problems(launch):
    files = {
        A: skill("description: Use when: asked\npaths: src/*.ts, dist/**"),
        f"{SKILLS}/a/examples/b/SKILL.md": skill(),
        f"{SKILLS}/README.md": "Notes.",
        f"{SKILLS}/group/c/SKILL.md": skill("description: Does it. # A remark."),
        f"{SKILLS}/d/SKILL.md": skill(),
        "home/.claude/skills/d/SKILL.md": skill(),
        "repo/.claude/agents/README.md": "Notes.",
        "repo/pkg/src/a.ts": "",
        "repo/.gitignore": "dist/\n",
    }
    assert claude.discover(launch(files, symlinks={f"{SKILLS}/c": "group/c"})).problems == ()


def test_a_personal_skill_shadows_the_projects(launch):
    graph = claude.discover(launch({A: skill(), "home/.claude/skills/a/SKILL.md": skill(body="Mine.")}))
    assert warnings(graph) == [(Code.SHADOWED_SKILL, A, None)]
    assert graph.nodes[1].reason.place.path == "/case/home/.claude/skills/a/SKILL.md"


def test_folded_text_maps_back_to_its_lines(launch):
    text = skill("when_to_use: last\ndescription: >\n  first words\n  second words")
    (node,) = claude.discover(launch({A: text})).nodes
    assert [node.text.line_at(node.text.text.index(word)) for word in ("first", "second", "last")] == [4, 5, 2]
    assert node.body.line_at(0) == 7


def test_squeezed_descriptions_share_a_cause(launch):
    files = {A: skill(), f"{SKILLS}/b/SKILL.md": skill()}
    graph = claude.discover(launch(files, env={"SLASH_COMMAND_TOOL_CHAR_BUDGET": "100"}))
    assert [(n.state, n.text.text, n.omissions[0].reason.cause) for n in graph.nodes] == [
        (State.SENT, "", Cause.OVER_BUDGET)
    ] * 2
    assert len(graph.problems) == 2
    assert len({problem.shared for problem in graph.problems}) == 1
    assert graph.budgets[0].limit == 100


@pytest.mark.parametrize(("granted", "state"), [((), State.IGNORED), ((Assumption.TRUST,), State.SENT)])
def test_a_projects_plugin_waits_for_trust(launch, granted, state):
    files = {f"{SKILLS}/kit/.claude-plugin/plugin.json": '{"name": "kit"}', f"{SKILLS}/kit/skills/a/SKILL.md": skill()}
    graph = claude.discover(launch(files, granted))
    assert [(node.name, node.state) for node in graph.nodes] == [("kit:a", state)]
    assert [problem.code for problem in graph.problems] == ([] if granted else [Code.NEEDS_TRUST])


def test_reach_has_every_name_that_a_skill_could_get(launch):
    files = {f"repo/{folder}/.claude/skills/n/SKILL.md": skill() for folder in "xy"} | {A: skill("paths: '*.ts'")}
    nodes = claude.reach(launch(files), ["/case/repo/x", "/case/repo/y"]).nodes
    assert [(node.name, *node.aliases) for node in nodes] == [("a",), ("n", "x:n"), ("n", "y:n")]
    assert {node.state for node in nodes} == {State.CONDITIONAL}


def test_hooks_and_servers_are_named(launch):
    files = {
        "repo/.claude/settings.json": json.dumps({"hooks": {"SessionStart": [{"hooks": []}]}}),
        "repo/.mcp.json": json.dumps({"mcpServers": {"docs": {"command": "x"}}}),
    }
    assert [runtime.label for runtime in claude.discover(launch(files)).runtimes] == [
        "SessionStart hook",
        "MCP server docs",
    ]


def test_one_bad_file_does_not_hide_the_rest(launch, tmp_path):
    links = {f"{SKILLS}/loop": "loop", f"{SKILLS}/group/self": ".", "repo/.claude/commands/self": "."}
    start = launch({A: skill(), f"{SKILLS}/huge/SKILL.md": ""}, symlinks=links, dirs=[f"{SKILLS}/fifo"])
    os.mkfifo(tmp_path / "case" / SKILLS / "fifo/SKILL.md")
    os.truncate(tmp_path / "case" / SKILLS / "huge/SKILL.md", 3 << 30)
    assert {node.name: node.reason.cause for node in claude.discover(start).nodes} == {
        "a": Cause.DISCOVERED,
        "fifo": Cause.INVALID,
        "huge": Cause.TOO_LARGE,
        "loop": Cause.DANGLING_LINK,
    }


@pytest.mark.parametrize(
    ("relative_path", "cause", "advice"),
    [
        (".agents/skills/a/SKILL.md", Cause.NOT_SEARCHED, "Link .claude/skills/a"),
        (".claude/skill/a/SKILL.md", Cause.MISPLACED, ".claude/skills/a/SKILL.md"),
        ("pkg/.claude/commands/a.md", Cause.NOT_SEARCHED, "Start Claude Code in pkg"),
        ("pkg/.claude/skills/a/SKILL.md", Cause.NEEDS_TOUCH, "start Claude Code in pkg"),
    ],
)
def test_an_unread_file_is_explained(launch, relative_path, cause, advice):
    reason = claude.why_unread(launch({f"repo/{relative_path}": skill()}), f"/case/repo/{relative_path}")
    assert reason.cause is cause
    assert advice in reason.fix


@pytest.mark.parametrize("case_id", ["report-skill-too-deep", "report-personal-skill-wins"])
def test_a_publicly_reported_fault_is_found(tmp_path, case_id):
    (case,) = (case for case in load_cases() if case["id"] == case_id)
    graph = claude.discover(Launch(*open_case(case, tmp_path)))
    assert [problem.code for problem in graph.problems] == [case["finding"]]


@pytest.mark.parametrize(("prompt", "status"), [("/go", "UNKNOWN"), ("See @n.md", "UNKNOWN"), ("Ask @team", "PASS")])
def test_no_guard_passes_on_what_a_first_prompt_may_bring(workspace, prompt, status):
    files = {
        ".claude/settings.json": '{"agent": "boss"}',
        ".claude/agents/boss.md": skill(f"name: boss\ndescription: Leads.\ninitialPrompt: {prompt}"),
        ".claude/skills/go/SKILL.md": skill("disable-model-invocation: true", "Secret."),
        "n.md": "Secret.",
    }
    assert workspace.write(files).status("claude", expect="unavailable", contains="Secret.", touching=[]) == status


@pytest.mark.parametrize(
    ("written", "length"),
    [(r'"a\n\n  b"', 5), (r'"a\t\tb"', 3), (r'"a\r\nb"', 3), ("x" * 1600, 1536)],
    ids=["blank line", "tabs", "crlf", "cut"],
)
def test_the_budget_counts_a_description_as_it_is_listed(tmp_path, written, length):
    def used(description, folder):
        (tmp_path / folder).mkdir()
        case = {"files": {A: skill(f"description: {description}")}}
        return claude.discover(Launch(*open_case(case, tmp_path / folder))).budgets[0].used

    assert used(written, "odd") == used("x" * length, "plain")
