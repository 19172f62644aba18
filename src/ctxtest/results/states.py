"""The statuses and dispositions of a result, and the words for them."""

from enum import StrEnum

from ctxtest.graph import Cause, Kind


class Status(StrEnum):
    """The verdict on an assertion. UNKNOWN means that it rests on something unstated or unreadable."""

    PASS = "PASS"
    FAIL = "FAIL"
    UNKNOWN = "UNKNOWN"


class Disposition(StrEnum):
    """What an agent does with a source or a skill, in the words of a report."""

    APPLIED = "applied"
    """A source that is sent."""
    AVAILABLE = "available"
    """A source that is conditional, or a skill that is listed."""
    CONDITIONAL = "conditional"
    """A skill that would be listed after a read or an approval."""
    MANUAL = "manual"
    """A skill that only a person can invoke."""
    SHADOWED = "shadowed"
    IGNORED = "ignored"
    UNREADABLE = "unreadable"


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
