"""Skills that a read adds: those with `paths`, and those in folders below the start folder."""

from collections import Counter
from collections.abc import Sequence

from ctxtest.agents.claude.extensions.folders import switch_for
from ctxtest.agents.claude.extensions.graphs import withheld
from ctxtest.agents.claude.extensions.listing import Listing, as_conditional
from ctxtest.agents.claude.extensions.skill import Found, Origin, Skill, gathered
from ctxtest.agents.claude.extensions.skill_folder import read_skill_folder
from ctxtest.agents.claude.extensions.skills import Start, waiting
from ctxtest.agents.claude.settings import Settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.graph import Cause, Graph, Reason, Scope


def after_reads(launch: Launch, settings: Settings, start: Start, reads: Sequence[str]) -> Graph:
    """Each read is followed by a message with the names that are new."""
    listing, dormant = start.listing.copy() if reads else start.listing, list(start.dormant)
    nested: list[Skill] = []
    entered, announced, parts = set[str](), set[tuple[str, str]](), []
    for path in reads:
        folders = [folder for folder in _folders_between(launch.cwd, path) if folder not in entered]
        entered.update(folders)
        found = gathered(_nested(launch, settings, folder) for folder in folders)
        nested += found.skills
        woken = [skill for skill in dormant if skill.paths and skill.paths.matches(path, launch.cwd)]
        dormant = [skill for skill in dormant if skill not in woken]
        named = _named(launch, listing, nested, woken)
        for bare, skill in zip(nested, named, strict=True):
            if skill is not bare:
                listing.release(bare.name)
        new = [skill for skill in named if (skill.path, skill.name) not in announced]
        announced.update((skill.path, skill.name) for skill in new)
        reason = Reason(Cause.TOUCHED, f"Claude Code lists it after reading {launch.project.display_path(path)}.")
        parts += [_announce(launch, listing, [_because(skill, reason) for skill in (*woken, *new)]), found.rest]
    return combine([*parts, Graph(tuple(withheld(skill.node, waiting(skill)) for skill in dormant))])


def within_reach(launch: Launch, settings: Settings, start: Start, folders: Sequence[str]) -> Graph:
    """Each skill is judged as if it alone were added, since no other read has to come before it."""
    found = gathered(_nested(launch, settings, folder) for folder in folders if folder != launch.cwd)
    waiting_skills = [_because(skill, waiting(skill)) for skill in start.dormant]
    counts = Counter(skill.name for skill in (*found.skills, *start.dormant))
    nested = [_under_any_name(launch, start.listing, skill, counts[skill.name] > 1) for skill in found.skills]
    alone = [start.listing.preview(skill) for skill in (*waiting_skills, *nested)]
    return combine([*map(as_conditional, alone), Graph(found.rest.nodes, gaps=found.rest.gaps)])


def _folders_between(cwd: str, path: str) -> list[str]:
    return paths.upwards(paths.parent(path), cwd)[-2::-1]


def _nested(launch: Launch, settings: Settings, holder: str) -> Found:
    folder = paths.join(holder, ".claude/skills")
    if not launch.project.tree.is_present(folder):
        return Found()
    off = switch_for(settings, "skills", Scope.NESTED)
    if not off and launch.project.inventory.is_ignored(holder):
        shown = launch.project.display_path(holder)
        why = f"Git ignores {shown}, so Claude Code adds no skills from it on reading a file there."
        off = Reason(Cause.EXCLUDED, why, f"Start Claude Code in {shown}, or stop ignoring that folder.")
    return read_skill_folder(launch.project, Origin(folder, Scope.NESTED)).unless(off)


def _named(launch: Launch, listing: Listing, nested: Sequence[Skill], woken: Sequence[Skill]) -> list[Skill]:
    counts = Counter(skill.name for skill in (*nested, *woken))
    return [_prefixed(launch, at) if counts[at.name] > 1 or listing.is_taken(at.name) else at for at in nested]


def _under_any_name(launch: Launch, listing: Listing, skill: Skill, has_namesake: bool) -> Skill:
    why = f"Claude Code lists this skill only after it reads a file in {launch.project.display_path(_holder(skill))}."
    fix = "Name such a file under `touching`, start there, or move the skill up to the start folder's .claude/skills."
    skill = _because(skill, Reason(Cause.NEEDS_TOUCH, why, fix))
    if listing.is_taken(skill.name):
        return _prefixed(launch, skill)
    aliases = (_prefixed(launch, skill).name,) if has_namesake else ()
    return skill._replace(node=skill.node._replace(aliases=aliases))


def _prefixed(launch: Launch, skill: Skill) -> Skill:
    name = f"{paths.relative(_holder(skill), launch.cwd)}:{skill.name}"
    return skill._replace(node=skill.node._replace(name=name), alias="")


def _holder(skill: Skill) -> str:
    return paths.parent(paths.parent(skill.origin.folder))


def _because(skill: Skill, reason: Reason) -> Skill:
    return skill._replace(node=skill.node._replace(reason=reason))


def _announce(launch: Launch, listing: Listing, skills: Sequence[Skill]) -> Graph:
    """Later messages do not share the first one's budget."""
    return listing.announce(skills, inserted=[_suffix_length(launch, skill) for skill in skills])._replace(budgets=())


def _suffix_length(launch: Launch, skill: Skill) -> int:
    """A nested skill's description gains a remark that names its folder twice."""
    if skill.origin.scope is not Scope.NESTED:
        return 0
    route, bare_name = paths.relative(_holder(skill), launch.cwd), paths.name_of(paths.parent(skill.path))
    return 2 * len(route) + (63 if skill.name == bare_name else 99 + len(bare_name))
