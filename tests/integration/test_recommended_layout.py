"""The layout that docs/agents/comparison.md recommends, built from that page's own listing."""

import re

import pytest

from ctxtest.agents import AGENTS
from tests.conftest import CHECKOUT
from tests.support.workspace import skill

PAGE = (CHECKOUT / "docs/agents/comparison.md").read_text(encoding="utf-8")
LISTING = re.search(r"```text\n(.*?)```", PAGE, re.DOTALL)[1].splitlines()
LINKS = dict(line.split(" -> ") for line in LISTING if " -> " in line)
FILES = {
    path: skill("release") if path.endswith("SKILL.md") else f"Follow the advice of {path} here.\n"
    for path in LISTING
    if " -> " not in path
}


def test_each_table_has_every_agent():
    tables = re.findall(r"(?m)(?:^\|.*\n)+", PAGE)
    assert [len(table.splitlines()) - 2 for table in tables] == [len(AGENTS)] * 4
    assert all(f"({agent}.md)" in tables[0] for agent in AGENTS)


def test_it_has_no_warning_and_every_agent_gets_it_all(workspace):
    workspace.write(FILES, LINKS).commit()
    assert workspace.warnings("--target=all") == []
    workspace.contract(
        {"expect": "available", "contains": FILES["AGENTS.md"]},
        {"expect": "available", "contains": FILES["api/AGENTS.md"], "cwd": "api"},
        {"expect": "skill", "name": "release"},
        assume={"trust": True},
    )
    statuses = [trace["status"] for trace in workspace.json("--target=all")["traces"]]
    assert statuses == ["PASS"] * 3 * len(AGENTS)


@pytest.mark.slow
def test_fix_makes_the_links_that_are_needed(workspace):
    workspace.write(FILES).commit().json("fix", "--target=all")
    made = workspace.git("ls-files", "--others").split()
    needed = {path: target for path, target in LINKS.items() if not path.endswith("CLAUDE.md")}
    assert {path: (workspace.repo / path).readlink().as_posix() for path in made} == needed
