"""What an evaluator says about one assertion in one scenario."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ctxtest.graph import Cause, Gap, Node, Place, Reason, State
from ctxtest.results.states import Status
from ctxtest.wording import series, shorten

MAX_ITEMS_NAMED = 10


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


def worst(outcomes: Sequence[Outcome]) -> Outcome:
    """Return the first FAIL, or else the first UNKNOWN, or else the first PASS."""
    order = (Status.FAIL, Status.UNKNOWN, Status.PASS)
    return min(outcomes, key=lambda outcome: order.index(outcome.status))


def for_each(outcomes: dict[str, Outcome]) -> Outcome:
    """Return the verdict on a list, from that on each item. It explains the worst, and names the others that fail."""
    first = worst(list(outcomes.values()))
    if first.status is Status.PASS:
        caveats = dict.fromkeys(sentence for outcome in outcomes.values() for sentence in outcome.sentences[1:])
        sightings = tuple(sighting for outcome in outcomes.values() for sighting in outcome.sightings)
        return Outcome(Status.PASS, (f"It holds for all {len(outcomes):,} items.", *caveats), sightings=sightings)
    quoted: dict[Status, list[str]] = {status: [] for status in Status}
    for item, outcome in outcomes.items():
        quoted[outcome.status].append(f'"{shorten(" ".join(item.split()), 60)}"')
    explained = quoted[first.status].pop(0)
    sentences = [f"For {explained}: {first.sentences[0]}", *first.sentences[1:]]
    for status in (Status.FAIL, Status.UNKNOWN):
        if quoted[status]:
            sentences.append(f"It is also {status} for {series(quoted[status], MAX_ITEMS_NAMED)}.")
    return first._replace(sentences=tuple(sentences))
