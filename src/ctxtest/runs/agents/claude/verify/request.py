"""Reads the context out of Claude Code's request."""

import re
from collections.abc import Iterator
from typing import Any

from ctxtest.graph import Cause, Kind, Node, Scope
from ctxtest.runs.agents.claude.verify import moved_folder
from ctxtest.runs.agents.claude.verify.listings import one_line, read_announcements
from ctxtest.runs.agents.recipe import Body, Piece, Role, Stage, Unrecognised, predicted_pieces

_FILE_LISTS = ("Codebase and user instructions are shown below.", "Auto-memory is shown below.")
_HEADER = re.compile(r"\n\nContents of (/[^\n]*|<managed-settings>) \(([^\n()]*)\):\n\n")
_NO_HEADER = "[text of this file, not a heading from Claude Code] "
"""Put before a line of a file that could be taken for a header."""
# Nothing marks where appended text starts, but Claude Code introduces itself like this only when there is some.
_APPENDED = "You are Claude Code, Anthropic's official CLI for Claude, running within the Claude Agent SDK."
_OWN_SYSTEM = (
    "x-anthropic-billing-header:",
    "You are a Claude agent",
    "You are Claude Code",
    "You are an agent working with the user",
    "You are an interactive agent",
    "CWD: ",
)
_AGENT_MEMORY = re.compile(
    r"(?s)# Persistent Agent Memory\n\nYou have a persistent, file-based memory system at `(?P<folder>[^\n]*?)/`\. "
    r".*?\n## MEMORY\.md\n\n(?P<text>.*)"
)
_EMPTY_MEMORY = "Your MEMORY.md is currently empty. When you save new memories, they will appear here."
_COMMAND = "<command-message>"
_ATTACHMENT = re.compile(r"<system-reminder>\n(?:Called the \w+ tool with|Result of calling the \w+ tool)")
_OPEN_PROMPT = "Its `initialPrompt` runs a command or attaches a file, and what that adds is not predicted."


def is_main(request: Body) -> bool:
    """With non-essential traffic off there is no other call."""
    return True


def expect(stage: Stage) -> list[Piece]:
    pieces = predicted_pieces(stage.graph)
    nodes = {piece.path: piece.node for piece in pieces if piece.node and piece.role is Role.INSTRUCTIONS}
    skipped = moved_folder.skipped_in_home(stage)
    expected = []
    for piece in pieces:
        if piece.node is None:
            continue
        if piece.path in skipped and piece.node.scope is Scope.PROJECT:
            expected.append(piece._replace(not_compared=moved_folder.SKIPPED_IN_HOME))
        elif _is_open_prompt(stage, piece.node):
            expected.append(piece._replace(not_compared=_OPEN_PROMPT))
        else:
            expected.append(_as_sent(piece, piece.node, nodes))
    links = moved_folder.links_to_user_file(stage)
    return [*expected, *(Piece(None, link, not_compared=moved_folder.EXCLUDED_LINK) for link in links)]


def _is_open_prompt(stage: Stage, node: Node) -> bool:
    """Return whether this is an `initialPrompt` whose effect the prediction leaves unknown."""
    if node.kind is not Kind.CONFIG_TEXT or node.reason.place is None:
        return False
    return any(gap.reason.place == node.reason.place for gap in stage.graph.gaps)


def _as_sent(piece: Piece, node: Node, nodes: dict[str, Node]) -> Piece:
    if node.kind is Kind.SUBAGENT and node.reason.cause is Cause.CONFIGURED:
        return piece._replace(name="", role=Role.SYSTEM_PROMPT)
    if node.kind is Kind.SKILL:
        return piece._replace(text=one_line(node.text.text).replace("<", "&lt;").replace(">", "&gt;"))
    if node.kind is Kind.OUTPUT_STYLE:
        return piece._replace(name="")
    text = _unquoted(node.text.text) if node.kind is Kind.MEMORY else node.text.text
    return piece._replace(text=text.replace(_NO_HEADER, ""), shuffled=_rules_folder(node, nodes))


