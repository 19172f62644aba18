"""The one word for each state in the reports that people read. JSON has `Disposition` instead."""

from ctxtest.graph import Cause, Kind
from ctxtest.results.check import Disposition

SENT = "sent"
LISTED = "listed"
CONDITIONAL = "conditional"


def state_word(disposition: Disposition, kind: Kind, cause: Cause) -> str:
    """Return the glossary's word for what became of a source, a skill or a subagent."""
    if disposition is Disposition.APPLIED:
        # A subagent that a setting makes the main agent has its whole body sent.
        is_listed = kind is Kind.SUBAGENT and cause is not Cause.CONFIGURED
        return LISTED if is_listed else SENT
    if disposition is Disposition.AVAILABLE and kind is Kind.SKILL:
        return LISTED
    if cause is Cause.MANUAL_ONLY:
        return Disposition.MANUAL.value
    if disposition is Disposition.AVAILABLE:
        return CONDITIONAL
    if cause is Cause.DUPLICATE:
        return "duplicate"
    return disposition.value
