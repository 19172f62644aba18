"""Finds the tool calls in a code-mode script. It is the only trace of a call that was blocked."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

_TOKEN = re.compile(
    r"""//[^\n]*+ | /\*.*?(?:\*/|\Z)
    | "(?:[^"\\\n]++|\\.)*+"? | '(?:[^'\\\n]++|\\.)*+'? | `(?:[^`\\]++|\\.)*+`?
    | [\w$]++ | \S""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_MOST_TOKENS = 20_000


class ScriptCall(NamedTuple):
    name: str
    argument: str | dict[str, object] | None
    """None stands for whatever the script computes, also as a value."""


class Script(NamedTuple):
    calls: list[ScriptCall]
    has_branches: bool
    """A call that it spells out may never have been made."""


def parse_script(text: str) -> Script:
    found = (match[0] for match in _TOKEN.finditer(text) if not match[0].startswith(("//", "/*")))
    tokens = list(islice(found, _MOST_TOKENS))
    return Script(list(_calls([*tokens, *[""] * 8])), not {"if", "?", "catch", "switch", "&"}.isdisjoint(tokens))


def _calls(tokens: list[str]) -> Iterator[ScriptCall]:
    constants: dict[str, str | None] = {}
    for index, token in enumerate(tokens):
        if token == "const" and tokens[index + 2] == "=" and tokens[index + 4] == ";":
            constants[tokens[index + 1]] = _string(tokens[index + 3])
        elif token == "tools" and tokens[index + 1] == "." and tokens[index + 3] == "(":
            first, is_alone = tokens[index + 4], tokens[index + 5] == ")"
            plain = (_string(first) or constants.get(first)) if is_alone else None
            yield ScriptCall(tokens[index + 2], _object(tokens, index + 4, constants) if first == "{" else plain)


def _object(tokens: list[str], start: int, constants: dict[str, str | None]) -> dict[str, object]:
    fields: dict[str, object] = {}
    depth = 0
    for index in range(start, min(start + 500, len(tokens) - 4)):
        depth += (tokens[index] in ("{", "[", "(")) - (tokens[index] in ("}", "]", ")"))
        if not depth:
            break
        key, colon, value, after = tokens[index + 1 : index + 5]
        if depth == 1 and tokens[index] in ("{", ",") and key != "}":
            plain = (_string(value) or constants.get(value)) if after in (",", "}") else None
            fields[_string(key) or key] = plain if colon == ":" else constants.get(key)
    return fields


def _string(token: str) -> str | None:
    if not token.startswith(("'", '"', "`")) or (token[0] == "`" and "${" in token):
        return None
    return _ESCAPE.sub(_unescape, token[1:-1])


def _unescape(match: re.Match[str]) -> str:
    return chr(int(code, 16)) if (code := match[1] or match[2]) else _ESCAPED.get(match[3], match[3])
