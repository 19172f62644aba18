"""The words of a shell command: their values, and which are options.

A `*` stands for whatever only the running shell knew.
"""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tree_sitter import Node

from ctxtest.files import paths
from ctxtest.formats.braces import PatternTooLarge, expand_braces
from ctxtest.runs.events import PathUse

_HOME = re.compile(r"/root(?=/|$)|/(home|Users)/[^/]+|\w:/Users/[^/]+")
_MAX_WORD_LENGTH = 1 << 20
_MAX_OPTION_VALUE_LENGTH = 4096


class Word(NamedTuple):
    """One word of a command, after expansion. With `is_glob`, its text is a pattern for what it may be."""

    text: str
    is_glob: bool = False

    def under(self, folder: "Word") -> "Word":
        """Return this path joined to `folder`, unless it is absolute."""
        if paths.is_absolute(self.text):
            return self._replace(text=paths.normalize(self.text))
        joined = paths.join(folder.text, self.text) if folder.text else self.text
        return Word(paths.normalize(joined), self.is_glob or folder.is_glob)

    def use(self, folder: "Word", is_certain: bool) -> PathUse:
        """Return this path as a use of a file from the working folder `folder`."""
        return PathUse(*self.under(folder), is_certain)


ANYTHING = Word("*", is_glob=True)
NO_FOLDER = Word("")
"""A working folder that is not known. Paths under it stay relative."""
Variables = Mapping[str, Word]


def home_above(cwd: str) -> Word:
    """Return the likely home folder. No transcript says where home is, but the working folder is usually in it."""
    found = _HOME.match(cwd)
    return Word(found[0]) if found else Word("/*", is_glob=True)


def source(node: Node) -> str:
    """Return a node's text as it is written."""
    return (node.text or b"").decode(errors="replace")


def expand(node: Node, variables: Variables) -> list[Word]:
    """Return the words that a node becomes: several for an unquoted variable with spaces, or for `{a,b}`."""
    word = value_of(node, variables)
    if node.type == "simple_expansion" and " " in word.text:
        return [word._replace(text=text) for text in word.text.split()]
    has_braces = node.type == "concatenation" and any(source(child) == "{" for child in node.children)
    if not has_braces or "," not in word.text:
        return [word]
    try:
        return [word._replace(text=text) for text in expand_braces(word.text)]
    except PatternTooLarge:
        return [ANYTHING]


def value_of(node: Node, variables: Variables) -> Word:
    """Return a node's value as one word, with its variables and a leading `~` expanded."""
    word, text = _value(node, variables), source(node)
    if text == "~" or text.startswith("~/"):
        return _joined([variables["HOME"], word._replace(text=word.text[1:])])
    return word


def _value(node: Node, variables: Variables) -> Word:
    """Return a node's value, without expanding `~`."""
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
    """Return the value of a string in double quotes.

    The parser's children leave out line breaks, so the plain text is taken from between the expansions.
    """
    raw, parts, position = node.text or b"", [], 1
    for child in node.named_children:
        if child.type != "string_content":
            start = child.end_byte - len((child.text or b"").lstrip()) - node.start_byte
            parts += [_unescaped(raw[position:start]), _value(child, variables)]
            position = child.end_byte - node.start_byte
    return _joined([*parts, _unescaped(raw[position:-1])])


def _unescaped(raw: bytes) -> Word:
    """Return plain text from within double quotes, without its backslash escapes."""
    return Word(re.sub(r'\\([$`"\\])|\\\n', r"\1", raw.decode(errors="replace")))


def _joined(parts: list[Word]) -> Word:
    """Return the parts as one word, or ANYTHING if that would be too long."""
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
    """Return the text that a whole `$'...'` stands for.

    As in Bash, a zero byte ends it. None of Python's codecs reads these escapes as Bash does.
    """
    raw = _ESCAPE.sub(_bytes_of, quoted[2:-1])
    return raw.partition(b"\0")[0].decode(errors="replace")


def _bytes_of(escape: re.Match[bytes]) -> bytes:
    """Return the bytes that one escape in `$'...'` stands for."""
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
    """A program's options, each with its value, and its operands."""

    options: dict[str, Word]
    operands: list[Word]

    def has(self, names: str) -> bool:
        """Return whether any of these options, separated by spaces, was given."""
        return self.value(names) is not None

    def value(self, names: str) -> Word | None:
        """Return the value of the first of these options, separated by spaces, that was given."""
        return next((self.options[name] for name in names.split() if name in self.options), None)


def split(words: Sequence[Word], valued: str = "", *, attached: str = "", stop: bool = False) -> Arguments:
    """Return a program's arguments as options and operands.

    The `valued` options, separated by spaces, take a value. The `attached` one takes a value only within its own word.
    With `stop`, the first operand ends the options.
    """
    found = Arguments({}, [])
    takes_value = valued.split()
    rest = iter(words)
    for word in rest:
        if word.text == "--":
            found.operands.extend(rest)
        elif word.text.startswith("--"):
            name, equals, value = word.text.partition("=")
            if name in takes_value and not equals:
                found.options[name] = next(rest, Word(""))
            else:
                found.options[name] = word._replace(text=value)
        elif word.text.startswith("-") and word.text != "-":
            found.options.update(_short_options(word, rest, takes_value, attached))
        else:
            found.operands.append(word)
            if stop:
                found.operands.extend(rest)
    return found


def _short_options(word: Word, rest: Iterator[Word], takes_value: list[str], attached: str) -> dict[str, Word]:
    """Return the options in a word such as `-rn5`. The last may take the next word of `rest` as its value."""
    options = {}
    for end, letter in enumerate(word.text[1:], 2):
        name = f"-{letter}"
        value = word._replace(text=word.text[end : end + _MAX_OPTION_VALUE_LENGTH])
        if name in takes_value and not value.text:
            value = next(rest, value)
        options[name] = value
        if name in takes_value or name == attached:
            break
    return options
