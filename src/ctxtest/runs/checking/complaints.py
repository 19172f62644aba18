"""`cat a | head` and `cat a; ls` succeed without `a`. Only the output tells."""

import re

from ctxtest.runs.checking.path_patterns import Match
from ctxtest.runs.events import Event, PathUse

_CAUSES = ("No such file or directory", "Is a directory", "Permission denied")
_COMPLAINT = (
    r"(?m)^(?:/\S*/)?(?:cat|head|tail|nl|tac|sed|bash|sh): (?:line \d+: )?(?:cannot open |can't read )?"
    rf"'?(?:\.\.?/)*(.{{1,1000}}?)'?(?: for reading)?: (?:{'|'.join(_CAUSES)})"
)


def was_opened(event: Event, use: PathUse) -> Match:
    """NO where a program complains of this file, and MAYBE where it could mean another of that name."""
    if not event.commands or not any(cause in event.output for cause in _CAUSES):
        return Match.YES
    for name in re.findall(_COMPLAINT, event.output):
        meant = {each.path for each in event.reads if f"/{each.path}".endswith(f"/{name}")}
        if use.path in meant:
            return Match.NO if len(meant) == 1 else Match.MAYBE
    return Match.YES
