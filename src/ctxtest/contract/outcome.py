"""What an evaluator says about one assertion in one scenario."""

from collections.abc import Iterable
from typing import NamedTuple

from ctxtest.graph import Cause, Gap, Node, Place, Reason, State
from ctxtest.results.check import Status


class Sighting(NamedTuple):
    """A node that has an assertion's subject, and the line where it is a text."""

    node: Node
    line: int | None = None


class Outcome(NamedTuple):
    """A verdict, with its explanation and evidence."""

    status: Status
    sentences: tuple[str, ...]
    fix: str | None = None
    sightings: tuple[Sighting, ...] = ()
    place: Place | None = None
    """The line that is responsible for a result other than PASS."""
    settled_by: tuple[str, ...] = ()
    """The contract keys that would settle an UNKNOWN."""
    cause: Cause | None = None
    """The cause of the adapter's reason, where `fix` comes from one."""


def refused(title: str, refusal: Reason) -> Outcome:
    """Return the FAIL of an agent that will not start."""
    return Outcome(
        Status.FAIL, (f"{title} will not start.", refusal.why), refusal.fix, place=refusal.place, cause=refusal.cause
    )


def incomplete(opening: str, reason: Reason, sightings: tuple[Sighting, ...] = ()) -> Outcome:
    """Return the UNKNOWN for evidence that we lack. `opening` says how things seem, with no full stop."""
    fix = reason.fix or "Make it a readable, regular file of at most 16 MiB, or remove it."
    return Outcome(
        Status.UNKNOWN, (f"{opening}, but the evidence is incomplete.", reason.why), fix, sightings, reason.place
    )


def first_doubt(nodes: Iterable[Node], gaps: Iterable[Gap]) -> Reason | None:
    """Return why we cannot know all of `nodes` and `gaps`, which the caller has narrowed to those that matter."""
    unreadable = next((node for node in nodes if node.state is State.UNREADABLE), None)
    if unreadable:
        return unreadable.reason._replace(place=unreadable.reason.place or Place(unreadable.path))
    return next((gap.reason for gap in gaps), None)
