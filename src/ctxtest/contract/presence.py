"""`available`, `skill` and `unavailable`: is the subject sent, conditional or absent?"""

from collections.abc import Sequence

from ctxtest.contract.absence import Explainer, format_sighting
from ctxtest.contract.entries import Assertion
from ctxtest.contract.false_passes import further_context_folders, left_out_folders
from ctxtest.contract.outcome import Outcome, Sighting, first_doubt, incomplete
from ctxtest.contract.subjects import Text, subject_of
from ctxtest.discovery.scenarios import Scenario
from ctxtest.discovery.text import garbled_doubt
from ctxtest.files import paths
from ctxtest.graph import Cause, Kind, Node, Place, State
from ctxtest.results.states import Status
from ctxtest.wording import series


class Presence:
    """One assertion of presence or absence, in one scenario."""

    def __init__(self, scenario: Scenario, assertion: Assertion) -> None:
        self._scenario, self._project, self._assertion = scenario, scenario.project, assertion
        self._subject = subject_of(scenario.project, assertion)
        self._is_guard = assertion.is_guard
        self._manual = assertion.manual
        self._manual_if_counted = (State.MANUAL,) if assertion.manual else ()

    def judge(self, explainer: Explainer) -> Outcome:
        """Return the verdict. It is UNKNOWN where the subject is conditional, or may be in what we cannot read."""
        graph, subject = self._scenario.graph, self._subject
        sent = self._find(graph.nodes, State.SENT, *self._manual_if_counted)
        if sent:
            verdict = self._leak(sent) if self._is_guard else self._arrival(sent)
            return self._unless_removed(sent) or verdict
        later = self._scenario.later_with_ignored(further_context_folders(self._scenario, self._assertion))
        nodes = (*graph.nodes, *later.nodes)
        if outcome := self._conditional(nodes):
            return outcome
        unreadable = (node for node in nodes if node.state is State.UNREADABLE and subject.may_be_in(node))
        if doubt := first_doubt(unreadable, filter(subject.may_be_behind, (*graph.gaps, *later.gaps))):
            return incomplete(f"{subject.label} was not found", doubt)
        absent = self._kept_out(nodes) if self._is_guard else explainer.explain(self._scenario, subject, nodes)
        if absent.status is Status.UNKNOWN or absent.sightings:  # With sightings, a modelled cause explains it.
            return absent
        from ctxtest.contract.unknown_channels import unknown_channel

        return unknown_channel(self._scenario, subject, nodes) or absent

    def _find(self, nodes: Sequence[Node], *states: State) -> tuple[Sighting, ...]:
        return tuple(filter(None, (self._subject.find(node) for node in nodes if node.state in states)))

    def _format(self, sighting: Sighting) -> str:
        return format_sighting(self._project, sighting)

    def _unless_removed(self, sent: tuple[Sighting, ...]) -> Outcome | None:
        """Return UNKNOWN if something that we cannot read could take away all that seems to be sent."""
        for gap in self._scenario.graph.gaps:
            covers_all = all(gap.skills if each.node.kind is Kind.SKILL else gap.instructions for each in sent)
            if gap.removes and covers_all:
                opening = f"{self._subject.label} seems to be sent from {self._format(sent[0])}"
                return incomplete(opening, gap.reason, sent)
        return None

    def _arrival(self, sent: tuple[Sighting, ...]) -> Outcome:
        """Return the PASS for a subject that is expected and sent."""
        node = sent[0].node
        if node.state is State.MANUAL:
            verb = "can be invoked by hand,"
        elif node.kind is Kind.SKILL and not isinstance(self._subject, Text):
            verb = "is listed"
        else:
            verb = "is sent"
        sentences = [f"{self._subject.label} {verb} from {self._format(sent[0])}."]
        if node.lost_bytes and not isinstance(self._subject, Text):
            sentences.append(f"{node.lost_bytes:,} bytes of {self._project.display_path(node.path)} are cut.")
        return Outcome(Status.PASS, tuple(sentences), sightings=sent)

    def _leak(self, sent: tuple[Sighting, ...]) -> Outcome:
        """Return the FAIL for a guard whose subject is sent."""
        node, line = sent[0]
        places = series(dict.fromkeys(map(self._format, sent)))
        place = node.imported_by or Place(node.path, line)
        shown = self._project.display_path(place.path)
        if node.imported_by:
            fix = f"Remove the import at {shown}:{place.line}."
        elif link := next(filter(self._project.tree.is_link, paths.upwards(node.path, self._project.root)), None):
            fix = f"Remove the link {self._project.display_path(link)}, or point it elsewhere."
        elif isinstance(self._subject, Text):
            fix = f"Take the text out of {shown}."
        else:
            fix = f"Move {shown} to where {self._scenario.agent.title} does not look, or rename it."
        return Outcome(
            Status.FAIL, (f"{self._subject.label} is sent from {places}.", node.reason.why), fix, sent, place
        )

    def _conditional(self, nodes: Sequence[Node]) -> Outcome | None:
        """Return UNKNOWN if the subject arrives only after a read, or when a skill or a subagent is invoked."""
        label = self._subject.label
        # A manual skill that counts, and was not found at the start, waits for a touch too.
        if waiting := self._find(nodes, State.CONDITIONAL, *self._manual_if_counted):
            reason = waiting[0].node.reason
            sentence = f"{label} is at {self._format(waiting[0])}, which is conditional."
            if reason.cause is not Cause.NEEDS_TOUCH and waiting[0].node in self._scenario.graph.nodes:
                return self._unknown(sentence, waiting, reason.fix or "Remove the condition.")  # No key settles chance.
            fix = "List the files that the task reads under touching, or write touching: [] for none."
            return self._unknown(sentence, waiting, fix, "touching")
        by_hand = self._find(nodes, State.MANUAL) if self._manual is None else ()
        if by_hand:
            fix = "Add manual: true to the assertion to count such a skill, or manual: false not to."
            return self._unknown(f"{label} is at {self._format(by_hand[0])}, for people only.", by_hand, fix, "manual")
        states = (State.SENT, State.CONDITIONAL, *self._manual_if_counted)
        if bodies := self._in_bodies(nodes, *states):
            node, line = bodies[0]
            where = "at" if line else "attached to"
            sentence = f"{label} is {where} {self._format(bodies[0])}, which is sent whenever {node.name} is invoked."
            fix = f"Take it out of that {node.kind}, or keep the model from invoking it."
            return Outcome(Status.UNKNOWN, (sentence,), fix, tuple(bodies), Place(node.path, line))
        return None

    def _unknown(self, sentence: str, sightings: tuple[Sighting, ...], fix: str, *keys: str) -> Outcome:
        node, line = sightings[0]
        return Outcome(Status.UNKNOWN, (sentence, node.reason.why), fix, sightings, Place(node.path, line), keys)

    def _in_bodies(self, nodes: Sequence[Node], *states: State) -> list[Sighting]:
        """Return, for a guard, the skills and subagents that send the subject when they are invoked."""
        invocable = (node for node in nodes if self._is_guard and node.body.text and node.state in states)
        return list(filter(None, map(self._subject.find_on_invoking, invocable)))

    def _kept_out(self, nodes: Sequence[Node]) -> Outcome:
        """Return the verdict for a guard whose subject was not found: PASS, unless the search could have missed it."""
        if folder := next(filter(self._project.tree.is_folder, self._scenario.launch.touching), None):
            shown = self._project.display_path(folder)
            sentence = f"touching names the folder {shown}, and agents load context as they read files."
            return Outcome(Status.UNKNOWN, (sentence,), "Name a file in it instead.", settled_by=("touching",))
        if isinstance(self._subject, Text):
            states = [State.SENT, State.CONDITIONAL]
            if self._manual is not False:
                states.append(State.MANUAL)
            delivered = (node for node in nodes if node.state in states)
            if doubt := garbled_doubt(self._project, self._subject.needle, delivered):
                return incomplete("The text was not found", doubt)
        sentences = [f"{self._subject.label} is not sent."]
        if by_hand := self._in_bodies(nodes, State.MANUAL):
            sentences.append(f"A person can still send it, by invoking {by_hand[0].node.name}.")
        if left_out := left_out_folders(self._scenario, self._assertion):
            sentences.append(f"Folders that Git ignores were not searched: {series(left_out)}.")
        return Outcome(Status.PASS, tuple(sentences))
