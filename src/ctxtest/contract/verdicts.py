"""Judges an assertion in every scenario, and makes one verdict of the outcomes.

`budget` and `parity` are judged here, and the other kinds in `presence.py`.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations
from math import ceil

from ctxtest.agents.kit.adapter import MAIN_CONVERSATION, Moment
from ctxtest.contract.absence import Explainer
from ctxtest.contract.entries import Assertion, Compared, Expect
from ctxtest.contract.outcome import Outcome, Sighting, first_doubt, incomplete, refused
from ctxtest.contract.presence import Presence
from ctxtest.discovery.comparing import Delivery
from ctxtest.discovery.scenarios import (
    HEADLESS,
    Granted,
    Scenario,
    StartConditions,
    deciding,
    format_answers,
    open_scenario,
    under_each_answer,
)
from ctxtest.discovery.view import is_projects, project_bytes
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Gap, Kind, Node, Place, Reason, State
from ctxtest.results.states import Status
from ctxtest.wording import series

BYTES_A_TOKEN = 4


def agents_involved(assertion: Assertion, agent: str, targets: Sequence[str]) -> list[str]:
    """Return `agent`, and then the targets that the assertion compares it with."""
    if assertion.expect is not Expect.PARITY:
        return [agent]
    return [agent, *(other for other in targets if other != agent)]


def judge(
    project: Project, assertion: Assertion, agents: Sequence[str], conditions: StartConditions, explainer: Explainer
) -> Outcome:
    """Return the verdict for the first of `agents`. The others are those that it is compared with."""

    if assertion.expect is Expect.SUBAGENT:
        conditions = conditions._replace(moment=Moment(subagent=assertion.name))

    def evaluate(*scenarios: Scenario) -> Outcome:
        own = scenarios[0]
        if own.graph.refusal:
            return refused(_who(own), own.graph.refusal)
        match assertion.expect:
            case Expect.AVAILABLE | Expect.UNAVAILABLE | Expect.SKILL:
                return _judge_presence(assertion, own, explainer)
            case Expect.SUBAGENT:
                return _judge_subagent(assertion, own, conditions)
            case Expect.BUDGET:
                return _judge_budget(assertion, own)
            case Expect.PARITY:
                return _judge_parity(assertion, scenarios)

    return combine(under_each_answer(project, agents, conditions, evaluate))


def combine(outcomes: dict[Granted, Outcome]) -> Outcome:
    """Return the verdict that all scenarios agree on, or UNKNOWN with the answers that would settle it."""
    headless = outcomes[HEADLESS]
    assumptions = deciding({granted: outcome.status for granted, outcome in outcomes.items()})
    if not assumptions:
        return headless
    granted, other = next(item for item in outcomes.items() if item[1].status is not headless.status)
    yes = format_answers([assumption for assumption in assumptions if assumption in granted], True)
    no = format_answers(assumptions, False)
    worse = headless if other.status is Status.PASS or headless.status is Status.FAIL else other

    fix = f"Say which holds in the contract, such as assume: {{{yes}}}."
    if worse.fix and worse.cause in (Cause.NEEDS_TRUST, Cause.NEEDS_APPROVAL):
        fix = worse.fix  # The cause is the open answer itself, so the adapter's fix says how to give it.
    elif worse.fix:
        fix += f" To fix the cause: {worse.fix}"
    keys = [f"assume.{assumption}" for assumption in assumptions]
    return Outcome(
        Status.UNKNOWN,
        (f"This is {other.status} with {yes}, and {headless.status} with {no}.", *worse.sentences),
        fix,
        sightings=worse.sightings or other.sightings or headless.sightings,
        place=worse.place,
        settled_by=tuple(dict.fromkeys([*keys, *headless.settled_by, *other.settled_by])),
    )


def _judge_presence(assertion: Assertion, scenario: Scenario, explainer: Explainer) -> Outcome:
    """Return whether the subject is sent or kept out, as expected, and meets any further demands."""
    outcome = Presence(scenario, assertion).judge(explainer)
    if not assertion.has_demands:
        return outcome
    from ctxtest.contract.demands import judge_demands

    return judge_demands(scenario, assertion, outcome)


def _who(scenario: Scenario) -> str:
    """Return the agent, or its subagent, as the start of a sentence."""
    name = scenario.launch.moment.subagent
    return f"{scenario.agent.title}'s subagent {name}" if name else scenario.agent.title


def _judge_subagent(assertion: Assertion, started: Scenario, conditions: StartConditions) -> Outcome:
    """Return whether a subagent that can start is listed too. A built-in one has no file, and always is."""
    label = f"The subagent {assertion.name}"
    doubt = first_doubt((), (gap for gap in started.graph.gaps if gap.removes))
    if doubt:
        return incomplete(f"{label} may be listed and start", doubt)
    main_conditions = conditions._replace(moment=MAIN_CONVERSATION)
    main = open_scenario(started.project, started.agent.id, main_conditions, frozenset(started.launch.granted))
    named = [node for node in main.graph.nodes if node.kind is Kind.SUBAGENT and node.name == assertion.name]
    listed = tuple(Sighting(node) for node in named if node.state is State.SENT)
    if named and not listed:
        reason = named[0].reason
        return Outcome(Status.FAIL, (f"{label} is not listed.", reason.why), reason.fix, place=Place(named[0].path))
    return Outcome(Status.PASS, (f"{label} is listed and can start.",), sightings=listed)


def _judge_budget(assertion: Assertion, scenario: Scenario) -> Outcome:
    """Return whether the project's share of what is sent is within the assertion's limit."""
    project = scenario.project
    used = project_bytes(scenario)
    if assertion.max_bytes is not None:
        limit = assertion.max_bytes
        measure = f"The project sends {used:,} bytes, and the limit is {limit:,}"
    else:
        assert assertion.max_tokens is not None
        limit = assertion.max_tokens * BYTES_A_TOKEN
        estimate = f"{ceil(used / BYTES_A_TOKEN):,} tokens (an estimate: {used:,} bytes / {BYTES_A_TOKEN})"
        measure = f"The project sends {estimate}, and the limit is {assertion.max_tokens:,}"
    own = [node for node in scenario.graph.nodes if is_projects(project, node)]
    sent = [node for node in own if node.state is State.SENT and node.sent_bytes]
    sent.sort(key=lambda node: node.sent_bytes, reverse=True)
    sightings = tuple(map(Sighting, sent))

    if used <= limit:
        doubt = first_doubt(own, scenario.graph.gaps) or _may_pass_limit(own, limit - used)
        if doubt:
            return incomplete(measure, doubt, sightings)
        return Outcome(Status.PASS, (f"{measure}.",), sightings=sightings)
    doubt = first_doubt((), (gap for gap in scenario.graph.gaps if gap.removes))
    if doubt:
        return incomplete(measure, doubt, sightings)
    sizes = series([f"{project.display_path(node.path)} ({node.sent_bytes:,})" for node in sent])
    fix = f"Cut {used - limit:,} bytes from these files, or raise the limit."
    return Outcome(Status.FAIL, (f"{measure}.", f"The bytes are in {sizes}."), fix, sightings, Place(sent[0].path))


def _may_pass_limit(nodes: list[Node], spare_bytes: int) -> Reason | None:
    """Return the open question about the largest undocumented node, if such nodes could use more than is spare."""
    undocumented = [node for node in nodes if node.is_undocumented]
    if sum(node.sent_bytes for node in undocumented) <= spare_bytes:
        return None
    largest = max(undocumented, key=lambda node: node.sent_bytes)
    return largest.reason._replace(place=Place(largest.path))


def _judge_parity(assertion: Assertion, scenarios: tuple[Scenario, ...]) -> Outcome:
    """Return whether all the agents get the same project skills, or the same project instruction text."""
    if len(scenarios) < 2:
        sentence = f"There is no agent to compare {scenarios[0].agent.id} with."
        fix = "Name two or more agents under targets, or with --target."
        return Outcome(Status.UNKNOWN, (sentence,), fix, settled_by=("targets",))
    # In one order for all targets, their results read the same, and a report says it once.
    scenarios = tuple(sorted(scenarios, key=lambda scenario: scenario.agent.id))
    for scenario in scenarios:
        if scenario.graph.refusal:
            return refused(_who(scenario), scenario.graph.refusal)

    of_skills = assertion.of is Compared.SKILLS
    noun = "skills" if of_skills else "instruction text"
    lacks = list(_lacks(scenarios, of_skills))
    doubt = _parity_doubt(scenarios, of_skills)
    if doubt:
        seem = "seem" if of_skills else "seems"
        verb = "differ" if lacks else "agree"
        return incomplete(f"The project {noun} {seem} to {verb}", doubt)
    if not lacks:
        agents = series([scenario.agent.id for scenario in scenarios], len(scenarios))
        return Outcome(Status.PASS, (f"{agents} get the same project {noun}.",))
    return _parity_failure(lacks, of_skills)


def _parity_doubt(scenarios: tuple[Scenario, ...], of_skills: bool) -> Reason | None:
    """Return why we cannot know all the skills, or all the instructions, of one of the agents."""
    nodes: list[Node] = []
    gaps: list[Gap] = []
    for scenario in scenarios:
        own = (node for node in scenario.graph.nodes if is_projects(scenario.project, node))
        nodes += [node for node in own if (node.kind is Kind.SKILL) == of_skills]
        gaps += [gap for gap in scenario.graph.gaps if (gap.skills if of_skills else gap.instructions)]
    return first_doubt(nodes, gaps) or _undocumented_difference(scenarios, of_skills)


def _undocumented_difference(scenarios: tuple[Scenario, ...], of_skills: bool) -> Reason | None:
    """Return the open question about a node that would add something to what its agent surely gets."""
    for scenario in scenarios:
        own = [node for node in scenario.graph.nodes if is_projects(scenario.project, node)]
        sure = Delivery(scenario.project, own)
        for node in own:
            if not node.is_undocumented or node.is_mention or node.kind is Kind.SUBAGENT:
                continue
            if (node.kind is Kind.SKILL) != of_skills:
                continue
            adds_nothing = node.name in sure.skills if of_skills else sure.has_text_of(node)
            if not adds_nothing:
                return node.reason._replace(place=Place(node.path))
    return None


def _parity_failure(lacks: list[tuple[Scenario, Node]], of_skills: bool) -> Outcome:
    """Return a FAIL that lists what each agent lacks, and explains the first."""
    by_agent: dict[str, dict[str, None]] = {}
    for scenario, node in lacks:
        item = node.name if of_skills else scenario.project.display_path(node.path)
        by_agent.setdefault(scenario.agent.id, {})[item] = None
    by_items: dict[tuple[str, ...], list[str]] = {}
    for agent, items in by_agent.items():
        by_items.setdefault(tuple(sorted(items)), []).append(agent)
    sentences = []
    for lacked, agents in by_items.items():
        verb = "lacks" if len(agents) == 1 else "lack"
        what = series(lacked) if of_skills else f"text of {series(lacked)}"
        sentences.append(f"{series(agents, len(agents))} {verb} {what}.")
    scenario, first = lacks[0]
    reason = _why_lacking(scenario, first)
    sightings = tuple({node.path: Sighting(node) for _, node in lacks}.values())
    fix = reason.fix or "Give every agent the same files, through a link or an import."
    return Outcome(Status.FAIL, (*sentences, reason.why), fix, sightings, Place(first.path), cause=reason.cause)


def _lacks(scenarios: tuple[Scenario, ...], of_skills: bool) -> Iterator[tuple[Scenario, Node]]:
    """Yield each scenario with each node that another is sent and it is not."""
    project = scenarios[0].project
    deliveries = {}
    for scenario in scenarios:
        nodes = [node for node in scenario.graph.nodes if is_projects(project, node)]
        deliveries[scenario] = Delivery(project, nodes, scenario.agent.without_comments)
    for scenario, other in permutations(scenarios, 2):
        own, theirs = deliveries[scenario], deliveries[other]
        lacked = own.skills_lacked(theirs).values() if of_skills else own.instructions_lacked(theirs)
        yield from ((scenario, node) for node in lacked)


def _why_lacking(scenario: Scenario, wanted: Node) -> Reason:
    """Return why this agent does not get what another gets from `wanted`."""
    resolve = scenario.project.tree.resolve
    node = next((node for node in scenario.graph.nodes if resolve(node.path) == resolve(wanted.path)), None)
    if node is None:
        return scenario.adapter.why_unread(scenario.launch, wanted.path)
    if node.state is not State.SENT:
        return node.reason
    for omission in node.omissions:
        if node.lost_bytes and omission.reason.cause is Cause.OVER_BUDGET:
            return omission.reason
    if node.kind is Kind.SKILL:
        return Reason(Cause.NOT_LISTED, f"It knows that file as {node.name}.", "Give the skill its folder's name.")
    return node.reason
