"""Which instruction file Codex takes from its home and from each folder, and the bytes that a project's files share."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.agents.codex.config import Config
from ctxtest.agents.kit.instructions import with_garbling
from ctxtest.agents.kit.nodes import cannot_read, combine, dangling, ignored, unreadable, withheld
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.rust import one_line, trim, trimmed_excerpt
from ctxtest.formats.text import UTF8, decode, read_text
from ctxtest.graph import (
    Budget,
    Cause,
    Excerpt,
    Gap,
    Graph,
    Kind,
    Node,
    Omission,
    Place,
    Problem,
    Reason,
    Scope,
    SharedCause,
    State,
    WantedSetting,
)
from ctxtest.wording import count, series

OVERRIDE_NAME = "AGENTS.override.md"
NAMES = (OVERRIDE_NAME, "AGENTS.md")
"""In the order in which Codex tries them."""

_LIMIT_KEY = "project_doc_max_bytes"
_DEFAULT_LIMIT = 32_768
_ROOM_TO_GROW = 1.2
_FOUND = Reason(Cause.DISCOVERED, "Codex reads one instruction file in each folder from the root to the start folder.")


class Choice(NamedTuple):
    """The instruction file that Codex takes from one folder, and the others that are there."""

    path: str | None
    passed_over: tuple[Node, ...]
    is_broken: bool = False
    """`path` is a link loop, or is behind a folder that cannot be entered."""


def fallback_names(config: Config) -> tuple[str, ...]:
    """Return the configured names that Codex tries after its own."""
    names = map(trim, config.strings("project_doc_fallback_filenames"))
    return tuple(dict.fromkeys(name for name in names if name and "/" not in name and name not in NAMES))


@cached
def global_instructions(project: Project, home: str) -> Graph:
    """Return the files in the Codex home. Only here does a blank or broken override leave the turn to AGENTS.md."""
    parts = []
    winner = None
    for name in NAMES:
        path = paths.join(home, name)
        if not project.tree.is_file(path):
            parts.append(_not_a_file(project, path, Scope.USER))
        elif winner:
            parts.append(Graph((_hidden_by(project, path, winner, Scope.USER),)))
        else:
            part = _global_file(project, path)
            parts.append(part)
            if part.nodes[0].state is State.SENT:
                winner = path
    return combine(parts)


def _global_file(project: Project, path: str) -> Graph:
    try:
        raw = project.tree.read(path)
    except Unreadable as error:
        graph = unreadable(project, path, Kind.INSTRUCTION, Scope.USER, error)
        next_in_turn = paths.join(paths.parent(path), "AGENTS.md")
        may_hide_another = path != next_in_turn and project.tree.is_file(next_in_turn)
        return _may_remove_others(graph) if may_hide_another else graph
    excerpt = trimmed_excerpt(decode(raw, UTF8))
    if not excerpt.text:
        return _blank(project, path, Scope.USER)
    reason = Reason(Cause.DISCOVERED, "Codex sends the instruction file in its home to every project.")
    return with_garbling(project, Node(path, Kind.INSTRUCTION, Scope.USER, State.SENT, reason, excerpt), raw)


def _may_remove_others(graph: Graph) -> Graph:
    """Return the graph of an unreadable file, with the gap that puts the other instruction files in doubt."""
    return graph._replace(gaps=(Gap(graph.nodes[0].reason, instructions=True, removes=True),))


def _blank(project: Project, path: str, scope: Scope) -> Graph:
    return ignored(path, Kind.INSTRUCTION, scope, Reason(Cause.EMPTY, f"{project.display_path(path)} is blank."))


def project_instructions(project: Project, config: Config, folders: Sequence[str], barred: Reason | None) -> Graph:
    """Return the instruction files of `folders`, which run from the root down. `barred` is why none is read."""
    fallbacks = fallback_names(config)
    choices = [choose_file(project, folder, fallbacks) for folder in folders]
    chosen = [choice.path for choice in choices if choice.path]
    passed_over = tuple(node for choice in choices for node in choice.passed_over)
    others = Graph(passed_over, configured_names=fallbacks)

    off = barred or _why_no_budget(project, config)
    if off:
        hidden = [node.path for node in passed_over if node.state is State.SHADOWED]
        return others._replace(nodes=_unsent(chosen + hidden, State.IGNORED, off))
    for choice in choices:
        if choice.path and choice.is_broken:
            return combine([_all_dropped(project, choice.path, chosen), others])
    limit = _Limit(_limit_of(config), _config_for_limit(config, folders[0]))
    return combine([_spend_budget(project, chosen, limit), others])


@cached
def choose_file(project: Project, folder: str, fallbacks: tuple[str, ...]) -> Choice:
    """Return Codex's choice in one folder. It ignores content, so an empty file hides the later names too."""
    winner = None
    passed_over: list[Node] = []
    for name in (*NAMES, *fallbacks):
        path = paths.join(folder, name)
        entry = project.tree.entry(path)
        if winner is None and entry in (Entry.LOOP, Entry.DENIED):
            return Choice(path, tuple(passed_over), is_broken=True)
        if entry is not Entry.FILE:
            passed_over += _not_a_file(project, path, Scope.PROJECT).nodes
        elif winner:
            passed_over.append(_hidden_by(project, path, winner, Scope.PROJECT))
        else:
            winner = path
    return Choice(winner, tuple(passed_over))


