"""The faults of a context file itself, whichever agent loads it: it is damaged, is stray, or has dead links."""

from collections.abc import Iterable, Iterator

from ctxtest.analysis.damaged_files import damage, stand_in
from ctxtest.analysis.dead_links import dead_link_problems
from ctxtest.analysis.stray_context import is_apple_double, stray_problem
from ctxtest.files.project import Project, cached, cached_map
from ctxtest.findings import Code
from ctxtest.graph import Cause, Graph, Kind, Node, Place, Problem, State

_LOADING = (State.SENT, State.CONDITIONAL, State.MANUAL)
_WAITING = (Cause.NEEDS_TOUCH, Cause.NEEDS_TRUST, Cause.NEEDS_APPROVAL)
_REJECTED = (Cause.INVALID, Cause.GARBLED)
_NOT_SEARCHED_FOR = (Kind.IMPORT, Kind.CONFIG_TEXT)
_SYMPTOMS = (
    Code.SKIPPED_SKILL,
    Code.UNREADABLE_SKILL,
    Code.UNREADABLE_SURFACE,
    Code.RULE_ALWAYS_LOADS,
    Code.DEAD_RULE_PATTERN,
)
"""What an adapter says of a file that makes no sense to its agent."""


def with_file_faults(project: Project, graph: Graph, problems: Iterable[Problem]) -> Iterator[Problem]:
    """Yield the faults of the files in `graph`, and those of `problems` that are not mere symptoms of them."""
    faults: dict[str, Problem] = {}
    for path, fault, others in filter(None, cached_map(project, _problems_of_file, graph.nodes)):
        if fault:
            faults[path] = fault
        yield from others
    yield from faults.values()

    explained = _explained(graph, faults) if faults else set()
    for problem in problems:
        path = problem.place.path
        if explained and not explained.isdisjoint([(problem.code, problem.place), (problem.code, Place(path))]):
            continue
        if problem.code not in _SYMPTOMS:
            yield problem
        elif path not in faults:  # An adapter need not give a node to each file that it rejects.
            yield _cause_of(project, path) or problem


def _problems_of_file(project: Project, node: Node) -> tuple[str, Problem | None, list[Problem]] | None:
    """Return a node's path, its file's fault, and the problems of what it links to or attaches. None if all is well."""
    path, state, cause = node.path, node.state, node.reason.cause
    fault = _fault_of(project, path, node.kind, state, cause)
    others = list(dead_link_problems(project, path)) if _loads(state, cause) and not fault else []
    others += filter(None, (damage(project, attachment) for attachment in node.attachments))
    return (path, fault, others) if fault or others else None


@cached
def _fault_of(project: Project, path: str, kind: Kind, state: State, cause: Cause) -> Problem | None:
    """Return the problem of a stray or damaged file that the agent loads, or tries to."""
    is_candidate = _loads(state, cause) or (kind is Kind.SKILL and state is State.SHADOWED)
    if is_candidate and kind not in _NOT_SEARCHED_FOR:
        stray = stray_problem(project, path)
        if stray:
            return stray
    if _loads(state, cause) or cause in _REJECTED:
        return _cause_of(project, path)
    if cause is Cause.NOT_IMPORTED:  # A conflict is never why an import stays out, but ciphertext can be.
        return stand_in(project, path)
    return None


def _explained(graph: Graph, faults: dict[str, Problem]) -> set[tuple[Code, Place]]:
    """Return the code and place of each problem that one of `faults` causes, where that may be another file."""
    strays = {path for path, fault in faults.items() if fault.code is Code.STRAY_CONTEXT}
    explained: set[tuple[Code, Place]] = set()
    for node in graph.nodes:
        if node.reason.cause is Cause.SHADOWED and node.reason.place:
            rivals = {node.path, node.reason.place.path}
            if not strays.isdisjoint(rivals):
                explained.update((Code.SHADOWED_SKILL, Place(path)) for path in rivals)
        if node.path in faults and node.imported_by and not _loads(node.state, node.reason.cause):
            explained.add((Code.UNEXPANDED_IMPORT, node.imported_by))
    return explained


def _loads(state: State, cause: Cause) -> bool:
    """Return whether the agent loads such a node, at once or after a touch or an answer."""
    return state in _LOADING or cause in _WAITING


def _cause_of(project: Project, path: str) -> Problem | None:
    """Return the fault for which an agent rejects the file at `path`, if the file should not be as it is."""
    return stray_problem(project, path) if is_apple_double(path) else damage(project, path)
