"""A Markdown file as gray-matter splits it, with OpenCode's second try for values that hold a colon."""

import re
from typing import Any, NamedTuple

from ctxtest.agents.opencode.yaml_values import InvalidYaml, parse_yaml
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Excerpt

_COLON_VALUE = r"(?m)^([a-zA-Z_][a-zA-Z0-9_]*+)[ \t]*+:[ \t]*+(?![\"'])(?=[^\n]*:)([^\n]*+)"


class Invalid(Exception):
    def __init__(self, line: int, *, is_taken_whole: bool = True) -> None:
        self.line = line
        self.is_taken_whole = is_taken_whole
        """A second try on the same text gets gray-matter's cached, unparsed copy: no values, and all of it as body."""


class Document(NamedTuple):
    values: dict[str, Any]
    head: str
    """Empty where the file has no frontmatter."""
    body: Excerpt

    def line_of(self, key: str) -> int:
        found = re.search(rf"(?m)^[\"']?{re.escape(key)}[\"']? *+:(?: *+[|>].*+\n)?", self.head)
        return 1 + self.head.count("\n", 0, found.end()) if found else 1


def _is_script(text: str) -> bool:
    """gray-matter runs frontmatter that opens with `---js`."""
    return bool(re.match(r"(?i)\ufeff*+---[^\w\n]*+(?:js|javascript)\b", text))


@cached
def read_document(project: Project, path: str) -> Document:
    """Raises Invalid and Unreadable."""
    text = project.tree.read(path).decode("utf-8-sig", errors="replace")
    if _is_script(text):
        raise Unreadable("its frontmatter is a program")
    if not text.startswith("---") or text.startswith("----"):
        return Document({}, "", Excerpt(text))
    head, _, body = text.partition("\n---")
    language, _, source = head[3:].partition("\n")
    values = _parse(language.strip().lower(), source)
    return Document(values if isinstance(values, dict) else {}, head, Excerpt(body, ((0, head.count("\n") + 2),)))


def read_agent(project: Project, path: str) -> Document | None:
    """None for a file that OpenCode passes over. Raises Unreadable."""
    try:
        return read_document(project, path)
    except Invalid as error:
        whole = Excerpt(project.tree.read(path).decode("utf-8-sig", errors="replace"))
        return Document({}, "", whole) if error.is_taken_whole else None


def _parse(language: str, source: str) -> object:
    if language == "json":
        import json

        try:
            return json.loads(source)
        except (ValueError, RecursionError) as error:
            raise Invalid(1 + getattr(error, "lineno", 0)) from error
    if language not in ("", "yaml", "yml"):
        raise Invalid(1)
    try:
        return parse_yaml(source)
    except InvalidYaml as error:
        literal = re.sub(_COLON_VALUE, lambda found: f"{found[1]}: |-\n  {found[2].strip()}", source)
        try:
            return parse_yaml(source if language else literal)
        except InvalidYaml as again:
            added = sum(line.endswith(": |-") for line in literal.split("\n")[: again.line - 1])
            line = 1 + (error.line if literal == source else again.line - added)
            raise Invalid(
                line, is_taken_whole=bool(language) or (literal == source and "\r\n" not in source)
            ) from error