def _unsent(files: Sequence[str], state: State, reason: Reason) -> tuple[Node, ...]:
    return tuple(Node(path, Kind.INSTRUCTION, Scope.PROJECT, state, reason) for path in files)


def _all_dropped(project: Project, broken: str, chosen: Sequence[str]) -> Graph:
    """Return the chosen files when the search for one of them fails with an error."""
    if project.tree.entry(broken) is Entry.DENIED:
        return Graph(_unsent(chosen, State.UNREADABLE, cannot_read(project, broken, Unreadable(Entry.DENIED.value))))
    why = f"{project.display_path(broken)} is a link loop. Codex then drops all of the project's instruction files."
    fix = "Point the link at a real file, or remove it."
    dropped = _unsent(chosen, State.IGNORED, Reason(Cause.INVALID, why, fix, Place(broken)))
    return Graph(dropped, (Problem(Code.UNREADABLE_SURFACE, Place(broken), why, fix),))


def _not_a_file(project: Project, path: str, scope: Scope) -> Graph:
    """Return the node of whatever has an instruction file's name and is no file. It is empty if nothing is there."""
    if project.tree.is_dangling(path):
        return dangling(project, path, Kind.INSTRUCTION, scope)
    entry = project.tree.entry(path)
    if entry in (Entry.MISSING, Entry.LOOP):
        return Graph()
    if entry is Entry.DENIED:
        return unreadable(project, path, Kind.INSTRUCTION, scope, Unreadable(entry.value))
    why = f"{project.display_path(path)} is a {entry.value}, so Codex passes over it."
    return ignored(path, Kind.INSTRUCTION, scope, Reason(Cause.INVALID, why, "Replace it with a regular file."))


def _hidden_by(project: Project, path: str, winner: str, scope: Scope) -> Node:
    """Return the node of a file that `winner` comes before. Its cause tells whether any text is lost."""
    shown = project.display_path(path)
    hider = project.display_path(winner)
    words = _words(project, path)
    winning_words = _words(project, winner)
    why = f"Codex takes one instruction file from a folder, and {hider} comes before {shown}"
    only_imports_winner = (words or "").removeprefix("@").removeprefix("./") == paths.name_of(winner)
    if words == "":
        reason = Reason(Cause.EMPTY, f"{why}, which is blank.", place=Place(winner))
    elif only_imports_winner or (words and winning_words and words in winning_words):
        reason = Reason(Cause.DUPLICATE, f"{why}, which adds nothing to it.", place=Place(winner))
    else:
        fix = (
            f"Delete {hider}, which is blank."
            if winning_words == ""
            else f"Copy what {hider} lacks into it from {shown}."
        )
        cause = Cause.OVERRIDDEN if paths.name_of(winner) == OVERRIDE_NAME else Cause.SHADOWED
        reason = Reason(cause, f"{why}.", fix, Place(winner))
    return Node(path, Kind.INSTRUCTION, scope, State.SHADOWED, reason)


def _words(project: Project, path: str) -> str | None:
    """Return a file's text on one line, or None if it cannot be read."""
    try:
        return one_line(read_text(project, path, UTF8))
    except Unreadable:
        return None


# The budget. The root's file spends first, so the deepest are lost.


class _Share(NamedTuple):
    """A file's size, and the bytes of the budget that it takes."""

    path: str
    size: int
    taken: int


class _Limit(NamedTuple):
    """The budget in bytes, and the project's config in which it can be raised, if there is one."""

    size: int
    config: str | None


def _config_for_limit(config: Config, root: str) -> str | None:
    setters = config.setters(_LIMIT_KEY)
    if setters and setters[0] is config.managed:
        return None
    if setters and setters[0].scope is Scope.PROJECT:
        return setters[0].file.path
    return paths.join(root, ".codex/config.toml")


def _limit_of(config: Config) -> int:
    limit = config.get(_LIMIT_KEY, default=_DEFAULT_LIMIT)
    return limit if limit >= 0 else _DEFAULT_LIMIT


def _why_no_budget(project: Project, config: Config) -> Reason | None:
    place = config.place(_LIMIT_KEY) if _limit_of(config) == 0 else None
    if place is None:
        return None
    shown = project.display_path(place.path)
    why = f"{shown} sets {_LIMIT_KEY} to 0, so Codex reads none of the project's instruction files."
    return Reason(Cause.EXCLUDED, why, f"Raise or remove {_LIMIT_KEY}.", place)


