import pytest

from ctxtest.agents.codex.adapter import discover, near_miss, why_unread
from ctxtest.findings import Code
from ctxtest.graph import Assumption, Cause, Place, State

USER = "home/.codex/config.toml"
PROJECT = "repo/.codex/config.toml"
TRUSTED = '[projects."{root}/repo"]\ntrust_level = "trusted"\n'


def node_at(graph, route):
    (node,) = (node for node in graph.nodes if node.path == f"/case/{route}")
    return node


def codes(graph):
    return [problem.code for problem in graph.problems]


def test_a_cut_gives_its_line_its_loss_and_who_uses_the_budget(start):
    files = {"repo/AGENTS.md": "x" * 13 + "\n", "repo/a/AGENTS.md": "one\ntwo\nthree\n", "repo/a/b/AGENTS.md": "leaf\n"}
    graph = discover(start({USER: "project_doc_max_bytes = 20", **files}, cwd="repo/a/b"))

    cut, dropped = node_at(graph, "repo/a/AGENTS.md"), node_at(graph, "repo/a/b/AGENTS.md")
    assert (cut.text.text, cut.size, cut.lost_bytes, cut.omissions[0].first_line) == ("one\ntw", 6, 8, 2)
    assert (dropped.state, dropped.reason.cause, dropped.lost_bytes) == (State.IGNORED, Cause.OVER_BUDGET, 5)
    first, second = graph.problems
    assert first.place == Place(cut.path, 2)
    assert "at line 2 and loses 8 bytes. AGENTS.md uses 14 of the 20 bytes" in first.message
    assert first.fix.startswith("Cut 8 bytes from these 2 files")
    assert first.shared == second.shared
    assert first.shared.place.path == "/case/repo/AGENTS.md"
    assert ("project instructions", 20, 20, "bytes") in graph.budgets


@pytest.mark.parametrize(("text", "expected"), [("abcd\n\n", []), ("abcéd", [Code.CODEX_INSTRUCTION_LIMIT])])
def test_a_cut_is_reported_only_for_text_and_never_as_bad_encoding(start, text, expected):
    assert codes(discover(start({USER: "project_doc_max_bytes = 4", "repo/AGENTS.md": text}))) == expected


@pytest.mark.parametrize(("raw", "line"), [("text\n".encode("utf-16"), 1), (b"ok\ncaf\xe9\n", 2)])
def test_garbled_text_is_reported(start, raw, line):
    (problem,) = discover(start({"repo/AGENTS.md": raw})).problems
    assert (problem.code, problem.place.line) == (Code.UNREADABLE_SURFACE, line)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("Other\n", Cause.SHADOWED), ("Rules\n", Cause.DUPLICATE), ("@AGENTS.md\n", Cause.DUPLICATE), (" ", Cause.EMPTY)],
)
def test_a_hidden_file_is_a_loss_only_when_it_adds_something(start, text, cause):
    files = {USER: 'project_doc_fallback_filenames = ["TEAM.md"]', "repo/AGENTS.md": "Rules\n", "repo/TEAM.md": text}
    assert node_at(discover(start(files)), "repo/TEAM.md").reason.cause is cause


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("Intro\nSee @style.md.\n", [2]),
        ("```\n@style.md\n```\n@./style.md#top\n", [4]),
        ("`@style.md` and `cat @style.md`\n\n    @style.md\n<!--\n@style.md\n-->\n", []),
        ("me@style.md @missing.md @types/node @AGENTS.md\n", []),
    ],
)
def test_imports_that_stay_out(start, text, lines):
    graph = discover(start({"repo/AGENTS.md": text, "repo/style.md": "Style\n"}))
    assert [problem.place.line for problem in graph.problems] == lines


def test_what_waits_for_trust_says_so(start):
    files = {PROJECT: 'project_doc_fallback_filenames = ["TEAM.md"]', "repo/TEAM.md": "Team\n"}
    launch = start(files)
    graph = discover(launch)
    waiting = node_at(graph, "repo/TEAM.md")
    assert (waiting.state, waiting.reason.cause) == (State.IGNORED, Cause.NEEDS_TRUST)
    assert (launch.asked, codes(graph)) == ({Assumption.TRUST}, [Code.NEEDS_TRUST])
    assert node_at(discover(start(files, granted=[Assumption.TRUST])), "repo/TEAM.md").state is State.SENT


