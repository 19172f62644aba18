"""Starts Cline from a temporary home that has no hook, plugin or server, and reads its request."""

import json
import os
import re
from collections.abc import Iterator

from ctxtest.agents.cline import places
from ctxtest.files import paths
from ctxtest.graph import Place
from ctxtest.runs.agents.recipe import DUMMY_KEY, Body, Piece, Role, Stage, Start, Unrecognised, predicted_pieces

PROGRAM = "cline"
MUST_BE_TRUSTED = False

_PROVIDER = "openai-compatible"
_IN_HOME = (".agents/AGENTS.md", ".agents/skills", "Cline/Rules", "Documents/Cline/Rules")
_IN_USER_FOLDER = ("rules", "skills", "agents")
_SUBAGENT = r'(?s)Use the "(.*?)" subagent: (.*)'


def prepare(stage: Stage) -> Start:
    """Return the arguments and variables of the run, after filling its home."""
    project = stage.project
    root = places.git_root(project, stage.cwd)
    _refuse_programs(stage, root)
    for name in _IN_HOME:
        stage.link(f"home/{name}", paths.join(project.machine.home, name))
    for name in _IN_USER_FOLDER:
        stage.link(f"home/.cline/{name}", paths.join(places.user_folder(project), name))
    _write_settings(stage)
    own = {
        "HOME": stage.path("home"),
        "CLINE_TELEMETRY_DISABLED": "1",
        "CLINE_NO_AUTO_UPDATE": "1",
        "CLINE_SESSION_BACKEND_MODE": "local",  # Otherwise it starts a daemon.
        # Cline asks Git for the root. An empty repository gives the answer without the project's own Git config.
        "GIT_DIR": _empty_repository(stage),
        "GIT_WORK_TREE": root,
    }
    arguments = ["--act", "-P", _PROVIDER, stage.prompt]
    return Start(arguments, stage.variables(*places.ONEDRIVE_VARIABLES) | own)


def _refuse_programs(stage: Stage, root: str) -> None:
    """Refuse a project with hooks or plugins. Cline asks for no trust, and has no switch that turns them off."""
    for folder in dict.fromkeys((root, stage.cwd)):
        for name in (".cline/hooks", ".clinerules/hooks", ".cline/plugins"):
            path = paths.join(folder, name)
            if os.path.isdir(path):
                raise stage.refusal(Place(path), "Cline runs the programs in this folder, and nothing turns them off")


def _write_settings(stage: Stage) -> None:
    connection = {"provider": _PROVIDER, "apiKey": DUMMY_KEY, "model": "mock", "baseUrl": f"{stage.url}/v1"}
    provider = {"settings": connection, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}
    providers = {"version": 1, "modes": {}, "providers": {_PROVIDER: provider}}
    stage.write("home/.cline/data/settings/providers.json", json.dumps(providers))
    disabled = places.settings_files(stage.project)[0].strings("disabledTools")
    settings = {"disabledTools": disabled, "autoUpdateEnabled": False, "telemetryOptOut": True}
    stage.write("home/.cline/data/settings/global-settings.json", json.dumps(settings))


def _empty_repository(stage: Stage) -> str:
    stage.write("git/HEAD", "ref: refs/heads/main\n")
    for name in ("objects", "refs"):
        os.makedirs(stage.path(f"git/{name}"))
    return stage.path("git")


def is_main(request: Body) -> bool:
    """Return whether a request is the conversation itself, and no side call."""
    return bool(request.get("tools"))


def expect(stage: Stage) -> list[Piece]:
    """Return the pieces that the request should hold. The file system decides the order of skills."""
    return [
        piece._replace(text=_without_titles(piece.text or ""))
        if piece.role is Role.INSTRUCTIONS
        else piece._replace(shuffled=piece.role)
        for piece in predicted_pieces(stage.graph)
    ]


def extract(stage: Stage, request: Body) -> list[Piece]:
    """Return the pieces that a request holds."""
    messages = [message for message in request.get("messages", ()) if message.get("role") == "system"]
    if not messages or not isinstance(messages[0].get("content"), str):
        raise Unrecognised("it has no system prompt")
    rules = messages[0]["content"].partition("\n\n# Rules\n")[2]
    return [Piece(_without_titles(rules)), *_from_tools(request)]


def _without_titles(text: str) -> str:
    """Return `text` without its `##` headings. Nothing tells the one above each rule from the rule's own."""
    return re.sub(r"(?m)^## .*$", "", text.strip())


def _from_tools(request: Body) -> Iterator[Piece]:
    for tool in request["tools"]:
        function = tool.get("function", {})
        description = function.get("description", "")
        subagent = re.fullmatch(_SUBAGENT, description)
        if function.get("name") == "skills":
            names = description.partition(" Available skills: ")[2].removesuffix(".")
            yield from (Piece("", name=name, role=Role.SKILL) for name in names.split(", ") if name)
        elif subagent:
            yield Piece(subagent[2], name=subagent[1], role=Role.SUBAGENT)
