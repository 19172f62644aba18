"""What the frontmatter of a modular file says about when it loads."""

import re
from typing import NamedTuple

from ctxtest.agents.copilot.frontmatter import Fields, InvalidYaml, parse_fields, split_frontmatter
from ctxtest.agents.copilot.patterns import EVERYTHING, split_patterns
from ctxtest.graph import NO_TEXT, Excerpt

_KEYS = ("applyTo", "paths")
_SCOPE_LINE = r"(?im)^(apply[_-]?to|paths?|globs?)[ \t]*:(.*(?:\n[ \t]*+-.*)*+)"


class Header(NamedTuple):
    patterns: tuple[str, ...] = ()
    """Empty for a file that always loads."""
    line: int = 1
    description: Excerpt = NO_TEXT
    excluded_on: int | None = None
    lost_scope: tuple[str, str] | None = None
    """Why a scope that was meant has no effect, and the fix."""


def read_header(text: str) -> Header:
    """Raises Unreadable."""
    frontmatter = split_frontmatter(text)
    if frontmatter is None:
        return _unrecognised(text)
    try:
        fields, is_valid = parse_fields(frontmatter.header), True
    except InvalidYaml:
        fields, is_valid = _rescue(frontmatter.header), False
    key = next((key for key in _KEYS if key in fields.values), "")
    patterns = split_patterns(fields.values.get(key))
    excluded = fields.values.get("excludeAgent")
    if any(
        name in ("coding-agent", "cloud-agent") for name in (excluded if isinstance(excluded, list) else [excluded])
    ):
        return Header(excluded_on=fields.lines["excludeAgent"])
    if not patterns:
        return _lost(frontmatter.header, is_valid=is_valid)
    if all(pattern in EVERYTHING for pattern in patterns):
        return Header()
    description = fields.values.get("description")
    listed = Excerpt(description, ((0, fields.lines["description"]),)) if isinstance(description, str) else NO_TEXT
    return Header(patterns, fields.lines[key], listed)


def _rescue(header: str) -> Fields:
    """Of invalid YAML, only a scope on its key's own line survives."""
    fields = Fields({}, {})
    for number, line in enumerate(header.split("\n"), 2):
        key, _, value = line.partition(":")
        if key in _KEYS and key not in fields.values:
            value = value.strip()
            is_quoted = value[:1] in ("'", '"') and value.endswith(value[0])
            fields.values[key], fields.lines[key] = value[1:-1] if is_quoted else value.partition(" #")[0], number
    return fields


def _unrecognised(text: str) -> Header:
    if not re.match(r"\s*+(?:<!--.*-->\s*+)?---.*+\n(?:[\w-]++:.*+\n){0,20}?(?:applyTo|paths):", text[:4000]):
        return Header()
    fix = "Make `---` the very first line, and close the frontmatter with another `---`."
    return Header(lost_scope=("Copilot CLI does not take the block with its scope for frontmatter", fix))


def _lost(header: str, *, is_valid: bool) -> Header:
    for found in re.finditer(_SCOPE_LINE, header):
        if not re.search(r"\w", found[2]) or re.search(r"(?m)^alwaysApply: *true", header):
            continue
        line = header.count("\n", 0, found.start()) + 2
        if found[1] not in _KEYS:
            fault = f"Copilot CLI ignores the key `{found[1]}`", f"Rename `{found[1]}` to `applyTo`."
        elif is_valid:
            fault = "its scope holds no pattern", "Give `applyTo` a pattern in quotes. It takes the place of `paths`."
        else:
            fault = "its frontmatter is not valid YAML", "Put each pattern in quotes, and mend any other YAML error."
        return Header(line=line, lost_scope=fault)
    return Header()
