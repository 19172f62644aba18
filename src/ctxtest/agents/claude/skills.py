"""Which skills the model is offered, and under which names: at the start, and after each read."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ctxtest.agents.claude import AGENT
from ctxtest.agents.claude.extension_files import (
    Plugin,
    SearchedFolder,
    has_skills_folder,
    not_offered,
    own_folders,
    why_turned_off,
    workflow_folders,
)
from ctxtest.agents.claude.path_patterns import dead_pattern_problems
from ctxtest.agents.claude.settings import Settings
from ctxtest.agents.claude.skill_budget import (
    BUNDLED_LINE_LENGTHS,
    BUNDLED_NAMES,
    ListingEntry,
    ListingPolicy,
    SkillOverride,
    fit_to_budget,
)
from ctxtest.agents.claude.skill_files import (
    FoundSkills,
    Skill,
    SkillOrigin,
    gather,
    plugin_commands,
    plugin_skills,
    read_command_folder,
    read_skill_folder,
)
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import already_has, as_conditional, cannot_read, combine, withheld
from ctxtest.agents.kit.skills import loses_name
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.formats.javascript import locale_order
from ctxtest.graph import Cause, Graph, Node, Place, Reason, Scope, State
from ctxtest.wording import series, shorten

_OVERRIDE_CAUSES = {"off": Cause.EXCLUDED, "user-invocable-only": Cause.MANUAL_ONLY, "name-only": Cause.EXCLUDED}
# The fixed words of the remark that Claude Code adds to a nested skill's description.
_NESTED_REMARK_LENGTH = 63
_PREFIXED_REMARK_LENGTH = 99


class SkillListing:
    """The names that have been handed out so far in one conversation."""

    def __init__(self, project: Project, policy: ListingPolicy) -> None:
        self._project = project
        self._policy = policy
        self._overrides = {override.name: override for override in policy.overrides}
        self._listed: dict[str, Skill] = {}
        self._first: dict[str, Skill] = {}
        """The first skill of each name, whether it is listed or hidden."""
        self._aliases: set[str] = set()
        self._reserved: set[str] = set()
        """The names that a nested skill cannot have without a prefix."""

    def copy(self) -> "SkillListing":
        """Return a listing that can hand out more names without changing this one."""
        other = SkillListing(self._project, self._policy)
        other._listed = dict(self._listed)
        other._first = dict(self._first)
        other._aliases = set(self._aliases)
        other._reserved = set(self._reserved)
        return other

    def preview(self, skill: Skill) -> Graph:
        """Return what announcing `skill` would give, without handing out its name."""
        other = SkillListing(self._project, self._policy)  # A whole copy for each skill would cost too much.
        if skill.name in self._listed:
            other._listed[skill.name] = self._listed[skill.name]
        other._first = {name: self._first[name] for name in (skill.name, skill.alias) if name in self._first}
        other._aliases = self._aliases & {skill.alias}
        return other.announce([skill])

    def known_skills(self) -> list[Skill]:
        """Return the first skill of each name, whether it is listed or hidden."""
        return list(self._first.values())

    def why_not_invocable(self, skill: Skill) -> Reason | None:
        """Return why the model cannot have this skill even by its name, or None if it can."""
        override = self._override_for(skill)
        return _reason_if(override, "off") or skill.hidden or _reason_if(override, "user-invocable-only")

    def is_taken(self, name: str) -> bool:
        """Return whether a nested skill of this name needs a prefix, whatever other nested skills there are."""
        return name in BUNDLED_NAMES or name in self._reserved

    def release(self, name: str) -> None:
        """Take back a nested skill's bare name, now that it has a prefix."""
        for holders in (self._first, self._listed):
            if name in holders and holders[name].origin.scope is Scope.NESTED:
                del holders[name]

    def announce(
        self, skills: Sequence[Skill], *, is_first: bool = False, remark_lengths: Sequence[int] | None = None
    ) -> Graph:
        """Return one message to the model, and hand out its names. Of one name, the first visible skill wins."""
        names = {skill.name for skill in skills}
        for skill in skills:
            self._reserved.update(_names_reserved_by(skill))
        entries = []
        others = []
        for skill, remark_length in zip(skills, remark_lengths or [0] * len(skills), strict=True):
            skill, shown_alias = self._claim_alias(skill, names)
            override = self._override_for(skill)
            hidden = self._why_hidden(skill, override)
            rivals = self._first if hidden or skill.paths else self._listed
            winner = rivals.get(skill.name)
            self._first.setdefault(skill.name, skill)
            if hidden and (hidden.cause is Cause.EXCLUDED or not winner):
                others.append(Graph((not_offered(skill.node, hidden),)))
            elif winner:
                others.append(loses_name(self._project, AGENT, skill.node, winner.node))
            else:
                self._listed[skill.name] = skill
                entries.append(ListingEntry(skill, shown_alias, _reason_if(override, "name-only"), remark_length))
        bundled_lines = self._bundled_lines() if is_first else {}
        return combine([fit_to_budget(self._project, entries, self._policy, bundled_lines), *others])

    def _claim_alias(self, skill: Skill, names: Collection[str]) -> tuple[Skill, str]:
        """Return the skill with its alias if that is free, and the alias if the listing shows it."""
        alias = skill.alias
        if not alias or alias in names or alias in self._first or alias in self._aliases:
            return skill, ""
        self._aliases.add(alias)
        if alias in BUNDLED_NAMES:
            return skill, ""
        node = skill.node._replace(aliases=(*skill.node.aliases, alias))
        shown = alias if re.fullmatch(r"[\w.:-]+", alias) else ""
        return skill._replace(node=node), shown

    def _override_for(self, skill: Skill) -> SkillOverride | None:
        if skill.origin.plugin:
            return None
        bare_name = _folder_name(skill) if skill.origin.scope is Scope.NESTED else skill.name
        return self._overrides.get(skill.name) or self._overrides.get(bare_name)

    def _why_hidden(self, skill: Skill, override: SkillOverride | None) -> Reason | None:
        turned_off = _reason_if(override, "off")
        if turned_off:
            return turned_off
        hidden = skill.hidden or _reason_if(override, "user-invocable-only") or self._policy.no_listing
        if hidden and not skill.user_invocable:
            return hidden._replace(cause=Cause.EXCLUDED, why=f"{hidden.why} `user-invocable` keeps it from people too.")
        return hidden

    def _bundled_lines(self) -> dict[str, int]:
        """Return the length of the line of each bundled skill that is listed."""
        lengths = {}
        for name in self._policy.bundled:
            if name in self._listed:
                continue
            mode = self._overrides[name].mode if name in self._overrides else "on"
            if mode == "on":
                lengths[name] = BUNDLED_LINE_LENGTHS[name]
            elif mode == "name-only":
                lengths[name] = len(f"- {name}")
        return lengths


