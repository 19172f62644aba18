"""`why`: whether a text, a file or a skill reaches each agent, and by which way or against which obstacle."""

from collections.abc import Iterator, Sequence
from itertools import islice

from ctxtest.agents.kit.adapter import MAIN_CONVERSATION
from ctxtest.analysis.elsewhere import find_elsewhere
from ctxtest.analysis.generated_advice import outcome_at_source
from ctxtest.analysis.letter_case import other_disk_remark
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.analysis.subagent_remark import subagent_remark
from ctxtest.contract.absence import Explainer, obstacles, searched_files
from ctxtest.contract.entries import Assertion, Expect
from ctxtest.contract.outcome import Outcome
from ctxtest.contract.patterns import literal_pattern
from ctxtest.contract.subjects import Source, Subject, Text, subject_of
from ctxtest.contract.verdicts import judge
from ctxtest.discovery.scenarios import Scenario, open_scenario
from ctxtest.discovery.text import nearest_text
from ctxtest.discovery.view import viewed_nodes
from ctxtest.files.other_disk import on_other_disk
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Node, State
from ctxtest.results.states import CONDITIONAL, LISTED, SENT, Status
from ctxtest.results.why import Explanation, Step, Why
from ctxtest.wording import located

MAX_LOSSES = 10
MAX_OBSTACLES = 100


def explain(resolved: ResolvedRequest, kind: str, subject: str) -> Why:
    """Return whether and why `subject` reaches each target.

    `kind` is text, skill, or file, for which `subject` is an absolute path.
    """
    project, conditions = resolved.project, resolved.own_conditions
    question = _question(project, kind, subject)
    looked_for = subject_of(project, question)
    explanations = []
    nearest = None
    for agent in resolved.targets:
        nodes = viewed_nodes(project, agent, conditions)
        outcome = judge(project, question, [agent], conditions, Explainer())
        scenario = open_scenario(project, agent, conditions)
        outcome = _with_other_places(scenario, nodes, looked_for, outcome)
        if project.tree.case_has_mattered(project.root):
            there = judge(on_other_disk(project), question, [agent], conditions, Explainer(searches=0)).status
            outcome = outcome._replace(sentences=outcome.sentences + other_disk_remark(project, outcome.status, there))
        if outcome.status is Status.PASS and conditions.moment == MAIN_CONVERSATION:
            outcome = outcome._replace(sentences=outcome.sentences + subagent_remark(scenario, question, conditions))
        if resolved.contract is None:
            outcome = _with_advice_on_files(outcome)
        explanations.append(_explanation(scenario, nodes, looked_for, outcome, is_skill=kind == "skill"))
        is_nowhere = outcome.status is Status.FAIL and outcome.place is None
        if nearest is None and is_nowhere and isinstance(looked_for, Text) and isinstance(looked_for.needle, str):
            nearest = nearest_text(project, looked_for.needle, searched_files(project, nodes))
    near = Step(project.display_path(nearest.place.path), nearest.place.line, nearest.text) if nearest else None
    return Why(
        project_root=project.root,
        cwd=project.display_path(resolved.directory),
        subagent=resolved.request.moment.subagent,
        compacted=resolved.request.moment.compacted,
        kind=kind,
        subject=question.source.text if question.source else subject,
        targets=tuple(explanations),
        nearest_match=near,
    )


def _with_other_places(scenario: Scenario, nodes: Sequence[Node], subject: Subject, outcome: Outcome) -> Outcome:
    """Return `outcome`, explained anew if the subject is nowhere in the project and lies in a place around it."""
    if outcome.status is not Status.FAIL or outcome.place:
        return outcome
    obstacle = find_elsewhere(scenario, subject, nodes)
    if obstacle is None:
        return outcome
    place, reason, _ = obstacle
    where = f"{subject.label} is at {located(scenario.project.display_path(place.path), place.line)}."
    return Outcome(Status.FAIL, (where, reason.why), reason.fix, place=place, cause=reason.cause)


def _with_advice_on_files(outcome: Outcome) -> Outcome:
    """Return `outcome` with the file's own fix in place of one about `touching`, which is a key of a contract."""
    if "touching" in outcome.settled_by and outcome.sightings:
        return outcome._replace(fix=outcome.sightings[0].node.reason.fix)
    return outcome


def _question(project: Project, kind: str, subject: str) -> Assertion:
    """Return the assertion that `subject` is available."""
    if kind == "text":
        return Assertion("why", Expect.AVAILABLE, contains=subject)
    if kind == "skill":
        return Assertion("why", Expect.AVAILABLE, name=subject)
    return Assertion("why", Expect.AVAILABLE, source=literal_pattern(project, subject))


def _explanation(
    scenario: Scenario, nodes: Sequence[Node], subject: Subject, outcome: Outcome, *, is_skill: bool
) -> Explanation:
    chain: list[Step] = []
    if outcome.sightings:
        node, line = outcome.sightings[0]
        chain = list(_chain(scenario.project, nodes, node, line))
    losses = islice(_losses(scenario, nodes, subject, outcome), MAX_LOSSES)
    # The fix for something that is nowhere speaks of the assertion, and here there is none.
    has_fix = outcome.place or outcome.sightings or outcome.status is Status.UNKNOWN
    return Explanation(
        target=scenario.agent.id,
        status=outcome.status,
        explanation=" ".join(outcome.sentences),
        fix=outcome_at_source(scenario.project, outcome).fix if has_fix else None,
        chain=tuple(reversed(chain)),
        losses=tuple(losses),
        state=_state(outcome, is_skill=is_skill),
    )


def _state(outcome: Outcome, *, is_skill: bool) -> str:
    """Return the verdict in the words that the other commands use for a state."""
    arrived = LISTED if is_skill else SENT
    if outcome.status is Status.PASS:
        return arrived
    if outcome.status is Status.FAIL:
        return f"not {arrived}"
    return CONDITIONAL if outcome.settled_by else "unknown"


def _losses(scenario: Scenario, nodes: Sequence[Node], subject: Subject, outcome: Outcome) -> Iterator[Step]:
    """Yield the parts of a sent file that do not arrive, then the other places whose copy of the subject does not."""
    project = scenario.project
    cited = set()
    if outcome.place:
        cited.add(project.tree.resolve(outcome.place.path))
    if outcome.sightings:
        found = outcome.sightings[0].node
        cited.add(project.tree.resolve(found.path))
        if isinstance(subject, Source) and found.state is State.SENT:
            for omission in found.omissions:
                if omission.reason.cause is not Cause.EMPTY:
                    yield Step(project.display_path(found.path), omission.first_line, omission.reason.why)
    for place, reason, node in islice(obstacles(scenario, subject, nodes), MAX_OBSTACLES):
        arrives = node and node.state is State.SENT and subject.find(node)
        if not arrives and project.tree.resolve(place.path) not in cited:
            yield Step(project.display_path(place.path), place.line, reason.why)


def _chain(project: Project, nodes: Sequence[Node], node: Node | None, line: int | None) -> Iterator[Step]:
    """Yield the steps from `node` back through its importers, to the file that the agent finds by itself."""
    by_path = {each.path: each for each in reversed(nodes)}
    seen = set()
    while node and node.path not in seen:
        seen.add(node.path)
        yield Step(project.display_path(node.path), line, node.reason.why)
        importer, cause = node.imported_by, node.reason.place
        if cause and cause.path not in (node.path, importer and importer.path):
            yield Step(project.display_path(cause.path), cause.line, "This decides it.")
        if importer is None:
            return
        node, line = by_path.get(importer.path), importer.line
