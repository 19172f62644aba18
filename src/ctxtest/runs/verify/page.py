"""The outcome of `verify`, for people."""

from collections.abc import Iterator

from ctxtest.agents import AGENTS
from ctxtest.render.page import Block, Closing, Entry, Folding, Heading, Line, Page, Title, Tone, dotted
from ctxtest.runs.agents.recipe import Role
from ctxtest.runs.verify.results import Difference, Outcome, Status, Verification
from ctxtest.wording import count, series

_MAX_DIFFERENCES = 20
_TONES = {Status.AGREES: Tone.GOOD, Status.DISAGREES: Tone.BAD}
_CLOSING_TONES = (Tone.GOOD, Tone.BAD, Tone.WARY)


def verification_page(verification: Verification, folding: Folding) -> Page:
    """Return the page, with a section for each agent."""
    outcomes = verification.targets
    summary = dotted(*(f"{outcome.target}: {_words(outcome.status)}" for outcome in outcomes))
    return [
        Title("context-test verify", verification.project_root + f"/{verification.cwd}".removesuffix("/.")),
        *(block for outcome in outcomes for block in _section(outcome, folding)),
        Closing(summary, _CLOSING_TONES[verification.exit_code]),
    ]


def _section(outcome: Outcome, folding: Folding) -> Iterator[Block]:
    yield Heading(f"{AGENTS[outcome.target].title} {outcome.version or ''}".strip())
    yield Entry(_words(outcome.status).upper(), _TONES.get(outcome.status, Tone.WARY), _headline(outcome))
    yield from folding.fold([_entry(difference) for difference in outcome.differences], _MAX_DIFFERENCES)
    left_out = [Entry("NOT COMPARED", Tone.WARY, each.path, (each.reason,), depth=1) for each in outcome.not_compared]
    yield from folding.fold(left_out, _MAX_DIFFERENCES)
    if outcome.status is not Status.AGREES and outcome.version not in (None, outcome.checked_version):
        yield Line(f"The prediction was checked against {outcome.checked_version}.", Tone.QUIET)
    if outcome.unverified:
        yield Line(f"Not run, so not verified: {series(outcome.unverified, folding.most(3))}.", Tone.QUIET)


def _headline(outcome: Outcome) -> str:
    if outcome.reason:
        return outcome.reason
    sources, skills = count(outcome.predicted_sources or 0, "source"), count(outcome.predicted_skills or 0, "skill")
    if outcome.differences:
        return f"{count(len(outcome.differences), 'difference')} from the predicted {sources} and {skills}."
    return f"It sent {sources} and {skills}, as predicted."


def _entry(difference: Difference) -> Entry:
    role = "" if difference.role is Role.INSTRUCTIONS else _words(difference.role)
    subject = dotted(f"{role} {difference.name or ''}".strip(), difference.path) or "text with no file name"
    return Entry(_words(difference.kind).upper(), Tone.BAD, subject, (difference.message,), depth=1)


def _words(value: str) -> str:
    return value.replace("-", " ")
