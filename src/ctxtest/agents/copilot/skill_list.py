"""The list of skills: where they come from, which one gets each name, and the list's budget."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ctxtest.agents.copilot import AGENT
from ctxtest.agents.copilot.plugins import Plugin
from ctxtest.agents.copilot.settings import (
    PROJECT_FILES,
    Places,
    folders_in_variable,
    load_settings,
    project_settings,
    settings_graph,
    trusts_the_root,
    unused_project_keys,
)
from ctxtest.agents.copilot.skills import commands_in, skills_in
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import cannot_read, combine, withheld
from ctxtest.agents.kit.skills import loses_name
from ctxtest.agents.kit.upwards import holding
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.javascript import utf16_length
from ctxtest.formats.json_file import JsonFile
from ctxtest.graph import (
    NO_TEXT,
    Budget,
    Cause,
    Gap,
    Graph,
    Node,
    Omission,
    Place,
    Problem,
    Reason,
    Scope,
    SharedCause,
    State,
)
from ctxtest.wording import count, series

COMMANDS = ".claude/commands"
MAX_CHARACTERS = 15_000
_MARKUP = 87
"""What the tags around one entry cost."""
_BUILT_IN = 769
"""What the two built-in skills cost. They come after the skills and before the commands."""
_ESCAPES = {"&": 4, "<": 3, ">": 3, '"': 5, "'": 5}
"""How many characters each one gains as an XML entity."""
_FIX = "Shorten the descriptions, or remove skills."


class _Source(NamedTuple):
    """One folder of skills or commands."""

    folder: str
    group: str
    """Neighbours with the same one are sorted together."""
    location: str = "project"
    """The label that the list gives its skills."""
    has_commands: bool = False
    plugin: str = ""

    def read(self, project: Project) -> Graph:
        """Return the graph of what the folder holds."""
        if self.has_commands:
            return commands_in(project, self.folder)
        is_own_plugin = self.location == "plugin" and paths.is_inside(self.folder, project.root)
        is_of_project = self.location == "project" or is_own_plugin
        return skills_in(project, self.folder, Scope.PROJECT if is_of_project else Scope.USER)


class ListEntry(NamedTuple):
    """A skill that won its name, with the label that the list gives its origin."""

    node: Node
    location: str
    is_command: bool


def skills(launch: Launch, places: Places, plugins: Sequence[Plugin]) -> Graph:
    """Return all skills and commands, with the settings that choose them."""
    project = launch.project
    settings = project_settings(project, places.root)
    added = [
        _Source(project.machine.path_from(each, places.root, expands_home=False), "added")
        for each in settings.strings("skillDirectories")
    ]
    parts = [Graph(start_patterns=tuple(_custom_folders(project, places.user)))]
    for path in (paths.join(places.root, name) for name in PROJECT_FILES):
        parts += [settings_graph(project, path), unused_project_keys(load_settings(project, path))]
    if added and not trusts_the_root(launch, places):
        parts.append(_awaiting_trust(project, settings, added))
        added = []
    candidates = _sources(project, places, added, plugins)
    sources = tuple(source for source in candidates if _may_add(project, source))
    return combine([_listing(project, sources, places.user), *parts, _plugins(project, places.user)])


def _custom_folders(project: Project, user: str) -> list[str]:
    """Return the user's `skillDirectories` as written. A relative one starts in the start folder."""
    return load_settings(project, paths.join(user, "settings.json")).strings("skillDirectories")


def _may_add(project: Project, source: _Source) -> bool:
    """Return whether a source is worth reading. A plugin may name one command's file."""
    if source.location == "plugin" and project.tree.is_file(source.folder):
        return source.has_commands
    return _may_hold_skills(project, source.folder)


def _may_hold_skills(project: Project, folder: str) -> bool:
    try:
        return bool(project.tree.listing(folder))
    except Unreadable:
        return True


