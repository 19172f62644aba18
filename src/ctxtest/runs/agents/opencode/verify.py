"""The recipe for OpenCode, which starts with a config folder of its own.

No switch stops it from loading a project's plugins and tools, or from writing beside its config, so those are refused.
"""

import glob
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator

from ctxtest.agents.opencode import places
from ctxtest.agents.opencode.settings import (
    INLINE,
    LISTED_REFERENCE,
    PROGRAM_FOLDERS,
    Layer,
    Values,
    load_config,
    mcp_servers,
)
from ctxtest.files import paths
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Kind, Place, Scope, State
from ctxtest.runs.agents.recipe import (
    DUMMY_KEY,
    Body,
    Piece,
    Refused,
    Role,
    Stage,
    Start,
    Unrecognised,
    predicted_pieces,
    strings,
)

PROGRAM = "opencode"
MUST_BE_TRUSTED = False

_USER_FOLDER = "xdg/config/opencode"
_LINKED_FOLDERS = ("skill", "skills", "agent", "agents", "mode", "modes")
_PASSED_ON = (*places.NO_PROJECT, *places.NO_CLAUDE_MD, *places.NO_CLAUDE_SKILLS, "OPENCODE_PERMISSION")
_SWITCHES = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
_CONTEXT_KEYS = ("instructions", "skills", "permission", "tools", "agent", "mode", "default_agent")
_OVERRIDDEN_KEYS = (
    *("mcp", "provider", "model", "small_model", "enabled_providers", "disabled_providers"),
    *("lsp", "formatter", "snapshot", "share", "autoshare", "autoupdate"),
)
_INERT_KEYS = ("$schema", "agents", "command", "compaction", "keybinds", "theme", "tui", "username", "watcher")

# The parts of a request.
_OWN_PROMPT = "You are opencode, an interactive CLI tool"
_ENVIRONMENT = r"(?ms)^You are powered by the model named mock\..*?^</env>"
_SKILLS = "\nSkills provide specialized instructions and workflows for specific tasks.\n"
_SKILL = r"(?s)<name>(.*?)</name>\n    <description>(.*?)</description>\n    <location>(.*?)</location>"
_SUBAGENTS = "Available agent types and the tools they have access to:"
_OWN_SUBAGENTS = ("explore", "general")
_UNDESCRIBED = "This subagent should only be called manually by the user."


def prepare(stage: Stage) -> Start:
    """Return a start that points OpenCode at the recorder, with the user's context staged. Raises Refused."""
    project, cwd = stage.project, stage.cwd
    _check_machine(stage)
    user, extra = places.user_folder(project, cwd), places.from_variable(project, cwd, "OPENCODE_CONFIG_DIR")
    for folder in places.config_folders(project, cwd):
        if folder.path != user or user == extra:
            _check_folder(stage, folder.path)
    _link_user_files(stage, user)
    env = {**stage.variables(*_PASSED_ON), **_offline(stage), **_git(stage)}
    inline: Values = {}
    servers: list[str] = []
    for layer in load_config(project, cwd).layers:
        if not layer.text:  # A Markdown file.
            continue
        is_read_in_place = layer.scope is not Scope.USER or paths.parent(layer.path) == extra
        if is_read_in_place or paths.parent(layer.path).endswith(".opencode"):
            _check_file(stage, layer)
            servers += mcp_servers(layer.values.get("mcp", {}))
        if layer.scope is not Scope.USER:
            continue
        if paths.name_of(layer.path) == f"${INLINE}":
            inline = _context_of(layer)
        elif layer.path == places.from_variable(project, cwd, "OPENCODE_CONFIG"):
            env["OPENCODE_CONFIG"] = stage.write("custom.json", _config_text(_context_of(layer)))
        elif paths.parent(layer.path) == user:
            stage.write(f"{_USER_FOLDER}/{paths.name_of(layer.path)}", _config_text(_context_of(layer)))
    provider = f"ctxtest-{secrets.token_hex(4)}"
    env[INLINE] = _config_text(inline | _overrides(stage, provider, servers))
    if extra:
        env["OPENCODE_CONFIG_DIR"] = extra
    return Start(["run", "--pure", "--model", f"{provider}/mock", "--title", "verify", stage.prompt], env)


