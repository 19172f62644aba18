"""Reads the context out of Claude Code's request, and says what the graph expects there."""

import re
from collections.abc import Iterator
from typing import Any

from ctxtest.agents.claude.skill_budget import BUNDLED_LINE_LENGTHS
from ctxtest.graph import Cause, Kind, Node, Scope
from ctxtest.runs.agents.claude.verify.start import EXCLUDED_LINK, SKIPPED_IN_HOME, links_to_user_file, skipped_in_home
from ctxtest.runs.agents.recipe import QUOTED_SETTING, Body, Piece, Role, Stage, Unrecognised, predicted_pieces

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

_STYLE = "# Output Style: "
_SUBAGENTS = "Available agent types for the Agent tool:\n"
_SKILLS = "The following skills are available for use with the Skill tool:\n\n"
_OWN_MESSAGES = ("As you answer the user's questions", "Attribution for git commits", "Plan mode is active")
_OWN_PARAGRAPHS = (
    "# Environment\n",
    "# Language\n",
    "<total_tokens>",
    "The following deferred tools are now available",
    "Today's date is ",
    "When you launch multiple agents",
    "You are powered by the model",
)
_OPENINGS = "|".join(map(re.escape, (_STYLE, _SUBAGENTS, _SKILLS, *_OWN_MESSAGES, *_OWN_PARAGRAPHS)))
_SECTION_BREAK = re.compile(rf"\n\n(?={_OPENINGS}|[^\n]* output style is active\. )")
_OWN_STYLES = ("Concise", "Explanatory", "Learning", "Proactive")
_OWN_SUBAGENTS = ("claude", "claude-code-guide", "Explore", "general-purpose", "Plan", "statusline-setup")


def is_main(request: Body) -> bool:
    """Return True: with non-essential traffic off, there is no other call than the main one."""
    return True


def expect(stage: Stage) -> list[Piece]:
    """Return the pieces that the graph predicts, in the form in which Claude Code sends them."""
    pieces = predicted_pieces(stage.graph)
    nodes = {piece.path: piece.node for piece in pieces if piece.node and piece.role is Role.INSTRUCTIONS}
    skipped = skipped_in_home(stage)
    expected = []
    for piece in pieces:
        if piece.node is None:
            continue
        if piece.path in skipped and piece.node.scope is Scope.PROJECT:
            expected.append(piece._replace(not_compared=SKIPPED_IN_HOME))
        elif piece.node.is_mention:
            expected.append(piece._replace(not_compared=QUOTED_SETTING))
        elif _is_open_prompt(stage, piece.node):
            expected.append(piece._replace(not_compared=_OPEN_PROMPT))
        else:
            expected.append(_as_sent(piece, piece.node, nodes))
    links = links_to_user_file(stage)
    return [*expected, *(Piece(None, link, not_compared=EXCLUDED_LINK) for link in links)]


def _is_open_prompt(stage: Stage, node: Node) -> bool:
    """Return whether this is an `initialPrompt` whose effect the prediction leaves unknown."""
    if node.kind is not Kind.CONFIG_TEXT or node.reason.place is None:
        return False
    return any(gap.reason.place == node.reason.place for gap in stage.graph.gaps)


def _as_sent(piece: Piece, node: Node, nodes: dict[str, Node]) -> Piece:
    """Return `piece` with the name, role and text that it has in the request."""
    if node.kind is Kind.SUBAGENT and node.reason.cause is Cause.CONFIGURED:
        return piece._replace(name="", role=Role.SYSTEM_PROMPT)
    if node.kind is Kind.SKILL:
        return piece._replace(text=_one_line(node.text.text).replace("<", "&lt;").replace(">", "&gt;"))
    if node.kind is Kind.OUTPUT_STYLE:
        return piece._replace(name="")
    text = _unquoted(node.text.text) if node.kind is Kind.MEMORY else node.text.text
    return piece._replace(text=text.replace(_NO_HEADER, ""), shuffled=_rules_folder(node, nodes))


def _rules_folder(node: Node, nodes: dict[str, Node]) -> str:
    """Return the rules folder that a node comes from, if any. Its rules arrive in the file system's own order."""
    while node.imported_by and node.imported_by.path in nodes:
        nodes = dict(nodes)
        node = nodes.pop(node.imported_by.path)
    path = node.imported_by.path if node.imported_by else node.path
    marker = "/.claude/rules/" if "/.claude/rules/" in path else "/rules/"
    folder, found, _ = path.partition(marker)
    if found and (node.kind is Kind.RULE or node.imported_by):
        return folder + found
    return ""


