"""Files that Copilot CLI never considers: why not, and which of them look meant for it."""

from ctxtest.agents.copilot.main_files import ALL_NAMES
from ctxtest.agents.copilot.modular import SUFFIX
from ctxtest.agents.copilot.places import Places, locate
from ctxtest.agents.copilot.skill_file import SKILL_FILE
from ctxtest.agents.copilot.skills import COMMANDS, PROJECT_FOLDERS
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Place, Reason

_MODULAR_FOLDERS = (".github/instructions", ".claude/rules")
_MISSPELT = ("copilot-instructions.md", "copilot_instructions.md", "copilot-instruction.md", "copilot.instructions.md")


def why_unread(launch: Launch, path: str) -> Reason:
    project, places = launch.project, locate(launch.project, launch.cwd)
    if reason := near_miss(project, path):
        return reason
    why, fix = _unread_skill(project, path) or _unread_instructions(project, places, path)
    return Reason(Cause.NOT_SEARCHED, why, fix)


def _unread_skill(project: Project, path: str) -> tuple[str, str] | None:
    if paths.name_of(path) != SKILL_FILE and f"/{COMMANDS}/" not in path:
        return None
    name = next((name for name in (*PROJECT_FOLDERS, COMMANDS) if f"/{name}/" in path), None)
    move = "Move it into the root's .github/skills, in a folder of its own."
    if name is None:
        return f"Copilot CLI looks for skills only in {', '.join(PROJECT_FOLDERS)}.", move
    folder, _, route = path.rpartition(f"/{name}/")
    if name == COMMANDS and "/" in route:
        return f"Copilot CLI reads only the top level of {COMMANDS}.", f"Move it up into {COMMANDS}."
    if "/." in f"/{route}":
        return "Copilot CLI's search for skills skips names that start with a dot.", "Rename that folder."
    above = (paths.join(each, SKILL_FILE) for each in paths.upwards(paths.parent(path), f"{folder}/{name}")[1:])
    if outer := next(filter(project.tree.is_file, above), None):
        return f"Copilot CLI looks no further below {project.display_path(outer)}.", move
    return "Copilot CLI takes skills only from the start folder and those above it, up to the root.", move


def _unread_instructions(project: Project, places: Places, path: str) -> tuple[str, str]:
    move = "Move the text into the root's AGENTS.md."
    modular = next((name for name in _MODULAR_FOLDERS if f"/{name}/" in path and path.lower().endswith(".md")), None)
    main = next((name for name in sorted(ALL_NAMES, key=len)[::-1] if path.lower().endswith(f"/{name.lower()}")), None)
    if modular:
        folder = path.rpartition(f"/{modular}/")[0]
    elif main:
        folder = path[: -len(main) - 1]
    else:
        return (
            f"Copilot CLI does not read {project.display_path(path)}, and no import leads to it.",
            "Import it from AGENTS.md.",
        )
    if not paths.is_inside(folder, places.root):
        return f"{project.display_path(path)} is outside the root, where Copilot CLI does not look for it.", move
    if modular and folder in places.between:
        return f"Copilot CLI skips {modular} in the folders between the root and the start folder.", move
    if folder in places.ends:
        why = "Copilot CLI skips hidden names, linked folders, and instruction files that do not end in"
        return f"{why} {SUFFIX}.", move
    if paths.is_inside(folder, places.cwd):
        why = (
            f"Copilot CLI loads {project.display_path(path)} only once it reads "
            f"a file in {project.display_path(folder)}."
        )
        return why, f"Give the assertion `touching` with a file there. Or: {move}"
    why = (
        f"{project.display_path(folder)} is not inside the start folder, "
        f"and Copilot CLI's prompt mode reads nothing outside it."
    )
    return why, f"Start Copilot CLI in {project.display_path(folder)}. Or: {move}"


def near_miss(project: Project, path: str) -> Reason | None:
    if "instruction" not in path and not path.lower().endswith("/skill.md"):
        return None
    meant = _meant_path(project, path)
    if meant is None or project.tree.resolve(meant) == project.tree.resolve(path):
        return None
    why = f"Copilot CLI does not read {project.display_path(path)}. It looks for {project.display_path(meant)}."
    fix = f"{'Merge it into' if project.tree.exists(meant) else 'Rename it to'} {project.display_path(meant)}."
    return Reason(Cause.MISPLACED, why, fix, Place(path))


def _meant_path(project: Project, path: str) -> str | None:
    folder, name = paths.parent(path), paths.name_of(path).lower()
    if name == "skill.md":
        meant = paths.join(folder, SKILL_FILE)
        return meant if paths.parent(folder).endswith("/.github/skills") and not project.tree.exists(meant) else None
    if folder.endswith("/.github"):
        if name in _MISSPELT[1:]:
            return f"{folder}/{_MISSPELT[0]}"
        return f"{folder}/instructions/{paths.name_of(path)}" if name.endswith(SUFFIX) else None
    if folder == project.root and name in _MISSPELT:
        return paths.join(folder, f".github/{_MISSPELT[0]}")
    if (
        "/.github/instructions/" in path
        and name.endswith(".md")
        and not name.endswith(SUFFIX)
        and _has_scope(project, path)
    ):
        return path[:-3].removesuffix(".instruction").removesuffix("-instructions") + SUFFIX
    return None


def _has_scope(project: Project, path: str) -> bool:
    """Other Markdown there is usually a README, or a page that an instruction file points at."""
    try:
        return b"\napplyTo:" in project.tree.read(path, 1024)
    except Unreadable:
        return False
