"""The name and description in a SKILL.md, read as Codex reads them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.codex.simple_yaml import parse
from ctxtest.agents.codex.text import WHITESPACE, trim
from ctxtest.agents.codex.yaml_tree import NOTHING, Invalid, fields, text_field
from ctxtest.graph import Excerpt

_FIRST_LINE = 2


class Frontmatter(NamedTuple):
    name: str
    description: Excerpt
    last_line: int


class Rejected(Exception):
    """Why Codex skips a skill."""

    def __init__(self, fault: str, fix: str, line: int | None = None) -> None:
        super().__init__(fault)
        self.fix, self.line = fix, line


def read_frontmatter(text: str) -> Frontmatter:
    """Raises Rejected or Unreadable."""
    lines = _between_dashes(text)
    try:
        return _read(lines)
    except Invalid as first_error:
        error, repaired = first_error, list(_repair(lines))
    if repaired != lines:
        try:
            return _read(repaired)
        except Invalid as second_error:
            error = second_error
    line = None if error.line is None else error.line + _FIRST_LINE
    fix = "Correct the frontmatter. Quotes around a whole value make any punctuation in it safe."
    raise Rejected(f"its frontmatter is rejected, because {error}", fix, line)


def _between_dashes(text: str) -> list[str]:
    if text.startswith("\ufeff"):
        raise Rejected("it starts with a byte order mark", "Save it as UTF-8 without a BOM.", 1)
    first, *rest = text.split("\n")
    if trim(first) != "---":
        raise Rejected("its first line is not ---", "Start it with frontmatter that has a name and a description.", 1)
    end = next((index for index, line in enumerate(rest) if trim(line) == "---"), None)
    if end is None:
        raise Rejected("its frontmatter is never closed", "End the frontmatter with a line of three dashes.", 1)
    return [line.removesuffix("\r") for line in rest[:end]]


def _read(lines: list[str]) -> Frontmatter:
    found = fields(parse("\n".join(lines)), "the top level", "name", "description", "metadata")
    text_field(fields(found.get("metadata", NOTHING), "metadata", "short-description"), "short-description")
    name, description = text_field(found, "name"), text_field(found, "description")
    if not description.text:
        raise Rejected("it has no description", "Add a description to its frontmatter.", 1)
    excerpt = Excerpt(description.text, ((0, description.line + _FIRST_LINE),))
    return Frontmatter(name.text, excerpt, len(lines) + _FIRST_LINE)


def _repair(lines: list[str]) -> Iterator[str]:
    """Codex's second try: it quotes one-line values that are prose rather than YAML."""
    block_indent = None
    for line in lines:
        indent = len(line) - len(line.lstrip(" "))
        if block_indent is not None and (indent > block_indent or not trim(line)):
            yield line
            continue
        key, _, rest = line.partition(":")
        value = trim(re.split(r"\s#", rest, maxsplit=1)[0]) if trim(key) and rest[:1] in WHITESPACE else ""
        block_indent = indent if value.startswith(("|", ">")) else None
        quoted = "'" + value.replace("'", "''") + "'"
        yield f"{key}: {quoted}" if _needs_quotes(value) else line


def _needs_quotes(value: str) -> bool:
    if value.startswith(("'", '"', "|", ">")):
        return False
    return bool(re.search(r":\s", value)) or (value.startswith(("[", "{", "@", "`")) and not _is_yaml(value))


def _is_yaml(value: str) -> bool:
    try:
        parse(value)
    except Invalid:
        return False
    return True