def _link_user_files(stage: Stage, user: str) -> None:
    for name in stage.project.inventory.listing(user):
        if name in _LINKED_FOLDERS or name.endswith((".md", ".txt")):
            stage.link(f"{_USER_FOLDER}/{name}", f"{user}/{name}")


def _context_of(layer: Layer) -> Values:
    return {key: value for key, value in layer.values.items() if key in _CONTEXT_KEYS}


def _config_text(values: Values) -> str:
    """Return `values` as JSON. They have been filled in already, and must not be a second time."""
    return re.sub(r"\{(?=env:|file:)", r"\\u007b", json.dumps(values))


def _overrides(stage: Stage, provider: str, servers: list[str]) -> Values:
    """Return the settings that choose the recorder and turn off all that would run a program."""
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
    """Return the variables that stop downloads, such as that of the plugin library into each config folder."""
    npm = {"npm_config_offline": "true", "npm_config_dry_run": "true", "npm_config_cache": stage.path("npm")}
    return npm | {f"OPENCODE_DISABLE_{name}": "1" for name in _SWITCHES}


def _git(stage: Stage) -> dict[str, str]:
    """Return the variables for an empty repository with the same root, since OpenCode writes into the one it finds."""
    root = places.chain(stage.project, stage.cwd)[-1]
    if not places.is_repository(stage.project, root):
        return {}
    for name, text in (("HEAD", "ref: refs/heads/main\n"), ("objects/.keep", ""), ("refs/.keep", "")):
        stage.write(f"git/{name}", text)
    return {"GIT_DIR": stage.path("git"), "GIT_WORK_TREE": root}


def _check_machine(stage: Stage) -> None:
    """Raise Refused if Git is missing, settings are managed, or we could not read some config."""
    if not shutil.which("git", path=stage.env["PATH"]):
        raise Refused("There is no git on PATH, and without it OpenCode may take config from above the root.")
    for profile in glob.glob("/Library/Managed Preferences/**/*opencode*", recursive=True):
        raise stage.refusal(Place(profile), "managed settings win over those that keep OpenCode safe")
    unread = (node.reason for node in stage.graph.nodes if node.state is State.UNREADABLE)
    for reason in (*(gap.reason for gap in stage.graph.gaps), *unread):
        raise Refused(reason.why)


def _check_file(stage: Stage, layer: Layer) -> None:
    """Raise Refused unless a config file is safe for OpenCode to read where it is."""
    if layer.scope is Scope.MANAGED:
        raise stage.refusal(Place(layer.path), "managed settings win over those that keep OpenCode safe")
    for key, value in layer.values.items():
        if key == "plugin" and value:
            raise stage.refusal(layer.place(key), "OpenCode would run what plugin names")
        if key not in (*_CONTEXT_KEYS, *_OVERRIDDEN_KEYS, *_INERT_KEYS, "plugin"):
            raise stage.refusal(layer.place(key), f"{key} is not known to be safe")
    if not layer.values.get("$schema"):
        because = 'OpenCode would add $schema to this file. Add "$schema": "https://opencode.ai/config.json" first'
        raise stage.refusal(Place(layer.path), because)


def _check_folder(stage: Stage, folder: str) -> None:
    """Raise Refused unless a config folder is safe for OpenCode to read where it is."""
    tree = stage.project.tree
    for path in (f"{folder}/{name}" for name in PROGRAM_FOLDERS):
        if tree.exists(path):
            raise stage.refusal(Place(path), "OpenCode would run the programs in this folder")
    manifest = f"{folder}/package.json"
    if tree.exists(manifest) and not _needs_only_opencode(stage, manifest):
        raise stage.refusal(Place(manifest), "OpenCode would install its dependencies")
    if not tree.exists(f"{folder}/.gitignore"):
        raise stage.refusal(Place(folder), "OpenCode would add a .gitignore to this folder. Create one first")


