"""Puts Codex's mechanisms together, and explains the files that it never considers."""

from collections.abc import Sequence

from ctxtest.agents.codex import AGENT
from ctxtest.agents.codex.config import (
    TRUST_FIX,
    CodexFolder,
    Config,
    base_config,
    codex_folders,
    codex_home,
    load_config,
    project_layer,
    runtimes,
    why_instructions_barred,
)
from ctxtest.agents.codex.config_faults import config_errors, file_errors, ignored_settings
from ctxtest.agents.codex.config_text import closing_text, memory_summary, opening_text
from ctxtest.agents.codex.instructions import (
    NAMES,
    OVERRIDE_NAME,
    choose_file,
    fallback_names,
    global_instructions,
    project_instructions,
)
from ctxtest.agents.codex.skill_file import POLICY_FILE
from ctxtest.agents.codex.skills import skills, usable_skills
from ctxtest.agents.codex.start_faults import rule_files
from ctxtest.agents.kit.adapter import Launch, nothing_loads_later
from ctxtest.agents.kit.near_misses import (
    meant_instruction_file,
    meant_skill_file,
    misplaced,
    skill_in_hidden_folder,
    skill_outside_folders,
    skills_folder_around,
)
from ctxtest.agents.kit.near_shapes import has_description, unread_rule
from ctxtest.agents.kit.nodes import apply_refusal, combine, withheld, without_linked_repeats
from ctxtest.agents.kit.repository import files_with_text, folders_from_root, hidden_by_inner_repository
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.agents.kit.unexpanded import unexpanded_imports
from ctxtest.agents.kit.untracked import left_in_main_checkout
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.graph import Cause, Graph, Node, Place, Problem, Reason, State

_COULD_ARRIVE = (State.SENT, State.MANUAL, State.UNREADABLE)
_IMPORT_FIX = "Put the text in the instruction file itself, or tell the model in words to read the file."

reach = nothing_loads_later


def discover(launch: Launch) -> Graph:
    """Return what Codex has when it starts."""
    project = launch.project
    base = base_config(project, launch.cwd)
    folders = folders_from_root(project, launch.cwd, base.markers)
    own_folders = codex_folders(launch, base)
    own_paths = tuple(folder.path for folder in own_folders)
    config = load_config(project, base.home, tuple(folder.path for folder in own_folders if not folder.barred))
    graph = _context(launch, config, folders, own_paths)

    reasons = [folder.barred for folder in own_folders if folder.barred]
    if reasons:
        with_trust = _context(launch, load_config(project, base.home, own_paths), folders, own_paths)
        graph = _explain_trust(graph, with_trust, reasons[0])
        graph = combine([graph, *(_barred_folder(project, folder) for folder in own_folders)])

    parts = [graph, left_in_main_checkout(project, AGENT, launch.cwd)]
    if ".git" in base.markers:
        parts.append(_hidden_above(project, folders[0], fallback_names(config)))
    parts.append(unexpanded_imports(project, graph.nodes, AGENT, _IMPORT_FIX))
    graph = without_linked_repeats(project, combine(parts))
    if graph.refusal:
        graph = graph._replace(budgets=())
    graph = apply_refusal(graph)
    if launch.moment.subagent is None:  # Compaction brings all of this back.
        return graph
    from ctxtest.agents.codex.moments import in_subagent

    return in_subagent(launch, launch.moment.subagent, config, graph)


def _context(launch: Launch, config: Config, folders: Sequence[str], own_folders: Sequence[str]) -> Graph:
    """Return all that one config gives, in the order of Codex's first request."""
    project = launch.project
    listed = skills(project, config, folders, own_folders, launch.plugins)
    instructions = project_instructions(project, config, folders, why_instructions_barred(project, config, launch.cwd))
    permissions = Graph()
    if "default_permissions" in config.values or config.requirements.get("permissions"):
        from ctxtest.agents.codex.permissions import Profile

        profile = Profile(project, config, launch.cwd)
        listed = profile.applied_to(listed)
        permissions = combine([profile.faults(), profile.opening_text()])
        instructions = combine([profile.applied_to(instructions), profile.closing_text()])
    return combine(
        [
            config_errors(project, config),
            ignored_settings(project, config),
            runtimes(project, config),
            _roles(project, config),
            opening_text(project, config),
            memory_summary(project, config),
            listed,
            _allowed_commands(project, config),
            permissions,
            global_instructions(project, config.home),
            instructions,
            closing_text(project, config),
        ]
    )


