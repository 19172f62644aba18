"""The words of a shell command: their values, and which are options.

A `*` stands for whatever only the running shell knew.
"""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tree_sitter import Node

from ctxtest.files import paths
from ctxtest.formats.braces import PatternTooLarge, expand_braces
from ctxtest.runs.events import PathUse

_HOME = re.compile(r"/root(?=/|$)|/(home|Users)/[^/]+|\w:/Users/[^/]+")
_MAX_WORD_LENGTH = 1 << 20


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
            return Word(unquote(node.text or b""))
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
    if sum(len(part.text) for part in parts) > _MAX_WORD_LENGTH:  # `a=$a$a` doubles with each use.
        return ANYTHING
    return Word("".join(part.text for part in parts), any(part.is_glob for part in parts))


_ESCAPE = re.compile(
    rb"""\\(?: (?P<octal>[0-7]{1,3}) | x(?P<hex>[0-9a-fA-F]{1,2})
             | (?P<unicode>u[0-9a-fA-F]{1,4} | U[0-9a-fA-F]{1,8})
             | c(?P<control>.) | (?P<letter>[abeEfnrtv\\'"?]) )""",
    re.VERBOSE,
)
_LETTERS = {
    b"a": b"\a",
    b"b": b"\b",
    b"e": b"\x1b",
    b"E": b"\x1b",
    b"f": b"\f",
    b"n": b"\n",
    b"r": b"\r",
    b"t": b"\t",
    b"v": b"\v",
}


def unquote(quoted: bytes) -> str:
    """Return the text that a whole `$'...'` stands for. As in Bash, a zero byte ends it."""
    raw = _ESCAPE.sub(_bytes_of, quoted[2:-1])
    return raw.partition(b"\0")[0].decode(errors="replace")


def _bytes_of(escape: re.Match[bytes]) -> bytes:
    if escape["octal"]:
        return bytes([int(escape["octal"], 8) % 256])
    if escape["hex"]:
        return bytes([int(escape["hex"], 16)])
    if escape["unicode"]:
        code = int(escape["unicode"][1:], 16)
        return chr(code).encode(errors="surrogatepass") if code <= sys.maxunicode else b"\xff"
    if escape["control"]:
        return bytes([escape["control"][0] % 32])
    return _LETTERS.get(escape["letter"], escape["letter"])


class Arguments(NamedTuple):
    options: dict[str, Word]
    operands: list[Word]

    def has(self, names: str) -> bool:
        return self.value(names) is not None

    def value(self, names: str) -> Word | None:
        return next((self.options[name] for name in names.split() if name in self.options), None)


def split(words: Sequence[Word], valued: str = "", *, attached: str = "", stop: bool = False) -> Arguments:
    """`valued` options take a value, and `attached` ones only in the same word. With `stop`, an operand ends them."""
    found, rest, takes_value = Arguments({}, []), iter(words), valued.split()
    for word in rest:
        if word.text == "--":
            found.operands.extend(rest)
        elif word.text.startswith("--"):
            name, equals, value = word.text.partition("=")
            is_apart = name in takes_value and not equals
            found.options[name] = next(rest, Word("")) if is_apart else word._replace(text=value)
        elif word.text.startswith("-") and word.text != "-":
            for index, letter in enumerate(word.text[1:], 2):
                name, tail = f"-{letter}", word._replace(text=word.text[index : index + 4096])
                found.options[name] = next(rest, tail) if name in takes_value and not tail.text else tail
                if name in takes_value or name == attached:
                    break
        else:
            found.operands.extend([word, *rest] if stop else [word])
    return found
