import pytest

from ctxtest.agents.codex.adapter import discover
from ctxtest.findings import Code
from ctxtest.graph import Cause, Place, State

USER = "home/.codex/config.toml"


def node_at(graph, path):
    (node,) = (node for node in graph.nodes if node.path == f"/case/{path}")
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


@pytest.mark.parametrize(("pointer", "harmless"), [("junk", False), ("gitdir: ../.git/modules/sub", True)])
def test_an_inner_repository_hides_the_outer_context(start, pointer, harmless):
    graph = discover(start({"repo/AGENTS.md": "Root\n", "repo/sub/.git": pointer}, cwd="repo/sub"))
    assert [(problem.code, problem.harmless) for problem in graph.problems] == [(Code.ROOT_BOUNDARY, harmless)]
    assert node_at(graph, "repo/AGENTS.md").reason.cause is Cause.NOT_SEARCHED


def test_each_unexpanded_import_has_its_own_subject(start):
    graph = discover(start({"repo/AGENTS.md": "@a.md and @b.md\n", "repo/a.md": "A\n", "repo/b.md": "B\n"}))
    assert [problem.subject for problem in graph.problems] == ["a.md", "b.md"]
