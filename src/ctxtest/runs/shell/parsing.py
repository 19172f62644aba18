"""Parses a script with tree-sitter, and mends its one known silent mistake."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_MOST_REPAIRS = 20


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def parse(text: str) -> Node | None:
    """After `a | b | c`, the parser can take the next line for arguments of `c`. A `;` there puts it right."""
    script = text.encode(errors="replace") + b"\n"
    for _ in range(_MOST_REPAIRS):
        root = Parser(_language()).parse(script).root_node
        breaks = sorted(_missed_breaks(root, script)) if "\n" in text and not root.has_error else []
        if not breaks:
            return root
        script = b";".join(script[start:end] for start, end in pairwise([0, *breaks, len(script)]))
    return None


def _missed_breaks(root: Node, script: bytes) -> Iterator[int]:
    stack = [root]
    while stack:
        node = stack.pop()
        stack += node.named_children
        if node.type in ("command", "file_redirect", "redirected_statement"):
            for before, after in pairwise(child for child in node.children if child.type != "comment"):
                if b"\n" in script[before.end_byte : after.start_byte].replace(b"\\\n", b""):
                    yield before.end_byte
