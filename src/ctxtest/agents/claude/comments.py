"""Strips HTML comments that start a top-level block. Every other comment reaches the model."""

import re
from collections.abc import Iterator
from itertools import accumulate

from ctxtest.agents.claude.excerpts import keep_spans
from ctxtest.agents.claude.markdown import parse_blocks, with_line_feeds
from ctxtest.formats.javascript import WHITESPACE
from ctxtest.graph import Excerpt

Span = tuple[int, int]


def strip_comments(body: str, first_line: int) -> tuple[Excerpt, list[Span]]:
    """What is left, and the first and last line of each comment. Losing a comment also turns CRLF into LF."""
    untouched = Excerpt(body, ((0, first_line),))
    if "<!--" not in body or "-->" not in body:
        return untouched, []
    text = with_line_feeds(body)
    removed = list(_removed_spans(text)) if re.search(r"(?m)^ {0,3}<!--", text) else []
    if not removed:
        return untouched, []
    edges = [0, *(edge for span in removed for edge in span), len(text)]
    lines = keep_spans(text, removed, first_line).marks
    comments = [
        (line, line + text[start:end].rstrip().count("\n"))
        for (_, line), (start, end) in zip(lines, removed, strict=True)
    ]
    return keep_spans(text, zip(edges[::2], edges[1::2], strict=True), first_line), comments


def is_comment_block(block: str) -> bool:
    return block.lstrip(" ").startswith("<!--") and "-->" in block


def outside_comments(block: str) -> str:
    edges = [0, *(edge for span in _comments(block) for edge in span), len(block)]
    return "".join(block[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _comments(block: str) -> Iterator[Span]:
    end = 0
    while (start := block.find("<!--", end)) >= 0 and (close := block.find("-->", start + 4)) >= 0:
        end = close + 3
        yield start, end


def _removed_spans(text: str) -> Iterator[Span]:
    line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    for token in parse_blocks(text).tokens:
        if token.type != "html_block" or token.level or not token.map or not is_comment_block(token.content):
            continue
        start, end = line_starts[token.map[0]], min(line_starts[token.map[1]], len(text))
        if outside_comments(text[start:end]).strip(WHITESPACE):
            yield from ((start + opening, start + closing) for opening, closing in _comments(text[start:end]))
            continue
        while text.startswith("\n", end):
            end += 1
        yield start, end
