"""Says where something that is not sent really is, why it does not arrive, and how to fix that."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctxtest.contract.outcome import Outcome, Sighting
from ctxtest.contract.patterns import some_matching_files
from ctxtest.contract.subjects import SkillName, Source, Subject, Text
from ctxtest.discovery.authored import authored_text
from ctxtest.discovery.scenarios import Scenario
from ctxtest.discovery.text import Span, find_text, nearest_text, places_in_prose, prose_files
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Cause, Kind, Node, Place, Reason, State
from ctxtest.results.states import Status
from ctxtest.wording import closest, located

MAX_NEAREST_MATCH_SEARCHES = 50


class Obstacle(NamedTuple):
    """A place that has the subject, and what keeps it from the agent."""

    place: Place
    reason: Reason
    node: Node | None


def format_sighting(project: Project, sighting: Sighting) -> str:
    """Return `path:line` for a sighting, with the real file where the path goes through a link."""
    path = sighting.node.path
    real = project.tree.resolve(path)
    shown = located(project.display_path(path), sighting.line)
    return shown if real == path else f"{shown} (a link to {project.display_path(real)})"


class Explainer:
    """Explains why subjects are absent. The search for a nearest match is costly, so only the first get one."""

    def __init__(self, searches: int = MAX_NEAREST_MATCH_SEARCHES) -> None:
        self.searches_left = searches

    def explain(self, scenario: Scenario, subject: Subject, nodes: Sequence[Node]) -> Outcome:
        """Return the FAIL for a subject that is not sent: where it is and what stops it, or its nearest match."""
        project = scenario.project
        if obstacle := next(obstacles(scenario, subject, nodes), None):
            place, reason, node = obstacle
            sentences = (f"{subject.label} is at {located(project.display_path(place.path), place.line)}.", reason.why)
            fix = reason.fix or f"Move it to a file that {scenario.agent.title} loads."
            if reason.cause is Cause.NEEDS_TOUCH:
                fix = f"Name such a file under `touching`. {fix}"
            sightings = (Sighting(node, place.line),) if node else ()
            return Outcome(Status.FAIL, sentences, fix, sightings, place, cause=reason.cause)
        sentence = (
            f"{subject.label} was found neither in what {scenario.agent.title} reads nor elsewhere in the project."
        )
        if self.searches_left > 0 and (hint := _nearest(scenario, subject, nodes)):
            return Outcome(Status.FAIL, (sentence, hint), "Correct the assertion, or the file that changed.")
        return Outcome(Status.FAIL, (sentence,), _creation_fix(scenario, subject))


def obstacles(scenario: Scenario, subject: Subject, nodes: Sequence[Node]) -> Iterator[Obstacle]:
    """Yield each place that has the subject, with what keeps it from the agent.

    Files that the agent considered come first, then the rest of the project, nearest to the start folder first.
    """
    project = scenario.project
    considered = list(_considered(project, subject, nodes))
    yield from sorted(considered, key=lambda obstacle: obstacle.reason.cause in (Cause.DUPLICATE, Cause.NOT_LISTED))
    known = {project.tree.resolve(node.path) for node in nodes}
    places = [place for place in _elsewhere(project, subject) if project.tree.resolve(place.path) not in known]
    for place in sorted(places, key=lambda place: paths.relative(place.path, scenario.launch.cwd).count("/")):
        yield Obstacle(place, scenario.adapter.why_unread(scenario.launch, place.path), None)


def _considered(project: Project, subject: Subject, nodes: Sequence[Node]) -> Iterator[Obstacle]:
    """Yield the obstacles in the files that the agent considered."""
    for node in nodes:
        if isinstance(subject, Text):
            if span := find_text(project, subject.needle, authored_text(project, node.path)):
                yield Obstacle(Place(node.path, span.first_line), _what_stops(node, span), node)
        elif node.state is not State.SENT and subject.find(node):
            yield Obstacle(Place(node.path), node.reason, node)
        elif (
            isinstance(subject, SkillName)
            and node.kind is Kind.SKILL
            and subject.name in skill_names(project, node.path)
        ):
            yield Obstacle(Place(node.path), _renamed(node) if node.state is State.SENT else node.reason, node)


def _renamed(node: Node) -> Reason:
    fix = f"Write name: {node.name}, or rename the skill."
    return Reason(Cause.NOT_LISTED, f"It is listed under the name {node.name}.", fix)


def _what_stops(node: Node, span: Span) -> Reason:
    """Return why these lines of a file that the agent considered do not arrive."""
    if node.state not in (State.SENT, State.CONDITIONAL):
        return node.reason
    for first, last, reason in node.omissions:
        if first <= span.last_line and (last is None or span.first_line <= last):
            return reason
    return Reason(Cause.STRIPPED, "That part of the file is not sent as it is written.", "Move it into the main text.")


def _elsewhere(project: Project, subject: Subject) -> list[Place]:
    """Return some places in the project that have the subject, whether or not an agent looks there."""
    if isinstance(subject, Text):
        return places_in_prose(project, subject.needle)
    if isinstance(subject, Source):
        return [Place(path) for path in some_matching_files(project, subject.pattern)]
    assert isinstance(subject, SkillName)
    return [Place(path) for path in skill_files(project).get(subject.name, ())]


@cached
def skill_files(project: Project) -> dict[str, list[str]]:
    """Return the files that look like skills anywhere in the project, by each name that may have been meant."""
    found: dict[str, list[str]] = {}
    for path in prose_files(project):
        if paths.name_of(path).lower() == "skill.md" or paths.name_of(paths.parent(path)) in ("skills", "commands"):
            for name in skill_names(project, path):
                found.setdefault(name, []).append(path)
    return found


@cached
def skill_names(project: Project, path: str) -> set[str]:
    """Return the names that a skill file may be meant to have: its folder's or its own, and any that it declares."""
    stem = paths.name_of(path).rpartition(".")[0]
    head = authored_text(project, path).text[:2000].splitlines()
    declared = {line.removeprefix("name:").strip().strip("\"'") for line in head if line.startswith("name:")}
    return {paths.name_of(paths.parent(path)) if stem.lower() == "skill" else stem, *declared}


