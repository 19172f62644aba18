"""Files that Claude Code never considers: why not, and which of them look meant for it."""

from ctxtest.agents.claude import reasons
from ctxtest.agents.claude.imports import can_be_imported
from ctxtest.agents.claude.memory import memory_folder
from ctxtest.agents.claude.settings import load_settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Reason

_INTENDED_NAMES = {
    "claude.md": "CLAUDE.md",
    ".claude.md": "CLAUDE.md",
    "claude.md.txt": "CLAUDE.md",
    "claude.md.md": "CLAUDE.md",
    "claude.markdown": "CLAUDE.md",
    "claude.local.md": "CLAUDE.local.md",
    "claude-local.md": "CLAUDE.local.md",
    "claude_local.md": "CLAUDE.local.md",
    "claude.md.local": "CLAUDE.local.md",
    ".claude.local.md": "CLAUDE.local.md",
}
_OWN_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")


def why_unread(launch: Launch, path: str) -> Reason:
    project, folder = launch.project, _folder_served(path)
    if folder and paths.is_inside(folder, launch.cwd) and folder != launch.cwd:
        return reasons.needs_touch_below(project, folder)
    if folder and not paths.is_inside(launch.cwd, folder):
        why = (
            f"Claude Code reads the start folder and those above and below it. "
            f"{project.display_path(folder)} is none of these."
        )
        return Reason(
            Cause.NOT_SEARCHED,
            why,
            f"Start in {project.display_path(folder)}, or move the text to a folder above both.",
        )
    if paths.is_inside(path, memory_folder(project, load_settings(launch))):
        return Reason(Cause.NOT_SEARCHED, "Of auto memory, only MEMORY.md loads.", "Move the text to MEMORY.md.")
    why = "Claude Code does not load this file by itself, and no file that it loads imports it."
    target = project.display_path(paths.join(launch.cwd, "CLAUDE.md"))
    if not can_be_imported(path):
        return Reason(Cause.NOT_IMPORTED, why, f"Move the text to {target}: this kind of file cannot be imported.")
    fix = f"Add the line `{reasons.import_of(path, launch.cwd)}` to {target}, outside code and comments."
    return Reason(Cause.NOT_IMPORTED, why, fix)


def near_miss(project: Project, path: str) -> Reason | None:
    folder, _, name = path.rpartition("/")
    if intended := _INTENDED_NAMES.get(name.lower()):
        return _misnamed(project, folder, name, intended)
    if "/.claude/" not in path:
        return None
    stem, _, extension = name.rpartition(".")
    if "/.claude/rules/" in path and extension != "md" and extension.lower() in ("md", "mdc", "mdx", "markdown"):
        if project.tree.exists(paths.join(folder, f"{stem}.md")):
            return None
        return Reason(
            Cause.MISPLACED, "Claude Code reads only the rules that end in `.md`.", f"Rename it to {stem}.md."
        )
    if folder.endswith("/.claude/rule") and extension == "md":
        return Reason(Cause.MISPLACED, "Claude Code reads rules from `.claude/rules`.", "Rename the folder to `rules`.")
    return None


def _misnamed(project: Project, folder: str, name: str, intended: str) -> Reason | None:
    is_in_dot_claude = folder.endswith("/.claude")
    if intended == "CLAUDE.local.md" and is_in_dot_claude:
        fix = f"Move it to {project.display_path(paths.join(paths.parent(folder), intended))}."
        return Reason(Cause.MISPLACED, "Claude Code reads CLAUDE.local.md beside `.claude`, not inside it.", fix)
    # Elsewhere `claude.md` is usually a page about Claude. The right name also exists where case does not matter.
    is_a_page = (
        name in ("claude.md", "Claude.md", "claude.markdown") and folder != project.root and not is_in_dot_claude
    )
    if name == intended or is_a_page or project.tree.exists(paths.join(folder, intended)):
        return None
    return Reason(Cause.MISPLACED, f"Claude Code reads only the exact name {intended}.", f"Rename it to {intended}.")


def _folder_served(path: str) -> str | None:
    """The folder whose instructions the file holds, if it has a name that Claude Code reads."""
    owner, is_rule, _ = path.rpartition("/.claude/rules/")
    if is_rule and path.endswith(".md"):
        return owner or "/"
    return paths.parent(path).removesuffix("/.claude") or "/" if paths.name_of(path) in _OWN_NAMES else None
