"""Expands the words of a parsed line, with `*` for whatever only the running shell knew."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from tree_sitter import Node

from ctxtest.files import paths
from ctxtest.formats.braces import PatternTooLarge, expand_braces
from ctxtest.runs.events import PathUse
from ctxtest.runs.shell import ansi_c

_HOME = re.compile(r"/root(?=/|$)|/(home|Users)/[^/]+|\w:/Users/[^/]+")
_LONGEST = 1 << 20


class Word(NamedTuple):
    text: str
    is_glob: bool = False

    def under(self, folder: "Word") -> "Word":
        if paths.is_absolute(self.text):
            return self._replace(text=paths.normalize(self.text))
        joined = paths.join(folder.text, self.text) if folder.text else self.text
        return Word(paths.normalize(joined), self.is_glob or folder.is_glob)

    def use(self, folder: "Word", is_certain: bool) -> PathUse:
        return PathUse(*self.under(folder), is_certain)


ANYTHING = Word("*", is_glob=True)
NO_FOLDER = Word("")
"""A working folder that is not known. Paths under it stay relative."""
Variables = Mapping[str, Word]


def home_above(cwd: str) -> Word:
    """No transcript says where home is, but the working folder is usually in it."""
    found = _HOME.match(cwd)
    return Word(found[0]) if found else Word("/*", is_glob=True)


def source(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def expand(node: Node, variables: Variables) -> list[Word]:
    word = value_of(node, variables)
    if node.type == "simple_expansion" and " " in word.text:
        return [word._replace(text=text) for text in word.text.split()]
    if node.type != "concatenation" or not any(source(child) == "{" for child in node.children):
        return [word]
    try:
        return [word._replace(text=text) for text in expand_braces(word.text)] if "," in word.text else [word]
    except PatternTooLarge:
        return [ANYTHING]


def value_of(node: Node, variables: Variables) -> Word:
    word, text = _value(node, variables), source(node)
    if text == "~" or text.startswith("~/"):
        return _joined([variables["HOME"], word._replace(text=word.text[1:])])
    return word


def _value(node: Node, variables: Variables) -> Word:
    text = source(node)
    match node.type:
        case "word" | "number" | "$":
            return Word(re.sub(r"\\(.)", r"\1", text), bool(re.search(r"(?<!\\)[*?\[]", text)))
        case "raw_string":
            return Word(text[1:-1])
        case "ansi_c_string":
            return Word(ansi_c.unquote(node.text or b""))
        case "string":
            return _quoted(node, variables)
        case "concatenation" | "command_name":
            return _joined([_value(child, variables) for child in node.children])
        case "simple_expansion" | "expansion":
            return variables.get(text.strip().removeprefix("$").strip("{}"), ANYTHING)
        case "command_substitution" if text.strip() in ("$(pwd)", "`pwd`"):
            return variables.get("PWD", ANYTHING)
        case "process_substitution":
            return Word("/dev/fd/63")
    return ANYTHING if node.is_named else Word(text)


def _quoted(node: Node, variables: Variables) -> Word:
    """The parser's children leave out line breaks, so the plain text is taken from between the expansions."""
    raw, parts, position = node.text or b"", [], 1
    for child in node.named_children:
        if child.type != "string_content":
            start = child.end_byte - len((child.text or b"").lstrip()) - node.start_byte
            parts += [_unescaped(raw[position:start]), _value(child, variables)]
            position = child.end_byte - node.start_byte
    return _joined([*parts, _unescaped(raw[position:-1])])


def _unescaped(raw: bytes) -> Word:
    return Word(re.sub(r'\\([$`"\\])|\\\n', r"\1", raw.decode(errors="replace")))


def _joined(parts: list[Word]) -> Word:
    if sum(len(part.text) for part in parts) > _LONGEST:  # `a=$a$a` doubles with each use.
        return ANYTHING
    return Word("".join(part.text for part in parts), any(part.is_glob for part in parts))
