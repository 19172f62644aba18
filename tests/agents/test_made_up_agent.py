"""A plain agent needs only declarations: this one is built from the kit, and the commands work for it."""

import sys

import pytest

from ctxtest import agents
from ctxtest.agents.kit.adapter import Agent, nothing_loads_later
from ctxtest.agents.kit.instructions import instruction_files
from ctxtest.agents.kit.near_misses import standard_near_miss, standard_why_unread
from ctxtest.agents.kit.nodes import apply_refusal, combine
from ctxtest.agents.kit.repository import folders_from_root
from ctxtest.agents.kit.settings import refuse_if_faulty
from ctxtest.agents.kit.skills import SkillRules, standard_skills
from ctxtest.agents.kit.walk import WalkRules
from ctxtest.formats.json_file import JsonDialect, read_json
from ctxtest.formats.text import UTF8
from ctxtest.formats.yaml_values import YamlDialect
from tests.support.workspace import skill

NAMES = ("OTTER.md", ".otter/skills", ".otter/settings.json")
AGENT = Agent("otter", "Otter", "1.0.0", "OTTER.md", (".otter/skills",), NAMES, own_folders=(".otter",))
SETTINGS = JsonDialect(comments=True)
SKILLS = SkillRules(WalkRules(max_depth=1, skips_hidden=True), YamlDialect())
reach = nothing_loads_later


def discover(launch):
    project = launch.project
    folders = folders_from_root(project, launch.cwd)
    settings = read_json(project, f"{folders[0]}/.otter/settings.json", SETTINGS)
    parts = [refuse_if_faulty(project, settings, SETTINGS), instruction_files(project, AGENT, folders, UTF8)]
    if settings.get("skills") is not False:
        parts.append(standard_skills(project, AGENT, SKILLS, folders))
    return apply_refusal(combine(parts))


def near_miss(project, path):
    return standard_near_miss(project, AGENT, path)


def why_unread(launch, path):
    return standard_why_unread(launch, AGENT, path, folders_from_root(launch.project, launch.cwd))


@pytest.fixture
def otter(workspace, monkeypatch):
    monkeypatch.setitem(agents.AGENTS, "otter", AGENT)
    monkeypatch.setitem(agents.ADAPTER_LOADERS, "otter", lambda: sys.modules[__name__])
    return workspace.write({"OTTER.md": "Be brief.", ".otter/skills/swim/SKILL.md": skill("swim")})


def test_check(otter):
    otter.write({".otter/skills/dive/SKILL.md": "No frontmatter.", "api/OTTER.md.txt": "Use REST."})
    assert otter.status("otter", expect="available", contains="Be brief") == "PASS"
    assert otter.status("otter", expect="skill", name="swim") == "PASS"
    assert otter.warnings("--target=otter") == [
        ("misplaced-file", "api/OTTER.md.txt"),
        ("skipped-skill", ".otter/skills/dive/SKILL.md"),
    ]
    otter.write({".otter/settings.json": '{"skills": false,}'})
    assert otter.status("otter", expect="available", contains="Be brief") == "FAIL"


def test_why(otter):
    otter.write({"docs/style.md": "Use tabs."})
    assert "OTTER.md" in otter.run("why", "Be brief", "--target=otter").stdout
    assert "Otter does not read docs/style.md." in otter.run("why", "Use tabs", "--target=otter").stdout


def test_diff(otter):
    otter.commit().write({".otter/settings.json": '{"skills": false} // For now.'})
    (group,) = otter.json("diff", "--target=otter")["contexts"]
    assert [(change["change"], change["item"]) for change in group["changes"]] == [("lost", "swim")]
