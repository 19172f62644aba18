"""Puts Cline's rules, skills and subagents together, and explains the files that it never reads."""

import re

from ctxtest.agents.cline import AGENT, places
from ctxtest.agents.cline.rules import is_rule_name, left_above, rules
from ctxtest.agents.cline.skills import ONLY_AT_ROOT, skills, skills_below_root, skills_in, subagents
from ctxtest.agents.kit.adapter import Launch, nothing_loads_later
from ctxtest.agents.kit.near_misses import misplaced, skill_outside_folders, skills_folder_around, standard_near_miss
from ctxtest.agents.kit.nodes import combine, without_linked_repeats
from ctxtest.agents.kit.repository import hidden_by_inner_repository
from ctxtest.agents.kit.settings import MCP_SERVER, consulted, runtimes_under
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.agents.kit.unexpanded import unexpanded_imports
from ctxtest.agents.kit.untracked import left_in_main_checkout
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Cause, Graph, Node, Place, Reason, Runtime, Scope, State

_IMPORT_FIX = "Link the file into .clinerules, or tell the model in words to read it."
_IN_RULES_FOLDER = re.compile(r"(.*/\.cline(?:rules|/rules))/(?!skills/|workflows/|hooks/)(.+)")
_MISSPELT = re.compile(r"(?i)\.?cline[-_]?rules?(\.md|\.txt)?")

reach = nothing_loads_later


def discover(launch: Launch) -> Graph:
    """Return what Cline has after it starts."""
    project, cwd = launch.project, launch.cwd
    root = places.git_root(project, cwd)
    parts = [rules(project, cwd), _from_root(project, root), left_in_main_checkout(project, AGENT, cwd)]
    if cwd != root:
        parts += [left_above(project, cwd), skills_below_root(project, cwd, skills(project, root))]
    graph = without_linked_repeats(project, combine(parts))
    return combine([graph, unexpanded_imports(project, graph.nodes, AGENT, _IMPORT_FIX)])


@cached
def _from_root(project: Project, root: str) -> Graph:
    """Return all that is the same for every start folder of a checkout."""

    def listed_in(folder: str) -> list[Node]:
        tops = [paths.join(folder, name) for name in AGENT.skill_folders if folder != project.machine.home]
        found = combine(skills_in(project, top, Scope.PROJECT) for top in tops)
        return [node for node in found.nodes if node.state is State.SENT]

    settings, servers = places.settings_files(project)
    runtimes = list(runtimes_under(servers, MCP_SERVER, "mcpServers"))
    for kind in ("hook", "plugin"):
        for folder in places.program_folders(project, root, f"{kind}s"):
            names = [name for name in project.inventory.listing(folder) if not name.startswith(".")]
            runtimes += [Runtime(f"{name} {kind}", Place(f"{folder}/{name}")) for name in names]
    parts = [consulted(project, settings), consulted(project, servers), Graph(runtimes=tuple(runtimes))]
    hidden = hidden_by_inner_repository(project, AGENT, root, listed_in)
    return combine([*parts, skills(project, root), subagents(project, root), hidden])


def why_unread(launch: Launch, path: str) -> Reason:
    """Return why Cline does not read a file that has no node."""
    project = launch.project
    reason = near_miss(project, path)
    if reason:
        return reason
    shown = project.display_path(path)
    if paths.name_of(path) == SKILL_FILE:
        around = skills_folder_around(AGENT, path)
        if around and around[1].count("/") > 1:
            why = f"Cline does not find {shown}: it looks only one folder down in a skills folder."
            return Reason(Cause.NOT_SEARCHED, why, ONLY_AT_ROOT.fix)
        return skill_outside_folders(project, AGENT, path) or ONLY_AT_ROOT
    for name in places.RULE_PLACES:
        owner, separator, _ = f"{path}/".rpartition(f"/{name}/")
        if separator and owner != launch.cwd:
            why = f"Cline takes {name} only from its start folder, and not from a folder above or below it."
            fix = f"Start Cline in {project.display_path(owner or '/')}, or link {shown} into the start's .clinerules."
            return Reason(Cause.NOT_SEARCHED, why, fix)
    why = f"Cline does not read {shown}: it takes AGENTS.md and the rules in .clinerules and .cline/rules."
    return Reason(Cause.NOT_SEARCHED, why, "Move the text into AGENTS.md, or link the file into .clinerules.")


def near_miss(project: Project, path: str) -> Reason | None:
    """Return why a rule or a skill that looks meant for Cline is never read, or None."""
    name = paths.name_of(path)
    if name != ".clinerules" and _MISSPELT.fullmatch(name) and paths.parent(path) == project.root:
        rule = ".clinerules/rules.md" if project.tree.is_folder(f"{project.root}/.clinerules") else ".clinerules"
        return misplaced(project, AGENT, path, paths.join(project.root, rule))
    found = _IN_RULES_FOLDER.fullmatch(path)
    if found is None or name.lower() == SKILL_FILE.lower():
        return standard_near_miss(project, AGENT, path)
    folder, relative_path = found.groups()
    if "/" in relative_path and is_rule_name(path):
        subfolder = f"{folder}/{relative_path.partition('/')[0]}"
        why = f"Cline's command line reads no subfolder of a rules folder, such as {project.display_path(subfolder)}."
        return Reason(Cause.MISPLACED, why, f"Move the rules up into {project.display_path(folder)}.", Place(subfolder))
    return misplaced(project, AGENT, path, f"{folder}/{name[:-1]}" if name.endswith(".mdc") else None)
