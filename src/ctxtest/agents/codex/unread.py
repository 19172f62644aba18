"""Files that Codex never considers: why not, and which of them look meant for it."""

from ctxtest.agents.codex import roots
from ctxtest.agents.codex.config import codex_home, load_config, project_layer
from ctxtest.agents.codex.instructions import NAMES, fallback_names
from ctxtest.agents.codex.skill_walk import SKILL_FILE
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Place, Reason

_SKILL_ROOTS = ("/.agents/skills/", "/.codex/skills/")
_INSTRUCTION_NAMES = {
    "agents.md": "AGENTS.md",
    "agents.override.md": "AGENTS.override.md",
    "agents.overrides.md": "AGENTS.override.md",
    "agents-override.md": "AGENTS.override.md",
    "agent.md": "AGENTS.md",
    "agents.local.md": "AGENTS.override.md",
}
_SUSPECTS = {*_INSTRUCTION_NAMES, "skill.md", "openai.yml", "openai.yaml", "config.local.toml"}


def why_unread(launch: Launch, path: str) -> Reason:
    project, name = launch.project, paths.name_of(path)
    config = load_config(project, codex_home(project, launch.cwd))
    if reason := near_miss(project, path):
        return reason
    if name == SKILL_FILE:
        return _unread_skill(launch, path)
    if name in (*NAMES, *fallback_names(config)):
        return _off_the_chain(
            launch, paths.parent(path), "instruction files", "move the text into the root's AGENTS.md"
        )
    if "/.codex/" in path and name.endswith(".toml"):
        why = f"Codex takes no instructions from this part of {project.display_path(path)}, from this start folder."
        return Reason(Cause.NOT_SEARCHED, why, "Put the text in AGENTS.md, or in a top-level developer_instructions.")
    fix = "Move the text into AGENTS.md."
    if not project.tree.exists(paths.join(paths.parent(path), "AGENTS.md")) and not any(
        r in path for r in _SKILL_ROOTS
    ):
        fix = f"Move the text into AGENTS.md, or make AGENTS.md a link to {name}."
    why = (
        f"Codex does not read {project.display_path(path)}: "
        f"it takes instructions from AGENTS.md files, and has no imports."
    )
    return Reason(Cause.NOT_SEARCHED, why, fix)


def _unread_skill(launch: Launch, path: str) -> Reason:
    project = launch.project
    root = next((root for root in _SKILL_ROOTS if root in path), None)
    if root is None:
        why = (
            f"Codex looks for skills in .agents/skills and .codex/skills, "
            f"and {project.display_path(path)} is in neither."
        )
        fix = (
            f"Move {project.display_path(paths.parent(path))} into .agents/skills, or put a link to that folder there."
        )
        return Reason(Cause.NOT_SEARCHED, why, fix)
    folder, _, route = path.rpartition(root)
    if hidden := next((part for part in route.split("/") if part.startswith(".")), None):
        why = f"Codex's search for skills skips {hidden}, because its name starts with a dot."
        return Reason(Cause.NOT_SEARCHED, why, "Rename that folder.")
    return _off_the_chain(launch, folder or "/", "skills", "move the skill into the root's .agents/skills")


def _off_the_chain(launch: Launch, folder: str, what: str, remedy: str) -> Reason:
    project = launch.project
    root = roots.chain(project, launch.cwd, load_config(project, codex_home(project, launch.cwd)).markers)[0]
    rule = f"Codex takes {what} only from the folders between the project root and the start folder."
    if not paths.is_inside(folder, root):
        why = f"{rule} {project.display_path(folder)} is outside its project root, {project.display_path(root)}."
        return Reason(Cause.NOT_SEARCHED, why, f"{remedy[0].upper()}{remedy[1:]}, or set project_root_markers.")
    why = f"{rule} Working on files in {project.display_path(folder)} adds nothing later."
    return Reason(Cause.NOT_SEARCHED, why, f"Start Codex in {project.display_path(folder)}, or {remedy}.")


def near_miss(project: Project, path: str) -> Reason | None:
    name = paths.name_of(path)
    if name.lower() not in _SUSPECTS:
        return None
    folder = paths.parent(path)
    meant = _meant_path(project, folder, name)
    if meant is None or meant == path or _arrives_as(project, path, meant):
        return None
    why = f"Codex does not read {project.display_path(path)}. It looks for {project.display_path(meant)}."
    fix = f"{'Merge it into' if project.tree.exists(meant) else 'Rename it to'} {project.display_path(meant)}."
    return Reason(Cause.MISPLACED, why, fix, Place(path))


def _meant_path(project: Project, folder: str, name: str) -> str | None:
    if name.lower() == "skill.md":
        return _meant_skill(project, folder, name)
    if name.lower().startswith("openai."):
        skill = paths.parent(folder) if paths.name_of(folder) == "agents" else folder
        meant = paths.join(skill, "agents/openai.yaml")
        is_skill = any(root in folder for root in _SKILL_ROOTS) and project.tree.is_file(f"{skill}/{SKILL_FILE}")
        return meant if is_skill and not project.tree.exists(meant) else None
    if name.lower() == "config.local.toml":
        return f"{folder}/config.toml" if paths.name_of(folder) == ".codex" else None
    return _meant_instructions(project, folder, name)


def _meant_skill(project: Project, folder: str, name: str) -> str | None:
    above, skill = paths.parent(folder), paths.name_of(folder)
    if f"{above}/".endswith(_SKILL_ROOTS):
        meant = f"{folder}/{SKILL_FILE}"
    elif above.endswith(("/.agents", "/.codex")) and skill != "skills":
        meant = f"{above}/skills/{skill}/{SKILL_FILE}"
    elif above.endswith(("/.agents/skill", "/.codex/skill")):
        meant = f"{above}s/{skill}/{SKILL_FILE}"
    else:
        return None
    return None if project.tree.exists(meant) else meant


def _meant_instructions(project: Project, folder: str, name: str) -> str | None:
    meant = _INSTRUCTION_NAMES[name.lower()]
    if paths.name_of(folder) in (".codex", ".agents"):
        is_home = project.tree.resolve(folder) == project.tree.resolve(codex_home(project, project.root))
        return paths.join(paths.parent(folder), meant) if name in NAMES and not is_home else None
    # Elsewhere, a lower-case agents.md is usually a page of documentation about agents.
    if name in NAMES or (folder != project.root and not name.startswith("AGENTS")):
        return None
    config = load_config(project, codex_home(project, project.root))
    own = project_layer(project, paths.join(project.root, ".codex")).file.get("project_doc_fallback_filenames")
    if name in fallback_names(config) or (isinstance(own, list) and name in own):
        return None
    return paths.join(folder, meant)


def _arrives_as(project: Project, path: str, meant: str) -> bool:
    """Whether the file that Codex wants is this one: by a link, or because the file system ignores case."""
    tree = project.tree
    if tree.resolve(meant) == tree.resolve(path):
        return True
    is_listed = paths.name_of(meant) in project.inventory.listing(paths.parent(meant))
    return meant.lower() == path.lower() and tree.exists(meant) and not is_listed