def _names_reserved_by(skill: Skill) -> tuple[str, ...]:
    """Return the names that a skill keeps from nested skills. Only a plugin's alias counts, and without its prefix."""
    if skill.origin.scope is Scope.NESTED:
        return ()
    if skill.origin.plugin:
        return skill.name, skill.alias.removeprefix(f"{skill.origin.plugin}:")
    return (skill.name,)


def _reason_if(override: SkillOverride | None, mode: str) -> Reason | None:
    """Return the reason that an override gives, if it sets this mode."""
    if override is None or override.mode != mode:
        return None
    why = f"`skillOverrides` sets `{override.name}` to `{mode}`."
    return Reason(_OVERRIDE_CAUSES[mode], why, "Remove that entry, or set it to `on`.", override.place)


# At the start


class StartingSkills(NamedTuple):
    """The skills and commands of a conversation before any read."""

    graph: Graph
    listing: SkillListing
    """Shared between start folders: copy it before announcing more."""
    waiting: tuple[Skill, ...]
    """Those that wait for a read that matches their `paths`."""
    has_forks: bool
    """One of them runs as a subagent."""


def starting_skills(
    launch: Launch, settings: Settings, plugins: Sequence[Plugin], policy: ListingPolicy
) -> StartingSkills:
    """Return the skills and commands that Claude Code finds as it starts."""
    skill_folders = tuple(own_folders(launch, settings, "skills"))
    command_folders = tuple(own_folders(launch, settings, "commands"))
    workflows = workflow_folders(launch, settings, plugins)
    return _starting_skills(launch.project, skill_folders, command_folders, workflows, tuple(plugins), policy)


@cached
def _starting_skills(
    project: Project,
    skill_folders: tuple[SearchedFolder, ...],
    command_folders: tuple[SearchedFolder, ...],
    workflows: tuple[SearchedFolder, ...],
    plugins: tuple[Plugin, ...],
    policy: ListingPolicy,
) -> StartingSkills:
    found = _in_load_order(project, skill_folders, command_folders, workflows, plugins)
    listing = SkillListing(project, policy)
    listed = listing.announce([skill for skill in found.skills if not skill.paths], is_first=True)
    # Of skills that share a name and wait for a read, the last stays: a project's beats the user's.
    scoped = [skill for skill in found.skills if skill.paths]
    winners = {skill.name: skill for skill in scoped}
    losers = [
        loses_name(project, AGENT, skill.node, winners[skill.name].node)
        for skill in scoped
        if skill is not winners[skill.name]
    ]
    waiting = tuple(winners.values())
    dead_patterns = [_dead_patterns(project, skill) for skill in waiting]
    notes = Graph(notes=policy.notes if listed.budgets else ())
    has_forks = any(skill.forks_as for skill in found.skills)
    return StartingSkills(combine([listed, *losers, found.rest, *dead_patterns, notes]), listing, waiting, has_forks)


