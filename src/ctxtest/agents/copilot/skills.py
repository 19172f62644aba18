"""Where skills come from, and which one gets each name."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ctxtest.agents.copilot.parts import cannot_read, withheld
from ctxtest.agents.copilot.places import Places, folders_in_variable
from ctxtest.agents.copilot.settings import PROJECT_SETTINGS, Settings, is_trusted, load_settings, unused_project_keys
from ctxtest.agents.copilot.skill_folders import commands_in, skills_in
from ctxtest.agents.copilot.skill_list import Listed, within_budget
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Assumption, Cause, Gap, Graph, Node, Place, Problem, Reason, Scope, State

PROJECT_FOLDERS = (".github/skills", ".agents/skills", ".claude/skills")
COMMANDS = ".claude/commands"


class _Source(NamedTuple):
    folder: str
    run: str
    """Neighbours with the same one are sorted together."""
    location: str = "project"

    def read(self, project: Project) -> Graph:
        if self.run.startswith("commands"):
            return commands_in(project, self.folder)
        return skills_in(project, self.folder, Scope.PROJECT if self.location == "project" else Scope.USER)


def skills(launch: Launch, places: Places) -> Graph:
    project = launch.project
    of_project = load_settings(project, paths.join(places.root, PROJECT_SETTINGS))
    added = [
        _Source(paths.normalize(paths.join(places.root, each)), "added")
        for each in of_project.strings("skillDirectories")
    ]
    parts = [of_project.graph, unused_project_keys(of_project)]
    if added and not (is_trusted(project, places.user, places.root) or launch.assume(Assumption.TRUST)):
        parts.append(_awaiting_trust(project, of_project, added))
        added = []
    sources = tuple(source for source in _sources(project, places, added) if _may_hold_skills(project, source.folder))
    return combine([_listing(project, sources, places.user), *parts, _plugins(project, places.user)])


def _may_hold_skills(project: Project, folder: str) -> bool:
    try:
        return bool(project.tree.listing(folder))
    except Unreadable:
        return True


def _sources(project: Project, places: Places, added: list[_Source]) -> Iterator[_Source]:
    def upwards(name: str, label: str) -> Iterator[_Source]:
        for folder in places.upwards:
            if not (folder == project.machine.home and name.startswith(".claude")):
                yield _Source(paths.join(folder, name), f"{label} {'here' if folder == places.cwd else 'above'}")

    for name in PROJECT_FOLDERS:
        yield from upwards(name, "skills")
    yield from added
    yield _Source(paths.join(places.user, "skills"), "user", "user")
    if not project.machine.env.get("COPILOT_HOME"):
        yield _Source(paths.join(project.machine.home, ".agents/skills"), "agents", "user")
    configured = load_settings(project, paths.join(places.user, "settings.json")).strings("skillDirectories")
    for folder in (*folders_in_variable(project, "COPILOT_SKILLS_DIRS", places.cwd), *configured):
        yield _Source(paths.normalize(paths.join(places.cwd, folder)), "custom", "custom")
    yield from upwards(COMMANDS, "commands")


@cached
def _listing(project: Project, sources: tuple[_Source, ...], user: str) -> Graph:
    settings = load_settings(project, paths.join(user, "settings.json"))
    owners: dict[str, Node] = {}
    listed: list[Listed] = []
    parts = [settings.graph]
    for run, neighbours in groupby(sources, lambda source: source.run):
        won = []
        for source in neighbours:
            graph = source.read(project)
            parts.append(graph._replace(nodes=()))
            for node in graph.nodes:
                if loss := _switched_off(project, node, settings) or _beaten(project, node, owners):
                    parts.append(loss)
                elif node.state is State.SENT:
                    won.append(Listed(node, source.location, run.startswith("commands")))
                else:
                    parts.append(Graph((node,)))
        listed += sorted(won, key=lambda entry: entry.node.name)
    return combine([within_budget(listed), *parts])


def _switched_off(project: Project, node: Node, settings: Settings) -> Graph | None:
    folders = (
        paths.normalize(project.machine.expand_home(each)) for each in settings.strings("ignoredSkillsLocations")
    )
    if any(paths.is_inside(node.path, folder) for folder in folders):
        key = "ignoredSkillsLocations"
    elif node.state in (State.SENT, State.MANUAL) and node.name in settings.strings("disabledSkills"):
        key = "disabledSkills"
    else:
        return None
    why = f"`{key}` in {project.display_path(settings.path)} turns it off."
    return Graph((withheld(node, Reason(Cause.EXCLUDED, why, f"Remove it from `{key}`.", settings.place(key))),))


def _beaten(project: Project, node: Node, owners: dict[str, Node]) -> Graph | None:
    if node.state not in (State.SENT, State.MANUAL):
        return None
    if (owner := owners.get(node.name)) is None:
        owners[node.name] = node
        return None
    if owner.path == node.path:
        return Graph()
    shown, place = project.display_path(owner.path), Place(owner.path)
    if (owner.text.text, owner.body.text) == (node.text.text, node.body.text):
        return Graph((withheld(node, Reason(Cause.DUPLICATE, f"The same skill is read from {shown}.", None, place)),))
    why, fix = f"Copilot CLI takes the skill {node.name} from {shown}, not from this file.", "Rename or remove one."
    # Its own folder beating another agent's is how a project gives each agent a version of a skill.
    is_variant = node.scope is Scope.USER or ("/.claude/" in node.path and "/.claude/" not in owner.path)
    problem = Problem(Code.SHADOWED_SKILL, Place(node.path), why, fix, harmless=is_variant)
    return Graph((withheld(node, Reason(Cause.SHADOWED, why, fix, place), State.SHADOWED),), (problem,))


def _awaiting_trust(project: Project, of_project: Settings, added: list[_Source]) -> Graph:
    why = (
        f"`skillDirectories` in {project.display_path(of_project.path)} counts "
        f"only in a folder that Copilot CLI trusts."
    )
    fix = "Trust the root when Copilot CLI asks, and state `assume: {trust: true}` in the contract."
    place = of_project.place("skillDirectories")
    reason = Reason(Cause.NEEDS_TRUST, why, fix, place)
    nodes = (withheld(node, reason) for source in added for node in source.read(project).nodes)
    return Graph(tuple(nodes), (Problem(Code.NEEDS_TRUST, place, why, fix),))


def _plugins(project: Project, user: str) -> Graph:
    if not _may_hold_skills(project, folder := paths.join(user, "installed-plugins")):
        return Graph()
    reason = cannot_read(project, folder, Unreadable("plugins are not modelled"))
    return Graph(gaps=(Gap(reason._replace(fix="Use --isolated to check the project without them."), skills=True),))
