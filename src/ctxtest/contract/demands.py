"""`every`, `whole` and `once`: what an assertion demands of a subject that is sent."""

from collections.abc import Iterable, Sequence

from ctxtest.contract.absence import Explainer, format_sighting
from ctxtest.contract.entries import Assertion
from ctxtest.contract.false_passes import further_context_folders
from ctxtest.contract.matching_files import MAX_FOLDERS, all_matching_files
from ctxtest.contract.outcome import Outcome, Sighting, first_doubt, incomplete, worst
from ctxtest.contract.patterns import PathPattern, literal_pattern
from ctxtest.contract.presence import Presence
from ctxtest.contract.subjects import Source, Text, subject_of
from ctxtest.discovery.scenarios import Scenario
from ctxtest.discovery.text import garbled_doubt, is_repeated
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Place, Reason, State
from ctxtest.results.states import Status
from ctxtest.wording import count, series

_SIZE_LIMITS = (Cause.OVER_BUDGET, Cause.TOO_LARGE)


def judge_demands(scenario: Scenario, assertion: Assertion, arrival: Outcome) -> Outcome:
    """Return `arrival`, the verdict on whether the subject is sent, or a worse one if a demand is not met."""
    if arrival.status is Status.FAIL:
        return arrival
    demands = _Demands(scenario, assertion)
    objections = []
    if assertion.every and assertion.source:
        objections.append(demands.every(assertion.source))
    if assertion.whole:
        objections.append(demands.whole())
    if assertion.once:
        objections.append(demands.once())
    return worst([arrival, *filter(None, objections)])


