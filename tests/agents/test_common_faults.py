"""Puts each common fault to every agent. One fault has one code and one severity, whatever the agent."""

import base64
from typing import NamedTuple

import pytest

from ctxtest.agents import AGENTS
from tests.support.workspace import skill


class Layout(NamedTuple):
    """What an agent has beyond its record."""

    has_imports: bool
    config: str
    subagent: tuple[str, str] | None
    """A file, and content for it that has a name and no description. None if the agent needs no description."""
    scoped_rule: tuple[str, str] | None = None
    """A file, and the frontmatter line that limits it to db/."""


UNDESCRIBED = "---\nname: helper\n---\nHelp.\n"
LAYOUTS = {
    "codex": Layout(
        False, ".codex/config.toml", (".codex/agents/helper.toml", 'name = "helper"\ndeveloper_instructions = "Help."')
    ),
    "claude": Layout(
        True,
        ".claude/settings.json",
        (".claude/agents/helper.md", UNDESCRIBED),
        (".claude/rules/r.md", 'paths: ["db/**"]'),
    ),
    "gemini": Layout(True, ".gemini/settings.json", (".gemini/agents/helper.md", UNDESCRIBED)),
    "opencode": Layout(False, "opencode.json", None),
    "cline": Layout(
        False, "../home/.cline/data/settings/global-settings.json", (".cline/agents/helper.yml", UNDESCRIBED)
    ),
    "pi": Layout(False, ".pi/settings.json", None),
    "cursor": Layout(False, ".cursor/hooks.json", None),
    "copilot": Layout(
        True,
        ".github/copilot/settings.json",
        (".github/agents/helper.agent.md", UNDESCRIBED),
        (".github/instructions/r.instructions.md", 'applyTo: "db/**"'),
    ),
}
HUGE_YAML = "other: [a]\nmany:\n" + "  - a\n" * 21_000
TRUSTED = {"assume": {"trust": True}}


def having(feature):
    return pytest.mark.parametrize("agent", [agent for agent, layout in LAYOUTS.items() if getattr(layout, feature)])


every_agent = pytest.mark.parametrize("agent", AGENTS)
every_skills_folder = pytest.mark.parametrize(
    ("agent", "folder"), [(agent.id, folder) for agent in AGENTS.values() for folder in agent.skill_folders]
)


def raw(content):
    return {"base64": base64.b64encode(content).decode()}


def faults(workspace, agent):
    """Returns the code, severity and path of each finding that is about a fault in a file."""
    workspace.contract({"expect": "budget", "max_bytes": 10**9}, **TRUSTED)
    return [(each["code"], each["severity"], each["path"]) for each in workspace.findings(f"--target={agent}")]


def test_every_agent_has_a_layout():
    assert set(LAYOUTS) == set(AGENTS)


@having("scoped_rule")
def test_a_rule_past_our_own_yaml_limit_is_unknown(workspace, agent):
    path, scope = LAYOUTS[agent].scoped_rule
    workspace.write({path: f"---\n{scope}\n{HUGE_YAML}---\nNever drop a column.\n"})
    assert workspace.status(agent, expect="available", contains="Never drop a column", touching=[]) == "UNKNOWN"


@every_agent
def test_a_skill_past_our_own_yaml_limit_is_unknown(workspace, agent):
    path = f"{AGENTS[agent].skill_folders[0]}/x/SKILL.md"
    workspace.write({path: skill("x", more="deep: " + "[" * 300 + "]" * 300 + "\n")})
    assert faults(workspace, agent) == [("unreadable-skill", "warning", path)]
    assert workspace.status(agent, top=TRUSTED, expect="skill", name="x") == "UNKNOWN"


@having("has_imports")
@pytest.mark.parametrize(
    ("line", "severity"),
    [
        ("See @docs/gone.md", "warning"),
        ("See @local/notes.md", "info"),
        ("Mention files as @path/to/file.md", None),
        ("Mention files as @filename.md", None),
        ("Ask @team about @types/node", None),
    ],
)
def test_an_import_of_a_missing_file(workspace, agent, line, severity):
    main = AGENTS[agent].instruction_file
    workspace.write({main: f"{line}\n", ".gitignore": "local/\n"})
    if agent == "gemini":  # It alone replaces such a word with an error comment.
        severity = severity or "info"
    assert faults(workspace, agent) == ([("broken-import", severity, main)] if severity else [])


