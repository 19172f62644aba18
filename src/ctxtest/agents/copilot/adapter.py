"""GitHub Copilot CLI: what it loads, and why it never considers other files."""

import re
from collections.abc import Sequence

from ctxtest.agents.copilot import AGENT
from ctxtest.agents.copilot.imports import with_unexpanded_imports
from ctxtest.agents.copilot.instructions import (
    ALL_NAMES,
    REPOSITORY_FILE,
    after_touching,
    all_reachable,
    root_boundary,
    start_up,
)
from ctxtest.agents.copilot.language_servers import language_servers
from ctxtest.agents.copilot.plugins import enabled_plugins
from ctxtest.agents.copilot.rules import SUFFIX
from ctxtest.agents.copilot.settings import Places, locate, runtimes
from ctxtest.agents.copilot.skill_list import COMMANDS, skills
from ctxtest.agents.copilot.skills import subagents
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.near_misses import meant_instruction_file, meant_skill_file, misplaced
from ctxtest.agents.kit.nodes import combine, without_linked_repeats
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.agents.kit.untracked import left_in_main_checkout
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Graph, Kind, Reason

_MODULAR_FOLDERS = (".github/instructions", ".claude/rules")
_NEAR_SUFFIX = (
    r"(?i)(?P<stem>[^.].*?)(?:(?P<word>\.instructions?)|[_-]instructions?)?\.(?:md|mdc|mdx|markdown|txt|md\.txt)"
)
_MISSPELT = ("copilot-instructions.md", "copilot_instructions.md", "copilot-instruction.md", "copilot.instructions.md")


def discover(launch: Launch) -> Graph:
    """Return what Copilot CLI has after it starts and reads `launch.touching`."""
    if launch.moment.subagent is None:
        return _discover_main(launch)
    from ctxtest.agents.copilot.moments import in_subagent

    return in_subagent(launch, launch.moment.subagent, _discover_main)


def _discover_main(launch: Launch) -> Graph:
    project, places = launch.project, locate(launch.project, launch.cwd)
    instructions = after_touching(project, places, start_up(project, places), launch.touching)
    plugins = enabled_plugins(launch, places)
    graph = combine(
        [
            plugins.graph,
            skills(launch, places, plugins.found),
            language_servers(project, places),
            with_unexpanded_imports(instructions, project),
            subagents(project, places, plugins.found),
            runtimes(project, places.user, places.root),
            root_boundary(project, places.root),
            left_in_main_checkout(project, AGENT, launch.cwd),
        ]
    )
    if any(node.kind is Kind.SUBAGENT for node in graph.nodes):
        from ctxtest.agents.copilot.subagent_fields import subagent_faults

        graph = combine([graph, subagent_faults(project, graph)])
    return without_linked_repeats(project, graph)


def reach(launch: Launch, folders: Sequence[str]) -> Graph:
    """Return the instructions that some read could add."""
    places = locate(launch.project, launch.cwd)
    return all_reachable(launch.project, places, start_up(launch.project, places), folders)


def why_unread(launch: Launch, path: str) -> Reason:
    """Return why a file that has no node is not read."""
    project, places = launch.project, locate(launch.project, launch.cwd)
    if reason := near_miss(project, path):
        return reason
    why, fix = _unread_skill(project, path) or _unread_instructions(project, places, path)
    return Reason(Cause.NOT_SEARCHED, why, fix)


def _unread_skill(project: Project, path: str) -> tuple[str, str] | None:
    """Return why a skill or a command is not read, and the fix. None for any other file."""
    if paths.name_of(path) != SKILL_FILE and f"/{COMMANDS}/" not in path:
        return None
    name = next((name for name in (*AGENT.skill_folders, COMMANDS) if f"/{name}/" in path), None)
    move = "Move it into the root's .github/skills, in a folder of its own."
    if name is None:
        return f"Copilot CLI looks for skills only in {', '.join(AGENT.skill_folders)}.", move
    folder, _, relative_path = path.rpartition(f"/{name}/")
    if name == COMMANDS and "/" in relative_path:
        return f"Copilot CLI reads only the top level of {COMMANDS}.", f"Move it up into {COMMANDS}."
    if "/." in f"/{relative_path}":
        return "Copilot CLI's search for skills skips names that start with a dot.", "Rename that folder."
    above = (paths.join(each, SKILL_FILE) for each in paths.upwards(paths.parent(path), f"{folder}/{name}")[1:])
    if outer := next(filter(project.tree.is_file, above), None):
        return f"Copilot CLI looks no further below {project.display_path(outer)}.", move
    return "Copilot CLI takes skills only from the start folder and those above it, up to the root.", move


def _unread_instructions(project: Project, places: Places, path: str) -> tuple[str, str]:
    """Return why any other file is not read, and the fix."""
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
        return why, move
    why = (
        f"{project.display_path(folder)} is not inside the start folder, "
        f"and Copilot CLI's prompt mode reads nothing outside it."
    )
    return why, f"Start Copilot CLI in {project.display_path(folder)}. Or: {move}"


def near_miss(project: Project, path: str) -> Reason | None:
    """Return why a file that looks meant for Copilot CLI is never read, or None for any other file."""
    meant = (
        meant_skill_file(project, AGENT, path) or _meant_instructions(project, path) or _meant_subagent(project, path)
    )
    return misplaced(project, AGENT, path, meant)


def _meant_instructions(project: Project, path: str) -> str | None:
    meant = meant_instruction_file(project, AGENT, path, (AGENT.instruction_file,))
    if meant:
        return None if meant.lower() == path.lower() else meant  # The name's case does not matter.
    if "instruction" not in path:
        return None
    folder, name = paths.parent(path), paths.name_of(path).lower()
    if folder.endswith("/.github"):
        if name in _MISSPELT[1:]:
            return f"{folder}/{_MISSPELT[0]}"
        return f"{folder}/instructions/{paths.name_of(path)}" if name.endswith(SUFFIX) else None
    if folder == project.root and name in _MISSPELT:
        return paths.join(folder, REPOSITORY_FILE)
    if folder.endswith("/.github/instruction") and name.endswith(SUFFIX):
        return f"{folder}s/{paths.name_of(path)}"
    if "/.github/instructions/" in path and not name.endswith(SUFFIX):
        return _meant_modular_file(project, path)
    return None


def _meant_modular_file(project: Project, path: str) -> str | None:
    """Return the name that a file in `.github/instructions` should have, if its ending or its scope shows one."""
    folder, name = paths.parent(path), paths.name_of(path)
    if name.lower() in _MISSPELT:
        return f"{path.rpartition('/instructions/')[0]}/{_MISSPELT[0]}"
    found = re.fullmatch(_NEAR_SUFFIX, name)
    if found is None or not (found["word"] or _has_scope(project, path)):
        return None
    meant = f"{folder}/{found['stem']}{SUFFIX}"
    return None if project.tree.exists(meant) else meant  # Beside that file, it is a copy for another tool.


def _meant_subagent(project: Project, path: str) -> str | None:
    """Return where a `.agent.md` file should be that lies in `.github` or in `.github/agent`."""
    if not path.endswith(".agent.md"):
        return None
    holder = paths.parent(path).removesuffix("/agent")
    meant = f"{holder}/agents/{paths.name_of(path)}"
    return meant if holder.endswith("/.github") and not project.tree.exists(meant) else None


def _has_scope(project: Project, path: str) -> bool:
    """Return whether a file has `applyTo`. Other Markdown beside instructions is usually a README or a page."""
    try:
        return b"\napplyTo:" in project.tree.read(path, 1024)
    except Unreadable:
        return False
