"""What the agents get in one start folder, and how they differ, as the report tells it."""

from collections.abc import Sequence

from ctxtest.discovery.comparing import Delivery
from ctxtest.discovery.scenarios import StartConditions, open_scenario, under_each_answer
from ctxtest.discovery.view import project_bytes, viewed_nodes
from ctxtest.files.project import Project
from ctxtest.graph import Kind, Node, State
from ctxtest.results.check import Completeness, Difference, Finding, Inspection, Runtime, Skill, Surface
from ctxtest.results.states import Disposition


def disposition(node: Node) -> Disposition:
    """Return a report's word for the state of `node`. Skills and other sources have different words."""
    is_skill = node.kind is Kind.SKILL
    if node.state is State.SENT:
        return Disposition.AVAILABLE if is_skill else Disposition.APPLIED
    if node.state in (State.CONDITIONAL, State.MANUAL) and not is_skill:
        return Disposition.AVAILABLE
    return Disposition(node.state.value)


def short_hash(text: str) -> str:
    """Return twelve hexadecimal digits that stand for `text`."""
    from hashlib import sha256  # It loads OpenSSL, and a report for people shows no hash.

    return sha256(text.encode(errors="replace")).hexdigest()[:12]


def fingerprint(node: Node) -> str | None:
    """Return a hash of the text that `node` sends, or None if it sends none."""
    return short_hash(node.text.text) if node.text.text else None


def cut_line(node: Node) -> int | None:
    """Return the line at which a size limit cuts `node`, or None."""
    if not node.lost_bytes:
        return None
    return next((omission.first_line for omission in node.omissions if omission.last_line is None), None)


def inspect(
    project: Project, agent: str, conditions: StartConditions, findings: tuple[Finding, ...], *, fingerprinted: bool
) -> Inspection:
    """Return all that one agent considers in one start folder."""
    scenario, nodes = open_scenario(project, agent, conditions), viewed_nodes(project, agent, conditions)
    graphs = under_each_answer(project, [agent], conditions, lambda scenario: scenario.graph).values()
    has_gaps = any(graph.gaps for graph in (*graphs, scenario.later()))
    has_unreadable = any(node.state is State.UNREADABLE or node.is_undocumented for node in nodes)
    runtimes = dict.fromkeys(runtime for graph in graphs for runtime in graph.runtimes)
    sources = [node for node in nodes if node.kind is not Kind.SKILL]
    return Inspection(
        target=agent,
        checked_version=scenario.agent.checked_version,
        basis=scenario.agent.basis,
        completeness=Completeness.PARTIAL if has_gaps or has_unreadable else Completeness.COMPLETE,
        surfaces=tuple(_surface(project, node, order, fingerprinted) for order, node in enumerate(sources)),
        skills=tuple(_skill(project, node) for node in nodes if node.kind is Kind.SKILL),
        findings=findings,
        project_bytes=project_bytes(scenario),
        budgets=scenario.graph.budgets,
        configs=tuple(dict.fromkeys(project.display_path(path) for graph in graphs for path in graph.configs)),
        runtimes=tuple(Runtime(label, project.display_path(place.path), place.line) for label, place in runtimes),
        notes=scenario.graph.notes,
        refusal=scenario.graph.refusal.why if scenario.graph.refusal else None,
    )


def _surface(project: Project, node: Node, order: int, fingerprinted: bool) -> Surface:
    return Surface(
        path=project.display_path(node.path),
        kind=node.kind,
        scope=node.scope,
        disposition=disposition(node),
        reason=node.reason.why,
        cause=node.reason.cause,
        fix=node.reason.fix,
        name=node.name or None,
        order=order if node.state is State.SENT else None,
        bytes=node.sent_bytes if node.state in (State.SENT, State.CONDITIONAL) else None,
        lost_bytes=node.lost_bytes or None,
        cut_line=cut_line(node),
        fingerprint=fingerprint(node) if fingerprinted else None,
        imported_by=project.display_path(node.imported_by.path) if node.imported_by else None,
    )


def _skill(project: Project, node: Node) -> Skill:
    reason = node.reason
    return Skill(
        node.name,
        project.display_path(node.path),
        node.scope,
        disposition(node),
        reason.why,
        reason.cause,
        reason.fix,
        node.aliases,
    )


def differences(project: Project, agents: Sequence[str], conditions: StartConditions) -> tuple[Difference, ...]:
    """Return the sources, then the skills, that some of `agents` get in a start folder and others do not."""
    deliveries = {}
    for agent in agents:
        scenario = open_scenario(project, agent, conditions)
        deliveries[agent] = Delivery(project, scenario.graph.nodes, scenario.agent.without_comments)
    surfaces: dict[str, Difference] = {}
    skills: dict[str, Difference] = {}
    for delivery in deliveries.values():
        texts_lacked = {agent: set(deliveries[agent].instructions_lacked(delivery)) for agent in agents}
        skills_lacked = {agent: deliveries[agent].skills_lacked(delivery) for agent in agents}
        for node in delivery.instructions:
            present = tuple(agent for agent in agents if node not in texts_lacked[agent])
            missing = tuple(agent for agent in agents if agent not in present)
            if missing:
                shown = project.display_path(node.path)
                surfaces.setdefault(shown, Difference("surface", shown, node.scope, present, missing))
        for name, node in delivery.skills.items():
            present = tuple(agent for agent in agents if name not in skills_lacked[agent])
            missing = tuple(agent for agent in agents if agent not in present)
            if missing:
                skills.setdefault(name, Difference("skill", name, node.scope, present, missing))
    return (*sorted(surfaces.values()), *sorted(skills.values()))
