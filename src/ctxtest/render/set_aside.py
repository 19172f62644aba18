"""The words for waivers, and for assertions that `if_exists` leaves out."""

from collections.abc import Iterator, Sequence

from ctxtest.render.page import Block, Entry, Folding, Line, Tone, dotted
from ctxtest.results.check import Report
from ctxtest.results.verdicts import LeftOut, ListedWaiver, WaiverState
from ctxtest.wording import count, located, series, shorten

_CONSEQUENCES = {
    WaiverState.WAIVED: (),
    WaiverState.EXPIRED: ("The waiver no longer counts. Renew or remove it.",),
    WaiverState.UNUSED: ("It sets nothing aside in this run: its contract has no assertion with that id.",),
}


def waiver_entry(waiver: ListedWaiver) -> Entry:
    """Return the entry of a waiver, with its reason."""
    until = f"until {waiver.until}" if waiver.until else None
    headline = dotted(shorten(waiver.id, 200), until, located(waiver.contract_path, waiver.line))
    tone = Tone.QUIET if waiver.state is WaiverState.UNUSED else Tone.WARY
    reason = " ".join(waiver.reason.split())
    return Entry(waiver.state, tone, headline, (f"Reason: {reason}", *_CONSEQUENCES[waiver.state]))


def left_out_reason(assertion: LeftOut) -> str:
    """Return the sentence that says why an assertion is left out."""
    return f"Its if_exists, {assertion.if_exists}, matches no file."


def left_out_blocks(left_out: Sequence[LeftOut], folding: Folding) -> Iterator[Block]:
    """Yield one line for all that is left out, or unfolded an entry for each."""
    if folding.unfolded:
        for each in left_out:
            headline = dotted(shorten(each.id, 200), located(each.contract_path, each.line))
            yield Entry("left out", Tone.QUIET, headline, (left_out_reason(each),))
    elif left_out:
        yield Line(_left_out_sentence(left_out), Tone.QUIET)


def set_aside_notices(report: Report) -> list[str]:
    """Return a text for each waiver and one for all that is left out, for the formats that have no sections."""
    entries = map(waiver_entry, report.waivers)
    notices = [f"{entry.label} {entry.headline}. {' '.join(entry.lines)}" for entry in entries]
    if report.left_out:
        notices.append(_left_out_sentence(report.left_out))
    return notices


def _left_out_sentence(left_out: Sequence[LeftOut]) -> str:
    ids = series([shorten(each.id) for each in left_out])
    return f"{count(len(left_out), 'assertion')} left out, where if_exists matches no file: {ids}"
