"""Repairs of frontmatter, from text to text. It is read by lines, since what needs a repair rarely parses."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ctxtest.agents.kit.frontmatter_faults import unseen_header
from ctxtest.candidates.text_edits import BOM, line_end_in, with_spans_replaced
from ctxtest.formats.yaml_tree import InvalidYaml
from ctxtest.formats.yaml_values import YamlDialect, parse_yaml

_TEXT_KEYS = ("name", "description", "argument-hint", "when_to_use", "license", "compatibility")
"""The keys whose value is meant as text, even where it looks like a list or a number."""
_HEADER = re.compile(r"\ufeff?---[ \t]*+\r?\n((?:.*+\n)*?)---[ \t]*+\r?$", re.MULTILINE)
_KEY = re.compile(r"^([A-Za-z_][\w-]*+)[ \t]*+:(?=\s)", re.MULTILINE)
_LIST_ITEM = re.compile(r"^[ \t]*+-[ \t]++([^\r\n]++)", re.MULTILINE)
_NESTED_VALUE = re.compile(r"^[ \t]++[\w-]++:[ \t]++([^\r\n]++)", re.MULTILINE)
_QUOTED = re.compile(r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+')""")
_FLOW_ITEM = re.compile(
    rf"{_QUOTED.pattern}|(?:\{{[^{{}}]*+\}}|\([^()]*+\)|[^,\s])(?:\{{[^{{}}]*+\}}|\([^()]*+\)|[^,\n])*+"
)
_BLOCK_TEXT = re.compile(r"[|>][-+\d]{0,2}[ \t]*+(?:#.*+)?\r?(?:\n|\Z)")
_FIELD_NAME = r"name|description|model|tools|paths|license|metadata|[a-z]++(?:-[a-z]++)++"
_INDENTED_FIELD = re.compile(rf"\n[ \t]*+(?:{_FIELD_NAME}):")
_KEY_WITHOUT_SPACE = re.compile(rf"^(?:{_FIELD_NAME}):(?=\S)", re.MULTILINE)
_BANNER = re.compile(r"(?:\s|<!--.*?-->|#[^\n]*+)*+", re.DOTALL)


class Span(NamedTuple):
    """A part of a file's text."""

    start: int
    end: int
    written: str


class Field(NamedTuple):
    """A top-level key, and its value with all the lines that belong to it."""

    key: str
    value: Span
    starts_below: bool
    """The value starts on a line after the key's."""
    end: int
    """Where the line after the value starts."""


def fields_of(text: str) -> dict[str, Field]:
    """Return the fields of the frontmatter that `text` starts with."""
    header = _HEADER.match(text)
    if header is None:
        return {}
    keys = list(_KEY.finditer(text, *header.span(1)))
    ends = [key.start() for key in keys[1:]] + [header.end(1)]
    fields = {}
    for key, end in zip(keys, ends, strict=False):
        lines = text[key.end() : end].split("\n")
        while len(lines) > 1 and (not lines[-1].strip() or lines[-1].startswith("#")):
            lines.pop()
        written = "\n".join(lines)
        value = _stripped(key.end(), written)
        fields[key[1]] = Field(key[1], value, not lines[0].strip(), key.end() + len(written) + 1)
    return fields


def _stripped(start: int, written: str) -> Span:
    start += len(written) - len(written.lstrip())
    return Span(start, start + len(written.strip()), written.strip())


def _without_comment(value: Span) -> Span:
    quoted = _QUOTED.match(value.written)
    comment = re.compile(r"[ \t]#").search(value.written, quoted.end() if quoted else 0)
    return _stripped(value.start, value.written[: comment.start()]) if comment else value


def items_of(field: Field) -> list[Span]:
    """Return each item of a list in either style, or else the one value, with its quotes and without its comment."""
    value = field.value
    if field.starts_below and value.written.startswith(("-", "#")):
        found = _LIST_ITEM.finditer(value.written)
        return [_without_comment(_stripped(value.start + each.start(1), each[1])) for each in found]
    value = _without_comment(value)
    if value.written.startswith("[") and value.written.endswith("]"):
        found = _FLOW_ITEM.finditer(value.written, 1, len(value.written) - 1)
        return [_stripped(value.start + each.start(), each[0]) for each in found]
    return [value] if value.written and "\n" not in value.written else []


def is_valid(text: str) -> bool:
    """Return whether `text` starts with frontmatter that a strict parser takes."""
    header = _HEADER.match(text)
    return header is not None and _parsed(header[1]) is not None


def _parsed(yaml: str) -> dict[str, object] | None:
    try:
        value = parse_yaml(yaml, YamlDialect()).value
    except InvalidYaml:
        return None
    return value if isinstance(value, dict) else None


