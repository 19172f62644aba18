import os

import pytest

from ctxtest.agents.codex.adapter import discover
from ctxtest.graph import State

SKILL = "repo/.agents/skills/a/SKILL.md"
USER = "home/.codex/config.toml"
BOMB = "k0: &k0 [x]\n" + "".join(f"k{n}: &k{n} [{f'*k{n - 1},' * 9}]\n" for n in range(1, 30))


def states(graph):
    return [node.state for node in graph.nodes]


def test_a_sparse_file_is_read_only_up_to_the_budget(start):
    launch = start({"repo/AGENTS.md": "Rules\n"}, prepare=lambda repo: os.truncate(repo / "AGENTS.md", 3 * 2**30))
    (node,) = discover(launch).nodes
    assert (node.size, node.lost_bytes) == (32_768, 3 * 2**30 - 32_768)


def test_a_fifo_is_passed_over(start):
    launch = start({"repo/AGENTS.md": "Rules\n"}, prepare=lambda repo: os.mkfifo(repo / "AGENTS.override.md"))
    assert states(discover(launch)) == [State.SENT, State.IGNORED]


def test_a_config_that_cannot_be_read_is_a_gap(start):
    graph = discover(start({}, dirs=["repo/.codex"], prepare=lambda repo: os.mkfifo(repo / ".codex/config.toml")))
    assert [gap.removes for gap in graph.gaps] == [True]


@pytest.mark.parametrize(
    "text",
    ["@" + "." * 200_000, "<!--" * 200_000, "`" * 200_000 + " @x`", " @" * 100_000, "@a\0b", "(@" * 100_000],
    ids=lambda text: repr(text[:4]),
)
def test_hard_text(start, text):
    graph = discover(start({USER: "project_doc_max_bytes = 1000000", "repo/AGENTS.md": text}))
    assert (states(graph), graph.problems) == ([State.SENT], ())


@pytest.mark.parametrize(
    ("extra", "state"),
    [
        (BOMB, State.SENT),
        ("n: " + "9" * 9000, State.SENT),
        ("k: " + "[" * 5000, State.UNREADABLE),
        ("\0", State.IGNORED),
    ],
    ids=["aliases", "number", "nesting", "nul"],
)
def test_hard_frontmatter(start, extra, state):
    assert states(discover(start({SKILL: f"---\ndescription: x\n{extra}\n---\n"}))) == [state]


@pytest.mark.parametrize(
    "config", ["a = " + "[" * 5000, "a." * 500 + "a = 1", "a = " + "9" * 9000], ids=["arrays", "keys", "number"]
)
def test_hard_config_stops_codex(start, config):
    graph = discover(start({USER: config, "repo/AGENTS.md": "Rules\n"}))
    assert graph.refusal.place.path == f"/case/{USER}"
    assert states(graph) == [State.IGNORED]


def test_a_deeply_nested_manifest_gives_no_prefix(start):
    files = {SKILL: "---\ndescription: x\n---\n", "repo/.codex-plugin/plugin.json": "[" * 100_000}
    assert discover(start(files)).nodes[0].name == "a"


def test_a_name_that_is_not_utf8(start):
    assert states(discover(start({SKILL.replace("/a/", "/\udce9/"): "---\ndescription: x\n---\n"}))) == [State.SENT]