def similar_skill(scenario: Scenario, name: str, nodes: Sequence[Node]) -> str | None:
    """Return the name of a skill that `name` may be a misspelling of, or None."""
    return closest(name, [*skill_files(scenario.project), *(node.name for node in nodes if node.kind is Kind.SKILL)])


def searched_files(project: Project, nodes: Sequence[Node]) -> tuple[str, ...]:
    """Return the files to search for a nearest match: those that are sent, then the project's prose."""
    return tuple(dict.fromkeys([*(node.path for node in nodes if node.state is State.SENT), *prose_files(project)]))


def _nearest(scenario: Scenario, subject: Subject, nodes: Sequence[Node]) -> str | None:
    """Return a sentence that names the subject's nearest match, or None if nothing is near."""
    project = scenario.project
    if isinstance(subject, Text):
        if not isinstance(subject.needle, str):
            return None
        near = nearest_text(project, subject.needle, searched_files(project, nodes))
        if near is None:
            return None
        how = ", which differs only in case" if subject.needle.casefold() in near.text.casefold() else ""
        return f"The nearest match is at {located(project.display_path(near.place.path), near.place.line)}{how}."
    if isinstance(subject, SkillName):
        similar = similar_skill(scenario, subject.name, nodes)
    else:
        assert isinstance(subject, Source)
        similar = closest(subject.pattern.text, map(project.display_path, searched_files(project, nodes)[:2000]))
    return f"The nearest match is {similar}." if similar else None


def _creation_fix(scenario: Scenario, subject: Subject) -> str:
    """Return the fix for a subject that is nowhere in the project."""
    if isinstance(subject, SkillName):
        return f"Add {scenario.agent.skill_folders[0]}/{subject.name}/SKILL.md, or correct the assertion."
    if isinstance(subject, Source):
        return "Add the file, or correct the pattern. It is relative to the root."
    own = [node.path for node in scenario.graph.nodes if node.state is State.SENT and node.kind is Kind.INSTRUCTION]
    inside = [path for path in own if paths.is_inside(path, scenario.project.root)]
    destination = scenario.project.display_path(inside[0]) if inside else scenario.agent.instruction_file
    return f"Add the text to {destination}, or correct the assertion."
