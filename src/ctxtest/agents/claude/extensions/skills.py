"""Skills and commands at start-up, in load order."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.agents.claude.extensions import reasons
from ctxtest.agents.claude.extensions.collation import collation_key
from ctxtest.agents.claude.extensions.commands import read_command_folder
from ctxtest.agents.claude.extensions.folders import Source, sources
from ctxtest.agents.claude.extensions.graphs import withheld
from ctxtest.agents.claude.extensions.listing import Listing, shadow
from ctxtest.agents.claude.extensions.plugin import Plugin
from ctxtest.agents.claude.extensions.plugin_skills import plugin_commands, plugin_skills
from ctxtest.agents.claude.extensions.policy import Policy
from ctxtest.agents.claude.extensions.skill import Found, Origin, Skill, gathered
from ctxtest.agents.claude.extensions.skill_folder import read_skill_folder
from ctxtest.agents.claude.path_patterns import dead_pattern_problems
from ctxtest.agents.claude.settings import Settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Cause, Graph, Place, Reason, Scope


class Start(NamedTuple):
    graph: Graph
    listing: Listing
    """Shared between start folders: copy it before announcing more."""
    dormant: tuple[Skill, ...]
    """Those that wait for a read that matches their `paths`."""


def start_skills(launch: Launch, settings: Settings, plugins: Sequence[Plugin], policy: Policy) -> Start:
    skills, commands = (tuple(sources(launch, settings, kind)) for kind in ("skills", "commands"))
    return _start(launch.project, skills, commands, tuple(plugins), policy)


def waiting(skill: Skill) -> Reason:
    patterns = skill.paths.written if skill.paths else []
    shown = ", ".join(f"`{pattern[:80]}`" for pattern in patterns[:5]) + (" and more" if patterns[5:] else "")
    why = f"Claude Code lists this skill only after it reads a file that matches {shown}, relative to the start folder."
    fix = "Name such a file under `touching`, or remove `paths`."
    return Reason(Cause.NEEDS_TOUCH, why, fix, Place(skill.path, skill.paths_line))


@cached
def _start(
    project: Project,
    skills: tuple[Source, ...],
    commands: tuple[Source, ...],
    plugins: tuple[Plugin, ...],
    policy: Policy,
) -> Start:
    own_skills = gathered(read_skill_folder(project, Origin(at.folder, at.scope)).unless(at.off) for at in skills)
    own_commands = gathered(
        read_command_folder(project, Origin(at.folder, at.scope, True)).unless(at.off) for at in commands
    )
    by_name = sorted(own_commands.skills, key=lambda command: collation_key(command.name))
    personal = [skill for skill in own_skills.skills if skill.origin.scope is Scope.USER]
    found = gathered(
        [
            _each_file_once(project, gathered([own_skills, own_commands._replace(skills=tuple(by_name))])),
            *(plugin_commands(project, plugin).unless(plugin.off) for plugin in plugins),
            _each_file_once(
                project, gathered(plugin_skills(project, plugin).unless(plugin.off) for plugin in plugins), personal
            ),
        ]
    )
    listing = Listing(project, policy)
    listed = listing.announce([skill for skill in found.skills if not skill.paths], is_first=True)
    # Of namesakes that wait for a read, the last stays: a project's beats the user's.
    last = {skill.name: skill for skill in found.skills if skill.paths}
    dormant = tuple(last.values())
    hidden = [shadow(project, at, last[at.name]) for at in found.skills if at.paths and last[at.name] is not at]
    dead_patterns = [_dead_patterns(project, skill) for skill in dormant]
    notes = Graph(notes=policy.notes if listed.budgets else ())
    return Start(combine([listed, *hidden, found.rest, *dead_patterns, notes]), listing, dormant)


def _each_file_once(project: Project, found: Found, loaded: Sequence[Skill] = ()) -> Found:
    first = {project.tree.resolve(skill.path): skill for skill in reversed(loaded)}
    kept, repeats = [], []
    for skill in found.skills:
        if (earlier := first.setdefault(project.tree.resolve(skill.path), skill)) is not skill:
            repeats.append(withheld(skill.node, reasons.duplicate(project, earlier.path)))
        else:
            kept.append(skill)
    return Found(tuple(kept), combine([found.rest, Graph(tuple(repeats))]))


def _dead_patterns(project: Project, skill: Skill) -> Graph:
    if not skill.paths or skill.origin.scope is not Scope.PROJECT:
        return Graph()
    holder, place = paths.parent(paths.parent(skill.origin.folder)), Place(skill.path, skill.paths_line)
    return Graph(problems=dead_pattern_problems(project, skill.paths, place, holder, "skill", True))