def test_a_cut_that_trust_would_lift_says_so(start):
    graph = discover(start({PROJECT: "project_doc_max_bytes = 50000", "repo/AGENTS.md": "x" * 40_000}))
    assert "assume: {trust: true}" in node_at(graph, "repo/AGENTS.md").omissions[0].reason.fix


@pytest.mark.parametrize("files", [{"repo/.codex/skills/a/notes.md": ""}, {USER: TRUSTED, PROJECT: ""}])
def test_trust_is_not_asked_needlessly(start, files):
    launch = start(files)
    discover(launch)
    assert not launch.asked


@pytest.mark.parametrize(
    ("config", "line"),
    [
        ("[tui]\n\nproject_doc_max_bytes = 1", 3),
        ("project_docs_max_bytes = 1", 1),
        ('experimental_instructions_file = "x"', 1),
        ("project_root_markers = []", 1),
        ('project_doc_fallback_filenames = ["docs/x.md"]', 1),
        ('model = "x"\n[[skills.config]]\nname = "a"\nenabled = false', 2),
    ],
)
def test_ignored_settings(start, config, line):
    (problem,) = discover(start({USER: TRUSTED, PROJECT: config})).problems
    assert (problem.code, problem.place) == (Code.IGNORED_SETTING, Place(f"/case/{PROJECT}", line))


@pytest.mark.parametrize(("value", "line"), [('"""\nfirst\nsecond"""', 4), ('"first\\nsecond"', 2)])
def test_config_text_maps_to_its_lines(start, value, line):
    text = node_at(discover(start({USER: f"# Notes\ndeveloper_instructions = {value}\n"})), USER).text
    assert text.line_at(text.text.index("second")) == line


def test_a_long_memory_summary_loses_its_middle(start):
    summary = "".join(f"{number:09}\n" for number in range(1, 1502))
    graph = discover(start({USER: "features.memories = true", "home/.codex/memories/memory_summary.md": summary}))
    text = graph.nodes[0].text
    assert "000000500\n…\n000001002" in text.text
    assert text.line_at(text.text.index("000001002")) == 1002


def test_hooks_and_servers_are_named(start):
    config = '[mcp_servers.docs]\ncommand = "x"\n[mcp_servers.off]\ncommand = "x"\nenabled = false\n'
    graph = discover(start({USER: config, "etc/codex/hooks.json": '{"hooks": {"SessionStart": [{}]}}'}))
    assert [runtime.label for runtime in graph.runtimes] == ["MCP server docs", "SessionStart hook"]


@pytest.mark.parametrize(("pointer", "harmless"), [("junk", False), ("gitdir: ../.git/modules/sub", True)])
def test_an_inner_repository_hides_the_outer_context(start, pointer, harmless):
    graph = discover(start({"repo/AGENTS.md": "Root\n", "repo/sub/.git": pointer}, cwd="repo/sub"))
    assert [(problem.code, problem.harmless) for problem in graph.problems] == [(Code.ROOT_BOUNDARY, harmless)]
    assert node_at(graph, "repo/AGENTS.md").reason.cause is Cause.NOT_SEARCHED


@pytest.mark.parametrize(
    ("route", "meant"),
    [
        ("agents.md", "AGENTS.md"),
        (".codex/AGENTS.md", "AGENTS.md"),
        (".agents/skills/a/skill.md", ".agents/skills/a/SKILL.md"),
        (".agents/a/SKILL.md", ".agents/skills/a/SKILL.md"),
        ("docs/agents.md", None),
        ("sub/AGENTS.md", None),
        (".agents/skills/a/SKILL.md", None),
    ],
)
def test_near_misses(start, route, meant):
    reason = near_miss(start({f"repo/{route}": "Text\n"}).project, f"/case/repo/{route}")
    assert (reason and reason.fix) == (meant and f"Rename it to {meant}.")


@pytest.mark.parametrize(
    ("route", "advice"),
    [
        ("sub/AGENTS.md", "Start Codex in sub"),
        ("CLAUDE.md", "make AGENTS.md a link"),
        (".claude/skills/a/SKILL.md", "Link .agents/skills/a to .claude/skills/a"),
        (".agents/skills/.a/SKILL.md", "Rename"),
    ],
)
def test_why_a_file_is_unread(start, route, advice):
    assert advice in why_unread(start({f"repo/{route}": "Text\n"}), f"/case/repo/{route}").fix
