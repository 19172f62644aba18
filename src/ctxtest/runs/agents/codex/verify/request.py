"""Reads the context out of Codex's request."""

import re
from collections.abc import Iterator

from ctxtest.runs.agents.recipe import Body, Piece, Role, Stage, Unrecognised, predicted_pieces, strings

_SEPARATOR = "\n\n--- project-doc ---\n\n"
_WRAPPED = (
    r"# AGENTS\.md instructions[^\n]*\n\n<INSTRUCTIONS>\n(.*)\n</INSTRUCTIONS>",
    r"<managed_developer_instructions>\n(.*)\n</managed_developer_instructions>",
)
_MEMORY = r"## Memory\n.*?=+ MEMORY_SUMMARY BEGINS =+\n(.*)\n=+ MEMORY_SUMMARY ENDS =+\n.*"
_BASE_PROMPTS = ("You are Codex", "You are GPT-", "You are a coding agent running in the Codex CLI")
_OWN_TAGS = (
    "environment_context",
    "multi_agent_mode",
    "multi_agent_role",
    "permissions instructions",
    "plugins_instructions",
    "tools",
)
_OWN_ROLES = ("default", "explorer", "worker")


def is_main(request: Body) -> bool:
    """The background request for memories has no prompt."""
    return True


def expect(stage: Stage) -> list[Piece]:
    pieces = predicted_pieces(stage.graph)
    return [piece._replace(text=(piece.text or "").replace(_SEPARATOR, "\n\n")) for piece in pieces]


def extract(stage: Stage, request: Body) -> list[Piece]:
    texts = [part["text"] for item in request["input"] if "content" in item for part in item["content"]]
    if stage.prompt not in texts:
        raise Unrecognised("the prompt is not a message of its own")
    if request.get("instructions"):
        texts.insert(0, request["instructions"])
    if texts[0].startswith(_BASE_PROMPTS) and not any(texts[0].strip() == _stripped(piece) for piece in expect(stage)):
        del texts[0]
    tools = [request.get("tools"), *(item.get("tools") for item in request["input"])]
    return [*_roles(stage, tools), *(piece for text in texts if text != stage.prompt for piece in _pieces(stage, text))]


def _stripped(piece: Piece) -> str:
    return (piece.text or "").strip()


def _pieces(stage: Stage, text: str) -> Iterator[Piece]:
    if text.startswith("<skills_instructions>"):
        yield from _skills(stage, text)
    elif memory := re.fullmatch(_MEMORY, text, re.DOTALL):
        yield Piece(re.sub(r"…\d+ \w+ truncated…", "…", memory[1]))
    elif not any(text.startswith(f"<{tag}>") and text.rstrip().endswith(f"</{tag}>") for tag in _OWN_TAGS):
        wrapped = next(filter(None, (re.fullmatch(pattern, text, re.DOTALL) for pattern in _WRAPPED)), None)
        yield Piece((wrapped[1] if wrapped else text).replace(_SEPARATOR, "\n\n"))


def _skills(stage: Stage, text: str) -> Iterator[Piece]:
    head, found, listing = text.partition("\n### Available skills\n")
    if not found:
        raise Unrecognised("the skill list has no heading")
    roots = dict(re.findall(r"(?m)^- `(r\d+)` = `(.*)`$", head))
    # A name may hold ": " itself.
    names = [re.escape(node.name) for node in stage.graph.nodes if ": " in node.name]
    entry = re.compile(rf"- ({'|'.join([*names, '.+?'])}): (?:(.*) )?\(file: (.*)\)")
    for line in re.split(r"(?m)^(?:### |</skills_instructions>)", listing)[0].split("\n")[:-1]:
        if not (match := entry.fullmatch(line)):
            raise Unrecognised("a line of the skill list names no file")
        root, _, route = match[3].partition("/")
        path = f"{roots.get(root, root)}/{route}"
        if not (path.startswith(stage.folder) and "/skills/.system/" in path):
            yield Piece(match[2] or "", path, match[1], Role.SKILL)


def _roles(stage: Stage, tools: list[object]) -> Iterator[Piece]:
    predicted = {piece.name for piece in expect(stage) if piece.role is Role.SUBAGENT}
    for text in strings(tools):
        listing = text.partition("Available roles:\n")[2]
        for name, description in re.findall(r"(?ms)^([^\n]+): \{\n(.*?)\n\}$", listing):
            if name in predicted or name not in _OWN_ROLES:
                own = re.split(r"\n- This role's ", description)[0]
                yield Piece(own, name=name, role=Role.SUBAGENT)
