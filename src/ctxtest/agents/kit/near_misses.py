"""Files that an agent never considers: which of them look meant for it, and why the others are not read."""

import re
from collections.abc import Sequence
from functools import lru_cache

from ctxtest.agents.kit.adapter import Agent, Launch
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.graph import Cause, Place, Problem, Reason, SharedCause
from ctxtest.wording import series

_MARKDOWN_WORDS = frozenset({"md", "markdown"})
_HOME_FILES = frozenset({".bashrc", ".bash_profile", ".zshrc", ".zshenv", ".tmux.conf", ".stow-local-ignore"})
_NOT_SKILL_FOLDERS = ("agents", "commands", "instructions", "prompts", "rules", "workflows")


def standard_near_miss(project: Project, agent: Agent, path: str) -> Reason | None:
    """Return `Adapter.near_miss` for an agent that has one instruction file and skills, and no other way in."""
    meant = meant_skill_file(project, agent, path)
    meant = meant or meant_instruction_file(project, agent, path, (agent.instruction_file,))
    return misplaced(project, agent, path, meant)


def misplaced(project: Project, agent: Agent, path: str, meant: str | None) -> Reason | None:
    """Return the reason for a file that should be at `meant`. None if nothing is meant, or it arrives all the same."""
    if meant is None or _is_same_file(project, path, meant):
        return None
    shown = project.display_path(meant)
    why = f"{agent.title} does not read {project.display_path(path)}. It looks for {shown}."
    fix = f"Merge it into {shown}." if project.tree.exists(meant) else f"Rename it to {shown}."
    if _is_for_home(project, agent, path):
        fix = f"Nothing, if it is linked or copied into the home folder. Otherwise link {shown} to it."
        return Reason(Cause.MISPLACED, why, fix, Place(path))
    return Reason(Cause.MISPLACED, why, fix, Place(path), meant=meant)


def _is_for_home(project: Project, agent: Agent, path: str) -> bool:
    """Return whether a file in an agent's own folder seems kept for the home folder, as in a dotfiles repository."""
    folder = paths.parent(path)
    if paths.name_of(folder) not in agent.own_folders:
        return False
    owner = paths.parent(folder)
    in_home = paths.join(project.machine.home, paths.relative(path, owner))
    if project.origin.tree.resolve(in_home) == path or "dotfiles" in paths.name_of(project.root).lower():
        return True
    names = project.inventory.listing(owner)
    is_stow_package = owner != project.root and all(name.startswith(".") for name in names)
    return is_stow_package or not _HOME_FILES.isdisjoint(names)


def near_miss_problem(path: str, reason: Reason) -> Problem:
    """Return the problem of a near miss. A skill whose file is only in the wrong case counts as a skipped skill."""
    name = paths.name_of(path)
    is_wrong_case = name != SKILL_FILE and name.lower() == SKILL_FILE.lower()
    code = Code.SKIPPED_SKILL if is_wrong_case else Code.MISPLACED_FILE
    fix = reason.fix or "Move or rename it."
    shared = None
    if reason.place and reason.place.path != path:  # The reason is about a whole folder.
        shared = SharedCause(reason.place, reason.why, fix)
    elif is_wrong_case:
        skills_folder = Place(paths.parent(paths.parent(path)))
        shared = SharedCause(skills_folder, f"These skills have no file named {SKILL_FILE}.", "Rename each file.")
    return Problem(code, Place(path), reason.why, fix, shared=shared, meant=reason.meant)


def _is_same_file(project: Project, path: str, meant: str) -> bool:
    """Return whether `meant` leads to `path`: by a link, or because the file system ignores case."""
    if project.tree.resolve(meant) == project.tree.resolve(path):
        return True
    is_listed = paths.name_of(meant) in project.inventory.listing(paths.parent(meant))
    return meant.lower() == path.lower() and project.tree.exists(meant) and not is_listed


def meant_instruction_file(project: Project, agent: Agent, path: str, names: tuple[str, ...]) -> str | None:
    """Return the file with one of `names` that `path` is a misspelling of, or that it would be one folder up.

    The caller rules out the user's own folder, where the agent does read such a file.
    """
    name = paths.name_of(path)
    if "md" not in name and "MD" not in name and "arkdown" not in name:  # It is asked of every file.
        return None
    meant = _intended_name(name, names)
    if meant is None:
        return None
    folder = paths.parent(path)
    folder_name = paths.name_of(folder)
    if folder_name in agent.own_folders:
        is_read_there = f"{folder_name}/{meant}" in agent.context_names
        return paths.join(folder if is_read_there else paths.parent(folder), meant)
    # Below the root, a lower-case agents.md or claude.md is usually a page of documentation on that subject.
    is_a_page = len(_words(name)) == 1 and not name.startswith((".", meant.partition(".")[0]))
    if is_a_page and folder != project.root:
        return None
    return paths.join(folder, meant)