def _sources(project: Project, places: Places, added: list[_Source], plugins: Sequence[Plugin]) -> Iterator[_Source]:
    """Yield the folders of skills and commands, strongest first."""

    def upwards(name: str, label: str) -> Iterator[_Source]:
        for folder in holding(project, places.upwards, (name,)):
            if folder == project.machine.home and name.startswith(".claude"):
                continue
            where = "here" if folder == places.cwd else "above"
            yield _Source(paths.join(folder, name), f"{label} {where}", has_commands=name == COMMANDS)

    for name in AGENT.skill_folders:
        yield from upwards(name, "skills")
    yield from added
    yield _Source(paths.join(places.user, "skills"), "user", "user")
    if not project.machine.env.get("COPILOT_HOME"):
        yield _Source(paths.join(project.machine.home, ".agents/skills"), "agents", "user")
    yield from (
        _Source(folder, "plugin", "plugin", plugin=plugin.name) for plugin in plugins for folder in plugin.skills
    )
    configured = _custom_folders(project, places.user)
    for folder in (*folders_in_variable(project, "COPILOT_SKILLS_DIRS", places.cwd), *configured):
        yield _Source(project.machine.path_from(folder, places.cwd, expands_home=False), "custom", "custom")
    yield from upwards(COMMANDS, "commands")
    for plugin in plugins:
        yield from (_Source(folder, "plugin commands", "plugin", has_commands=True) for folder in plugin.commands)


@cached
def _listing(project: Project, sources: tuple[_Source, ...], user: str) -> Graph:
    """Return the skills of `sources`. The first to have a name keeps it, and each group is sorted by name."""
    settings = load_settings(project, paths.join(user, "settings.json"))
    owners: dict[str, Node] = {}
    entries: list[ListEntry] = []
    parts = [settings_graph(project, settings.path)]
    contested = _names_of_several_plugins(project, sources)
    for _, neighbours in groupby(sources, lambda source: source.group):
        won = []
        for source in neighbours:
            graph = source.read(project)
            parts.append(graph._replace(nodes=()))
            for node in graph.nodes:
                if source.plugin and node.name in contested:
                    node = node._replace(name=f"{source.plugin}:{node.name}", aliases=(node.name,))
                turned_off = _switched_off(project, node, settings)
                if turned_off:
                    parts.append(turned_off)
                elif node.state not in (State.SENT, State.MANUAL):
                    parts.append(Graph((node,)))
                elif node.name in owners:
                    parts.append(_beaten(project, node, owners[node.name]))
                elif node.state is State.SENT:
                    owners[node.name] = node
                    won.append(ListEntry(node, source.location, source.has_commands))
                else:
                    owners[node.name] = node
                    parts.append(Graph((node,)))
        entries += sorted(won, key=lambda entry: entry.node.name)
    return combine([within_budget(entries), *parts])


def _names_of_several_plugins(project: Project, sources: tuple[_Source, ...]) -> set[str]:
    """Return the skill names that more than one plugin has. Each is listed with its plugin's name in front."""
    pairs = {(source.plugin, node.name) for source in sources if source.plugin for node in source.read(project).nodes}
    return {name for name, plugins in Counter(name for _, name in pairs).items() if plugins > 1}


def _switched_off(project: Project, node: Node, settings: JsonFile) -> Graph | None:
    """Return `node` withheld if the user's settings turn it off, or else None."""
    folders = (project.machine.path_from(each, "") for each in settings.strings("ignoredSkillsLocations"))
    if any(paths.is_inside(node.path, folder) for folder in folders):
        key = "ignoredSkillsLocations"
    elif node.state in (State.SENT, State.MANUAL) and node.name in settings.strings("disabledSkills"):
        key = "disabledSkills"
    else:
        return None
    why = f"`{key}` in {project.display_path(settings.path)} turns it off."
    return Graph((withheld(node, Reason(Cause.EXCLUDED, why, f"Remove it from `{key}`.", settings.place(key))),))


