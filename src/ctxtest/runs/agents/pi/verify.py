"""Starts Pi with a user folder of its own and with extensions and MCP servers off, and reads its request."""

import json
import os
import re
from html import unescape

from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.pi.instructions import NAMES, SYSTEM_FILES
from ctxtest.agents.pi.known_places import INERT_KEYS
from ctxtest.agents.pi.settings import is_trusted, load_settings, skill_entries, user_folder
from ctxtest.agents.pi.skills import is_pattern
from ctxtest.files import paths
from ctxtest.graph import Place
from ctxtest.runs.agents.recipe import (
    DUMMY_KEY,
    Body,
    Piece,
    Role,
    Stage,
    Start,
    Unrecognised,
    predicted_pieces,
    strings,
)

PROGRAM = "pi"
MUST_BE_TRUSTED = False

_HOME = "pi"
_GUARDS = ("--offline", "--no-extensions", "--no-mcp", "--no-session", "--no-prompt-templates", "--no-themes")
_SAFE_KEYS = (*INERT_KEYS.split(), "skills", "extensions")
_OWN_PROMPT = "You are a coding assistant running inside pi"
_CONTEXT = "\n\n<project_context>\nProject-specific instructions and guidelines:\n"
_SKILLS = "\n\n<skills>\nThe following skills provide"
_FILE = r'(?s)<project_instructions path="([^\n]*)">\n(.*?)\n</project_instructions>(?=\n\n<project_ins|\n</project_c)'
_SKILL = r"(?s)<name>(.*?)</name>\s*<description>(.*?)</description>"


def prepare(stage: Stage) -> Start:
    """Return the arguments and variables of the run, after filling its user folder."""
    launch = Launch(stage.project, stage.cwd)
    user = user_folder(launch)
    _refuse_migration(stage)
    trust = _trust_arguments(launch, stage)
    for name in (*NAMES, *SYSTEM_FILES, "skills"):
        if not os.path.exists(stage.path(f"{_HOME}/{name}")):  # Where case does not count, two names are one file.
            stage.link(f"{_HOME}/{name}", paths.join(user, name))
    stage.copy(f"{_HOME}/trust.json", paths.join(user, "trust.json"))
    stage.write(f"{_HOME}/settings.json", json.dumps(_user_settings(stage, user)))
    provider = {
        "baseUrl": f"{stage.url}/v1",
        "api": "openai-completions",
        "apiKey": DUMMY_KEY,
        "models": [{"id": "mock"}],
    }
    stage.write(f"{_HOME}/models.json", json.dumps({"providers": {"mock": provider}}))
    arguments = ["--provider", "mock", "--model", "mock", *_GUARDS, *trust, "-p", stage.prompt]
    env = {
        "PI_CODING_AGENT_DIR": stage.path(_HOME),
        "PI_OFFLINE": "1",
        "PI_TELEMETRY": "0",
        # It asks a proxy for a tunnel even for plain HTTP, and the recorder refuses tunnels.
        "NO_PROXY": stage.url.removeprefix("http://"),
    }
    return Start(arguments, env)


def _refuse_migration(stage: Stage) -> None:
    own = paths.join(stage.cwd, ".pi")
    if stage.project.tree.exists(f"{own}/commands") and not stage.project.tree.exists(f"{own}/prompts"):
        raise stage.refusal(Place(f"{own}/commands"), "Pi would rename it to prompts")


def _trust_arguments(launch: Launch, stage: Stage) -> list[str]:
    """Return what keeps Pi from project settings that are not known to be safe. Raises Refused if they apply."""
    settings = load_settings(stage.project, paths.join(stage.cwd, ".pi"))
    unsafe = [key for key in settings.values if key not in _SAFE_KEYS]
    if not (unsafe or settings.fault or settings.unreadable):
        return []  # Pi decides on trust itself, so that is compared too.
    if not is_trusted(launch):
        return ["--no-approve"]
    if unsafe:
        raise stage.refusal(settings.place(unsafe[0]), f"`{unsafe[0]}` is not known to be safe")
    raise stage.refusal(Place(settings.path), "it cannot be read, so it is not known to be safe")


def _user_settings(stage: Stage, user: str) -> dict[str, object]:
    """Return the user's settings for skills and trust, as they must be written in the folder of the run."""
    settings = load_settings(stage.project, user)
    machine = stage.project.machine
    entries = []
    for entry in skill_entries(settings):
        if is_pattern(entry):
            expanded = entry[0] + machine.expand_home(entry[1:])
            entries += [entry, expanded.replace(f"{user}/skills/", stage.path(f"{_HOME}/skills/"))]
        else:
            entries.append(machine.path_from(entry.strip(), user))
    return {"skills": entries, "defaultProjectTrust": settings.get("defaultProjectTrust") or "ask"}


def is_main(request: Body) -> bool:
    """Return whether a request is the conversation itself, and no side call."""
    return bool(request.get("tools"))


def expect(stage: Stage) -> list[Piece]:
    """Return the pieces that the request should hold."""
    pieces = []
    for piece in predicted_pieces(stage.graph):
        is_system = piece.node is not None and piece.node.reason in SYSTEM_FILES.values()
        pieces.append(piece._replace(role=Role.SYSTEM_PROMPT) if is_system else piece)
    return pieces


def extract(stage: Stage, request: Body) -> list[Piece]:
    """Return the pieces that a request holds."""
    messages = [message for message in request["messages"] if message.get("role") in ("system", "developer")]
    system = "".join(text for message in messages for text in strings(message["content"]))
    system, found, _ = system.rpartition("\n\n<model>\n")
    if not found:
        raise Unrecognised("the system prompt has no <model>")
    system, _, skills = system.partition(_SKILLS)
    system, _, context = system.partition(_CONTEXT)
    prompt, _, addendum = system.partition("\n\n<addendum>\n")
    replacement = "" if prompt.startswith(_OWN_PROMPT) else prompt
    pieces = [Piece(f"{replacement}\n{addendum.removesuffix('</addendum>')}", role=Role.SYSTEM_PROMPT)]
    pieces += [Piece(text, path) for path, text in re.findall(_FILE, context) if text.strip()]
    for name, description in re.findall(_SKILL, skills):
        pieces.append(Piece(unescape(description), name=unescape(name), role=Role.SKILL))
    return pieces
