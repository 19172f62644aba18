"""YAML as plain values, by the rules of one agent's parser."""

import re
from enum import Enum
from typing import NamedTuple

from ctxtest.formats.yaml_tree import InvalidYaml, Items, Pairs, Scalar, YamlNode, YamlSyntax, parse_tree

DECIMAL = r"[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?"
"""A pattern for a number in base ten, as YAML 1.2 writes it."""

_STANDARD_TAGS = "tag:yaml.org,2002:"
_WORDS: dict[str, object] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}


class RepeatedKey(Enum):
    """What a parser does with a key that one mapping has twice."""

    LAST_WINS = "last wins"
    INVALID = "invalid"
    INVALID_AT_TOP_LEVEL = "invalid at the top level"


class UnknownTag(Enum):
    """What a parser does with a tag that YAML does not define, such as `!note`."""

    DROPPED = "dropped"
    INVALID = "invalid"
    MAKES_TEXT = "makes text"
    """Any tag, known or not, makes its value a string."""


class YamlDialect(NamedTuple):
    """What an agent's parser makes of YAML."""

    repeated_key: RepeatedKey = RepeatedKey.INVALID
    unknown_tag: UnknownTag = UnknownTag.INVALID
    not_text: str = DECIMAL
    """A pattern for the unquoted values that are numbers or dates."""
    merges: bool = False
    """The key `<<` takes in the keys of other mappings."""
    syntax: YamlSyntax = YamlSyntax()


class YamlDocument(NamedTuple):
    """A document's value, and where its top-level values are written."""

    value: object
    """Strings, flags, floats, None, lists and dicts. An alias is the very object that it names."""
    lines: dict[str, int]
    """For each top-level key, the line on which its value starts, counted from 1."""


def parse_yaml(text: str, dialect: YamlDialect) -> YamlDocument:
    """Return what `text` holds. Raises InvalidYaml, or Unreadable for text that is past our own limits."""
    tree = parse_tree(text, dialect.syntax)
    lines = {}
    if isinstance(tree, Pairs):
        lines = {key.text: value.line or key.line for key, value in tree.pairs if isinstance(key, Scalar)}
    return YamlDocument(_Converter(tree, dialect).value_of(tree), lines)


class _Converter:
    """Converts each node once, however many aliases name it."""

    def __init__(self, top: YamlNode, dialect: YamlDialect) -> None:
        self._top = top
        self._dialect = dialect
        self._converted: dict[int, object] = {}

    def value_of(self, node: YamlNode) -> object:
        if id(node) not in self._converted:
            self._converted[id(node)] = self._convert(node)
        return self._converted[id(node)]

    def _convert(self, node: YamlNode) -> object:
        is_unknown_tag = node.tag not in (None, "!") and not str(node.tag).startswith(_STANDARD_TAGS)
        if is_unknown_tag and self._dialect.unknown_tag is UnknownTag.INVALID:
            raise InvalidYaml(node.line, "a value starts with !, which YAML takes for a tag")
        if isinstance(node, Scalar):
            return self._scalar(node)
        if isinstance(node, Items):
            return [self.value_of(item) for item in node.items]
        return self._mapping(node)

    def _scalar(self, node: Scalar) -> object:
        if not node.is_plain or node.tag == f"{_STANDARD_TAGS}str":
            return node.text
        if node.tag and self._dialect.unknown_tag is UnknownTag.MAKES_TEXT:
            return node.text
        if node.text in _WORDS:
            return _WORDS[node.text]
        if node.text[0] in "+-.0123456789" and re.fullmatch(self._dialect.not_text, node.text):
            return _number(node.text)
        return node.text

    def _mapping(self, node: Pairs) -> dict[str, object]:
        rule = self._dialect.repeated_key
        may_repeat = rule is RepeatedKey.LAST_WINS or (
            rule is RepeatedKey.INVALID_AT_TOP_LEVEL and node is not self._top
        )
        values: dict[str, object] = {}
        for key_node, value_node in node.pairs:
            key, value = self.value_of(key_node), self.value_of(value_node)
            if isinstance(key, float) and isinstance(key_node, Scalar) and rule is RepeatedKey.INVALID:
                key = key_node.text  # A number that is a key twice is an error too.
            if not isinstance(key, str):
                continue
            if key in values and not may_repeat:
                raise InvalidYaml(key_node.line, "a key is written twice")
            values[key] = value
        return _merged(values) if self._dialect.merges else values


def _merged(values: dict[str, object]) -> dict[str, object]:
    inherited = values.pop("<<", None)
    for each in inherited if isinstance(inherited, list) else [inherited]:
        if isinstance(each, dict):
            values = each | values
    return values


def _number(written: str) -> float:
    """Return the number. A date, or a form such as `1:30`, is 0: only that it is no string ever matters."""
    try:
        return float(int(written, 0) if written.startswith(("0x", "0o")) else written)
    except (ValueError, OverflowError):
        return 0.0
