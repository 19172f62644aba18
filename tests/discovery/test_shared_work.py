"""Start folders share their work, and `diff` compares only what differs. Neither may change a result."""

import pytest

from ctxtest.agents import AGENTS
from ctxtest.agents.claude.import_walk import ImportWalk
from ctxtest.analysis import changes
from ctxtest.analysis.request import Request, resolve_request
from ctxtest.discovery.scenarios import HEADLESS, StartConditions, under_each_answer
from ctxtest.files import paths
from ctxtest.graph import State
from tests.support.nested_trees import NestedTree


def new_project(workspace):
    return resolve_request(Request(), workspace.host).project


def graphs(project, agent, folder):
    conditions = StartConditions(paths.normalize(paths.join(project.root, folder)))
    return under_each_answer(project, [agent], conditions, lambda scenario: (scenario.graph, scenario.later()))


def states(project, folder):
    """Return the state of each of Claude Code's files in a headless run, at the start or after a read."""
    start, later = graphs(project, "claude", folder)[HEADLESS]
    return {project.display_path(node.path): node.state for node in (*start.nodes, *later.nodes)}


@pytest.mark.parametrize("seed", range(4))
def test_a_start_gets_the_same_after_other_starts_as_alone(workspace, seed):
    tree = NestedTree(seed)
    workspace.write(tree.files, tree.links).track()
    downwards, upwards = new_project(workspace), new_project(workspace)
    for folder in reversed(tree.folders):
        for agent in AGENTS:
            graphs(upwards, agent, folder)
    for folder in tree.folders:
        alone = new_project(workspace)
        for agent in AGENTS:
            assert graphs(downwards, agent, folder) == graphs(upwards, agent, folder) == graphs(alone, agent, folder)


def test_a_file_that_loads_for_one_start_is_a_repeat_for_another(workspace):
    files = {"CLAUDE.md": "@a/index.md", "a/index.md": "@notes.md", "a/notes.md": "Be brief.", "a/b/main.py": ""}
    project = new_project(workspace.write(files, {"a/CLAUDE.md": "notes.md"}))
    assert states(project, "a/b")["a/CLAUDE.md"] is State.SENT
    assert states(project, "a")["a/CLAUDE.md"] is State.IGNORED


def test_a_nested_import_is_in_reach_only_of_the_starts_that_hold_it(workspace):
    workspace.write({"a/b/AGENTS.md": "@../../notes.md", "notes.md": "Be brief."})
    project = new_project(workspace)
    assert states(project, "a")["notes.md"] is State.IGNORED
    assert states(project, ".")["notes.md"] is State.CONDITIONAL


@pytest.mark.parametrize("seed", range(20))
def test_a_recorded_walk_gives_what_a_new_one_does(workspace, monkeypatch, seed):
    tree = NestedTree(seed)
    workspace.write(tree.files, tree.links).track()
    folders = tree.folders if seed % 2 else tree.folders[::-1]

    def all_graphs():
        project = new_project(workspace)
        return [graphs(project, "claude", folder) for folder in folders]

    recorded = all_graphs()
    monkeypatch.setattr(ImportWalk, "shared", lambda walk, load, *arguments: list(load(walk, *arguments)))
    assert recorded == all_graphs()


def test_the_walks_of_nested_folders_grow_with_their_number(workspace, monkeypatch):
    depth = 20
    for level in range(depth):
        workspace.write({"p/" * level + "AGENTS.md": f"Part {level}.", "p/" * level + "CLAUDE.md": "@AGENTS.md"})
    visits = []
    visit = ImportWalk._visit
    monkeypatch.setattr(ImportWalk, "_visit", lambda walk, step: visits.append(step) or visit(walk, step))
    assert f"{depth} start folders" in workspace.run("--target", "claude").stdout
    assert len(visits) < 15 * depth


@pytest.mark.parametrize("seed", range(6))
def test_diff_reports_the_same_as_when_it_compares_every_file(workspace, monkeypatch, seed):
    tree = NestedTree(seed)
    workspace.write(tree.files, tree.links).commit().write(tree.edits())
    arguments = ("diff", "HEAD", "--target", "claude", "--target", "gemini", "--target", "codex")
    narrowed = workspace.json(*arguments)
    monkeypatch.setattr(changes, "_differing_paths", lambda old, new: {node.path for node in (*old, *new)})
    assert narrowed["contexts"]
    assert narrowed == workspace.json(*arguments)