@cached
def _roles(project: Project, config: Config) -> Graph:
    has_folder = any(project.tree.is_present(paths.join(layer.folder, "agents")) for layer in config.folder_layers)
    if not has_folder and not any(layer.file.values for layer in config.layers):
        return Graph()
    from ctxtest.agents.codex.roles import roles

    return roles(project, config)


def _allowed_commands(project: Project, config: Config) -> Graph:
    if not any(rule_files(project, layer.folder) for layer in config.folder_layers):
        return Graph()
    from ctxtest.agents.codex.command_rules import allowed_prefixes

    return allowed_prefixes(project, config)


def _barred_folder(project: Project, folder: CodexFolder) -> Graph:
    """Return the faults of a `.codex` folder whose config does not apply. It is empty for one that does."""
    reason = folder.barred
    if reason is None:
        return Graph()
    graph = file_errors(project, project_layer(project, folder.path).file, trusted=False)
    if reason.cause is Cause.NEEDS_TRUST and reason.place:
        return graph._replace(problems=(Problem(Code.NEEDS_TRUST, reason.place, reason.why, TRUST_FIX),))
    return graph


def _explain_trust(graph: Graph, with_trust: Graph, reason: Reason) -> Graph:
    """Return `graph` with trust as the reason for whatever arrives only in the graph `with_trust`."""
    waiting = {_identity(node): node for node in with_trust.nodes if node.state in _COULD_ARRIVE}
    nodes = [_explain_node(node, waiting.get(_identity(node)), reason) for node in graph.nodes]
    known = {_identity(node) for node in graph.nodes}
    unseen = [node for identity, node in waiting.items() if identity not in known]
    nodes += (withheld(node, reason)._replace(is_mention=node.is_mention) for node in unseen)
    names = tuple(dict.fromkeys(graph.configured_names + with_trust.configured_names))
    return graph._replace(nodes=tuple(nodes), configured_names=names)


def _identity(node: Node) -> tuple[str, str, str]:
    return node.path, node.kind, node.name


def _explain_node(node: Node, trusted: Node | None, trust: Reason) -> Node:
    """Return `node` with trust added to the reason for its loss, if it is `trusted` that loses less."""
    if trusted is None or trusted is node:
        return node
    if node.state not in _COULD_ARRIVE:
        reason = _with_trust(node.reason, trust)._replace(cause=trust.cause)
        return node._replace(state=State.IGNORED, reason=reason)
    if node.omissions and len(trusted.text.text) > len(node.text.text):
        first, *others = node.omissions
        first = first._replace(reason=_with_trust(first.reason, trust))
        return node._replace(omissions=(first, *others))
    return node


def _with_trust(loss: Reason, trust: Reason) -> Reason:
    return loss._replace(why=f"{loss.why} {trust.why}", fix=trust.fix)


@cached
def _hidden_above(project: Project, root: str, fallbacks: tuple[str, ...]) -> Graph:
    """Return what a `.git` in the project root hides of a repository around it."""

    def context_in(folder: str) -> list[Node]:
        path = choose_file(project, folder, fallbacks).path
        nodes = files_with_text(project, [path] if path else [])
        if folder != project.machine.home:  # The skills in the home folder arrive from anywhere.
            nodes += usable_skills(project, paths.join(folder, ".agents/skills"))
        return nodes

    return hidden_by_inner_repository(project, AGENT, root, context_in)


def why_unread(launch: Launch, path: str) -> Reason:
    """Return why Codex does not read a file that has no node."""
    project = launch.project
    name = paths.name_of(path)
    shown = project.display_path(path)
    reason = near_miss(project, path)
    if reason is None and name == SKILL_FILE:
        reason = _why_skill_unread(launch, path)
    if reason:
        return reason
    if name in (*NAMES, *fallback_names(base_config(project, launch.cwd))):
        remedy = "move the text into the root's AGENTS.md"
        return _folder_not_searched(launch, paths.parent(path), "instruction files", remedy)
    if "/.codex/" in path and name.endswith(".toml"):
        why = f"Codex takes no instructions from this part of {shown}, from this start folder."
        return Reason(Cause.NOT_SEARCHED, why, "Put the text in AGENTS.md, or in a top-level developer_instructions.")
    fix = f"Copy the text into AGENTS.md, or say there when to read {shown}."
    # Only another agent's main file may become this one's, and only where that replaces nothing.
    if name in ("CLAUDE.md", "GEMINI.md") and not project.tree.is_present(paths.join(paths.parent(path), "AGENTS.md")):
        fix = f"Beside {shown}, make AGENTS.md a link to it."
    why = f"Codex does not read {shown}: it takes instructions from AGENTS.md files, and has no imports."
    return Reason(Cause.NOT_SEARCHED, why, fix)


