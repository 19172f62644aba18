"""Files that Gemini CLI never considers: why not, and which of them look meant for it."""

from ctxtest.agents.gemini.discovery import discover
from ctxtest.agents.gemini.settings import DEFAULT_NAME, Settings, load_settings
from ctxtest.agents.gemini.skills import ROOTS, SKILL_FILE
from ctxtest.agents.gemini.touching import needs_touch
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.graph import Assumption, Cause, Place, Reason, State


def why_unread(launch: Launch, path: str) -> Reason:
    project, settings, name = launch.project, load_settings(launch.project, launch.cwd), paths.name_of(path)
    if reason := near_miss(project, path):
        return reason
    if name == SKILL_FILE:
        return _unread_skill(launch, path)
    if listed := next((each for each in settings.names if path.endswith(f"/{each}")), None):
        return _unread_instructions(project, settings, path.removesuffix(f"/{listed}") or "/")
    if path.endswith("/.gemini/system.md"):
        why = "Gemini CLI reads .gemini/system.md only in its start folder, and only when GEMINI_SYSTEM_MD is set."
        return Reason(Cause.NOT_SEARCHED, why, "Set GEMINI_SYSTEM_MD=1, or move the text into GEMINI.md.")
    why = (
        f"Gemini CLI does not read {project.display_path(path)}: "
        f"it takes only GEMINI.md, listed names and their imports."
    )
    if launch.cwd != project.root and name in load_settings(project, project.root).names:
        why += " The root's .gemini/settings.json lists the name, but settings come from the start folder only."
    folder = next((each for each in paths.upwards(launch.cwd, project.root) if paths.is_inside(path, each)), None)
    if folder is None:
        return Reason(Cause.NOT_SEARCHED, why, "Move the text into GEMINI.md.")
    line, importer = f"@./{paths.relative(path, folder)}", project.display_path(paths.join(folder, DEFAULT_NAME))
    return Reason(Cause.NOT_SEARCHED, why, f"Add the line `{line}` to {importer}, or move the text there.")


def _unread_instructions(project: Project, settings: Settings, folder: str) -> Reason:
    if any(paths.is_inside(folder, each) for each in settings.workspace):
        return needs_touch(project, folder)
    shown = project.display_path(folder)
    why = f"{shown} is neither below the start folder, nor between it and its repository's root."
    return Reason(Cause.NOT_SEARCHED, why, f"Start Gemini CLI in {shown}, or add it to context.includeDirectories.")


def _unread_skill(launch: Launch, path: str) -> Reason:
    project = launch.project
    root = next((root for root in ROOTS if f"/{root}/" in path), None)
    if root is None:
        why = (
            f"Gemini CLI looks for skills in .agents/skills and .gemini/skills, "
            f"and {project.display_path(path)} is in neither."
        )
        fix = (
            f"Move {project.display_path(paths.parent(path))} into .agents/skills, or put a link to that folder there."
        )
        return Reason(Cause.NOT_SEARCHED, why, fix)
    folder = path.rpartition(f"/{root}/")[0] or "/"
    if folder == launch.cwd:
        why = f"Gemini CLI looks one folder deep in {root}, and skips node_modules and names that start with a dot."
        return Reason(Cause.NOT_SEARCHED, why, f"Move the skill to {root}/NAME/{SKILL_FILE}.")
    where = "the root" if folder == project.root else project.display_path(folder)
    why = "Gemini CLI takes project skills from its start folder only, not from a folder above or below it."
    return Reason(Cause.NOT_SEARCHED, why, f"Start it in {where}, or link the skill into the start folder's {root}.")


def near_miss(project: Project, path: str) -> Reason | None:
    name = paths.name_of(path)
    if name.lower() not in ("gemini.md", "gemini.local.md", "skill.md"):
        return None
    meant = _meant_skill(project, path) if name.lower() == "skill.md" else _meant_instructions(project, path)
    if meant is None or meant == path or _arrives(project, path, meant):
        return None
    why = f"Gemini CLI does not read {project.display_path(path)}. It looks for {project.display_path(meant)}."
    fix = f"{'Merge it into' if project.tree.exists(meant) else 'Rename it to'} {project.display_path(meant)}."
    return Reason(Cause.MISPLACED, why, fix, Place(path))


def _meant_skill(project: Project, path: str) -> str | None:
    above, skill = paths.parent(paths.parent(path)), paths.name_of(paths.parent(path))
    if above.endswith(("/.gemini/skills", "/.agents/skills")):
        meant = f"{above}/{skill}/{SKILL_FILE}"
    elif above.endswith(("/.gemini", "/.gemini/skill")) and skill != "skills":
        meant = f"{above.removesuffix('/skill')}/skills/{skill}/{SKILL_FILE}"
    else:
        return None
    return None if project.tree.exists(meant) else meant


def _meant_instructions(project: Project, path: str) -> str | None:
    folder, name = paths.parent(path), paths.name_of(path)
    settings = load_settings(project, project.root)
    if paths.name_of(folder) == ".gemini":
        return None if folder == settings.user_folder else paths.join(paths.parent(folder), DEFAULT_NAME)
    # Elsewhere, a lower-case gemini.md is usually a page of documentation about the model.
    return paths.join(folder, DEFAULT_NAME) if folder == project.root or name.startswith("GEMINI") else None


def _arrives(project: Project, path: str, meant: str) -> bool:
    """By a listed name, a link or an import, or because the file system ignores case."""
    if meant.lower() == path.lower() and project.tree.exists(meant):
        return paths.name_of(meant) not in project.inventory.listing(paths.parent(meant)) or _is_same(
            project, path, meant
        )
    if any(path.endswith(f"/{name}") for name in load_settings(project, project.root).names if name != DEFAULT_NAME):
        return True
    nodes = discover(Launch(project, project.tree.resolve(paths.parent(meant)), [Assumption.TRUST])).nodes
    return any(_is_same(project, node.path, path) for node in nodes if node.state is State.SENT)


def _is_same(project: Project, one: str, other: str) -> bool:
    return project.tree.resolve(one) == project.tree.resolve(other)