def quote(value: str) -> str:
    """Return `value` as a YAML string, in the quotes that need the fewest escapes."""
    if '"' not in value and "\\" not in value:
        return f'"{value}"'
    return "'" + value.replace("'", "''") + "'"


def unquote(written: str) -> str:
    """Return what a value was meant to be: without the quotes around all of it, even if those inside are unescaped."""
    mark, inner = written[:1], written[1:-1]
    if mark not in ('"', "'") or len(written) < 2 or not written.endswith(mark):
        return written
    if _QUOTED.fullmatch(written):
        # Other backslashes stay, since their author meant a Windows path or a regular expression.
        return inner.replace("''", "'") if mark == "'" else re.sub(r'\\(["\\])', r"\1", inner)
    # In `"a" or "b"`, the first quote inside ends a quotation. In `'it's'` and `"say "hi" now"` it does not.
    after_first = inner.partition(mark)[2]
    return inner if after_first[:1].isalnum() else written


def with_spaces_after_keys(text: str) -> str:
    """Return `text` with the space that YAML needs after the colon of each well-known key."""
    header = _HEADER.match(text)
    keys = _KEY_WITHOUT_SPACE.finditer(text, *header.span(1)) if header else ()
    return with_spans_replaced(text, [(key.end(), key.end(), " ") for key in keys])


def with_values_quoted(text: str) -> str:
    """Return `text` with quotes around each value of its frontmatter that YAML rejects or misreads."""
    replacements = []
    for field in sorted(fields_of(text).values(), key=lambda field: field.end):
        for value in _misread_values(field):
            # Inside quotes, a further line must be indented.
            quoted = re.sub(r"\n(?=\S)", "\n  ", quote(unquote(value.written)))
            replacements.append((value.start, value.end, quoted))
    return with_spans_replaced(text, replacements)


def _misread_values(field: Field) -> Iterator[Span]:
    value = field.value
    if not value.written or _BLOCK_TEXT.match(value.written):
        return
    is_list = field.starts_below and value.written.startswith(("- ", "#"))
    if field.key in _TEXT_KEYS and not is_list:
        yield from _misread_text(field)
    elif is_list or (value.written.startswith("[") and len(items_of(field)) > 0):
        yield from filter(_is_rejected, items_of(field))
    elif field.starts_below:
        found = _NESTED_VALUE.finditer(f" {value.written}")
        yield from filter(_is_rejected, (_stripped(value.start + each.start(1) - 1, each[1]) for each in found))
    elif _is_rejected(value) and "\n" not in value.written:
        yield _without_comment(value)


def _misread_text(field: Field) -> Iterator[Span]:
    value = field.value
    if _INDENTED_FIELD.search(value.written):  # Quotes would make that field a part of this one's text.
        return
    parsed = _parsed(f"key: {value.written}\n")
    is_cut = field.key == "description" and value.written[0] not in "\"'" and re.search(r"\s#\S", value.written)
    if parsed is None or is_cut:
        yield value
    elif parsed.get("key") is not None and not isinstance(parsed["key"], str):
        yield _without_comment(value)


def _is_rejected(value: Span) -> bool:
    return _parsed(f"key: {value.written}\n") is None


class Opened(NamedTuple):
    """A text whose frontmatter is now at its very start."""

    text: str
    moves_prose: bool = False
    """What stood above the frontmatter was more than comments and headings."""


def with_frontmatter_first(text: str, keys: Collection[str]) -> Opened:
    """Return `text` with what stands above a block of `keys` moved below it, or with the missing opening dashes."""
    header = None if _HEADER.match(text) else unseen_header(text, keys)
    if header is None:
        return Opened(text)
    bom = BOM if text.startswith(BOM) else ""
    line_end = line_end_in(text)
    lines = text.removeprefix(BOM).split("\n")
    banner = "\n".join(lines[: header.first_line - 1]).strip("\r\n")
    rest = "\n".join(lines[header.first_line - 1 :]).lstrip(" \t")
    if _KEY.match(rest):
        rest = f"---{line_end}{rest}"
    found = _HEADER.match(rest)
    if found is None:
        return Opened(text)
    if not banner.strip():
        return Opened(bom + rest)
    end = len(found[0].removesuffix("\r"))
    moved = bom + rest[:end] + line_end + banner + rest[end:]
    return Opened(moved, moves_prose=_BANNER.fullmatch(banner) is None)


def with_lines_at(text: str, position: int, lines: list[str]) -> str:
    """Return `text` with whole lines put in at `position`, which is the start of a line."""
    line_end = line_end_in(text)
    return text[:position] + "".join(line + line_end for line in lines) + text[position:]
