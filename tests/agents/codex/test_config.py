import pytest

from ctxtest.agents.codex.adapter import discover
from ctxtest.findings import Code
from ctxtest.graph import Assumption, Cause, Place, State

USER = "home/.codex/config.toml"
PROJECT = "repo/.codex/config.toml"
TRUSTED = '[projects."{root}/repo"]\ntrust_level = "trusted"\n'


def node_at(graph, path):
    (node,) = (node for node in graph.nodes if node.path == f"/case/{path}")
    return node


def codes(graph):
    return [problem.code for problem in graph.problems]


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


def test_each_ignored_setting_has_its_own_subject(start):
    config = 'base_instructions = "a"\nuser_instructions = "b"\n'
    problems = discover(start({USER: config})).problems
    assert [problem.subject for problem in problems] == ["base_instructions", "user_instructions"]