@every_agent
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_instructions_that_arrive_garbled(workspace, agent, encoding):
    main = AGENTS[agent].instruction_file
    workspace.write({main: raw("\u2014 Never drop a column.\n".encode(encoding))})
    is_known = AGENTS[agent].basis == "recorded"
    assert faults(workspace, agent) == ([("unreadable-surface", "warning", main)] if is_known else [])


@every_agent
def test_an_instruction_file_that_leads_nowhere(workspace, agent):
    main = AGENTS[agent].instruction_file
    workspace.write({}, links={main: "gone.md"})
    assert faults(workspace, agent) == [("dangling-link", "warning", main)]


@every_agent
def test_an_instruction_file_with_a_second_extension(workspace, agent):
    path = f"{AGENTS[agent].instruction_file}.txt"
    workspace.write({path: "Be brief.\n"})
    assert faults(workspace, agent) == [("misplaced-file", "warning", path)]


@every_agent
def test_an_inner_repository_hides_the_outer_instructions(workspace, agent):
    workspace.write({AGENTS[agent].instruction_file: "Be brief.\n", "inner/a.txt": ""}).git("init", "-q", "inner")
    status = workspace.status(agent, top=TRUSTED, expect="available", contains="Be brief", cwd="inner")
    arrives = status == "PASS" or (status == "UNKNOWN" and AGENTS[agent].basis == "documented")
    expected = [] if arrives else [("root-boundary", "warning", "inner/.git")]
    if not AGENTS[agent].reads_parent_folders:  # It would miss the file with no inner repository too.
        expected = []
    assert faults(workspace, agent) == expected


@every_skills_folder
def test_a_skill_file_in_lower_case(workspace, agent, folder):
    workspace.write({f"{folder}/x/skill.md": skill("x")})
    is_read = (agent, folder) == ("pi", ".agents/skills")
    assert faults(workspace, agent) == ([] if is_read else [("skipped-skill", "warning", f"{folder}/x/skill.md")])


@every_skills_folder
def test_a_misspelt_skills_folder(workspace, agent, folder):
    path = f"{folder.removesuffix('s')}/x/SKILL.md"
    workspace.write({path: skill("x")})
    is_read = folder.removesuffix("s") in AGENTS[agent].skill_folders
    assert faults(workspace, agent) == ([] if is_read else [("misplaced-file", "warning", path)])


@every_skills_folder
def test_a_skill_that_leads_nowhere(workspace, agent, folder):
    workspace.write({}, links={f"{folder}/x": "gone"})
    assert faults(workspace, agent) == [("dangling-link", "warning", f"{folder}/x")]


@having("subagent")
def test_a_subagent_with_no_description(workspace, agent):
    path, content = LAYOUTS[agent].subagent
    workspace.write({path: content})
    assert faults(workspace, agent) == [("skipped-skill", "warning", path)]


@every_agent
def test_a_config_past_our_own_size_limit_is_unknown(workspace, agent):
    workspace.write({LAYOUTS[agent].config: [{"repeat": " " * 1024, "times": 17 * 1024}]})
    assert workspace.status(agent, top=TRUSTED, expect="skill", name="x") == "UNKNOWN"


@pytest.mark.parametrize(
    ("agent", "variable"), [("codex", "CODEX_HOME"), ("claude", "CLAUDE_CONFIG_DIR"), ("copilot", "COPILOT_HOME")]
)
def test_a_windows_path_in_a_variable(workspace, agent, variable):
    name = {"copilot": "copilot-instructions.md"}.get(agent, AGENTS[agent].instruction_file)
    workspace.write({f"../home/own/{name}": "Be brief.\n"}).with_env(**{variable: "\\case\\home\\own"})
    workspace.host = workspace.host._replace(machine=workspace.host.machine._replace(platform="win32"))
    assert workspace.status(agent, expect="available", contains="Be brief") == "PASS"


def test_a_windows_path_with_a_drive_is_absolute(workspace):
    machine = workspace.host.machine._replace(platform="win32")
    assert machine.path_from("C:\\Users\\me\\.codex", "C:/repo") == "C:/Users/me/.codex"
