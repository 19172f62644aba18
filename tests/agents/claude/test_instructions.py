"""What recordings cannot show: reasons, problems, line numbers, `reach` and hard input."""

import json
import os

import pytest

from ctxtest.agents import claude
from ctxtest.agents.claude import adapter, markdown
from ctxtest.agents.kit.adapter import Launch
from ctxtest.graph import Assumption, Cause, State
from tests.support.cases import MARKER, load_cases, open_case

SETTINGS = ".claude/settings.json"
RULE = ".claude/rules/r.md"
SCOPED = "---\npaths: '*.ts'\n---\n"


@pytest.fixture
def launch(tmp_path):
    def build(files, links=None, cwd="", granted=()):
        case = {
            "files": {f"repo/{name}": text for name, text in files.items()},
            "symlinks": {f"repo/{name}": target for name, target in (links or {}).items()},
            "cwd": f"repo/{cwd}",
        }
        return Launch(*open_case(case, tmp_path), granted)

    return build


def node_of(graph, name):
    [node] = [node for node in graph.nodes if node.path == f"/case/repo/{name}"]
    return node


def warnings(graph):
    serious = (each for each in graph.problems if not each.harmless and each.code != "conditional-rule")
    return [(problem.code.value, problem.place.line) for problem in serious]


def reach(start):
    tree, below = (
        start.tree,
        [folder for folder in start.project.inventory.folders if folder.startswith(start.cwd + "/")],
    )
    folders = [
        folder for folder in below if any(tree.exists(f"{folder}/{name}") for name in claude.AGENT.context_names)
    ]
    return adapter.reach(start, folders)


def texts(graph, state):
    return " ".join(node.text.text for node in graph.nodes if node.state is state)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("@docs/gone.md", "broken-import"),
        ("@./gone", "broken-import"),
        ("@docs/gone.py", "broken-import"),
        ("@/docs/a.md", "broken-import"),
        ("see @docs/b.txt, too", "unexpanded-import"),
        ("(@docs/a.md)", "unexpanded-import"),
        ("@docs/a.md:12", "unexpanded-import"),
        ("@docs/a.md。", "unexpanded-import"),
        ("@docs/my file.md", "unexpanded-import"),
        ("@docs/c.mdx", "unexpanded-import"),
        ("@docs/__init__.py", "unexpanded-import"),
        ("@docs/a.md and (@docs/a.md)", None),
        ("`@docs/gone.md` me@docs/a.md", None),
        ("@team @types/node @acme/ui.js @/lib/db.ts @next.js @example.org @docs/*.md @docs/", None),
        ("@~/.claude/mine.md @ignored.md", None),
        ("@CLAUDE.md", "import-cycle"),
    ],
)
def test_import_problems(launch, text, code):
    docs = dict.fromkeys(["docs/a.md", "docs/b.txt", "docs/c.mdx", "docs/my file.md", "docs/__init__.py"], "x")
    start = launch({"CLAUDE.md": f"---\na: b\n---\nOne\n{text}\n", ".gitignore": "ignored.md", **docs})
    assert warnings(adapter.discover(start)) == ([(code, 5)] if code else [])


def test_the_fix_for_a_wrong_base_gives_the_right_path(launch):
    [problem] = adapter.discover(launch({".claude/CLAUDE.md": "@docs/a.md", "docs/a.md": "x"})).problems
    assert "`@../docs/a.md`" in problem.fix


def test_the_fifth_hop_is_reported(launch):
    graph = adapter.discover(launch({"CLAUDE.md": "@1.md", **{f"{n}.md": f"@{n + 1}.md" for n in range(1, 6)}}))
    assert warnings(graph) == [("unexpanded-import", 1)]
    assert node_of(graph, "5.md").reason.cause is Cause.NOT_IMPORTED


@pytest.mark.parametrize("granted", [(), (Assumption.IMPORTS,)])
def test_an_outside_import_waits_for_approval(launch, granted):
    start = launch({"CLAUDE.md": "@AGENTS.md", "AGENTS.md": "x"}, cwd="sub", granted=granted)
    graph = adapter.discover(start)
    assert start.asked == {Assumption.IMPORTS}
    assert node_of(graph, "AGENTS.md").reason.cause is (Cause.IMPORTED if granted else Cause.NEEDS_APPROVAL)
    assert warnings(graph) == ([] if granted else [("external-import-approval", 1)])


def test_no_approval_warning_for_a_file_that_arrives_anyway(launch):
    assert warnings(adapter.discover(launch({"CLAUDE.md": f"@{RULE}", RULE: "x"}, cwd="sub"))) == []