def _rules_folder(node: Node, nodes: dict[str, Node]) -> str:
    """Rules come in the file system's own order, each with its imports."""
    while node.imported_by and node.imported_by.path in nodes:
        nodes = dict(nodes)
        node = nodes.pop(node.imported_by.path)
    path = node.imported_by.path if node.imported_by else node.path
    folder, found, _ = path.partition("/.claude/rules/" if "/.claude/rules/" in path else "/rules/")
    return folder + found if found and (node.kind is Kind.RULE or node.imported_by) else ""


def extract(stage: Stage, request: Body) -> list[Piece]:
    texts = [text for message in request["messages"] for text in _texts(message["content"])]
    if not any(stage.prompt in text for text in texts):
        raise Unrecognised("the prompt is in no message")
    predicted = expect(stage)
    prompts = [(piece.text or "").strip() for piece in predicted if piece.role is Role.SYSTEM_PROMPT]
    system = [text.strip() for text in _texts(request["system"])]
    pieces: list[Piece] = []
    if any(_is_open_prompt(stage, node) for node in stage.graph.nodes):
        texts = _without_expansions(texts)
    if _APPENDED in system:
        pieces.append(Piece(None, name="addition", role=Role.SYSTEM_PROMPT))
    for text in texts:
        inner = text.strip().removeprefix("<system-reminder>\n").removesuffix("\n</system-reminder>")
        is_files = inner.startswith(_FILE_LISTS)
        pieces += _files(inner) if is_files else read_announcements(inner, stage.prompt, predicted)
    # The graph has the system prompt after the messages too.
    return [*pieces, *(piece for text in system for piece in _system_pieces(text, prompts))]


def _system_pieces(text: str, prompts: list[str]) -> Iterator[Piece]:
    """Return what one block of the system prompt holds. The main agent's memory follows its body there."""
    memory = None if text in prompts else _AGENT_MEMORY.search(text)
    body = text[: memory.start()].strip() if memory else text
    if body in prompts or not body.startswith(_OWN_SYSTEM):
        yield Piece(body, role=Role.SYSTEM_PROMPT)
    if memory and memory["text"] != _EMPTY_MEMORY:
        yield Piece(_memory(memory["text"]), f"{memory['folder']}/MEMORY.md")


def _without_expansions(texts: list[str]) -> list[str]:
    """Return the messages except attached files, a command, and the command's body, which comes right after it."""
    commands = {index for index, text in enumerate(texts) if text.startswith(_COMMAND)}
    bodies = {index + 1 for index in commands}
    added = commands | bodies
    return [text for index, text in enumerate(texts) if index not in added and not _ATTACHMENT.match(text)]


def _texts(content: Any) -> list[str]:
    return [content] if isinstance(content, str) else [block["text"] for block in content]


def _files(text: str) -> Iterator[Piece]:
    opening, *parts = _HEADER.split(text)
    if not parts or "\n" in opening:
        raise Unrecognised("the instructions have no file header")
    for path, label, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        own = _memory(body) if "auto-memory" in label else body
        yield Piece(own.replace(_NO_HEADER, ""), path if path.startswith("/") else "")


def _memory(body: str) -> str:
    """The warning after a cut quotes the start of the first dropped line, which counts as sent."""
    text = _unquoted(body.partition("\n\n")[2] if body.startswith("Each line's leading") else body)
    kept, found, warning = text.rpartition("\n\nWARNING: MEMORY.md is ")
    if not found:
        return text
    quote = re.search(r'\("(.*?)…?"\)\.', warning)
    return f"{kept}\n{_unquoted(quote[1])}" if quote else kept


def _unquoted(memory: str) -> str:
    """A line that is a quotation already gets no second mark, so the marks go on both sides."""
    return re.sub(r"(?m)^(?:> ?)+", "", memory).replace("<\\", "<")
