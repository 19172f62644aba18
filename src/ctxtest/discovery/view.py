"""One list of nodes for people to look at: the headless scenario, with all that other answers or a touch would add."""

from ctxtest.discovery.scenarios import HEADLESS, Granted, Scenario, StartConditions, format_answers, under_each_answer
from ctxtest.files import paths
from ctxtest.files.project import Project, cached, cached_map
from ctxtest.graph import PROJECT_SCOPES, Assumption, Cause, Kind, Node, Reason, State

_WAITING = (Cause.NEEDS_TRUST, Cause.NEEDS_APPROVAL)
_ARRIVING = (State.SENT, State.CONDITIONAL, State.MANUAL)


NodesByAnswer = dict[Granted, list[Node]]


@cached
def viewed_nodes(project: Project, agent: str, conditions: StartConditions) -> list[Node]:
    """Return what is sent headless, then one node for each other file. What an answer would add is CONDITIONAL."""
    return view_of(nodes_by_answer(project, agent, conditions))


def nodes_by_answer(project: Project, agent: str, conditions: StartConditions) -> NodesByAnswer:
    """Return the nodes of the start and of all that a touch could add, under each mix of the unstated answers."""

    def nodes_of(scenario: Scenario) -> list[Node]:
        return [*scenario.graph.nodes, *scenario.later().nodes]

    return under_each_answer(project, [agent], conditions, nodes_of)


def view_of(by_answer: NodesByAnswer) -> list[Node]:
    """Return the view of these nodes. What it has of one file depends on that file's nodes alone."""
    by_granted = dict(by_answer)
    headless = by_granted.pop(HEADLESS)
    # An agent may send one file twice, so what is sent is kept as it is.
    sent = [node for node in headless if node.state is State.SENT]
    settled = {_identity(node) for node in sent}
    others: dict[tuple[str, bool, bool], Node] = {}
    for node in headless:
        known = others.get(_identity(node))
        if known is None or (node.state in _ARRIVING and known.state not in _ARRIVING):
            others[_identity(node)] = node
    for granted, nodes in by_granted.items():
        for node in nodes:
            known = others.get(_identity(node))
            if node.state in _ARRIVING and (known is None or known.state not in _ARRIVING):
                others[_identity(node)] = node._replace(state=State.CONDITIONAL, reason=_wait(known, sorted(granted)))
    return sent + [node for identity, node in others.items() if identity not in settled]


def _identity(node: Node) -> tuple[str, bool, bool]:
    return node.path, node.kind is Kind.SKILL, node.is_mention


def _wait(headless: Node | None, assumptions: list[Assumption]) -> Reason:
    """Return the reason for a node that loads only under `assumptions`: the adapter's own, if it says so."""
    if headless and headless.reason.cause in _WAITING:
        return headless.reason
    stated = format_answers(assumptions, True)
    cause = Cause.NEEDS_TRUST if Assumption.TRUST in assumptions else Cause.NEEDS_APPROVAL
    return Reason(cause, f"It loads only with {stated}.", f"State it in the contract: assume: {{{stated}}}.")


def is_projects(project: Project, node: Node) -> bool:
    """Return whether `node` belongs to the project, and not to a user, an administrator or a folder above."""
    return node.scope in PROJECT_SCOPES and paths.is_inside(node.path, project.root)


def project_bytes(scenario: Scenario) -> int:
    """Return how many bytes the project's own files send at the start."""
    return sum(cached_map(scenario.project, _project_bytes_of, scenario.graph.nodes))


def _project_bytes_of(project: Project, node: Node) -> int:
    return node.sent_bytes if node.state is State.SENT and is_projects(project, node) else 0


@cached
def is_personal(project: Project, path: str) -> bool:
    """Return whether a fresh clone lacks this file, a link on the way to it, or the target of this link."""
    if project.is_isolated:
        return False
    if not paths.is_inside(path, project.root):
        return True
    if not _is_entry_tracked(project, path) or not project.inventory.is_tracked(project.tree.resolve(path)):
        return True
    links = filter(project.tree.is_link, paths.upwards(path, project.root))
    return not all(_is_entry_tracked(project, link) for link in links)


def _is_entry_tracked(project: Project, path: str) -> bool:
    """Return whether Git tracks `path` itself, which for a link is not its target."""
    real_folder = project.tree.resolve(paths.parent(path))
    return project.inventory.is_tracked(paths.join(real_folder, paths.name_of(path)))
