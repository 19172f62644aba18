"""One Markdown file with frontmatter, as skills, commands, subagents and output styles all are."""

import codecs
import re
from typing import NamedTuple

from ctxtest.agents.claude.extensions import reasons
from ctxtest.agents.claude.frontmatter import Fields, Split, parse_fields, split_frontmatter
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.javascript import WHITESPACE
from ctxtest.graph import NO_TEXT, Cause, Excerpt, Omission, Place, Problem, Reason

MAX_SKILL_BYTES = 1_000_000
MAX_MARKDOWN_BYTES = 1_048_576

_TEXT_FIELDS = ("description", "when_to_use")


class Document(NamedTuple):
    path: str
    split: Split
    fields: Fields
    garbled: Omission | None

    @property
    def body(self) -> Excerpt:
        return Excerpt(self.split.body, ((0, self.split.body_line),))

    def text(self, key: str) -> str:
        """A field as trimmed text. Empty for a list, a map and null."""
        return as_text(self.fields.values.get(key)).strip(WHITESPACE)

    def is_true(self, key: str) -> bool:
        return self.text(key).lower() in ("true", "yes", "on", "1")

    def place(self, key: str) -> Place:
        return Place(self.path, self.fields.line_of(key))

    def excerpt(self, key: str, text: str) -> Excerpt:
        """`text`, the value of `key`, marked with the lines that YAML folded into it."""
        if not text:
            return NO_TEXT
        first, last = self.fields.lines.get(key, (2, 2))
        marks, position = {0: first}, 0
        for number, line in enumerate(self.written(key)[1:] if last > first else (), first + 1):
            start = line.strip(" \t\r\"'")[:30]
            if start and (found := text.find(start, position, position + 2000)) >= 0:
                marks[found], position = number, found + len(line.strip()) // 2
        return Excerpt(text, tuple(marks.items()))

    def written(self, key: str) -> list[str]:
        first, last = self.fields.lines.get(key, (2, 1))
        return (self.split.header or "").split("\n")[first - 2 : last - 1]

    def omissions(self, noun: str) -> tuple[Omission, ...]:
        """What a listing leaves out, with the faults first."""
        frontmatter = [Omission(1, self.split.closing_line, reasons.field_not_listed(noun))]
        body = Omission(self.split.body_line, None, reasons.body_not_listed(noun))
        return (*self.faults(), body, *(frontmatter if self.split.header is not None else ()))

    def faults(self) -> list[Omission]:
        """The ways in which Claude Code silently reads less than was written."""
        found = [self.garbled, _misplaced_header(self), _early_close(self), _lost_fields(self)]
        found += [_lost_text(self, key) for key in _TEXT_FIELDS if key in self.fields.values]
        return [omission for omission in found if omission]

    def problems(self) -> tuple[Problem, ...]:
        """The first fault. Those after it mostly follow from it."""
        return tuple(problem_for(self.path, fault.reason) for fault in self.faults()[:1])


@cached
def read_document(project: Project, path: str, limit: int) -> Document | Reason:
    """The reason stands for a file that gives nothing."""
    if project.tree.is_dangling(path):
        return reasons.dangling(project, path)
    if project.tree.entry(path) in (Entry.SPECIAL, Entry.FOLDER):
        why = f"{project.display_path(path)} is not a regular file, so Claude Code skips it."
        return Reason(Cause.INVALID, why, "Replace it with a Markdown file.")
    try:
        if (size := project.tree.size(path)) > limit:
            return reasons.too_large(project, path, size, limit)
        content = project.tree.read(path)
        split = split_frontmatter(content.decode("utf-8-sig", "replace"))
        fields = parse_fields(split.header)
    except Unreadable as error:
        return reasons.unreadable(project, path, error)
    return Document(path, split, fields, _garbling(path, content))


def problem_for(path: str, reason: Reason) -> Problem:
    code = Code.UNREADABLE_SURFACE if reason.cause is Cause.GARBLED else Code.SKIPPED_SKILL
    return Problem(code, reason.place or Place(path), reason.why, reason.fix or "")


def skip_problems(path: str, reason: Reason) -> tuple[Problem, ...]:
    """Links and unreadable files are reported from their nodes."""
    return () if reason.cause in (Cause.DANGLING_LINK, Cause.UNREADABLE) else (problem_for(path, reason),)


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return value if isinstance(value, str) else ""


def _garbling(path: str, content: bytes) -> Omission | None:
    fix = "Save the file as UTF-8."
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        why = "The file is UTF-16 and Claude Code reads it as UTF-8, so its frontmatter and text arrive as noise."
        return Omission(1, None, Reason(Cause.GARBLED, why, fix, Place(path, 1)))
    try:
        content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        why = "The file is not valid UTF-8, so Claude Code replaces some of its characters."
        return Omission(line, line, Reason(Cause.GARBLED, why, fix, Place(path, line)))
    return None


def _misplaced_header(document: Document) -> Omission | None:
    if document.split.header is not None:
        return None
    text = document.split.body[:4000]
    found = re.match(r"(?:\s|<!--(?>.*?-->))*+(---)[ \t\r]*+\n(?:[\w-]++:[^\n]*+\n)*?(?:name|description):", text, re.S)
    if not found:
        return None
    line = text.count("\n", 0, found.start(1)) + 1
    fault, fix = "is never closed", "End the frontmatter with a line of `---`."
    if found.start(1):
        fault, fix = "is not at the very start of the file", "Remove what comes before the opening `---`."
    why = f"The frontmatter {fault}, so Claude Code ignores every field in it."
    last = text.count("\n", 0, max(text.find("---", found.end()), found.end())) + 1
    return Omission(line, last, Reason(Cause.INVALID, why, fix, Place(document.path, line)))


def _early_close(document: Document) -> Omission | None:
    split = document.split
    real_close = split.closes_mid_line and re.search(r"(?m)^---[ \t\r]*+$", split.body)
    if not real_close:
        return None
    why = f"The `---` inside line {split.closing_line} ends the frontmatter, so Claude Code ignores the rest of it."
    reason = Reason(Cause.INVALID, why, "Remove those three dashes.", Place(document.path, split.closing_line))
    return Omission(split.closing_line, split.body_line + split.body.count("\n", 0, real_close.start()), reason)


def _lost_fields(document: Document) -> Omission | None:
    fields = document.fields
    if not fields.lost or not fields.lines:
        return None
    names = ", ".join(f"`{key}`" for key in list(fields.lines)[:6])
    why = f"The frontmatter is not valid YAML, so Claude Code silently ignores every field in it ({names})."
    fix = "Mend the YAML at this line. Quote a value that holds `: ` or a quote, or write it as an indented `>-` block."
    reason = Reason(Cause.INVALID, why, fix, Place(document.path, fields.error_line or 2))
    return Omission(1, document.split.closing_line, reason)


def _lost_text(document: Document, key: str) -> Omission | None:
    value, written = document.fields.values[key], document.written(key)
    if not written:
        return None
    if isinstance(value, dict) or (value and isinstance(value, list) and key == "description"):
        why = f"YAML reads `{key}` as a list or a map, not as text, so Claude Code ignores it."
    elif isinstance(value, str) and "#" not in value and re.match(r"""[^:]++: ++[^"'|>#][^#]*+(?<= )#\S""", written[0]):
        why = f"YAML reads ` #` as the start of a comment, so the rest of `{key}` is lost."
    else:
        return None
    reason = Reason(Cause.INVALID, why, "Put the value in quotes.", document.place(key))
    return Omission(*document.fields.lines[key], reason)
