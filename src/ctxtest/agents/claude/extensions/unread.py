"""Why a file that looks like a skill, a command, a subagent or a style is not one here."""

from ctxtest.agents.claude.extensions.folders import KINDS, project_folders
from ctxtest.agents.claude.extensions.skill_folder import SKILL_FILE
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Place, Reason

_MISSPELT = {
    "skill": "skills",
    "command": "commands",
    "agent": "agents",
    "subagents": "agents",
    "output-style": "output-styles",
    "output_styles": "output-styles",
}


def why_unread(launch: Launch, path: str) -> Reason | None:
    """None for a file that has nothing to do with these."""
    project = launch.project
    if reason := near_miss(project, path):
        return reason
    holder, _, route = path.rpartition("/.claude/")
    kind, _, inside = route.partition("/")
    if holder and kind in KINDS:
        return _inside_kind_folder(launch, holder, kind, inside)
    if paths.name_of(path) != SKILL_FILE:
        return None
    folder = paths.parent(path)
    shown = project.display_path(paths.parent(folder))
    why = f"Claude Code looks for skills in .claude/skills and in enabled plugins, not in {shown}."
    return Reason(
        Cause.NOT_SEARCHED, why, f"Link .claude/skills/{paths.name_of(folder)} to {project.display_path(folder)}."
    )


def near_miss(project: Project, path: str) -> Reason | None:
    """Misplaced files inside a skills folder are nodes, since they are found on the way."""
    if "/.claude/" not in path or not path.lower().endswith(".md"):
        return None
    holder, _, route = path.rpartition("/.claude/")
    folder, _, inside = route.partition("/")
    meant = _MISSPELT.get(folder.lower(), folder.lower())
    if route == SKILL_FILE:
        return Reason(
            Cause.MISPLACED,
            "Claude Code reads no skill directly in .claude.",
            "Move it to .claude/skills/NAME/SKILL.md.",
        )
    if meant not in KINDS or not inside or (meant == "skills" and inside.partition("/")[2] != SKILL_FILE):
        return None
    if folder != meant:
        if project.tree.resolve(f"{holder}/.claude/{meant}/{inside}") == project.tree.resolve(path):
            return None
        why = f"Claude Code reads .claude/{meant}, not .claude/{folder}."
        return Reason(Cause.MISPLACED, why, f"Move it to .claude/{meant}/{inside}.")
    if not path.endswith(".md"):
        why = f"In .claude/{meant}, Claude Code reads only names that end in lower-case `.md`."
        return Reason(Cause.MISPLACED, why, "Rename the file.")
    return None


def _inside_kind_folder(launch: Launch, holder: str, kind: str, inside: str) -> Reason:
    project = launch.project
    skill_file = f"{holder}/.claude/skills/{inside.partition('/')[0]}/{SKILL_FILE}"
    if kind == "skills" and inside.partition("/")[2] != SKILL_FILE:
        why = f"Claude Code lists only a skill's {SKILL_FILE}. Its other files arrive if the model reads them."
        place = Place(skill_file) if project.tree.exists(skill_file) else None
        return Reason(Cause.NOT_LISTED, why, "Move what the model must always know to CLAUDE.md.", place)
    if not inside.endswith(".md"):
        return Reason(Cause.NOT_SEARCHED, f"In .claude/{kind}, Claude Code reads only `.md` files.", "Rename the file.")
    shown = project.display_path(holder)
    fix = f"Start Claude Code in {shown}, or move it to .claude/{kind} in the start folder or at the root."
    if kind == "skills" and holder != launch.cwd and paths.is_inside(holder, launch.cwd):
        why = f"Claude Code lists this skill only after it reads a file in {shown}."
        return Reason(Cause.NEEDS_TOUCH, why, f"Name such a file under `touching`. Or: {fix[0].lower()}{fix[1:]}")
    searched = project_folders(project, launch.cwd)
    top = project.display_path(searched[-1]) if searched else "the home folder"
    top, shown = ("the root" if name == "." else name for name in (top, shown))
    why = f"Claude Code looks for {kind} from the start folder up to {top}, so not in {shown}."
    return Reason(Cause.NOT_SEARCHED, why, fix)
