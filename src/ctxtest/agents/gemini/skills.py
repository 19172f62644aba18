"""The list of skills: where they are found, which of two namesakes wins, and the settings that hide them."""

from collections.abc import Iterator

from ctxtest.agents.gemini.extensions import Extension
from ctxtest.agents.gemini.parts import cannot_read, dangling, leads_nowhere, same_as, withheld
from ctxtest.agents.gemini.settings import Settings
from ctxtest.agents.gemini.skill_file import read_skill, skipped
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Place, Problem, Reason, Scope, State

SKILL_FILE = "SKILL.md"
ROOTS = (".gemini/skills", ".agents/skills")
"""Weakest first."""
_BUILT_IN = ("skill-creator", "antigravity-support")
"""They open the list, so a namesake does too."""


def skills(project: Project, settings: Settings, extensions: list[Extension]) -> Graph:
    cwd = settings.workspace[0]
    parts = [_extension_skills(project, extension) for extension in extensions]
    parts += (skills_in(project, paths.join(settings.home, root), Scope.USER) for root in ROOTS if cwd != settings.home)
    parts += (skills_in(project, paths.join(cwd, root), Scope.PROJECT) for root in ROOTS)
    return _without_disabled(project, settings, _one_for_each_name(project, combine(parts)))


def _extension_skills(project: Project, extension: Extension) -> Graph:
    graph = skills_in(project, paths.join(extension.folder, "skills"), Scope.USER)
    return Graph(tuple(withheld(node, extension.barred) for node in graph.nodes)) if extension.barred else graph


@cached
def skills_in(project: Project, root: str, scope: Scope) -> Graph:
    if leads_nowhere(project, root):
        return _dangling(project, root, scope) if project.tree.is_link(root) else Graph()
    try:
        names = [name for name in project.tree.listing(root) if not name.startswith(".") and name != "node_modules"]
    except Unreadable as error:
        return Graph(gaps=(Gap(cannot_read(project, root, error), skills=True),))
    # The root's own SKILL.md comes first, then the folders backwards (gemini-skill-order).
    names.sort(key=lambda name: (name == SKILL_FILE, name), reverse=True)
    return combine(part for name in names for part in _entry(project, paths.join(root, name), scope))


def _entry(project: Project, path: str, scope: Scope) -> Iterator[Graph]:
    file = paths.join(path, SKILL_FILE)
    if leads_nowhere(project, path):
        yield _dangling(project, path, scope)
    elif paths.name_of(path) == SKILL_FILE and not project.tree.is_folder(path):
        yield read_skill(project, path, scope)
    elif project.tree.is_present(file) and not project.tree.is_folder(file):
        yield read_skill(project, file, scope)
    else:
        yield from _too_deep(project, path, scope)


def _too_deep(project: Project, group: str, scope: Scope) -> Iterator[Graph]:
    for name in project.inventory.listing(group):
        if project.tree.is_file(path := f"{group}/{name}/{SKILL_FILE}") and not _is_linked(
            project, paths.parent(group), path
        ):
            node = read_skill(project, path, scope).nodes[0]
            fix = f"Move {name} directly into {project.display_path(paths.parent(group))}, or put a link to it there."
            yield skipped(project, withheld(node, node.reason), "it looks only one folder deep", fix)


def _is_linked(project: Project, root: str, path: str) -> bool:
    return project.tree.resolve(path) in _found_files(project, root)


@cached
def _found_files(project: Project, root: str) -> frozenset[str]:
    return frozenset(project.tree.resolve(f"{root}/{name}/{SKILL_FILE}") for name in project.inventory.listing(root))


def _dangling(project: Project, path: str, scope: Scope) -> Graph:
    return Graph((Node(path, Kind.SKILL, scope, State.IGNORED, dangling(project, path), name=paths.name_of(path)),))


def _one_for_each_name(project: Project, graph: Graph) -> Graph:
    """The later skill wins, and takes the earlier one's place in the list."""
    winners = {node.name: node for node in graph.nodes if node.state is State.SENT}
    others, problems = [], []
    for node in graph.nodes:
        if node.state is not State.SENT:
            others.append(node)
        elif (winner := winners[node.name]) is node:
            continue
        elif (winner.text.text, winner.body.text) == (node.text.text, node.body.text):
            others.append(withheld(node, same_as(project, winner.path), State.SHADOWED))
        else:
            why = (
                f"Gemini CLI lists one skill named {node.name}, and {project.display_path(winner.path)} takes the name."
            )
            fix = "Rename one of the two, or remove one."
            others.append(withheld(node, Reason(Cause.SHADOWED, why, fix, Place(winner.path)), State.SHADOWED))
            problems.append(Problem(Code.SHADOWED_SKILL, Place(node.path), why, fix, node.scope is Scope.USER))
    listed = (winners[name] for name in dict.fromkeys((*_BUILT_IN, *winners)) if name in winners)
    return graph._replace(nodes=(*listed, *others), problems=(*graph.problems, *problems))


def _without_disabled(project: Project, settings: Settings, graph: Graph) -> Graph:
    if place := settings.layers.switched_off("skills", "enabled"):
        why = f"skills.enabled is false in {project.display_path(place.path)}."
        reason = Reason(Cause.EXCLUDED, why, "Set it to true, or remove it.", place)
        return Graph(tuple(withheld(node, reason) for node in graph.nodes))
    disabled = {name.lower(): file for name, file in settings.layers.gathered("skills", "disabled")}

    def screened(node: Node) -> Node:
        if (file := disabled.get(node.name.lower())) is None:
            return node
        why, fix = f"skills.disabled in {project.display_path(file.path)} lists {node.name}.", "Take it off that list."
        return withheld(node, Reason(Cause.EXCLUDED, why, fix, file.place("skills", "disabled")))

    return graph._replace(nodes=tuple(map(screened, graph.nodes))) if disabled else graph