def _in_load_order(
    project: Project,
    skill_folders: Sequence[SearchedFolder],
    command_folders: Sequence[SearchedFolder],
    workflows: Sequence[SearchedFolder],
    plugins: Sequence[Plugin],
) -> FoundSkills:
    """Return skills, commands, workflows, the plugins' commands and then the plugins' skills."""
    skills = gather(
        read_skill_folder(project, SkillOrigin(folder.path, folder.scope)).unless(folder.off)
        for folder in skill_folders
    )
    commands = gather(
        read_command_folder(project, SkillOrigin(folder.path, folder.scope, is_command=True)).unless(folder.off)
        for folder in command_folders
    )
    by_name = sorted(commands.skills, key=lambda command: locale_order(command.name))
    own = _each_file_once(project, gather([skills, FoundSkills(tuple(by_name), commands.rest)]))
    if workflows:
        from ctxtest.agents.claude.workflows import find_workflows

        own = gather([own, find_workflows(project, workflows)])
    commands_of_plugins = gather(plugin_commands(project, plugin).unless(plugin.off) for plugin in plugins)
    skills_of_plugins = gather(plugin_skills(project, plugin).unless(plugin.off) for plugin in plugins)
    personal = [skill for skill in skills.skills if skill.origin.scope is Scope.USER]
    return gather([own, commands_of_plugins, _each_file_once(project, skills_of_plugins, personal)])


def _each_file_once(project: Project, found: FoundSkills, loaded: Sequence[Skill] = ()) -> FoundSkills:
    """Return `found` without the skills whose real file an earlier one, or one of `loaded`, already has."""
    first_paths = {project.tree.resolve(skill.path): skill.path for skill in reversed(loaded)}
    kept = []
    repeats = []
    for skill in found.skills:
        real = project.tree.resolve(skill.path)
        if real in first_paths:
            repeats.append(withheld(skill.node, already_has(project, AGENT, first_paths[real])))
        else:
            first_paths[real] = skill.path
            kept.append(skill)
    return FoundSkills(tuple(kept), combine([found.rest, Graph(tuple(repeats))]))


def _dead_patterns(project: Project, skill: Skill) -> Graph:
    if not skill.paths or skill.origin.scope is not Scope.PROJECT:
        return Graph()
    place = Place(skill.path, skill.paths_line)
    problems = dead_pattern_problems(project, skill.paths, place, _holder(skill), "skill", from_any_folder=True)
    return Graph(problems=problems)


# After a read


def skills_after_reads(launch: Launch, settings: Settings, start: StartingSkills, reads: Sequence[str]) -> Graph:
    """Return the skills that these reads add, and those still waiting. A message with new names follows each read."""
    listing = start.listing.copy() if reads else start.listing
    waiting = list(start.waiting)
    nested: list[Skill] = []
    entered = {launch.cwd}
    announced: set[tuple[str, str]] = set()
    parts = []
    for path in reads:
        downwards = reversed(paths.upwards(paths.parent(path), launch.cwd))
        folders = [folder for folder in downwards if folder not in entered]
        entered.update(folders)
        found = gather(_nested_skills(launch, settings, folder) for folder in folders)
        nested += found.skills
        woken = [skill for skill in waiting if _is_woken_by(skill, path, launch.cwd)]
        waiting = [skill for skill in waiting if skill not in woken]
        named = _name_nested_skills(launch, listing, nested, woken)
        new = [skill for skill in named if (skill.path, skill.name) not in announced]
        announced.update((skill.path, skill.name) for skill in new)
        parts += [_announce_after_read(launch, listing, [*woken, *new], path), found.rest]
    still_waiting = tuple(_not_woken(launch.project, skill, has_read=bool(reads)) for skill in waiting)
    return combine([*parts, Graph(still_waiting)])


def _is_woken_by(skill: Skill, read: str, cwd: str) -> bool:
    """Return whether we know that reading this file lists the skill. A pattern past our limits may be a negation."""
    return skill.paths is not None and not skill.paths.past_our_limits and skill.paths.matches(read, cwd)


def _not_woken(project: Project, skill: Skill, *, has_read: bool) -> Node:
    """Return the node of a skill that still waits, or of which we cannot tell whether a read has listed it."""
    if has_read and skill.paths and skill.paths.past_our_limits:
        error = Unreadable(f"a pattern in its `paths` {skill.paths.past_our_limits}")
        return withheld(skill.node, cannot_read(project, skill.path, error), State.UNREADABLE)
    return withheld(skill.node, _waits_for_paths(skill))


