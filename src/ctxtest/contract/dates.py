"""The date of an `until`, in the forms that can be read in only one way."""

import re
from contextlib import suppress
from datetime import date, datetime

from ctxtest.files.project import Project

_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %m %Y", "%m %d %Y")


def parse_date(text: str) -> str | None:
    """Return a date as YYYY-MM-DD, or None if it is none. 01/02/2027 is none, since it may be either of two."""
    with suppress(ValueError):
        return datetime.fromisoformat(text.strip()).date().isoformat()
    words = " ".join(re.findall(r"[^\s,./-]+", text))
    readings = set()
    for date_format in _FORMATS:
        with suppress(ValueError):
            readings.add(datetime.strptime(words, date_format).date().isoformat())
    return readings.pop() if len(readings) == 1 else None


def has_passed(project: Project, until: str | None) -> bool:
    """Return whether the day `until` is over. None is never over."""
    today = project.origin.machine.today or date.today().isoformat()
    return until is not None and until < today
