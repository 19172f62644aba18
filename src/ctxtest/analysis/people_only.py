"""Tells the skills that their authors keep from the model."""

import re

from ctxtest.agents import AGENTS
from ctxtest.agents.kit.adapter import PeopleOnlyMark
from ctxtest.discovery.authored import authored_text
from ctxtest.discovery.scenarios import StartConditions, open_scenario
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import State

_END_OF_FRONTMATTER = "\n---"


def is_for_people_only(project: Project, skill_file: str) -> bool:
    """Return whether the skill has any agent's mark for that, or the agent whose folder holds it is set so.

    A mark counts even where its agent does not read the skill, since it shows what the author meant.
    """
    for agent in AGENTS.values():
        mark = agent.people_only_mark
        if mark is None:
            continue
        if _has_mark(project, skill_file, mark):
            return True
        if mark.is_the_only_way and mark.key not in authored_text(project, skill_file).text:
            continue  # That saves the import of the agent's adapter.
        owner, separator, _ = skill_file.rpartition(f"/{agent.skill_folders[0]}/")
        if separator and project.tree.resolve(skill_file) in _manual_files(project, agent.id, owner or "/"):
            return True
    return False


def _has_mark(project: Project, skill_file: str, mark: PeopleOnlyMark) -> bool:
    if mark.file is None:
        text = authored_text(project, skill_file).text.lstrip().partition(_END_OF_FRONTMATTER)[0]
    else:
        text = authored_text(project, paths.join(paths.parent(skill_file), mark.file)).text
    if mark.key.casefold() not in text.casefold():
        return False
    # No YAML parser is used: agents repair frontmatter that a parser rejects, and the mark still holds for them.
    values = "true|yes|on|1" if mark.value else "false|no|off|0"
    entry = rf"""(?im)(?:^|[{{,])[ \t]*["']?{re.escape(mark.key)}["']?[ \t]*:\s*["']?(?:{values})\b"""
    return re.search(entry, text) is not None


@cached
def _manual_files(project: Project, agent: str, folder: str) -> set[str]:
    """Return the real paths of the skills that only a person can invoke when `agent` starts in `folder`."""
    graph = open_scenario(project, agent, StartConditions(folder)).graph
    return {project.tree.resolve(node.path) for node in graph.nodes if node.state is State.MANUAL}