@lru_cache(maxsize=4096)
def _intended_name(name: str, names: tuple[str, ...]) -> str | None:
    words = _words(name)
    return next((each for each in names if words and _words(each) == words), None)


def _words(name: str) -> tuple[str, ...]:
    """Return the words of a Markdown file's name, whatever their case, separators, plurals and extensions."""
    words = re.split(r"[._-]", name.lower().removeprefix(".").removesuffix(".txt"))
    if _MARKDOWN_WORDS.isdisjoint(words[1:]):
        return ()
    return tuple(word.removesuffix("s") for word in words if word not in _MARKDOWN_WORDS)


def meant_skill_file(project: Project, agent: Agent, path: str) -> str | None:
    """Return where a skill should be whose file is in the wrong case, or whose `skills` folder is misspelt or missing.

    None for any other file, and if a skill is already there.
    """
    if path[-9:].lower() != "/skill.md":
        return None
    folder = paths.parent(path)
    above = paths.parent(folder)
    if any(above.endswith(f"/{skills}") for skills in agent.skill_folders):
        meant = paths.join(folder, SKILL_FILE)
        return None if project.tree.exists(meant) else meant
    if any(folder.endswith(f"/{skills}") for skills in agent.skill_folders):
        return None
    for skills in agent.skill_folders:
        holder = _meant_skills_holder(path, skills)
        if holder:
            meant = f"{paths.parent(holder)}/{skills}/{paths.name_of(folder)}/{SKILL_FILE}".replace("//", "/")
            return None if project.tree.exists(meant) else meant
    return None


def _meant_skills_holder(path: str, skills: str) -> str | None:
    """Return the `.agents` of `.agents/skill/x/SKILL.md` or `.agents/x/SKILL.md`, for `skills` = `.agents/skills`."""
    holder_name, _, skills_name = skills.partition("/")
    folder = paths.parent(path)
    above = paths.parent(folder)
    if paths.name_of(above) == holder_name and paths.name_of(folder) not in _NOT_SKILL_FOLDERS:
        return above
    is_misspelt = paths.name_of(above).lower().removesuffix("s") == skills_name.removesuffix("s")
    if is_misspelt and paths.name_of(paths.parent(above)) == holder_name:
        return paths.parent(above)
    return None


def skill_outside_folders(project: Project, agent: Agent, path: str) -> Reason | None:
    """Return why a SKILL.md that is in none of the agent's skills folders is not read, or None if it is in one."""
    if skills_folder_around(agent, path):
        return None
    folder = paths.parent(path)
    searched = series(agent.skill_folders, most=len(agent.skill_folders))
    why = f"{agent.title} looks for skills in {searched}, not in {project.display_path(paths.parent(folder))}."
    fix = f"Link {agent.skill_folders[0]}/{paths.name_of(folder)} to {project.display_path(folder)}."
    return Reason(Cause.NOT_SEARCHED, why, fix)


def skills_folder_around(agent: Agent, path: str) -> tuple[str, str] | None:
    """Return the folder whose skills folder holds `path`, and the relative path from that skills folder down."""
    for skills in agent.skill_folders:
        owner, separator, relative_path = path.rpartition(f"/{skills}/")
        if separator:
            return owner or "/", relative_path
    return None


def skill_in_hidden_folder(agent: Agent, relative_path: str) -> Reason | None:
    """Return why a search that skips names with a leading dot misses a skill, or None if its path has none."""
    for name in relative_path.split("/"):
        if name.startswith("."):
            why = f"{agent.title}'s search for skills skips {name}, because its name starts with a dot."
            return Reason(Cause.NOT_SEARCHED, why, "Rename that folder.")
    return None


def standard_why_unread(launch: Launch, agent: Agent, path: str, folders: Sequence[str]) -> Reason:
    """Return `Adapter.why_unread` for an agent that reads its instruction file and skills in `folders` alone."""
    project = launch.project
    reason = standard_near_miss(project, agent, path)
    if reason is None and paths.name_of(path) == SKILL_FILE:
        reason = skill_outside_folders(project, agent, path)
    if reason:
        return reason
    searched = series([project.display_path(folder) for folder in folders])
    why = (
        f"{agent.title} does not read {project.display_path(path)}. "
        f"From this start folder it takes {agent.instruction_file} and skills from {searched}."
    )
    return Reason(Cause.NOT_SEARCHED, why, f"Move the text into the root's {agent.instruction_file}.")
