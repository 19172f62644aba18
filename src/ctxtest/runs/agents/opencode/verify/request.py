"""The pieces of OpenCode's request: the agent's prompt, instruction files, skills, and the task tool's subagents."""

import os
import re
from collections.abc import Iterator

from ctxtest.agents.opencode import references
from ctxtest.graph import Cause, Kind, State
from ctxtest.runs.agents.recipe import Body, Piece, Role, Stage, Unrecognised, predicted_pieces, strings

_OWN_PROMPT = "You are opencode, an interactive CLI tool"
_ENVIRONMENT = r"(?ms)^You are powered by the model named mock\..*?^</env>"
_SKILLS = "\nSkills provide specialized instructions and workflows for specific tasks.\n"
_SKILL = r"(?s)<name>(.*?)</name>\n    <description>(.*?)</description>\n    <location>(.*?)</location>"
_SUBAGENTS = "Available agent types and the tools they have access to:"
_OWN_SUBAGENTS = ("explore", "general")
_UNDESCRIBED = "This subagent should only be called manually by the user."


def is_main(request: Body) -> bool:
    """With `--title` there is no other call, and an agent that is denied everything offers no tools."""
    return "messages" in request


def expect(stage: Stage) -> list[Piece]:
    return [_as_sent(piece) for piece in predicted_pieces(stage.graph)]


def _as_sent(piece: Piece) -> Piece:
    node = piece.node
    if node and node.reason == references.LISTED:
        return piece._replace(
            not_compared="Its `references` are left out of this start, since one can clone a repository."
        )
    if node and node.kind is Kind.INSTRUCTION and node.reason.cause is Cause.CONFIGURED:
        return piece._replace(shuffled=node.reason.why)  # The matches of one entry share their reason.
    is_open = node and not piece.text and (node.is_mention or node.kind is Kind.SUBAGENT)
    return piece._replace(text=None) if is_open else piece


def extract(stage: Stage, request: Body) -> list[Piece]:
    system = "\n".join(text for m in request["messages"] if m["role"] == "system" for text in strings(m["content"]))
    if not (environment := re.search(_ENVIRONMENT, system)):
        raise Unrecognised("its system prompt describes no environment")
    prompt, rest = system[: environment.start()], system[environment.end() :]
    files, _, listing = rest.rpartition(_SKILLS) if _SKILLS in rest else (rest, "", "")
    own = [] if prompt.startswith(_OWN_PROMPT) else [Piece(prompt)]
    return [*own, *_files(files), *_skills(stage, listing), *_subagents(stage, request)]


def _files(text: str) -> Iterator[Piece]:
    headings = [found for found in re.finditer(r"(?m)^Instructions from: (/.*)\n", text) if os.path.exists(found[1])]
    starts = [*(found.start() for found in headings), len(text)]
    yield Piece(text[: starts[0]])
    for found, end in zip(headings, starts[1:], strict=True):
        yield Piece(text[found.end() : end], found[1])


def _skills(stage: Stage, listing: str) -> Iterator[Piece]:
    skills = [node for node in stage.graph.nodes if node.kind is Kind.SKILL]
    # A namesake that has no description takes the name off the list in some runs.
    left_to_chance = {n.name for n in skills if n.state is State.CONDITIONAL} - {n.name for n in skills if n.is_mention}
    for name, description, location in re.findall(_SKILL, listing):
        if location != "&lt;built-in&gt;" and name not in left_to_chance:
            yield Piece(description, location, name, Role.SKILL)


def _subagents(stage: Stage, request: Body) -> Iterator[Piece]:
    functions = (tool["function"] for tool in request.get("tools", ()))
    listing = next((tool["description"] for tool in functions if tool["name"] == "task"), "").partition(_SUBAGENTS)[2]
    predicted = {n.name: n.text.text for n in stage.graph.nodes if n.kind is Kind.SUBAGENT and n.state is State.SENT}
    entries: list[tuple[str, str]] = []
    for entry in re.split(r"\n(?=- [^\n]+?: )", listing)[1:]:
        if entries and f"\n{entry.strip()}" in predicted.get(entries[-1][0], ""):  # A list inside a description.
            entries[-1] = entries[-1][0], f"{entries[-1][1]}\n{entry}"
        else:
            name, _, description = entry[2:].partition(": ")
            entries.append((name, description))
    for name, description in entries:
        if name in predicted or (name not in _OWN_SUBAGENTS and description != _UNDESCRIBED):
            yield Piece(description, name=name, role=Role.SUBAGENT)
