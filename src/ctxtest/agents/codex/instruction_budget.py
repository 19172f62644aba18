"""The bytes that a project's instruction files share. The root's file spends first, so the deepest are lost."""

from typing import NamedTuple

from ctxtest.agents.codex.config import Config
from ctxtest.agents.codex.encoding import with_decoding_losses
from ctxtest.agents.codex.parts import unreadable_node, withheld
from ctxtest.agents.codex.text import counted, trim
from ctxtest.agents.kit.nodes import combine
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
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
)

LIMIT_KEY = "project_doc_max_bytes"
DEFAULT_LIMIT = 32_768
_FOUND = Reason(Cause.DISCOVERED, "Codex reads one instruction file in each folder from the root to the start folder.")


class _Share(NamedTuple):
    path: str
    size: int
    taken: int


def limit_of(config: Config) -> int:
    limit = config.get(LIMIT_KEY, default=DEFAULT_LIMIT)
    return limit if limit >= 0 else DEFAULT_LIMIT


def switched_off(project: Project, config: Config) -> Reason | None:
    place = config.place(LIMIT_KEY) if limit_of(config) == 0 else None
    if place is None:
        return None
    why = (
        f"{project.display_path(place.path)} sets {LIMIT_KEY} to 0, "
        f"so Codex reads none of the project's instruction files."
    )
    return Reason(Cause.EXCLUDED, why, f"Raise or remove {LIMIT_KEY}.", place)


def spend(project: Project, config: Config, files: tuple[str, ...]) -> Graph:
    limit = limit_of(config)
    shares: tuple[_Share, ...] = ()
    parts = []
    for path in files:
        part, share = _take(project, path, limit, shares)
        parts.append(part)
        shares += (share,) if share else ()
    budget = Budget("project instructions", sum(share.taken for share in shares), limit, "bytes")
    return combine([*parts, Graph(budgets=(budget,))])


@cached
def _take(project: Project, path: str, limit: int, above: tuple[_Share, ...]) -> tuple[Graph, _Share | None]:
    remaining = limit - sum(share.taken for share in above)
    try:
        size = project.tree.size(path)
        raw = project.tree.read(path, remaining) if remaining else b""
    except Unreadable as error:
        node = unreadable_node(project, path, Kind.INSTRUCTION, Scope.PROJECT, error)
        # It may use up the budget, and a read error makes Codex drop every file.
        return Graph((node,), gaps=(Gap(node.reason, instructions=True, removes=True),)), None
    text = raw.decode(errors="replace")
    node = Node(path, Kind.INSTRUCTION, Scope.PROJECT, State.SENT, _FOUND, Excerpt(text), size=len(raw))
    loses_text = size > len(raw) and not _is_blank_from(project, path, len(raw))
    if not trim(text) and not loses_text:
        return Graph(nodes=(withheld(node, Reason(Cause.EMPTY, f"{project.display_path(path)} is blank.")),)), None
    # What fits of a file may be blank. Codex then drops the file and charges nothing.
    share = _Share(path, size, len(raw) if trim(text) else 0)
    if size == share.taken:
        return with_decoding_losses(project, node, raw), share
    problem = _limit_problem(project, share, above, limit, 1 + raw.count(b"\n", 0, share.taken))
    reason = Reason(Cause.OVER_BUDGET, problem.message, problem.fix, problem.place)
    node = node if share.taken else withheld(node, reason)
    node = node._replace(omissions=(Omission(problem.place.line or 1, None, reason),), lost_bytes=size - share.taken)
    graph = with_decoding_losses(project, node, raw[: share.taken])
    return combine([graph, Graph(problems=(problem,) if loses_text else ())]), share


def _is_blank_from(project: Project, path: str, offset: int) -> bool:
    try:
        return not trim(project.tree.read(path)[offset:].decode(errors="replace"))
    except Unreadable:
        return False


def _limit_problem(project: Project, cut: _Share, above: tuple[_Share, ...], limit: int, line: int) -> Problem:
    shown, lost = project.display_path(cut.path), counted(cut.size - cut.taken, "byte")
    what = f"Codex stops reading {shown} at line {line} and loses {lost}."
    if not cut.taken:
        what = f"Codex drops all of {shown} ({lost})."
    budget = f"the {limit:,} bytes that all files from the root down share"
    users = [f"{project.display_path(share.path)} uses {share.taken:,}" for share in above if share.taken]
    who = f"{_listed(users)} of {budget}." if users else f"The file is larger than {budget}."
    needed = cut.size + sum(share.size for share in above)
    files = f"these {len(above) + 1} files" if above else "it"
    fix = f"Cut {counted(needed - limit, 'byte')} from {files}, or raise {LIMIT_KEY} to {needed:,} or more."
    heaviest = max((*above, cut), key=lambda share: share.taken)
    shared = _shared_cause(project, heaviest, limit)
    return Problem(Code.CODEX_INSTRUCTION_LIMIT, Place(cut.path, line), f"{what} {who}", fix, shared=shared)


def _shared_cause(project: Project, heaviest: _Share, limit: int) -> SharedCause:
    shown = project.display_path(heaviest.path)
    message = (
        f"{shown} has {heaviest.size:,} bytes, and all instruction files from the root down share {limit:,}. "
        "Codex cuts or drops the text that comes after that."
    )
    return SharedCause(Place(heaviest.path), message, f"Shorten {shown}, or raise {LIMIT_KEY} in .codex/config.toml.")


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))