def _why_skill_unread(launch: Launch, path: str) -> Reason | None:
    around = skills_folder_around(AGENT, path)
    if around is None:
        return skill_outside_folders(launch.project, AGENT, path)
    folder, relative_path = around
    hidden = skill_in_hidden_folder(AGENT, relative_path)
    return hidden or _folder_not_searched(launch, folder, "skills", "move the skill into the root's .agents/skills")


def _folder_not_searched(launch: Launch, folder: str, what: str, remedy: str) -> Reason:
    """Return the reason for a folder that is not on the way from the root to the start folder."""
    project = launch.project
    root = folders_from_root(project, launch.cwd, base_config(project, launch.cwd).markers)[0]
    shown = project.display_path(folder)
    rule = f"Codex takes {what} only from the folders between the project root and the start folder."
    if not paths.is_inside(folder, root):
        why = f"{rule} {shown} is outside its project root, {project.display_path(root)}."
        return Reason(Cause.NOT_SEARCHED, why, f"Set project_root_markers, or {remedy}.")
    why = f"{rule} Working on files in {shown} adds nothing later."
    return Reason(Cause.NOT_SEARCHED, why, f"Start Codex in {shown}, or {remedy}.")


def near_miss(project: Project, path: str) -> Reason | None:
    """Return why a file that looks meant for Codex is never read, or None for any other file."""
    name = paths.name_of(path).lower()
    reason = _unread_in_own_folder(project, path) if "/.codex/" in path else None
    if reason:
        return reason
    if name == "skill.md":
        meant = meant_skill_file(project, AGENT, path)
    elif name in ("openai.yml", "openai.yaml"):
        meant = _meant_policy_file(project, path)
    elif name == "config.local.toml" and paths.name_of(paths.parent(path)) == ".codex":
        meant = paths.join(paths.parent(path), "config.toml")
    else:
        meant = _meant_instructions(project, path)
    return misplaced(project, AGENT, path, meant)


def _unread_in_own_folder(project: Project, path: str) -> Reason | None:
    """Return why a role or instructions in a `.codex` folder are not read, if they follow another agent's custom."""
    folder = paths.parent(path)
    if path.endswith("/.codex/instructions.md"):
        return misplaced(project, AGENT, path, paths.join(paths.parent(folder), "AGENTS.md"))
    if folder.endswith("/.codex/agent") and path.endswith(".toml"):
        return misplaced(project, AGENT, path, f"{folder}s/{paths.name_of(path)}")
    if folder.endswith("/.codex/agents") and path.endswith(".md") and has_description(project, path):
        if project.tree.exists(f"{path.removesuffix('.md')}.toml"):
            return None
        why = "Codex takes roles only from .toml files, so it offers none that is written in Markdown."
        fix = "Write each as NAME.toml, with a name, a description and developer_instructions."
        return Reason(Cause.MISPLACED, why, fix, Place(folder))
    return unread_rule(project, AGENT, path, ".codex", "Move the text into AGENTS.md.")


def _meant_policy_file(project: Project, path: str) -> str | None:
    folder = paths.parent(path)
    skill_folder = paths.parent(folder) if paths.name_of(folder) == "agents" else folder
    meant = paths.join(skill_folder, POLICY_FILE)
    is_skill = skills_folder_around(AGENT, folder) and project.tree.is_file(paths.join(skill_folder, SKILL_FILE))
    return meant if is_skill and not project.tree.exists(meant) else None


def _meant_instructions(project: Project, path: str) -> str | None:
    # AGENTS.local.md follows another agent's custom. The override file is Codex's nearest thing to it.
    meant = meant_instruction_file(project, AGENT, path, (*NAMES, "AGENTS.local.md"))
    if meant is None:
        return None
    if paths.name_of(meant) == "AGENTS.local.md":
        meant = paths.join(paths.parent(meant), OVERRIDE_NAME)
    folder = paths.parent(path)
    if meant == path or project.tree.resolve(folder) == project.tree.resolve(codex_home(project, project.root)):
        return None
    if paths.name_of(folder) not in AGENT.own_folders and _is_fallback_name(project, paths.name_of(path)):
        return None
    return meant


def _is_fallback_name(project: Project, name: str) -> bool:
    """Return whether the user's config or the root's, trusted or not, makes Codex try this name."""
    if name in fallback_names(base_config(project, project.root)):
        return True
    own = project_layer(project, paths.join(project.root, ".codex")).file.get("project_doc_fallback_filenames")
    return isinstance(own, list) and name in own
