"""One list of nodes for people to look at: the headless scenario, with all that other answers or a touch would add."""

from ctxtest.discovery.scenarios import HEADLESS, Scenario, StartConditions, format_answers, under_each_answer
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import PROJECT_SCOPES, Assumption, Cause, Kind, Node, Reason, State

_WAITING = (Cause.NEEDS_TRUST, Cause.NEEDS_APPROVAL)
_ARRIVING = (State.SENT, State.CONDITIONAL, State.MANUAL)


def viewed_nodes(project: Project, agent: str, conditions: StartConditions) -> list[Node]:
    def nodes_of(scenario: Scenario) -> list[Node]:
        return [*scenario.graph.nodes, *scenario.later().nodes]

    by_granted = under_each_answer(project, [agent], conditions, nodes_of)
    headless = by_granted.pop(HEADLESS)
    # An agent may send one file twice, so what is sent is kept as it is.
    sent = [node for node in headless if node.state is State.SENT]
    settled = {_identity(node) for node in sent}
    others: dict[tuple[str, bool, bool], Node] = {}
    for node in headless:
        known = others.get(_identity(node))
        if known is None or (node.state in _ARRIVING and known.state not in _ARRIVING):
            others[_identity(node)] = node
    for answers, nodes in by_granted.items():
        for node in nodes:
            known = others.get(_identity(node))
            if node.state in _ARRIVING and (known is None or known.state not in _ARRIVING):
                others[_identity(node)] = node._replace(state=State.CONDITIONAL, reason=_wait(known, sorted(answers)))
    return sent + [node for identity, node in others.items() if identity not in settled]


def _identity(node: Node) -> tuple[str, bool, bool]:
    return node.path, node.kind is Kind.SKILL, node.is_mention


def _wait(headless: Node | None, assumptions: list[Assumption]) -> Reason:
    if headless and headless.reason.cause in _WAITING:
        return headless.reason
    answers = format_answers(assumptions, True)
    cause = Cause.NEEDS_TRUST if Assumption.TRUST in assumptions else Cause.NEEDS_APPROVAL
    return Reason(cause, f"It loads only with {answers}.", f"State it in the contract: assume: {{{answers}}}.")


def is_projects(project: Project, node: Node) -> bool:
    return node.scope in PROJECT_SCOPES and paths.is_inside(node.path, project.root)


def project_bytes(scenario: Scenario) -> int:
    sent = (node for node in scenario.graph.nodes if node.state is State.SENT)
    return sum(node.sent_bytes for node in sent if is_projects(scenario.project, node))


@cached
def is_personal(project: Project, path: str) -> bool:
    """Whether a fresh clone lacks this file, or the target of this link."""
    if project.is_isolated:
        return False
    own = paths.join(project.tree.resolve(paths.parent(path)), paths.name_of(path))
    if not all(map(project.inventory.is_tracked, (own, project.tree.resolve(path)))):
        return True
    links = (folder for folder in paths.upwards(path, project.root) if project.tree.is_link(folder))
    return not paths.is_inside(path, project.root) or any(
        not project.inventory.is_tracked(paths.join(project.tree.resolve(paths.parent(link)), paths.name_of(link)))
        for link in links
    )