@pytest.mark.parametrize(
    ("files", "links", "cause"),
    [
        ({"CLAUDE.md": "Other", "AGENTS.md": "Team"}, {}, Cause.SHADOWED),
        ({"CLAUDE.local.md": "Mine", "AGENTS.md": "Team"}, {}, Cause.SHADOWED),
        ({"CLAUDE.md": "Team\n\nMore", "AGENTS.md": "Team"}, {}, Cause.DUPLICATE),
        ({"CLAUDE.md": "Team", "AGENTS.md": "@CLAUDE.md"}, {}, Cause.DUPLICATE),
        ({"AGENTS.md": "Team"}, {"CLAUDE.md": "AGENTS.md"}, Cause.DUPLICATE),
        ({"CLAUDE.md": "Team"}, {"AGENTS.md": "CLAUDE.md"}, Cause.DUPLICATE),
        ({"CLAUDE.md": "Team"}, {"AGENTS.md": "gone.md"}, Cause.DANGLING_LINK),
    ],
)
def test_why_agents_md_stays_out(launch, files, links, cause):
    assert node_of(adapter.discover(launch(files, links)), "AGENTS.md").reason.cause is cause


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("---\nglobs: '*.ts'\n---\nx", [("rule-always-loads", 2)]),
        ("---\npaths:\n  - **/*.ts\n---\nx", [("rule-always-loads", 3)]),
        ("\n---\npaths: '*.ts'\n---\nx", [("rule-always-loads", 1)]),
        (SCOPED + "@../../a.ts", [("rule-always-loads", 4)]),
        ("---\nglobs: '*.ts'\nalwaysApply: true\n---\nx", []),
        ("---\npaths: '**'\n---\nx", []),
        ("---\npaths: ./a.ts\n---\nx", [("dead-rule-pattern", 2)]),
        (SCOPED + "x", []),
    ],
)
def test_rule_problems(launch, rule, expected):
    assert warnings(adapter.discover(launch({RULE: rule, "a.ts": "x"}))) == expected


@pytest.mark.parametrize(
    ("settings", "is_ignored"),
    [
        ({"model": 5}, True),
        ({"claudeMd": "x"}, True),
        ({"instructionFiles": "claude-md"}, True),
        ({"pluginConfigs": {"agents-md@builtin": {"options": {"instructionFiles": "claude-md"}}}}, True),
        ({"autoMemoryDirectory": "notes"}, True),
        ({"claudeMdExcludes": ["docs/CLAUDE.md"]}, True),
        ({"claudeMdExcludes": ["**/docs"]}, True),
        ({"claudeMdExcludes": ["**/docs/**", "/elsewhere/CLAUDE.md"], "unknown": 5}, False),
    ],
)
def test_ignored_settings(launch, settings, is_ignored):
    graph = adapter.discover(launch({SETTINGS: "\n" + json.dumps(settings), "docs/CLAUDE.md": "x"}))
    assert warnings(graph) == [("ignored-setting", 2)] * is_ignored


def test_a_wrong_type_inside_an_object_is_named_at_its_own_line(launch):
    [problem] = adapter.discover(launch({SETTINGS: '{"permissions": {\n"allow": [],\n"deny": "Read"}}'})).problems
    assert (problem.place.line, problem.fix) == (3, "Make `permissions.deny` a list.")


def test_problems_of_one_code_in_one_file_have_different_subjects(launch):
    files = {
        "CLAUDE.md": "@gone.md @lost.md (@a.md) (@b.md)",
        "a.md": "x",
        "b.md": "y",
        SETTINGS: json.dumps({"claudeMd": "x", "autoMemoryDirectory": "m", "claudeMdExcludes": ["a.md", "b.md"]}),
    }
    problems = adapter.discover(launch(files)).problems
    assert len({(each.code, each.place.path, each.subject) for each in problems}) == len(problems) == 8


def test_a_pattern_past_our_own_limit_makes_a_read_unknown(launch):
    start = launch({RULE: f"---\npaths: '{{{'a' * 1000},b}}.ts'\n---\nx", "b.ts": ""})
    assert node_of(adapter.discover(start), RULE).reason.cause is Cause.NEEDS_TOUCH
    after_read = adapter.discover(Launch(start.project, start.cwd, touching=["/case/repo/b.ts"]))
    assert node_of(after_read, RULE).state is State.UNREADABLE


def test_lines_survive_frontmatter_and_comments(launch):
    text = "---\r\na: b\r\n---\r\n\r\nOne\r\n<!-- x\r\ny -->\r\n\r\n<!-- z --> Two\r\nThree"
    node = node_of(adapter.discover(launch({"CLAUDE.md": text})), "CLAUDE.md")
    assert [node.text.line_at(node.text.text.index(word)) for word in ("One", "Two", "Three")] == [5, 9, 10]
    assert [(lost.first_line, lost.last_line) for lost in node.omissions] == [(1, 3), (6, 7), (9, 9)]


@pytest.mark.parametrize(("content", "line"), [("Text".encode("utf-16"), 1), (b"One\ncaf\xe9", 2)])
def test_garbled_text_is_reported(launch, content, line):
    assert warnings(adapter.discover(launch({"CLAUDE.md": content}))) == [("unreadable-surface", line)]


