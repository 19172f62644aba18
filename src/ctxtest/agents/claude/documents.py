"""What Claude Code makes of one instruction file: decoded, without frontmatter and block comments, and trimmed."""

import codecs
from typing import NamedTuple

from ctxtest.agents.claude import reasons
from ctxtest.agents.claude.comments import strip_comments
from ctxtest.agents.claude.excerpts import trim
from ctxtest.agents.claude.frontmatter import Split, split_frontmatter
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import NO_TEXT, Excerpt, Omission, Place, Problem, Reason

MAX_BYTES = 4 * 1024 * 1024
_MAX_GARBLED_LINES = 100


class Document(NamedTuple):
    text: Excerpt = NO_TEXT
    omissions: tuple[Omission, ...] = ()
    split: Split = Split(None, "")
    fault: Reason | None = None
    """Why it delivers nothing, or why we cannot tell."""
    problems: tuple[Problem, ...] = ()


@cached
def read_document(project: Project, real: str) -> Document:
    if project.tree.entry(real) is Entry.SPECIAL:
        return Document(fault=reasons.NOT_A_FILE)
    try:
        if (size := project.tree.size(real)) > MAX_BYTES:
            fault = reasons.too_large(size)
            return Document(fault=fault, problems=(loss_problem(project, Place(real), fault),))
        content = project.tree.read(real)
    except Unreadable as error:
        return Document(fault=reasons.unreadable(project, real, error))
    text = content.decode(errors="replace")
    split = split_frontmatter(text)
    kept, comments = strip_comments(split.body, split.body_line)
    kept = trim(kept)
    garbled = _garbled_lines(content, text)
    omissions = [Omission(1, split.closing_line, reasons.FRONTMATTER)] if split.header is not None else []
    omissions += [Omission(first, last, reasons.COMMENT) for first, last in comments]
    problems = tuple(loss_problem(project, Place(real, lost.first_line), lost.reason) for lost in garbled[:1])
    return Document(kept, (*omissions, *garbled), split, None if kept.text else reasons.EMPTY, problems)


def loss_problem(project: Project, place: Place, reason: Reason) -> Problem:
    return Problem(
        Code.UNREADABLE_SURFACE, place, f"{project.display_path(place.path)}: {reason.why}", reason.fix or ""
    )


def _garbled_lines(content: bytes, text: str) -> list[Omission]:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or content.count(0) * 3 > len(content) > 1:
        return [Omission(1, None, reasons.UTF_16)]
    if "\ufffd" not in text:
        return []
    lines = enumerate(content.split(b"\n"), 1)
    bad = [number for number, line in lines if len(line.decode(errors="ignore").encode()) < len(line)]
    spans = [(number, number) for number in bad] if len(bad) <= _MAX_GARBLED_LINES else [(bad[0], bad[-1])]
    return [Omission(first, last, reasons.NOT_UTF_8) for first, last in spans]