def extract(stage: Stage, request: Body) -> list[Piece]:
    """Return the context that a request holds. Raises Unrecognised."""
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
        pieces += _files(inner) if is_files else _read_announcements(inner, stage.prompt, predicted)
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
    """Yield each instruction file of a message that lists them."""
    opening, *parts = _HEADER.split(text)
    if not parts or "\n" in opening:
        raise Unrecognised("the instructions have no file header")
    for path, label, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        own = _memory(body) if "auto-memory" in label else body
        yield Piece(own.replace(_NO_HEADER, ""), path if path.startswith("/") else "")


def _memory(body: str) -> str:
    """Return a memory's own text. The warning after a cut quotes the first dropped line, which counts as sent."""
    if body.startswith("Each line's leading"):
        body = body.partition("\n\n")[2]
    text = _unquoted(body)
    kept, found, warning = text.rpartition("\n\nWARNING: MEMORY.md is ")
    if not found:
        return text
    quote = re.search(r'\("(.*?)…?"\)\.', warning)
    return f"{kept}\n{_unquoted(quote[1])}" if quote else kept


def _unquoted(memory: str) -> str:
    """Return a memory without quotation marks. A line that has one gets no second, so both sides lose them all."""
    return re.sub(r"(?m)^(?:> ?)+", "", memory).replace("<\\", "<")


# What Claude Code announces by itself: the output style, the subagents and the skills


def _read_announcements(text: str, prompt: str, predicted: list[Piece]) -> Iterator[Piece]:
    """Yield the pieces of Claude Code's announcements. Some models get one text, others a message each."""
    for section in _sections(text.replace(prompt, ""), predicted):
        if section.startswith(_STYLE):
            title, _, body = section.partition("\n")
            if title.removeprefix(_STYLE) not in _OWN_STYLES or any(p.role is Role.STYLE for p in predicted):
                yield Piece(body, role=Role.STYLE)
        elif section.startswith(_SUBAGENTS):
            yield from _subagents(section.removeprefix(_SUBAGENTS), _names(predicted, Role.SUBAGENT))
        elif section.startswith(_SKILLS):
            listing, _, rest = section.removeprefix(_SKILLS).partition("\n\n")
            yield from (*_skills(listing, _names(predicted, Role.SKILL)), Piece(rest))
        elif section.startswith(_OWN_PARAGRAPHS) or re.match(r"[^\n]* output style is active\. ", section):
            yield Piece(section.partition("\n\n")[2])
        elif not section.startswith(_OWN_MESSAGES):
            yield Piece(section)


def _one_line(description: str) -> str:
    """Return a description as listed, with spaces for control characters and without the ellipsis of a cut."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", description).removesuffix("…")


def _sections(text: str, predicted: list[Piece]) -> Iterator[str]:
    """Yield the sections of an announcement. A style or a description may hold what looks like the start of one."""
    spans = []
    for piece in predicted:
        known = (piece.text or "").strip()
        if piece.role in (Role.STYLE, Role.SUBAGENT) and known in text:
            offset = text.index(known)
            spans.append((offset, offset + len(known)))
    start = 0
    for found in _SECTION_BREAK.finditer(text):
        if not any(first < found.start() < last for first, last in spans):
            yield text[start : found.start()]
            start = found.end()
    yield text[start:]


def _names(predicted: list[Piece], role: Role) -> list[str]:
    return [piece.name for piece in predicted if piece.role is role]


def _subagents(listing: str, predicted: list[str]) -> Iterator[Piece]:
    """Yield each listed subagent, except the built-in ones."""
    entry = re.compile(r"- ([^\n]+?): (.*?) \(Tools: [^\n]*\)(?:\n|\Z)", re.DOTALL)
    at = 0
    while found := entry.match(listing, at):
        if found[1] in predicted or found[1] not in _OWN_SUBAGENTS:
            yield Piece(found[2], name=found[1], role=Role.SUBAGENT)
        at = found.end()
    yield Piece(listing[at:])


def _skills(listing: str, predicted: list[str]) -> Iterator[Piece]:
    """Yield each listed skill, except the bundled ones."""
    # A name may hold what would otherwise end it.
    odd = [re.escape(name) for name in predicted if ": " in name or " (" in name]
    entry = re.compile(rf"- ({'|'.join([*odd, '.+?'])})(?: \([\w.:-]+\))?(?:: (.*))?", re.DOTALL)
    for line in re.split(r"\n(?=- )", listing):
        found = entry.fullmatch(line)
        if not found:
            raise Unrecognised("the skill list is no list")
        if found[1] in predicted or found[1] not in BUNDLED_LINE_LENGTHS:
            yield Piece(_one_line(found[2] or ""), name=found[1], role=Role.SKILL)
