"""What the file of a subagent or of a forked skill asks for and does not get. Claude Code says nothing about these."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.claude.extension_files import ExtensionFile, SearchedFolder, read_extension_file
from ctxtest.agents.claude.preloads import Preloads
from ctxtest.agents.claude.skill_budget import BUNDLED_NAMES
from ctxtest.agents.claude.skill_files import Skill
from ctxtest.agents.claude.skills import SkillListing, StartingSkills
from ctxtest.agents.claude.subagent_fields import (
    BUILT_IN,
    SOMETIMES_BUILT_IN,
    USUAL_TOOLS,
    names_in,
    nearly_named,
    no_known_tool,
    omits_instructions,
    tools_of,
)
from ctxtest.agents.claude.subagents import one_for_each_name
from ctxtest.agents.kit.unexpanded import named_files
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.graph import Cause, Graph, Node, Place, Problem, Reason, SharedCause, State, WantedSetting
from ctxtest.wording import closest, shorten

MAX_SEARCHES_FOR_A_MEANT_NAME = 50

_NO_IMPORTS = "Claude Code expands no import in a subagent's body"
_IMPORT_FIX = "Move the text into the body or into a skill named under `skills`, or tell the subagent to read the file."


class _Faults(NamedTuple):
    certain: tuple[Problem, ...]
    unless_sent: tuple[tuple[str, Problem], ...]
    """Each with the real path of a file. Nothing is lost if the subagent gets that file at its start anyway."""


def subagent_faults(
    project: Project, folders: tuple[SearchedFolder, ...], skills: StartingSkills, instructions: Graph
) -> Graph:
    """Return the problems of the subagents in `folders` and of the forked skills."""
    faults = _faults(project, folders, skills.listing, skills.waiting)
    if not faults.unless_sent:
        return Graph(problems=faults.certain)
    sent = {project.tree.resolve(node.path) for node in instructions.nodes if node.state is State.SENT}
    return Graph(problems=(*faults.certain, *(problem for real, problem in faults.unless_sent if real not in sent)))


def body_imports(project: Project, file: ExtensionFile) -> dict[str, Reason]:
    """Return each file that a subagent's body names with `@`, and why it stays out."""
    if "@" not in file.body.text:
        return {}
    return {
        target: Reason(
            Cause.NOT_IMPORTED, f"{_NO_IMPORTS}, so {project.display_path(target)} is not sent.", _IMPORT_FIX, place
        )
        for target, place in named_files(project, file.path, file.body, project.root).items()
    }


@cached
def _faults(
    project: Project, folders: tuple[SearchedFolder, ...], listing: SkillListing, waiting: tuple[Skill, ...]
) -> _Faults:
    """Return the faults for all start folders that have these subagents and skills."""
    listed = [node for node in one_for_each_name(project, folders).nodes if node.state is State.SENT]
    preloads = _PreloadCheck(Preloads(listing, waiting))
    certain: list[Problem] = []
    unless_sent = []
    for node in listed:
        file = read_extension_file(project, node.path)
        is_third_party = ":" in node.name and not paths.is_inside(node.path, project.root)
        if is_third_party or not isinstance(file, ExtensionFile):
            continue
        certain += [*_unknown_tools(file), *_ignored_omission(file), *preloads.problems(node, file)]
        for target, reason in body_imports(project, file).items():
            problem = _import_problem(project, file, target, reason)
            if omits_instructions(file):
                certain.append(problem)
            else:
                unless_sent.append((project.tree.resolve(target), problem))
    names = {*BUILT_IN, *SOMETIMES_BUILT_IN, *(node.name for node in listed)}
    for skill in (*listing.known_skills(), *waiting):
        is_third_party = bool(skill.origin.plugin) and not paths.is_inside(skill.path, project.root)
        if skill.forks_as and skill.forks_as not in names and not is_third_party:
            certain += _unknown_agent(project, skill, sorted(names))
    return _Faults(tuple(certain), tuple(unless_sent))


