"""The syntax tree of a shell script, and its commands as a flat list."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from ctxtest.runs.shell.words import source

_MAX_REPAIRS = 20


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def parse(text: str) -> Node | None:
    """Return a script's syntax tree, or None if it needs too many repairs.

    After `a | b | c`, tree-sitter can take the next line for arguments of `c`, with no error. A `;` there fixes
    it.
    """
    script = text.encode(errors="replace") + b"\n"
    for _ in range(_MAX_REPAIRS):
        root = Parser(_language()).parse(script).root_node
        breaks = sorted(_missed_breaks(root, script)) if "\n" in text and not root.has_error else []
        if not breaks:
            return root
        script = b";".join(script[start:end] for start, end in pairwise([0, *breaks, len(script)]))
    return None


def _missed_breaks(root: Node, script: bytes) -> Iterator[int]:
    """Yield the byte offset of each line break that the parser took for a space within a command."""
    stack = [root]
    while stack:
        node = stack.pop()
        stack += node.named_children
        if node.type in ("command", "file_redirect", "redirected_statement"):
            for before, after in pairwise(child for child in node.children if child.type != "comment"):
                if b"\n" in script[before.end_byte : after.start_byte].replace(b"\\\n", b""):
                    yield before.end_byte


_OPERATORS = ("&&", "||", "|", "|&", "&")
_JOINERS = ("&&", "||", "|", "|&")
_NO_OUTPUT = (">/dev/null", "1>/dev/null", "&>/dev/null")


class Part(NamedTuple):
    """One command or compound statement of a list, with its redirections."""

    joined_by: str
    """The operator before it: `;` for a line break too."""
    node: Node
    redirects: list[Node]


def flatten(statements: Iterable[Node]) -> list[Part]:
    """Return the parts of these statements in order, each with the redirections that the shell gives it.

    The parser hangs a redirection on the whole list before it, and what follows `<<EOF` on the here-document.
    """
    parts: list[Part] = []
    operator, stack = ";", [*statements][::-1]
    while stack:
        node = stack.pop()
        if node.type in _OPERATORS:
            operator = node.type
        elif node.type in ("list", "pipeline", "redirected_statement"):
            if node.type == "redirected_statement" and not node.child_by_field_name("body"):
                parts.append(Part(operator, node, []))
                operator = ";"
            stack += reversed(node.children)
        elif node.type.endswith("_redirect") and parts:
            parts[-1].redirects.append(node)
            stack += reversed(_after_marker(node))
        elif node.is_named and node.type != "comment":
            parts.append(Part(operator, node, []))
            operator = ";"
    return parts


def _after_marker(redirect: Node) -> list[Node]:
    """Return the nodes that follow `<<EOF` on its line."""
    if redirect.type != "heredoc_redirect":
        return []
    arguments = redirect.children_by_field_name("argument")
    return [child for child in redirect.children if not child.type.startswith("heredoc_") and child not in arguments]


def success_covers(parts: list[Part]) -> list[bool]:
    """Return for each part whether it can be taken to have worked when the whole list did."""
    starts = [index for index, part in enumerate(parts) if part.joined_by not in _JOINERS]
    covered: list[bool] = []
    for start, end in pairwise([0, *starts[1:], len(parts)]):
        chain = parts[start:end]
        is_last = end == len(parts)
        if not is_last and parts[end].joined_by == "&":  # It runs in the background.
            covered += [False] * len(chain)
        else:
            covered += _covered_in_chain(chain, is_last)
    return covered


def _covered_in_chain(chain: list[Part], is_last: bool) -> list[bool]:
    """Return `success_covers` for parts that are joined by `&&`, `||` and pipes.

    Either side of `||` may not have worked. What follows a test may not have run, unless the chain is the last, whose
    status is that of the list.
    """
    last_or = max((index for index, part in enumerate(chain) if part.joined_by == "||"), default=0)
    is_sure = last_or == 0
    follows_test = False
    covered = []
    for index, part in enumerate(chain):
        if index > last_or and part.joined_by == "&&":
            is_sure = True
        covered.append(is_sure and (is_last or not follows_test))
        follows_test = follows_test or _is_test(part.node)
    return covered


def reads_unseen(parts: list[Part]) -> list[bool]:
    """Return for each part whether it discards its output, or an error that the list's status would not show."""
    last_break = max((index for index, part in enumerate(parts) if part.joined_by != "&&"), default=0)
    unseen = []
    for index, part in enumerate(parts):
        redirects = {"".join(source(each).split()) for each in part.redirects}
        hides_error = "2>/dev/null" in redirects and index < last_break
        unseen.append(hides_error or not redirects.isdisjoint(_NO_OUTPUT))
    return unseen


def _is_test(node: Node) -> bool:
    return node.type == "test_command" or source(node).startswith("test ")