@pytest.mark.parametrize(
    ("files", "links"),
    [
        ({"a/CLAUDE.md": "**@../private/p.md#top**"}, {}),
        ({"a/AGENTS.md": "@../private/p.md"}, {}),
        ({}, {"a/.claude/rules/all": "../../../private"}),
        ({"a/" + RULE: SCOPED + "@../../../private/p.md"}, {}),
        ({"a/CLAUDE.local.md": "@../private/p.md", ".gitignore": "CLAUDE.local.md"}, {}),
        ({".claude/CLAUDE.local.md": "@../private/p.md"}, {}),
        # The first folder meets 4.md at the last hop, and only the second expands it.
        (
            {"a/CLAUDE.md": "@../1.md", "1.md": "@2.md", "2.md": "@3.md", "3.md": "@4.md"}
            | {"4.md": "@private/p.md", "b/CLAUDE.md": "@../4.md"},
            {},
        ),
    ],
)
def test_reach_finds_every_route(launch, files, links):
    start = launch({"private/p.md": "SECRET", **files}, links)
    assert "SECRET" not in texts(adapter.discover(start), State.SENT)
    assert "SECRET" in texts(reach(start), State.CONDITIONAL)


TOPICS = ("instructions", "agents-md", "exclusions", "imports-and-reads", "settings")
TOUCHING_CASES = [
    case for topic in TOPICS for case in load_cases(f"claude-{topic}.yml") if case["observed"].get("after_touch")
]


@pytest.mark.parametrize("case", TOUCHING_CASES, ids=lambda case: case["id"])
def test_reach_covers_what_a_recorded_read_added(case, tmp_path):
    project, cwd = open_case(case, tmp_path)
    walked = (folder.removeprefix(str(tmp_path)) for folder, _, _ in os.walk(f"{tmp_path}{cwd}"))
    graph = adapter.reach(Launch(project, cwd), sorted(set(walked) - {cwd}))
    assert set(case["observed"]["after_touch"]) <= set(MARKER.findall(texts(graph, State.CONDITIONAL)))


@pytest.mark.parametrize(
    ("name", "is_miss"),
    [
        (".claude/CLAUDE.local.md", True),
        ("claude.md", True),
        (".claude/rules/a.mdc", True),
        (".claude/rule/a.md", True),
        ("docs/CLAUDE.md.local", True),
        ("docs/claude.md", False),
        ("CLAUDE.md", False),
        (".claude/rules/a.png", False),
    ],
)
def test_near_miss(launch, name, is_miss):
    assert bool(adapter.near_miss(launch({name: "x"}).project, f"/case/repo/{name}")) == is_miss


def test_why_unread(launch):
    start = launch({"b/CLAUDE.md": "x", "a/my notes.md": "x"}, cwd="a")
    assert adapter.why_unread(start, "/case/repo/b/CLAUDE.md").cause is Cause.NOT_SEARCHED
    assert "`@my\\ notes.md`" in adapter.why_unread(start, "/case/repo/a/my notes.md").fix


def test_markdown_is_not_parsed_without_need(launch, monkeypatch):
    monkeypatch.setattr(markdown, "parse_blocks", lambda text: pytest.fail("parsed"))
    text = "Ask @team about @types/node. Inline <!-- note --> here."
    assert texts(adapter.discover(launch({"CLAUDE.md": text})), State.SENT) == text


HARD_TEXTS = {
    "dots": "@" + "." * 200_000,
    "comment-blocks": "<!--" * 200_000,
    "inline-comments": "x " + "<!-- " * 50_000 + "@gone.md",
    "missing-imports": "".join(f"@gone{n}.md\n" for n in range(5_000)),
    "at-signs": "@" * 200_000,
    "quotes": ">" * 5_000 + " @gone.md",
    "nul": "@a\0b.md \0",
}


@pytest.mark.parametrize("name", HARD_TEXTS)
def test_hard_text_hides_nothing(launch, name):
    graph = adapter.discover(launch({"CLAUDE.md": "@a.md\n\n" + HARD_TEXTS[name], "a.md": "x"}))
    assert node_of(graph, "a.md").state is State.SENT
    assert len(graph.problems) <= 51


def test_special_huge_and_looping_files(launch, tmp_path):
    links = {".claude/rules/self": ".", ".claude/rules/loop.md": "loop.md"}
    start = launch({"AGENTS.md": "x", "CLAUDE.local.md": "", RULE: "y"}, links)
    os.mkfifo(tmp_path / "case/repo/CLAUDE.md")
    os.truncate(tmp_path / "case/repo/CLAUDE.local.md", 3 * 2**30)
    graph = adapter.discover(start)
    assert texts(graph, State.SENT) == "y x"
    assert node_of(graph, "CLAUDE.local.md").reason.cause is Cause.TOO_LARGE
    assert not graph.gaps


@pytest.mark.parametrize("settings", ["[" * 200_000, json.dumps({"claudeMdExcludes": ["**/" + "{a,b}" * 20]})], ids=len)
def test_settings_beyond_our_limits_leave_a_gap(launch, settings):
    [gap] = adapter.discover(launch({SETTINGS: settings, "CLAUDE.md": "x"})).gaps
    assert gap.removes