def _unknown_tools(file: ExtensionFile) -> Iterator[Problem]:
    tools = tools_of(file)
    if tools.is_enough_to_start or tools.has_occasional_tool or tools.has_server_tool:
        return
    reason = no_known_tool(file)
    written = tools.allowed or ()
    meant = tuple(tool for name in written for tool in nearly_named(name, USUAL_TOOLS))
    wanted = WantedSetting(file.path, ("tools",), meant) if meant else None
    yield Problem(
        Code.SUBAGENT_CONTEXT, file.place("tools"), reason.why, reason.fix or "", subject="tools", wanted=wanted
    )


def _ignored_omission(file: ExtensionFile) -> Iterator[Problem]:
    key = "omitClaudeMd"
    if file.is_true(key) and not omits_instructions(file):
        message = f"Claude Code takes only `true` for `{key}`, so this subagent still gets the instruction files."
        wanted = WantedSetting(file.path, (key,), "true", old_item=file.text(key))
        yield Problem(
            Code.SUBAGENT_CONTEXT, file.place(key), message, f"Write `{key}: true`.", subject=key, wanted=wanted
        )


def _import_problem(project: Project, file: ExtensionFile, target: str, reason: Reason) -> Problem:
    shared = SharedCause(Place(file.path), f"{_NO_IMPORTS}, so the files that it names are not sent.", _IMPORT_FIX)
    place = reason.place or Place(file.path)
    subject = f"@{project.display_path(target)}"
    return Problem(Code.SUBAGENT_CONTEXT, place, reason.why, _IMPORT_FIX, shared=shared, subject=subject)


class _PreloadCheck:
    """Finds the names under `skills` that preload nothing. Searching for a meant name is costly, so few get it."""

    def __init__(self, preloads: Preloads) -> None:
        self._preloads = preloads
        self._plugins = {name.partition(":")[0] for name in preloads.names if ":" in name}
        self._searches_left = MAX_SEARCHES_FOR_A_MEANT_NAME

    def problems(self, subagent: Node, file: ExtensionFile) -> Iterator[Problem]:
        """Yield a problem for each skill that the subagent starts without."""
        for name in names_in(file, "skills"):
            skill, obstacle = self._preloads.find(name, subagent.name)
            if skill and obstacle:
                fix = f"In the skill: {obstacle.fix} Or take `{name}` out of `skills`."
                problem = Problem(Code.SUBAGENT_CONTEXT, file.place("skills"), obstacle.why, fix)
                yield problem._replace(subject=f"skills:{name}", harmless=skill.paths is not None)
            elif skill is None and name not in BUNDLED_NAMES:
                yield self._missing(file, name)

    def _missing(self, file: ExtensionFile, name: str) -> Problem:
        message = f"Claude Code finds no skill `{shorten(name)}` to preload, and starts this subagent without it."
        fix = "Add that skill, or take its name out of `skills`."
        problem = Problem(Code.SUBAGENT_CONTEXT, file.place("skills"), message, fix, subject=f"skills:{name}")
        plugin, colon, _ = name.partition(":")
        if colon and plugin not in self._plugins:  # People install plugins for themselves.
            return problem._replace(harmless=True, fix=f"Install the plugin `{shorten(plugin)}`, or correct the name.")
        if self._searches_left == 0:
            return problem
        self._searches_left -= 1
        meant = closest(name, self._preloads.names)
        if meant is None:
            return problem
        wanted = WantedSetting(file.path, ("skills",), meant, old_item=name)
        return problem._replace(fix=f"Write `{meant}` if that is meant. Otherwise add the skill.", wanted=wanted)


def _unknown_agent(project: Project, skill: Skill, names: list[str]) -> Iterator[Problem]:
    file = read_extension_file(project, skill.path)
    if not isinstance(file, ExtensionFile):
        return
    written = skill.forks_as
    message = f"No subagent is named `{shorten(written)}`, so Claude Code runs this skill as general-purpose."
    problem = Problem(Code.SUBAGENT_CONTEXT, file.place("agent"), message, "Add that subagent, or remove `agent`.")
    with_prefix = [name for name in names if name.endswith(f":{written}")]
    meant = next(iter(with_prefix), None) or closest(written, names)
    if meant:
        wanted = WantedSetting(file.path, ("agent",), meant, old_item=written)
        problem = problem._replace(fix=f"Write `agent: {meant}` if that is meant.", wanted=wanted)
    yield problem._replace(subject="agent")