class _Demands:
    """The demands of one assertion in one scenario. Each method returns its objection, or None if it has none."""

    def __init__(self, scenario: Scenario, assertion: Assertion) -> None:
        self._scenario = scenario
        self._project = scenario.project
        self._assertion = assertion
        self._subject = subject_of(scenario.project, assertion)
        states = (State.SENT, State.MANUAL) if assertion.manual else (State.SENT,)
        self._delivered = [node for node in scenario.graph.nodes if node.state in states]
        self._sent = self._find(self._delivered)

    def every(self, pattern: PathPattern) -> Outcome | None:
        """Return why a file that `pattern` matches is not sent, or may not be."""
        project = self._project
        files = all_matching_files(project, pattern)
        if files is None:
            sentence = f"The search for all that {pattern.text} matches stopped after {MAX_FOLDERS:,} folders."
            return Outcome(Status.UNKNOWN, (sentence,), "Narrow the pattern.", settled_by=("source",))
        sent = self._real_paths(node for node in self._delivered if not node.is_mention)
        unsent = [path for path in files if project.tree.resolve(path) not in sent]
        if not unsent:
            # Otherwise a file that a config may take away would hide behind one that it cannot.
            return self._doubt_of_removal()
        may_arrive = self._real_paths(node for node in self._with_later() if self._may_arrive(node))
        lost = [path for path in unsent if project.tree.resolve(path) not in may_arrive]
        first = self._assertion._replace(source=literal_pattern(project, (lost or unsent)[0]))
        outcome = Presence(self._scenario, first).judge(Explainer(searches=0))
        names = series([project.display_path(path) for path in lost or unsent])
        verb = "does not get" if outcome.status is Status.FAIL else "may not get"
        title = self._scenario.agent.title
        opening = f"{pattern.text} matches {count(len(files), 'file')}, and {title} {verb} {names}."
        return outcome._replace(sentences=(opening, *outcome.sentences))

    def whole(self) -> Outcome | None:
        """Return why a file or a description that has the subject is cut, or may be."""
        graph = self._scenario.graph
        dropped = self._find(node for node in graph.nodes if node.reason.cause in _SIZE_LIMITS)
        intact = self._real_paths(sighting.node for sighting in self._sent if not _cut_reason(sighting.node))
        for sighting in (*self._sent, *dropped):
            reason = _cut_reason(sighting.node)
            if reason and self._project.tree.resolve(sighting.node.path) not in intact:
                return self._cut(sighting.node, reason)
        if not self._sent or not graph.budgets:
            return None
        # What we cannot read may use up the room that the subject needs.
        kinds = {sighting.node.kind is Kind.SKILL for sighting in self._sent}
        rivals = (node for node in graph.nodes if (node.kind is Kind.SKILL) in kinds)
        gaps = (gap for gap in graph.gaps if any(_covers(gap, sighting.node) for sighting in self._sent))
        doubt = first_doubt(rivals, gaps)
        return incomplete("Nothing seems to be cut", doubt, self._sent) if doubt else None

    def once(self) -> Outcome | None:
        """Return why the subject is sent more than once, or may be."""
        subject = self._subject
        if not self._sent:
            return None
        if repeated := self._repeated(self._sent):
            sentence = f"{subject.label} is sent more than once, from {self._places(repeated)}."
            node, line = repeated[-1]
            place = node.imported_by or Place(node.path, line)
            return Outcome(Status.FAIL, (sentence, node.reason.why), "Keep one copy or one import.", repeated, place)
        nodes = self._with_later()
        waiting = self._find(node for node in nodes if node.state is State.CONDITIONAL)
        repeated = self._repeated((*self._sent, *waiting))
        if again := [sighting for sighting in repeated if sighting.node.state is State.CONDITIONAL]:
            node, line = again[0]
            sentences = (f"{subject.label} may be sent again, from {self._places(again)}.", node.reason.why)
            fix = "Keep one copy, or list the files that the task reads under touching."
            return Outcome(Status.UNKNOWN, sentences, fix, repeated, Place(node.path, line), ("touching",))
        gaps = filter(subject.may_be_behind, (*self._scenario.graph.gaps, *self._later().gaps))
        unreadable = (node for node in nodes if node.state is State.UNREADABLE and subject.may_be_in(node))
        doubt = first_doubt(unreadable, gaps)
        if doubt is None and isinstance(subject, Text):
            delivered = (node for node in nodes if node.state in (State.SENT, State.CONDITIONAL))
            doubt = garbled_doubt(self._project, subject.needle, (node for node in delivered if not subject.find(node)))
        return incomplete(f"{subject.label} seems to be sent once", doubt, self._sent) if doubt else None

    def _find(self, nodes: Iterable[Node]) -> tuple[Sighting, ...]:
        return tuple(filter(None, map(self._subject.find, nodes)))

    def _real_paths(self, nodes: Iterable[Node]) -> set[str]:
        return {self._project.tree.resolve(node.path) for node in nodes}

    def _places(self, sightings: Sequence[Sighting]) -> str:
        return series(dict.fromkeys(format_sighting(self._project, sighting) for sighting in sightings))

    def _later(self) -> Graph:
        return self._scenario.later_with_ignored(further_context_folders(self._scenario, self._assertion))

    def _with_later(self) -> tuple[Node, ...]:
        """Return the nodes of the start, and those that a read could add."""
        return (*self._scenario.graph.nodes, *self._later().nodes)

    def _may_arrive(self, node: Node) -> bool:
        if node.state is State.MANUAL:
            return self._assertion.manual is not False
        return node.state in (State.CONDITIONAL, State.UNREADABLE) and not node.is_mention

    def _doubt_of_removal(self) -> Outcome | None:
        gaps = (gap for gap in self._scenario.graph.gaps if gap.removes)
        doubt = first_doubt((), (gap for gap in gaps if any(_covers(gap, each.node) for each in self._sent)))
        return incomplete("Every file seems to be sent", doubt, self._sent) if doubt else None

    def _cut(self, node: Node, reason: Reason) -> Outcome:
        """Return the FAIL for a node that is not whole."""
        shown = self._project.display_path(node.path)
        what = f"The description in {shown}" if node.kind in (Kind.SKILL, Kind.SUBAGENT) else shown
        amount = f": {node.lost_bytes:,} bytes are cut" if node.lost_bytes else ""
        sentences = (f"{what} is not sent whole{amount}.", reason.why)
        fix = reason.fix or "Shorten it."
        return Outcome(Status.FAIL, sentences, fix, (Sighting(node),), Place(node.path), cause=reason.cause)

    def _repeated(self, sightings: tuple[Sighting, ...]) -> tuple[Sighting, ...]:
        """Return the sightings that together send the subject more than once. Each file of a `source` counts apart."""
        subject = self._subject
        if isinstance(subject, Source):
            by_file: dict[str, list[Sighting]] = {}
            for sighting in sightings:
                by_file.setdefault(self._project.tree.resolve(sighting.node.path), []).append(sighting)
            return next((tuple(same) for same in by_file.values() if _is_one_sent_and_more(same)), ())
        if len(sightings) > 1:
            return sightings
        if isinstance(subject, Text) and is_repeated(self._project, subject.needle, sightings[0].node.text.text):
            return sightings
        return ()


def _is_one_sent_and_more(same: Sequence[Sighting]) -> bool:
    """Return whether a file that is sent has a further sighting. Those that are sent come first."""
    return len(same) > 1 and same[0].node.state is not State.CONDITIONAL


def _covers(gap: Gap, node: Node) -> bool:
    """Return whether a gap is about the kind of `node`."""
    return gap.skills if node.kind is Kind.SKILL else gap.instructions


def _cut_reason(node: Node) -> Reason | None:
    """Return why a limit or a setting takes text from `node`. What an agent always strips is not cut."""
    if node.state is not State.SENT and node.reason.cause in _SIZE_LIMITS:
        return node.reason
    for omission in node.omissions:
        if omission.reason.cause in (*_SIZE_LIMITS, Cause.EXCLUDED):
            return omission.reason
    return node.reason if node.lost_bytes else None