class _Spending:
    """The files that have taken their shares so far. Start folders below the same files hold the same object."""

    def __init__(self, limit: _Limit, parts: tuple[Graph, ...] = (), shares: tuple[_Share, ...] = ()) -> None:
        self.limit, self.parts, self.shares = limit, parts, shares


def _spend_budget(project: Project, files: Sequence[str], limit: _Limit) -> Graph:
    spending = _nothing_spent(project, limit)
    for path in files:
        spending = _with_file(project, spending, path)
    budget = Budget("project instructions", sum(share.taken for share in spending.shares), limit.size, "bytes")
    return combine([*spending.parts, Graph(budgets=(budget,))])


@cached
def _nothing_spent(project: Project, limit: _Limit) -> _Spending:
    return _Spending(limit)


@cached
def _with_file(project: Project, before: _Spending, path: str) -> _Spending:
    part, share = _take_share(project, path, before.limit, before.shares)
    return _Spending(before.limit, (*before.parts, part), (*before.shares, share) if share else before.shares)


def _take_share(project: Project, path: str, limit: _Limit, above: tuple[_Share, ...]) -> tuple[Graph, _Share | None]:
    """Return what fits of a file after those `above` it, and its share. A blank or unreadable file has none."""
    remaining = limit.size - sum(share.taken for share in above)
    try:
        size = project.tree.size(path)
        raw = project.tree.read(path, remaining) if remaining else b""
    except Unreadable as error:
        # It may use up the budget, and a read error makes Codex drop every file.
        return _may_remove_others(unreadable(project, path, Kind.INSTRUCTION, Scope.PROJECT, error)), None
    text = decode(raw, UTF8)
    loses_text = size > len(raw) and not _is_blank_from(project, path, len(raw))
    if not trim(text) and not loses_text:
        return _blank(project, path, Scope.PROJECT), None

    # What fits of a file may be blank. Codex then drops the file and charges nothing.
    share = _Share(path, size, len(raw) if trim(text) else 0)
    node = Node(path, Kind.INSTRUCTION, Scope.PROJECT, State.SENT, _FOUND, Excerpt(text), size=len(raw))
    if share.taken == size:
        return with_garbling(project, node, raw), share

    sent = raw[: share.taken]
    cut_line = 1 + sent.count(b"\n")
    problem = _limit_problem(project, share, above, limit, cut_line)
    reason = Reason(Cause.OVER_BUDGET, problem.message, problem.fix, problem.place)
    if not sent:
        node = withheld(node, reason)
    node = node._replace(omissions=(Omission(cut_line, None, reason),), lost_bytes=size - share.taken)
    graph = with_garbling(project, node, sent, is_cut=True)
    if loses_text:
        graph = graph._replace(problems=(*graph.problems, problem))
    return graph, share


def _is_blank_from(project: Project, path: str, offset: int) -> bool:
    try:
        return not trim(decode(project.tree.read(path)[offset:], UTF8))
    except Unreadable:
        return False


def _limit_problem(project: Project, cut: _Share, above: tuple[_Share, ...], limit: _Limit, line: int) -> Problem:
    shown = project.display_path(cut.path)
    lost = count(cut.size - cut.taken, "byte")
    if cut.taken:
        loss = f"Codex stops reading {shown} at line {line} and loses {lost}."
    else:
        loss = f"Codex drops all of {shown} ({lost})."

    budget = f"the {limit.size:,} bytes that all files from the root down share"
    users = [f"{project.display_path(share.path)} uses {share.taken:,}" for share in above if share.taken]
    cause = f"{series(users, most=len(users))} of {budget}." if users else f"The file is larger than {budget}."

    needed = cut.size + sum(share.size for share in above)
    files = f"these {len(above) + 1} files" if above else "it"
    fix = f"Cut {count(needed - limit.size, 'byte')} from {files}, or raise {_LIMIT_KEY} to {needed:,} or more."
    heaviest = max((*above, cut), key=lambda share: share.taken)
    shared = _shared_cause(project, heaviest, limit.size)
    wanted = _higher_limit(limit.config, needed) if limit.config else None
    place = Place(cut.path, line)
    return Problem(Code.CODEX_INSTRUCTION_LIMIT, place, f"{loss} {cause}", fix, shared=shared, wanted=wanted)


def _higher_limit(config: str, needed: int) -> WantedSetting:
    """Return the setting of the first multiple of the default that leaves the files some room to grow."""
    size = math.ceil(needed * _ROOM_TO_GROW / _DEFAULT_LIMIT) * _DEFAULT_LIMIT
    return WantedSetting(config, (_LIMIT_KEY,), size, caveat="Codex applies it only in a trusted project.")


def _shared_cause(project: Project, heaviest: _Share, limit: int) -> SharedCause:
    shown = project.display_path(heaviest.path)
    message = (
        f"{shown} has {heaviest.size:,} bytes, and all instruction files from the root down share {limit:,}. "
        "Codex cuts or drops the text that comes after that."
    )
    return SharedCause(Place(heaviest.path), message, f"Shorten {shown}, or raise {_LIMIT_KEY} in .codex/config.toml.")
