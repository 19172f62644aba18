"""`why`: whether a text, a file or a skill reaches each agent, and by which way or against which obstacle."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from ctxtest.analysis.request import ResolvedRequest
from ctxtest.contract.absence import Explainer, obstacles, searched_files
from ctxtest.contract.model import Assertion, Expect
from ctxtest.contract.outcome import Outcome
from ctxtest.contract.patterns import PathPattern
from ctxtest.contract.subjects import Source, Subject, Text, subject_of
from ctxtest.contract.verdicts import judge
from ctxtest.discovery.scenarios import Scenario, open_scenario
from ctxtest.discovery.text import nearest_text
from ctxtest.discovery.view import viewed_nodes
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Node, State
from ctxtest.results.check import Status
from ctxtest.results.why import Explanation, Step, Why

MAX_LOSSES = 10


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
        explanations.append(_explanation(open_scenario(project, agent, conditions), nodes, looked_for, outcome))
        is_nowhere = outcome.status is Status.FAIL and outcome.place is None
        if nearest is None and is_nowhere and isinstance(looked_for, Text):
            nearest = nearest_text(project, looked_for.needle, searched_files(project, nodes))
    near = Step(project.display_path(nearest.place.path), nearest.place.line, nearest.text) if nearest else None
    return Why(
        project_root=project.root,
        cwd=project.display_path(resolved.directory),
        kind=kind,
        subject=question.source.text if question.source else subject,
        targets=tuple(explanations),
        nearest_match=near,
    )


def _question(project: Project, kind: str, subject: str) -> Assertion:
    """Return the assertion that `subject` is available."""
    if kind == "text":
        return Assertion("why", Expect.AVAILABLE, contains=subject)
    if kind == "skill":
        return Assertion("why", Expect.AVAILABLE, name=subject)
    return Assertion("why", Expect.AVAILABLE, source=_exactly(project, subject))


def _exactly(project: Project, path: str) -> PathPattern:
    route = re.sub(r"([*?\[\]\\ ])", r"\\\1", paths.relative(path, project.root))
    spelling = "**" if route == "." else route if route.startswith("../") else f"/{route}"
    return PathPattern(project.display_path(path), 0, (spelling,), is_literal=True)


def _explanation(scenario: Scenario, nodes: Sequence[Node], subject: Subject, outcome: Outcome) -> Explanation:
    project = scenario.project
    found = outcome.sightings[0] if outcome.sightings else None
    chain = tuple(_chain(project, nodes, found.node, found.line))[::-1] if found else ()
    cited = {project.tree.resolve(each.node.path) for each in outcome.sightings[:1]}
    cited |= {project.tree.resolve(outcome.place.path)} if outcome.place else set()
    losses = [
        Step(project.display_path(place.path), place.line, reason.why)
        for place, reason, node in islice(obstacles(scenario, subject, nodes), 100)
        if project.tree.resolve(place.path) not in cited
        and not (node and subject.find(node) and node.state is State.SENT)
    ]
    if found and isinstance(subject, Source) and found.node.state is State.SENT:
        parts = (each for each in found.node.omissions if each.reason.cause is not Cause.EMPTY)
        losses[:0] = (Step(project.display_path(found.node.path), each.first_line, each.reason.why) for each in parts)
    explanation = " ".join(outcome.sentences)
    # The fix for something that is nowhere speaks of the assertion, and here there is none.
    fix = outcome.fix if outcome.place or outcome.sightings or outcome.status is Status.UNKNOWN else None
    return Explanation(scenario.agent.id, outcome.status, explanation, fix, chain, tuple(losses[:MAX_LOSSES]))


def _chain(project: Project, nodes: Sequence[Node], node: Node | None, line: int | None) -> Iterator[Step]:
    """From `node` back to where its route starts."""
    by_path = {each.path: each for each in reversed(nodes)}
    seen = set()
    while node and node.path not in seen:
        seen.add(node.path)
        yield Step(project.display_path(node.path), line, node.reason.why)
        importer, cause = node.imported_by, node.reason.place
        if cause and cause.path not in (node.path, importer and importer.path):
            yield Step(project.display_path(cause.path), cause.line, "This decides it.")
        node, line = (by_path.get(importer.path), importer.line) if importer else (None, None)