def _needs_only_opencode(stage: Stage, manifest: str) -> bool:
    """Return whether a package.json is the one that OpenCode writes by itself."""
    try:
        values = json.loads(stage.project.tree.read(manifest))
        ((name, version),) = values["dependencies"].items()
        return len(values) == 1 and name == "@opencode-ai/plugin" and bool(version.lstrip("^~")[:1].isdigit())
    except (Unreadable, ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return False


def is_main(request: Body) -> bool:
    """Return whether it is the conversation. With `--title` there is no other call, and tools may be absent."""
    return "messages" in request


def expect(stage: Stage) -> list[Piece]:
    """Return the predicted pieces, marked where their order or text is left to chance."""
    return [_as_sent(piece) for piece in predicted_pieces(stage.graph)]


def _as_sent(piece: Piece) -> Piece:
    node = piece.node
    if node is None:
        return piece
    if node.reason == LISTED_REFERENCE:
        return piece._replace(
            not_compared="Its `references` are left out of this start, since one can clone a repository."
        )
    if node.kind is Kind.INSTRUCTION and node.reason.cause is Cause.CONFIGURED:
        return piece._replace(shuffled=node.reason.why)  # The matches of one entry share their reason.
    if not piece.text and (node.is_mention or node.kind is Kind.SUBAGENT):
        return piece._replace(text=None)
    return piece


def extract(stage: Stage, request: Body) -> list[Piece]:
    """Return the agent's prompt, instruction files, skills and subagents that a request holds."""
    contents = [message["content"] for message in request["messages"] if message["role"] == "system"]
    system = "\n".join(strings(contents))
    environment = re.search(_ENVIRONMENT, system)
    if environment is None:
        raise Unrecognised("its system prompt describes no environment")
    prompt, rest = system[: environment.start()], system[environment.end() :]
    files, listing = rest, ""
    if _SKILLS in rest:
        files, _, listing = rest.rpartition(_SKILLS)
    own = [] if prompt.startswith(_OWN_PROMPT) else [Piece(prompt)]
    return [*own, *_files(files), *_skills(stage, listing), *_subagents(stage, request)]


def _files(text: str) -> Iterator[Piece]:
    """Yield the text before the first file's heading, and then each file."""
    headings = [found for found in re.finditer(r"(?m)^Instructions from: (/.*)\n", text) if os.path.exists(found[1])]
    starts = [*(found.start() for found in headings), len(text)]
    yield Piece(text[: starts[0]])
    for found, end in zip(headings, starts[1:], strict=True):
        yield Piece(text[found.end() : end], found[1])


def _skills(stage: Stage, listing: str) -> Iterator[Piece]:
    """Yield the listed skills, except the built-in ones."""
    skills = [node for node in stage.graph.nodes if node.kind is Kind.SKILL]
    # A skill of the same name with no description takes the name off the list in some runs.
    always_listed = {node.name for node in skills if node.is_mention}
    left_to_chance = {node.name for node in skills if node.state is State.CONDITIONAL} - always_listed
    for name, description, location in re.findall(_SKILL, listing):
        if location != "&lt;built-in&gt;" and name not in left_to_chance:
            yield Piece(description, location, name, Role.SKILL)


def _subagents(stage: Stage, request: Body) -> Iterator[Piece]:
    """Yield the subagents that the task tool's description lists, except the built-in ones."""
    functions = (tool["function"] for tool in request.get("tools", ()))
    task_tool = next((tool["description"] for tool in functions if tool["name"] == "task"), "")
    listing = task_tool.partition(_SUBAGENTS)[2]
    predicted = {
        node.name: node.text.text
        for node in stage.graph.nodes
        if node.kind is Kind.SUBAGENT and node.state is State.SENT
    }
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
