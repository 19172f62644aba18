"""A Markdown file as gray-matter splits it, with OpenCode's second try for values that hold a colon."""

import json
import re
from codecs import BOM_UTF8
from typing import Any, NamedTuple

from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.formats.text import UTF8_DROPPING_BOM, line_number, read_text
from ctxtest.formats.yaml_tree import InvalidYaml
from ctxtest.formats.yaml_values import YamlDialect, parse_yaml
from ctxtest.graph import Excerpt

_COLON_VALUE = r"(?m)^([a-zA-Z_][a-zA-Z0-9_]*+)[ \t]*+:[ \t]*+(?![\"'])(?=[^\n]*:)([^\n]*+)"
_NUMBER_OR_DATE = (
    r"[-+]?(?:0b[01_]++|0x[0-9a-fA-F_]++|0[0-7_]++|[1-9][0-9_]*+(?::[0-5]?[0-9])++(?:\.[0-9_]*+)?|\.(?:inf|Inf|INF)"
    r"|(?:0|[1-9][0-9_]*+)(?:\.[0-9_]*+)?(?:[eE][-+]?[0-9]++)?)(?<!_)|\.[0-9_]++(?:[eE][-+]?[0-9]++)?|\.(?:nan|NaN|NAN)"
    r"|\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?(?:[Tt]|[ \t]++)\d\d?:\d\d:\d\d(?:\.\d*+)?(?:[ \t]*+(?:Z|[-+]\d\d?(?::\d\d)?))?"
)
_JS_YAML = YamlDialect(not_text=_NUMBER_OR_DATE, merges=True)
"""As js-yaml 3 reads it: a repeated key or an unknown tag is an error, and dates and `1:30` are not text."""


class InvalidFrontmatter(InvalidYaml):
    """Frontmatter that OpenCode cannot parse. `line` counts from the line after the opening dashes."""

    def __init__(self, line: int, fault: str, *, is_taken_whole: bool = True) -> None:
        super().__init__(line, fault)
        self.is_taken_whole = is_taken_whole
        """A second try on the same text gets gray-matter's cached, unparsed copy: no values, and all of it as body."""


class Document(NamedTuple):
    """The frontmatter's values, and the text below it."""

    values: dict[str, Any]
    head: str
    """Empty where the file has no frontmatter."""
    body: Excerpt

    def line_of(self, key: str) -> int:
        """Return the line on which the value of a top-level key starts, or 1 if there is none."""
        found = re.search(rf"(?m)^[\"']?{re.escape(key)}[\"']? *+:(?: *+[|>].*+\n)?", self.head)
        return line_number(self.head, found.end()) if found else 1


@cached
def read_document(project: Project, path: str) -> Document:
    """Return the parts of a Markdown file. Raises InvalidFrontmatter and Unreadable."""
    text = read_text(project, path, UTF8_DROPPING_BOM)
    if re.match(r"(?i)\ufeff*+---[^\w\n]*+(?:js|javascript)\b", text):  # gray-matter runs such frontmatter.
        raise Unreadable("its frontmatter is a program")
    if not text.startswith("---") or text.startswith("----"):
        return Document({}, "", Excerpt(text))
    head, _, body = text.partition("\n---")
    language, _, source = head[3:].partition("\n")
    values = _parse(language.strip().lower(), source, has_bom=project.tree.read(path).startswith(BOM_UTF8))
    return Document(values if isinstance(values, dict) else {}, head, Excerpt(body, ((0, head.count("\n") + 2),)))


def read_agent(project: Project, path: str) -> Document | None:
    """Return the parts of an agent's or a command's file, or None if OpenCode passes over it. Raises Unreadable."""
    try:
        return read_document(project, path)
    except InvalidFrontmatter as error:
        if not error.is_taken_whole:
            return None
        return Document({}, "", Excerpt(read_text(project, path, UTF8_DROPPING_BOM)))


def _parse(language: str, source: str, *, has_bom: bool) -> object:
    """Return the value of frontmatter in the language that is named after its opening dashes."""
    if language == "json":
        try:
            return json.loads(source)
        except ValueError as error:
            raise InvalidFrontmatter(getattr(error, "lineno", 0), "it is not valid JSON") from error
        except RecursionError as error:
            raise Unreadable("its frontmatter nests too deeply") from error
    if language not in ("", "yaml", "yml"):
        raise InvalidFrontmatter(0, "text follows its opening dashes")
    try:
        return _parse_yaml(source)
    except InvalidYaml as error:
        repaired = re.sub(_COLON_VALUE, lambda found: f"{found[1]}: |-\n  {found[2].strip()}", source)
        is_unrecognised = bool(language) or has_bom  # The second try wants bare dashes at the very start.
        if is_unrecognised or repaired == source:
            is_taken_whole = is_unrecognised or "\r\n" not in source
            raise InvalidFrontmatter(error.line, str(error), is_taken_whole=is_taken_whole) from error
    try:
        return _parse_yaml(repaired)
    except InvalidYaml as error:
        added_lines = sum(line.endswith(": |-") for line in repaired.split("\n")[: error.line - 1])
        raise InvalidFrontmatter(error.line - added_lines, str(error), is_taken_whole=False) from error


def _parse_yaml(text: str) -> object:
    try:
        return parse_yaml(text, _JS_YAML).value
    except InvalidYaml:
        if "\t" not in text:
            raise
    # js-yaml skips a tab wherever it stands, and counts only the spaces before it as indentation.
    without_tabs = re.sub(r"(?m)^( *+)\t[ \t]*+", r"\1", text).replace("\t", " ")
    return parse_yaml(without_tabs, _JS_YAML).value
