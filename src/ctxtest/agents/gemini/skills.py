"""The list of skills: where they are found, which of two namesakes wins, and the settings that hide them."""

from collections.abc import Iterator

from ctxtest.agents.combining import combine
from ctxtest.agents.gemini.extensions import Extension
from ctxtest.agents.gemini.parts import cannot_read, dangling, leads_nowhere, same_as, withheld
from ctxtest.agents.gemini.settings import Settings
from ctxtest.agents.gemini.skill_file import read_skill, skipped
from ctxtest.files import paths
from ctxtest.files.site import Site, cached
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Code, Gap, Graph, Kind, Node, Place, Problem, Reason, Scope, State

SKILL_FILE = "SKILL.md"
ROOTS = (".gemini/skills", ".agents/skills")
"""Weakest first."""
_BUILT_IN = ("skill-creator", "antigravity-support")
"""They open the list, so a namesake does too."""


def skills(site: Site, settings: Settings, extensions: list[Extension]) -> Graph:
    cwd = settings.workspace[0]
    parts = [_extension_skills(site, extension) for extension in extensions]
    parts += (skills_in(site, paths.join(settings.home, root), Scope.USER) for root in ROOTS if cwd != settings.home)
    parts += (skills_in(site, paths.join(cwd, root), Scope.PROJECT) for root in ROOTS)
    return _without_disabled(site, settings, _one_for_each_name(site, combine(parts)))


def _extension_skills(site: Site, extension: Extension) -> Graph:
    graph = skills_in(site, paths.join(extension.folder, "skills"), Scope.USER)
    return Graph(tuple(withheld(node, extension.barred) for node in graph.nodes)) if extension.barred else graph


@cached
def skills_in(site: Site, root: str, scope: Scope) -> Graph:
    if leads_nowhere(site, root):
        return _dangling(site, root, scope) if site.tree.is_link(root) else Graph()
    try:
        names = [name for name in site.tree.listing(root) if not name.startswith(".") and name != "node_modules"]
    except Unreadable as error:
        return Graph(gaps=(Gap(cannot_read(site, root, error), skills=True),))
    # The root's own SKILL.md comes first, then the folders backwards (gemini-skill-order).
    names.sort(key=lambda name: (name == SKILL_FILE, name), reverse=True)
    return combine(part for name in names for part in _entry(site, paths.join(root, name), scope))


def _entry(site: Site, path: str, scope: Scope) -> Iterator[Graph]:
    file = paths.join(path, SKILL_FILE)
    if leads_nowhere(site, path):
        yield _dangling(site, path, scope)
    elif paths.name_of(path) == SKILL_FILE and not site.tree.is_folder(path):
        yield read_skill(site, path, scope)
    elif site.tree.is_present(file) and not site.tree.is_folder(file):
        yield read_skill(site, file, scope)
    else:
        yield from _too_deep(site, path, scope)


def _too_deep(site: Site, group: str, scope: Scope) -> Iterator[Graph]:
    for name in site.inventory.listing(group):
        if site.tree.is_file(path := f"{group}/{name}/{SKILL_FILE}") and not _is_linked(
            site, paths.parent(group), path
        ):
            node = read_skill(site, path, scope).nodes[0]
            fix = f"Move {name} directly into {site.show(paths.parent(group))}, or put a link to it there."
            yield skipped(site, withheld(node, node.reason), "it looks only one folder deep", fix)


def _is_linked(site: Site, root: str, path: str) -> bool:
    return site.tree.resolve(path) in _found_files(site, root)


@cached
def _found_files(site: Site, root: str) -> frozenset[str]:
    return frozenset(site.tree.resolve(f"{root}/{name}/{SKILL_FILE}") for name in site.inventory.listing(root))


def _dangling(site: Site, path: str, scope: Scope) -> Graph:
    return Graph((Node(path, Kind.SKILL, scope, State.IGNORED, dangling(site, path), name=paths.name_of(path)),))


def _one_for_each_name(site: Site, graph: Graph) -> Graph:
    """The later skill wins, and takes the earlier one's place in the list."""
    winners = {node.name: node for node in graph.nodes if node.state is State.SENT}
    others, problems = [], []
    for node in graph.nodes:
        if node.state is not State.SENT:
            others.append(node)
        elif (winner := winners[node.name]) is node:
            continue
        elif (winner.text.text, winner.body.text) == (node.text.text, node.body.text):
            others.append(withheld(node, same_as(site, winner.path), State.SHADOWED))
        else:
            why = f"Gemini CLI lists one skill named {node.name}, and {site.show(winner.path)} takes the name."
            fix = "Rename one of the two, or remove one."
            others.append(withheld(node, Reason(Cause.SHADOWED, why, fix, Place(winner.path)), State.SHADOWED))
            problems.append(Problem(Code.SHADOWED_SKILL, Place(node.path), why, fix, node.scope is Scope.USER))
    listed = (winners[name] for name in dict.fromkeys((*_BUILT_IN, *winners)) if name in winners)
    return graph._replace(nodes=(*listed, *others), problems=(*graph.problems, *problems))


def _without_disabled(site: Site, settings: Settings, graph: Graph) -> Graph:
    if place := settings.layers.switched_off("skills", "enabled"):
        why = f"skills.enabled is false in {site.show(place.path)}."
        reason = Reason(Cause.EXCLUDED, why, "Set it to true, or remove it.", place)
        return Graph(tuple(withheld(node, reason) for node in graph.nodes))
    disabled = {name.lower(): file for name, file in settings.layers.gathered("skills", "disabled")}

    def screened(node: Node) -> Node:
        if (file := disabled.get(node.name.lower())) is None:
            return node
        why, fix = f"skills.disabled in {site.show(file.path)} lists {node.name}.", "Take it off that list."
        return withheld(node, Reason(Cause.EXCLUDED, why, fix, file.place("skills", "disabled")))

    return graph._replace(nodes=tuple(map(screened, graph.nodes))) if disabled else graph