def _beaten(project: Project, node: Node, owner: Node) -> Graph:
    """Return the graph of a skill whose name `owner` has already won."""
    if owner.path == node.path:
        return Graph()
    # Its own folder beating another agent's is how a project gives each agent a version of a skill.
    is_variant = node.scope is Scope.USER or ("/.claude/" in node.path and "/.claude/" not in owner.path)
    return loses_name(project, AGENT, node, owner, harmless=is_variant)


def _awaiting_trust(project: Project, settings: JsonFile, added: list[_Source]) -> Graph:
    why = (
        f"`skillDirectories` in {project.display_path(settings.path)} counts only in a folder that Copilot CLI trusts."
    )
    fix = "Trust the root when Copilot CLI asks, and state `assume: {trust: true}` in the contract."
    place = settings.place("skillDirectories")
    reason = Reason(Cause.NEEDS_TRUST, why, fix, place)
    nodes = (withheld(node, reason) for source in added for node in source.read(project).nodes)
    return Graph(tuple(nodes), (Problem(Code.NEEDS_TRUST, place, why, fix),))


def _plugins(project: Project, user: str) -> Graph:
    """Return a gap if the user has installed plugins, whose skills we do not model."""
    folder = paths.join(user, "installed-plugins")
    if not _may_hold_skills(project, folder):
        return Graph()
    reason = cannot_read(project, folder, Unreadable("plugins are not modelled"))
    return Graph(gaps=(Gap(reason._replace(fix="Use --isolated to check the project without them."), skills=True),))


def within_budget(entries: Sequence[ListEntry]) -> Graph:
    """Return the list. From the first entry that does not fit, skills are listed by name alone."""
    used = 0
    fitting = 0
    for entry in entries:
        used += _cost(entry)
        before = _BUILT_IN if entry.is_command else 0
        if used + before <= MAX_CHARACTERS:
            fitting += 1
    nodes = tuple(entry.node for entry in entries[:fitting])
    late = [entry.node for entry in entries[fitting:]]
    budgets = (Budget("skill list", used + _BUILT_IN, MAX_CHARACTERS, "characters"),) if entries else ()
    if not late:
        return Graph(nodes, budgets=budgets)
    message = (
        f"Copilot CLI's list of skills is over its {MAX_CHARACTERS:,} characters, so the model gets no description "
        f"for {count(len(late), 'skill')}: {series([node.name for node in late])}."
    )
    # Each start folder loses other skills. The topmost folder of skills is the one that they have in common.
    topmost = min(
        (paths.parent(paths.parent(entry.node.path)) for entry in entries), key=lambda path: (path.count("/"), path)
    )
    headline = f"Copilot CLI's list of skills is over its {MAX_CHARACTERS:,} characters, so some get no description."
    shared = SharedCause(Place(topmost), headline, _FIX)
    problem = Problem(Code.SKILL_LIST_LIMIT, Place(late[0].path), message, _FIX, shared=shared)
    return Graph((*nodes, *map(_name_only, late)), (problem,), budgets=budgets)


def _cost(entry: ListEntry) -> int:
    """Return how many characters an entry takes in the list."""
    text = entry.node.text.text
    escapes = sum(text.count(character) * more for character, more in _ESCAPES.items())
    return _MARKUP + len(entry.node.name) + utf16_length(text) + escapes + len(entry.location)


def _name_only(node: Node) -> Node:
    """Return `node` without its description, for which the list has no room."""
    why = f"The list of skills is past its {MAX_CHARACTERS:,} characters, so this one is listed by name alone."
    first, last = node.text.line_at(0), node.text.line_at(len(node.text.text))
    loss = Omission(first, last, Reason(Cause.OVER_BUDGET, why, _FIX, Place(node.path, first)))
    return node._replace(text=NO_TEXT, omissions=(loss, *node.omissions), lost_bytes=node.sent_bytes)
