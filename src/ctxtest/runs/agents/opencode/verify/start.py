"""Stages the user's context, and points OpenCode at the recorder."""

import json
import re
import secrets

from ctxtest.agents.opencode import places
from ctxtest.agents.opencode.config import load_config
from ctxtest.agents.opencode.config_file import INLINE, Layer, Values
from ctxtest.agents.opencode.runtimes import mcp_servers
from ctxtest.files import paths
from ctxtest.graph import Scope
from ctxtest.runs.agents.opencode.verify import refusals
from ctxtest.runs.agents.recipe import DUMMY_KEY, Stage, Start

_USER_FOLDER = "xdg/config/opencode"
_LINKED_FOLDERS = ("skill", "skills", "agent", "agents", "mode", "modes")
_PASSED_ON = (*places.NO_PROJECT, *places.NO_CLAUDE_MD, *places.NO_CLAUDE_SKILLS, "OPENCODE_PERMISSION")
_SWITCHES = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")


def prepare(stage: Stage) -> Start:
    project, cwd = stage.project, stage.cwd
    refusals.check_machine(stage)
    user, extra = places.user_folder(project, cwd), places.from_variable(project, cwd, "OPENCODE_CONFIG_DIR")
    for folder in places.config_folders(project, cwd):
        if folder.path != user or user == extra:
            refusals.check_folder(stage, folder.path)
    _link_user_files(stage, user)
    env = {**stage.variables(*_PASSED_ON), **_offline(stage), **_git(stage)}
    inline: Values = {}
    servers: list[str] = []
    for layer in (layer for layer in load_config(project, cwd).layers if layer.text):
        is_read_in_place = layer.scope is not Scope.USER or paths.parent(layer.path) == extra
        if is_read_in_place or paths.parent(layer.path).endswith(".opencode"):
            refusals.check_file(stage, layer)
            servers += mcp_servers(layer.values.get("mcp", {}))
        if layer.scope is not Scope.USER:
            continue
        if paths.name_of(layer.path) == f"${INLINE}":
            inline = _context_of(layer)
        elif layer.path == places.from_variable(project, cwd, "OPENCODE_CONFIG"):
            env["OPENCODE_CONFIG"] = stage.write("custom.json", _spelled(_context_of(layer)))
        elif paths.parent(layer.path) == user:
            stage.write(f"{_USER_FOLDER}/{paths.name_of(layer.path)}", _spelled(_context_of(layer)))
    provider = f"ctxtest-{secrets.token_hex(4)}"
    env[INLINE] = _spelled(inline | _overrides(stage, provider, servers))
    env |= {"OPENCODE_CONFIG_DIR": extra} if extra else {}
    return Start(["run", "--pure", "--model", f"{provider}/mock", "--title", "verify", stage.prompt], env)


def _link_user_files(stage: Stage, user: str) -> None:
    for name in stage.project.inventory.listing(user):
        if name in _LINKED_FOLDERS or name.endswith((".md", ".txt")):
            stage.link(f"{_USER_FOLDER}/{name}", f"{user}/{name}")


def _context_of(layer: Layer) -> Values:
    return {key: value for key, value in layer.values.items() if key in refusals.CONTEXT_KEYS}


def _spelled(values: Values) -> str:
    """The values have been filled in already, and must not be a second time."""
    return re.sub(r"\{(?=env:|file:)", r"\\u007b", json.dumps(values))


def _overrides(stage: Stage, provider: str, servers: list[str]) -> Values:
    options = {"baseURL": f"{stage.url}/v1", "apiKey": DUMMY_KEY}
    return {
        "provider": {provider: {"npm": "@ai-sdk/openai-compatible", "models": {"mock": {}}, "options": options}},
        "enabled_providers": [provider],
        "disabled_providers": [],
        **dict.fromkeys(("model", "small_model"), f"{provider}/mock"),
        **dict.fromkeys(("snapshot", "lsp", "formatter", "autoupdate", "autoshare"), False),
        "share": "disabled",
        "mcp": {name: {"enabled": False} for name in servers},
    }


def _offline(stage: Stage) -> dict[str, str]:
    """OpenCode installs its plugin library into each config folder. With an empty cache, that fails at once."""
    npm = {"npm_config_offline": "true", "npm_config_dry_run": "true", "npm_config_cache": stage.path("npm")}
    return npm | {f"OPENCODE_DISABLE_{name}": "1" for name in _SWITCHES}


def _git(stage: Stage) -> dict[str, str]:
    """OpenCode asks Git for the root, and writes into the repository. So it gets an empty one, with the same root."""
    root = places.chain(stage.project, stage.cwd)[-1]
    if not places.is_repository(stage.project, root):
        return {}
    for route, text in (("HEAD", "ref: refs/heads/main\n"), ("objects/.keep", ""), ("refs/.keep", "")):
        stage.write(f"git/{route}", text)
    return {"GIT_DIR": stage.path("git"), "GIT_WORK_TREE": root}
