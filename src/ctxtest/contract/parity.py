"""`parity`: do all targets get the same project skills, or the same project instruction text?"""

from collections.abc import Iterator
from itertools import permutations

from ctxtest.contract.absence import Explainer
from ctxtest.contract.model import Assertion
from ctxtest.contract.outcome import Outcome, Sighting, first_doubt, incomplete, refused
from ctxtest.discovery.comparing import Delivery
from ctxtest.discovery.scenarios import Scenario
from ctxtest.discovery.view import is_projects
from ctxtest.graph import Cause, Kind, Node, Place, Reason, State
from ctxtest.results.check import Status
from ctxtest.wording import series


def judge_parity(assertion: Assertion, explainer: Explainer, *scenarios: Scenario) -> Outcome:
    project, of_skills = scenarios[0].project, assertion.written["of"] == "skills"
    noun = "skills" if of_skills else "instruction text"
    if len(scenarios) < 2:
        fix = "Name two or more agents under targets, or with --target."
        return Outcome(
            Status.UNKNOWN,
            (f"There is no agent to compare {scenarios[0].agent.id} with.",),
            fix,
            settled_by=("targets",),
        )
    for scenario in scenarios:
        if scenario.graph.refusal:
            return refused(scenario.agent.title, scenario.graph.refusal)
    lacks = list(_lacks(scenarios, of_skills))
    nodes = (
        n for w in scenarios for n in w.graph.nodes if is_projects(project, n) and (n.kind is Kind.SKILL) == of_skills
    )
    gaps = (
        gap for scenario in scenarios for gap in scenario.graph.gaps if (gap.skills if of_skills else gap.instructions)
    )
    if doubt := first_doubt(nodes, gaps):
        return incomplete(f"The project {noun} seem{'s' * (not of_skills)} to {'differ' if lacks else 'agree'}", doubt)
    if not lacks:
        agents = series([scenario.agent.id for scenario in scenarios], most=len(scenarios))
        return Outcome(Status.PASS, (f"{agents} get the same project {noun}.",))
    lacks.sort(key=lambda lack: lack[0] is not scenarios[0])
    by_agent: dict[str, dict[str, None]] = {}
    for scenario, node in lacks:
        by_agent.setdefault(scenario.agent.id, {})[node.name if of_skills else project.display_path(node.path)] = None
    sentences = [
        f"{agent} lacks {'' if of_skills else 'text of '}{series(items)}." for agent, items in by_agent.items()
    ]
    reason = _why_lacking(*lacks[0])
    sightings = tuple(Sighting(node) for _, node in lacks)
    fix = reason.fix or "Give every agent the same files, through a link or an import."
    return Outcome(Status.FAIL, (*sentences, reason.why), fix, sightings, Place(lacks[0][1].path))


def _lacks(scenarios: tuple[Scenario, ...], of_skills: bool) -> Iterator[tuple[Scenario, Node]]:
    """Each scenario, with each node of another that it does not get."""
    project = scenarios[0].project
    deliveries = {
        w: Delivery(project, (node for node in w.graph.nodes if is_projects(project, node))) for w in scenarios
    }
    for scenario, other in permutations(scenarios, 2):
        own, theirs = deliveries[scenario], deliveries[other]
        if of_skills:
            yield from ((scenario, node) for name, node in theirs.skills.items() if name not in own.skills)
        else:
            yield from ((scenario, node) for node in theirs.instructions if not own.has_text_of(node))


def _why_lacking(scenario: Scenario, wanted: Node) -> Reason:
    resolve = scenario.project.tree.resolve
    for node in scenario.graph.nodes:
        if resolve(node.path) == resolve(wanted.path):
            if node.state is not State.SENT:
                return node.reason
            cuts = (reason for _, _, reason in node.omissions if node.lost_bytes and reason.cause is Cause.OVER_BUDGET)
            renamed = Reason(
                Cause.NOT_LISTED, f"It knows that file as {node.name}.", "Give the skill its folder's name."
            )
            return next(cuts, renamed if node.kind is Kind.SKILL else node.reason)
    return scenario.adapter.why_unread(scenario.launch, wanted.path)