def skills_within_reach(launch: Launch, settings: Settings, start: StartingSkills, folders: Sequence[str]) -> Graph:
    """Return every skill that some read could add. Each is judged alone, since no other read has to come before it."""
    found = gather(_nested_skills(launch, settings, folder) for folder in folders if folder != launch.cwd)
    counts = Counter(skill.name for skill in (*found.skills, *start.waiting))
    skills = [_with_reason(skill, _waits_for_paths(skill)) for skill in start.waiting]
    for skill in found.skills:
        skills.append(_under_any_name(launch, start.listing, skill, shares_name=counts[skill.name] > 1))
    previews = as_conditional(combine(start.listing.preview(skill) for skill in skills))
    graph = combine([previews, found.rest])
    return Graph(graph.nodes, gaps=graph.gaps)


def _waits_for_paths(skill: Skill) -> Reason:
    patterns = skill.paths.written if skill.paths else []
    shown = series([f"`{shorten(pattern)}`" for pattern in patterns], most=5, last="or")
    why = f"Claude Code lists this skill only after it reads a file that matches {shown}, relative to the start folder."
    fix = "To have the skill from the start, remove its `paths`."
    return Reason(Cause.NEEDS_TOUCH, why, fix, Place(skill.path, skill.paths_line))


def _nested_skills(launch: Launch, settings: Settings, holder: str) -> FoundSkills:
    """Return the skills in the `.claude/skills` of a folder below the start folder."""
    folder = paths.join(holder, ".claude/skills")
    if not has_skills_folder(launch.project, holder):
        return FoundSkills()
    off = why_turned_off(settings, "skills", Scope.NESTED)
    if not off and launch.project.inventory.is_ignored(holder):
        shown = launch.project.display_path(holder)
        why = f"Git ignores {shown}, so Claude Code adds no skills from it on reading a file there."
        off = Reason(Cause.EXCLUDED, why, f"Start Claude Code in {shown}, or stop ignoring that folder.")
    return read_skill_folder(launch.project, SkillOrigin(folder, Scope.NESTED)).unless(off)


def _name_nested_skills(
    launch: Launch, listing: SkillListing, nested: Sequence[Skill], woken: Sequence[Skill]
) -> list[Skill]:
    """Return the nested skills, each with a prefix if it shares its name. The listing takes back those bare names."""
    counts = Counter(skill.name for skill in (*nested, *woken))
    named = []
    for skill in nested:
        if counts[skill.name] > 1 or listing.is_taken(skill.name):
            listing.release(skill.name)
            skill = _with_prefix(launch, skill)
        named.append(skill)
    return named


def _under_any_name(launch: Launch, listing: SkillListing, skill: Skill, *, shares_name: bool) -> Skill:
    """Return a nested skill with each name that some order of reads would give it."""
    why = f"Claude Code lists this skill only after it reads a file in {launch.project.display_path(_holder(skill))}."
    fix = "To have it from the start, start there, or move the skill up to the start folder's .claude/skills."
    skill = _with_reason(skill, Reason(Cause.NEEDS_TOUCH, why, fix))
    if listing.is_taken(skill.name):
        return _with_prefix(launch, skill)
    aliases = (_with_prefix(launch, skill).name,) if shares_name else ()
    return skill._replace(node=skill.node._replace(aliases=aliases))


def _announce_after_read(launch: Launch, listing: SkillListing, skills: Sequence[Skill], path: str) -> Graph:
    reason = Reason(Cause.TOUCHED, f"Claude Code lists it after reading {launch.project.display_path(path)}.")
    graph = listing.announce(
        [_with_reason(skill, reason) for skill in skills],
        remark_lengths=[_remark_length(launch, skill) for skill in skills],
    )
    return graph._replace(budgets=())  # Later messages do not share the first one's budget.


def _remark_length(launch: Launch, skill: Skill) -> int:
    """Return the length of the remark that a nested skill's description gains. It names the folder twice."""
    if skill.origin.scope is not Scope.NESTED:
        return 0
    folder_twice = 2 * len(paths.relative(_holder(skill), launch.cwd))
    bare_name = _folder_name(skill)
    if skill.name == bare_name:
        return _NESTED_REMARK_LENGTH + folder_twice
    return _PREFIXED_REMARK_LENGTH + folder_twice + len(bare_name)


def _with_prefix(launch: Launch, skill: Skill) -> Skill:
    name = f"{paths.relative(_holder(skill), launch.cwd)}:{skill.name}"
    return skill._replace(node=skill.node._replace(name=name), alias="")


def _with_reason(skill: Skill, reason: Reason) -> Skill:
    return skill._replace(node=skill.node._replace(reason=reason))


def _holder(skill: Skill) -> str:
    """Return the folder whose `.claude/skills` holds the skill."""
    return paths.parent(paths.parent(skill.origin.folder))


def _folder_name(skill: Skill) -> str:
    return paths.name_of(paths.parent(skill.path))
