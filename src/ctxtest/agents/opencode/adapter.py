"""Puts OpenCode's mechanisms together in the order of its requests, and explains the files that it never reads."""

from collections.abc import Sequence

from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.near_misses import (
    meant_instruction_file,
    meant_skill_file,
    misplaced,
    skill_in_hidden_folder,
    skill_outside_folders,
    skills_folder_around,
)
from ctxtest.agents.kit.near_shapes import unread_rule
from ctxtest.agents.kit.nodes import apply_refusal, combine, without_linked_repeats
from ctxtest.agents.kit.repository import files_with_text, hidden_by_inner_repository
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.agents.kit.unexpanded import unexpanded_imports
from ctxtest.agents.kit.untracked import left_in_main_checkout
from ctxtest.agents.opencode import AGENT, places
from ctxtest.agents.opencode.faults import files_for_folders
from ctxtest.agents.opencode.instructions import (
    NAMES,
    after_reads,
    configured_instructions,
    instructions_at_start,
    loaded_paths,
    within_reach,
)
from ctxtest.agents.opencode.personas import Personas, personas
from ctxtest.agents.opencode.settings import CONFIG_NAMES, load_config, references, runtimes
from ctxtest.agents.opencode.skills import Root, roots, skills, skills_in
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Cause, Graph, Node, Reason, Scope, State

_IMPORT_FIX = "List the file under instructions in opencode.json, or tell the model in words to read it."


def discover(launch: Launch) -> Graph:
    """Return what OpenCode has after it starts and reads `launch.touching`."""
    if launch.moment.subagent is None:
        return _discover_as(launch, personas(launch.project, load_config(launch.project, launch.cwd)))
    from ctxtest.agents.opencode.moments import in_subagent

    return in_subagent(launch, launch.moment.subagent, _discover_as)


def _discover_as(launch: Launch, agents: Personas) -> Graph:
    """Return what the active one of `agents` has."""
    project, cwd = launch.project, launch.cwd
    config = load_config(project, cwd)
    instructions = instructions_at_start(project, cwd)
    graph = combine(
        [
            config.graph,
            runtimes(project, config, places.config_folders(project, cwd)),
            agents.prompt,
            instructions,
            references(config),
            skills(project, config, cwd, agents.rules),
            agents.subagents,
            after_reads(launch, agents.rules, loaded_paths(instructions)),
        ]
    )
    hidden = _hidden_above(project, places.chain(project, cwd)[-1])
    known = {node.path for node in graph.nodes}  # Config can name a file above the root.
    hidden = hidden._replace(nodes=tuple(node for node in hidden.nodes if node.path not in known))
    graph = combine([graph, hidden, left_in_main_checkout(project, AGENT, cwd), files_for_folders(project, cwd)])
    graph = apply_refusal(without_linked_repeats(project, graph))
    return combine([graph, unexpanded_imports(project, graph.nodes, AGENT, _IMPORT_FIX)])


def reach(launch: Launch, folders: Sequence[str]) -> Graph:
    """Return the instruction files that reading some file could add."""
    return within_reach(launch, folders, loaded_paths(instructions_at_start(launch.project, launch.cwd)))


@cached
def _hidden_above(project: Project, root: str) -> Graph:
    """Return what OpenCode misses of a repository around the one at `root`."""
    if not places.is_repository(project, places.chain(project, paths.parent(root))[-1]):
        return Graph()

    def context_in(folder: str) -> list[Node]:
        if folder == project.machine.home:
            return []
        nodes = files_with_text(project, [paths.join(folder, name) for name in NAMES])
        for name in AGENT.skill_folders:
            found = skills_in(project, Root(paths.join(folder, name), Scope.PROJECT))
            nodes += (node for node in found.nodes if node.state is State.SENT)
        return nodes

    return hidden_by_inner_repository(project, AGENT, root, context_in)


def why_unread(launch: Launch, path: str) -> Reason:
    """Return why OpenCode does not read a file that has no node."""
    project = launch.project
    reason = near_miss(project, path)
    if reason:
        return reason
    if paths.name_of(path) == SKILL_FILE:
        return _unread_skill(launch, path)
    shown = project.display_path(path)
    folder = project.display_path(paths.parent(path))
    fix = f"List {shown} under instructions in opencode.json, or move the text into AGENTS.md."
    if paths.name_of(path) not in NAMES:
        why = f"OpenCode does not read {shown}: it takes AGENTS.md files and what instructions lists, with no imports."
        return Reason(Cause.NOT_SEARCHED, why, fix)
    if paths.parent(path).startswith(launch.cwd):
        why = f"OpenCode looks in {folder} only when it reads another file in or below that folder."
        return Reason(Cause.NEEDS_TOUCH, why, fix)
    why = f"{folder} is neither between the start folder and its Git root, nor below the start folder."
    return Reason(Cause.NOT_SEARCHED, why, fix)


def _unread_skill(launch: Launch, path: str) -> Reason:
    project = launch.project
    for root in roots(project, load_config(project, launch.cwd), launch.cwd):
        if paths.is_inside(path, root.path):
            reason = skill_in_hidden_folder(AGENT, paths.relative(path, root.path))
            if reason:
                return reason
    outside = skill_outside_folders(project, AGENT, path)
    if outside:
        return outside._replace(fix=f"{outside.fix} Or add that folder to skills.paths in opencode.json.")
    owner, _ = skills_folder_around(AGENT, path) or (project.root, "")
    why = "OpenCode takes skills only from the folders between the start folder and its Git root. Reads add none."
    fix = f"Start OpenCode in {project.display_path(owner)}, or move the skill into .agents/skills."
    return Reason(Cause.NOT_SEARCHED, why, fix)


def near_miss(project: Project, path: str) -> Reason | None:
    """Return why an instruction file, a skill or a config that looks meant for OpenCode is never read, or None."""
    rule = unread_rule(
        project, AGENT, path, ".opencode", "List .opencode/rules/*.md under instructions in opencode.json."
    )
    if rule:
        return None if _is_named_by_config(project, path, path.rpartition("/.opencode/")[0] or "/") else rule
    meant = (
        meant_skill_file(project, AGENT, path)
        or meant_instruction_file(project, AGENT, path, (AGENT.instruction_file,))
        or _meant_config(path)
    )
    if meant is None or paths.parent(path) == places.instructions_folder(project, project.root):
        return None
    reason = misplaced(project, AGENT, path, meant)
    if reason is None or _is_named_by_config(project, path, paths.parent(meant)):
        return None
    return reason


def _meant_config(path: str) -> str | None:
    if path.endswith("/.opencode/config.json"):
        return paths.join(paths.parent(path), "opencode.json")
    name = paths.name_of(path).lower().removeprefix(".")
    return paths.join(paths.parent(path), name) if name in CONFIG_NAMES else None


def _is_named_by_config(project: Project, path: str, folder: str) -> bool:
    config = load_config(project, folder)
    if paths.name_of(path) == SKILL_FILE:
        return any(paths.is_inside(path, root.path) for root in roots(project, config, project.root))
    return any(node.path == path for node in configured_instructions(project, config, folder, set()).nodes)
