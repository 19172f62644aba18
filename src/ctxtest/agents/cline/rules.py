"""AGENTS.md and the rules folders. To Cline each such file is a rule, and it sends them all in order of name."""

import posixpath

from ctxtest.agents.cline import AGENT, places
from ctxtest.agents.cline.documents import Document, last_of_each_name, read_document
from ctxtest.agents.kit.instructions import with_garbling
from ctxtest.agents.kit.nodes import already_has, combine, dangling, ignored, unreadable, withheld
from ctxtest.agents.kit.skills import Rejected
from ctxtest.agents.kit.walk import WalkRules, walk
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.javascript import WHITESPACE, locale_order
from ctxtest.graph import Cause, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, SharedCause, State

_SCOPE_KEYS = ("paths", "globs", "applyTo")
_FOR_ALL_FILES: tuple[object, ...] = (None, "", [], "*", "**", "**/*", ["*"], ["**"], ["**/*"])


@cached
def rules(project: Project, cwd: str) -> Graph:
    """Return the rules of a start folder, in the order in which they are sent."""
    titles = {paths.join(cwd, "AGENTS.md"): "Workspace AGENTS.md"}
    titles.setdefault(paths.join(project.machine.home, ".agents/AGENTS.md"), "Global AGENTS.md")
    sources = [_rules_at(project, *source, titles.get(source.path)) for source in places.rule_sources(project, cwd)]
    graph = last_of_each_name(project, sources, lambda loser, winner: _loses(project, loser, winner))
    in_order = sorted(graph.nodes, key=lambda node: locale_order(node.name))
    return graph._replace(nodes=tuple(node._replace(name="") for node in in_order))


def is_rule_name(path: str) -> bool:
    """Return whether Cline takes a file of this name from a rules folder."""
    return posixpath.splitext(path)[1].lower() in (".md", ".markdown", ".txt")


@cached
def _rules_at(project: Project, top: str, scope: Scope, title: str | None) -> Graph:
    """Return the rule that `top` is, or those that it holds. Each node has the name that Cline gives the rule."""
    if not project.tree.is_folder(top):
        is_read = is_rule_name(top) or top.endswith("/.clinerules") or project.tree.is_dangling(top)
        return _read_rule(project, top, Kind.INSTRUCTION, scope, title) if is_read else Graph()
    found = walk(project, top, WalkRules(max_depth=0))
    files = filter(is_rule_name, (*found.files, *found.dangling))
    parts = [_read_rule(project, path, Kind.RULE, scope, None) for path in files]
    return combine([*parts, Graph(gaps=found.gaps(instructions=True))])


def _read_rule(project: Project, path: str, kind: Kind, scope: Scope, title: str | None) -> Graph:
    shown = project.display_path(path)
    if project.tree.is_dangling(path):
        return dangling(project, path, kind, scope)
    try:
        document = read_document(project, path)
        name = document.text("name") or title or posixpath.splitext(paths.name_of(path))[0]
        turned_off = document.turned_off(path)
    except Unreadable as error:
        return unreadable(project, path, kind, scope, error)
    except Rejected as error:
        place, why = Place(path, error.line), f"Cline skips {shown}: {error}."
        problem = Problem(Code.UNREADABLE_SURFACE, place, why, error.fix, subject="frontmatter")
        return ignored(path, kind, scope, Reason(Cause.INVALID, why, error.fix, place))._replace(problems=(problem,))
    if not document.body.text.strip(WHITESPACE):
        empty = Reason(Cause.EMPTY, f"{shown} has no text.", "Write the instructions in it, or remove it.", Place(path))
        return ignored(path, kind, scope, empty)
    if turned_off:
        return ignored(path, kind, scope, turned_off, name)

    reason = Reason(Cause.DISCOVERED, "Cline reads AGENTS.md and the rules of its start folder, and the user's.")
    node = Node(path, kind, scope, State.SENT, reason, document.body, name=name)
    header_lines = document.body.line_at(0) - 1
    if header_lines:
        stripped = Reason(Cause.STRIPPED, "Cline removes frontmatter.", "Move the text below it.", Place(path, 1))
        node = node._replace(omissions=(Omission(1, header_lines, stripped),))
    return combine([with_garbling(project, node, project.tree.read(path)), _ignored_scope(project, path, document)])


def _ignored_scope(project: Project, path: str, document: Document) -> Graph:
    """Return a problem if a rule is for some files only. It is harmless: the editor extension heeds `paths`."""
    key = next((key for key in _SCOPE_KEYS if document.values.get(key) not in _FOR_ALL_FILES), None)
    if key is None or document.values.get("alwaysApply") is True:
        return Graph()
    message = f"Cline's command line ignores `{key}`, so this rule is sent in every session."
    fix = "Nothing, if you use the editor. Otherwise say in the text which files it is for, or make it a skill."
    folder = paths.parent(path)
    headline = (
        f"Cline's command line ignores the scopes of rules in {project.display_path(folder)}, and sends them all."
    )
    shared = SharedCause(Place(folder), headline, fix)
    place = Place(path, document.lines.get(key))
    return Graph(problems=(Problem(Code.RULE_ALWAYS_LOADS, place, message, fix, True, shared),))


def _loses(project: Project, loser: Node, winner: Node) -> Graph:
    if loser.text.text.split() == winner.text.text.split():
        return Graph((withheld(loser, already_has(project, AGENT, winner.path)),))
    why = f"Cline keeps one rule of each name, and {project.display_path(winner.path)} has the same name."
    reason = Reason(Cause.SHADOWED, why, "Give one of the two another name.", Place(winner.path))
    return Graph((withheld(loser, reason, State.SHADOWED),))


def left_above(project: Project, cwd: str) -> Graph:
    """Return problems for the rules between the Git root and `cwd`. They merge into one finding for all folders."""
    arriving = {node.text.text for node in rules(project, cwd).nodes}
    above = paths.upwards(cwd, places.git_root(project, cwd))[1:]
    losses = (loss for folder in above for loss in _lost_below(project, folder))
    return Graph(problems=tuple(problem for text, problem in losses if text not in arriving))


@cached
def _lost_below(project: Project, folder: str) -> list[tuple[str, Problem]]:
    """Return the text of each of a folder's rules, with its problem for a start below that folder."""
    fix = "Start Cline in the root. For a subfolder, tell it in that folder's AGENTS.md to read the root's."
    headline = "Started in a subfolder, Cline gets no AGENTS.md and no rules from the folders above it."
    shared = SharedCause(Place(project.root), headline, fix, subject="cline above")
    losses = []
    for node in rules(project, folder).nodes:
        if node.state is State.SENT and node.scope is Scope.PROJECT:
            message = f"Started in a folder below it, Cline does not get {project.display_path(node.path)}."
            problem = Problem(Code.UNREAD_CONTEXT, Place(node.path), message, fix, True, shared, "above")
            losses.append((node.text.text, problem))
    return losses
