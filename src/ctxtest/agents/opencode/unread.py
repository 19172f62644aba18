"""Files that OpenCode never considers: why not, and which of them look meant for it."""

from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.opencode import config, places
from ctxtest.agents.opencode.configured import configured_instructions
from ctxtest.agents.opencode.instructions import NAMES
from ctxtest.agents.opencode.skill_file import SKILL_FILE
from ctxtest.agents.opencode.skills import roots
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Place, Reason

_SKILL_ROOTS = ("/.opencode/skills/", "/.opencode/skill/", "/.agents/skills/", "/.claude/skills/")
_SUSPECTS = {"agents.md", "agent.md", "skill.md", ".opencode.json", ".opencode.jsonc", "config.json", *config.NAMES}


def why_unread(launch: Launch, path: str) -> Reason:
    project, name = launch.project, paths.name_of(path)
    if reason := near_miss(project, path):
        return reason
    if name == SKILL_FILE:
        return _unread_skill(launch, path)
    shown, folder = project.display_path(path), paths.parent(path)
    fix = f"List {shown} under instructions in opencode.json, or move the text into AGENTS.md."
    if name not in NAMES:
        why = f"OpenCode does not read {shown}: it takes AGENTS.md files and what instructions lists, with no imports."
    elif folder.startswith(launch.cwd):
        why = (
            f"OpenCode looks in {project.display_path(folder)} only when it reads another file in or below that folder."
        )
        return Reason(Cause.NEEDS_TOUCH, why, f"Add such a file to touching. {fix}")
    else:
        why = (
            f"{project.display_path(folder)} is neither between the start folder and its Git root, "
            f"nor below the start folder."
        )
    return Reason(Cause.NOT_SEARCHED, why, fix)


def _unread_skill(launch: Launch, path: str) -> Reason:
    project, folder = launch.project, launch.project.display_path(paths.parent(path))
    for root in roots(project, config.load_config(project, launch.cwd), launch.cwd):
        route = paths.relative(path, root.path).split("/") if paths.is_inside(path, root.path) else []
        if hidden := next((part for part in route if part.startswith(".")), None):
            why = (
                f"OpenCode's search of {project.display_path(root.path)} skips {hidden}, "
                f"because its name starts with a dot."
            )
            return Reason(Cause.NOT_SEARCHED, why, "Rename that folder.")
    if marker := next((root for root in _SKILL_ROOTS if root in path), None):
        owner = project.display_path(path.rpartition(marker)[0] or "/")
        why = "OpenCode takes skills only from the folders between the start folder and its Git root. Reads add none."
        return Reason(Cause.NOT_SEARCHED, why, f"Start OpenCode in {owner}, or move the skill into .agents/skills.")
    why = f"OpenCode looks for skills in .opencode, .agents and .claude, under skills. {folder} is in none of those."
    return Reason(Cause.NOT_SEARCHED, why, f"Move {folder} into .agents/skills, or add it to skills.paths.")


def near_miss(project: Project, path: str) -> Reason | None:
    name = paths.name_of(path)
    if name.lower() not in _SUSPECTS:
        return None
    meant = _meant_path(project, paths.parent(path), name)
    if meant is None or meant == path or _arrives(project, path, meant):
        return None
    why = f"OpenCode does not read {project.display_path(path)}. It looks for {project.display_path(meant)}."
    fix = f"{'Merge it into' if project.tree.exists(meant) else 'Rename it to'} {project.display_path(meant)}."
    return Reason(Cause.MISPLACED, why, fix, Place(path))


def _meant_path(project: Project, folder: str, name: str) -> str | None:
    above, is_in_own = paths.parent(folder), paths.name_of(folder) == ".opencode"
    if folder == places.instructions_folder(project, project.root):
        return None
    if name.lower() == "skill.md":
        if f"{above}/".endswith(_SKILL_ROOTS):
            meant = f"{folder}/{SKILL_FILE}"
        elif above.endswith("/.agents/skill"):
            meant = f"{above}s/{paths.name_of(folder)}/{SKILL_FILE}"
        elif above.endswith("/.opencode") and not f"{folder}/".endswith(_SKILL_ROOTS):
            meant = f"{above}/skills/{paths.name_of(folder)}/{SKILL_FILE}"
        else:
            return None
        return None if project.tree.exists(meant) else meant
    if name == "config.json":
        return f"{folder}/opencode.json" if is_in_own else None
    if "opencode" in name.lower():
        return paths.join(folder, name.lower().removeprefix("."))
    if is_in_own and name == "AGENTS.md":
        return paths.join(above, name)
    # Elsewhere, a lower-case agents.md is usually a page of documentation about agents.
    return paths.join(folder, "AGENTS.md") if folder == project.root or name.startswith("AGENTS") else None


def _arrives(project: Project, path: str, meant: str) -> bool:
    """By a link, because the file system ignores case, or because config names it."""
    tree = project.tree
    is_listed = paths.name_of(meant) in project.inventory.listing(paths.parent(meant))
    if tree.resolve(meant) == tree.resolve(path) or (
        meant.lower() == path.lower() and tree.exists(meant) and not is_listed
    ):
        return True
    folder = paths.parent(meant)
    settings = config.load_config(project, folder)
    if path.endswith(f"/{SKILL_FILE}"):
        return any(paths.is_inside(path, root.path) for root in roots(project, settings, project.root))
    return any(node.path == path for node in configured_instructions(project, settings, folder, set()).nodes)
