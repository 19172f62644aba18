"""Which instruction file Codex takes from its home, and from each folder between the root and the start folder."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.agents.codex import instruction_budget
from ctxtest.agents.codex.config import Config
from ctxtest.agents.codex.encoding import with_decoding_losses
from ctxtest.agents.codex.parts import cannot_read, dangling_node, unreadable_node, withheld
from ctxtest.agents.codex.text import one_line, trim, trimmed_excerpt
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Place, Problem, Reason, Scope, State

NAMES = ("AGENTS.override.md", "AGENTS.md")


class Choice(NamedTuple):
    path: str | None
    passed_over: tuple[Node, ...]
    is_broken: bool = False
    """`path` is a link loop, or is behind a folder that cannot be entered."""


def fallback_names(config: Config) -> tuple[str, ...]:
    names = map(trim, config.strings("project_doc_fallback_filenames"))
    return tuple(dict.fromkeys(name for name in names if name and "/" not in name and name not in NAMES))


@cached
def global_instructions(project: Project, home: str) -> Graph:
    """Unlike in a project, a blank or broken override leaves the turn to AGENTS.md."""
    parts: list[Graph] = []
    winner = None
    for path in (paths.join(home, name) for name in NAMES):
        if not project.tree.is_file(path):
            parts.append(Graph(nodes=_not_a_file(project, path, Scope.USER)))
        elif winner:
            parts.append(Graph(nodes=(_hidden(project, path, winner, Scope.USER),)))
        else:
            parts.append(_global_file(project, path))
            winner = path if parts[-1].nodes[0].state is State.SENT else None
    return combine(parts)


def _global_file(project: Project, path: str) -> Graph:
    try:
        raw = project.tree.read(path)
    except Unreadable as error:
        node = unreadable_node(project, path, Kind.INSTRUCTION, Scope.USER, error)
        hides_another = path.endswith(NAMES[0]) and project.tree.is_file(paths.join(paths.parent(path), NAMES[1]))
        return Graph((node,), gaps=(Gap(node.reason, instructions=True, removes=True),) if hides_another else ())
    reason = Reason(Cause.DISCOVERED, "Codex sends the instruction file in its home to every project.")
    node = Node(path, Kind.INSTRUCTION, Scope.USER, State.SENT, reason, trimmed_excerpt(raw.decode(errors="replace")))
    if not node.text.text:
        return Graph(nodes=(withheld(node, Reason(Cause.EMPTY, f"{project.display_path(path)} is blank.")),))
    return with_decoding_losses(project, node, raw)


def project_instructions(project: Project, config: Config, chain: tuple[str, ...], barred: Reason | None) -> Graph:
    fallbacks = fallback_names(config)
    choices = [choose(project, folder, fallbacks) for folder in chain]
    chosen = tuple(choice.path for choice in choices if choice.path)
    others = Graph(tuple(node for choice in choices for node in choice.passed_over), configured_names=fallbacks)
    if reason := barred or instruction_budget.switched_off(project, config):
        silenced = [*chosen, *(node.path for node in others.nodes if node.state is State.SHADOWED)]
        return others._replace(nodes=_ignored(silenced, reason))
    if broken := next((choice.path for choice in choices if choice.is_broken), None):
        return combine([_all_dropped(project, broken, chosen), others])
    return combine([instruction_budget.spend(project, config, chosen), others])


@cached
def choose(project: Project, folder: str, fallbacks: tuple[str, ...]) -> Choice:
    """The choice ignores content, so an empty file hides the later names too."""
    winner = None
    passed_over: list[Node] = []
    for path in (paths.join(folder, name) for name in (*NAMES, *fallbacks)):
        entry = project.tree.entry(path)
        if winner is None and entry in (Entry.LOOP, Entry.DENIED):
            return Choice(path, tuple(passed_over), is_broken=True)
        if entry is not Entry.FILE:
            passed_over += _not_a_file(project, path, Scope.PROJECT)
        elif winner:
            passed_over.append(_hidden(project, path, winner, Scope.PROJECT))
        else:
            winner = path
    return Choice(winner, tuple(passed_over))


def _ignored(files: Sequence[str], reason: Reason) -> tuple[Node, ...]:
    return tuple(Node(path, Kind.INSTRUCTION, Scope.PROJECT, State.IGNORED, reason) for path in files)


def _all_dropped(project: Project, broken: str, chosen: tuple[str, ...]) -> Graph:
    if project.tree.entry(broken) is Entry.DENIED:
        reason = cannot_read(project, broken, Unreadable(Entry.DENIED.value))
        nodes = (node._replace(state=State.UNREADABLE) for node in _ignored(chosen, reason))
        return Graph(nodes=tuple(nodes))
    why = f"{project.display_path(broken)} is a link loop. Codex then drops all of the project's instruction files."
    fix = "Point the link at a real file, or remove it."
    dropped = _ignored(chosen, Reason(Cause.INVALID, why, fix, Place(broken)))
    return Graph(dropped, (Problem(Code.UNREADABLE_SURFACE, Place(broken), why, fix),))


def _not_a_file(project: Project, path: str, scope: Scope) -> tuple[Node, ...]:
    entry = project.tree.entry(path)
    if entry in (Entry.MISSING, Entry.LOOP):
        return (dangling_node(project, path, Kind.INSTRUCTION, scope),) if project.tree.is_link(path) else ()
    if entry is Entry.DENIED:
        return (unreadable_node(project, path, Kind.INSTRUCTION, scope, Unreadable(entry.value)),)
    why = f"{project.display_path(path)} is a {entry.value}, so Codex passes over it."
    reason = Reason(Cause.INVALID, why, "Replace it with a regular file.")
    return (Node(path, Kind.INSTRUCTION, scope, State.IGNORED, reason),)


def _hidden(project: Project, path: str, winner: str, scope: Scope) -> Node:
    shown, hider = project.display_path(path), project.display_path(winner)
    text, winning_text = _words(project, path), _words(project, winner)
    why = f"Codex takes one instruction file from a folder, and {hider} comes before {shown}"
    if text == "":
        reason = Reason(Cause.EMPTY, f"{why}, which is blank.", place=Place(winner))
    elif text and (text in (winning_text or "") or text.removeprefix("@").removeprefix("./") == paths.name_of(winner)):
        reason = Reason(Cause.DUPLICATE, f"{why}, which adds nothing to it.", place=Place(winner))
    else:
        fix = f"Delete {hider}, which is blank." if winning_text == "" else f"Merge {hider} and {shown}."
        cause = Cause.OVERRIDDEN if paths.name_of(winner) == "AGENTS.override.md" else Cause.SHADOWED
        reason = Reason(cause, f"{why}.", fix, Place(winner))
    return Node(path, Kind.INSTRUCTION, scope, State.SHADOWED, reason)


def _words(project: Project, path: str) -> str | None:
    try:
        return one_line(project.tree.read(path).decode(errors="replace"))
    except Unreadable:
        return None
