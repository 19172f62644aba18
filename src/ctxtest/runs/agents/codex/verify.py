"""Starts Codex with a home that holds only what decides context, and reads that context out of its request."""

import glob
import json
import os
import re
from collections.abc import Collection, Iterator

from ctxtest.agents.codex.config import Config, base_config, config_folders, project_layer
from ctxtest.agents.codex.instructions import NAMES
from ctxtest.agents.codex.plugins import MANIFEST_FILES
from ctxtest.files import paths
from ctxtest.formats.toml_file import Table, TomlFile
from ctxtest.graph import Place
from ctxtest.runs.agents.recipe import (
    QUOTED_SETTING,
    Body,
    Piece,
    Role,
    Stage,
    Start,
    Unrecognised,
    predicted_pieces,
    strings,
)

PROGRAM = "codex"
MUST_BE_TRUSTED = False

_HOME = "codex"
_FLAGS = ("--ephemeral", "--skip-git-repo-check", "--disable=hooks", "--disable=shell_snapshot", "--disable=apps")
_CONTEXT_KEYS = (
    "agents",
    "developer_instructions",
    "features",
    "instructions",
    "memories",
    "model",
    "model_context_window",
    "model_instructions_file",
    "plugins",
    "project_doc_fallback_filenames",
    "project_doc_max_bytes",
    "project_root_markers",
    "projects",
    "skills",
)
_CONTEXT_FEATURES = ("memories", "multi_agent", "multi_agent_v2", "omit_skill_descriptions", "plugins")
_PATH_KEYS = ("model_instructions_file", "config_file", "path")
_MOVED_FOLDERS = ("agents", "plugins", "skills/.system")


def prepare(stage: Stage) -> Start:
    """Return a start that turns off all that the project and the system would run. Raises Refused where none can."""
    config = base_config(stage.project, stage.cwd)
    read_in_place = [config.system.file, *_project_files(stage, config)]
    for file in (*read_in_place, config.user.file, config.managed.file, config.requirements):
        if file.fault or file.unreadable:
            raise stage.refusal(Place(file.path, file.fault_line), "it cannot be read, so what it runs is unknown")
    _check_policy(stage, config.managed.file, _CONTEXT_KEYS)
    _check_policy(stage, config.requirements, ("additional_developer_instructions", "features"))
    _fill_home(stage, config)
    settings = _overrides(stage) | {"mcp_servers": _disabled_servers(stage, read_in_place)}
    arguments = ["exec", *_FLAGS]
    for key, value in settings.items():
        arguments += ["-c", f"{key}={inline(value)}"]
    return Start([*arguments, stage.prompt], {"CODEX_HOME": stage.path(_HOME)})


def inline(value: object) -> str:
    """Return a value as inline TOML, which is what `-c` takes and what no TOML library writes."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)} = {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(value)


def _project_files(stage: Stage, config: Config) -> Iterator[TomlFile]:
    """Yield the project's configs, trusted or not: a guard should not rest on the prediction that is being tested."""
    project = stage.project
    for folder in config_folders(project, stage.cwd, config.markers):
        path = paths.join(folder, ".codex")
        if project.tree.resolve(path) == project.tree.resolve(config.home):
            raise stage.refusal(Place(path), "Codex would take your own config for the project's, and obey it")
        yield project_layer(project, path).file


def _check_policy(stage: Stage, file: TomlFile, allowed: Collection[str]) -> None:
    """Raise Refused if an administrator's file sets more than the `allowed` keys and the features of context."""
    others: list[tuple[str, ...]] = [(key,) for key in file.values if key not in allowed]
    features = file.get("features")
    if isinstance(features, dict):
        others += [("features", name) for name, is_on in features.items() if is_on and name not in _CONTEXT_FEATURES]
    if others:
        because = f"`{'.'.join(others[0])}` outranks the command line, and could run a program or redirect the request"
        raise stage.refusal(file.place(*others[0]), because)


def _overrides(stage: Stage) -> Table:
    """Return the settings that send the request to the recorder, and nothing anywhere else."""
    # Tables merge, so a provider of the same name could bring a command that fetches a key.
    provider = "recorder-" + stage.prompt.split()[-1]
    return {
        "model_provider": provider,
        f"model_providers.{provider}": {"name": provider, "base_url": f"{stage.url}/v1", "wire_api": "responses"},
        "analytics.enabled": False,
        "check_for_update_on_startup": False,
        "notify": [],
        "otel": dict.fromkeys(("exporter", "trace_exporter", "metrics_exporter"), "none"),
        "sqlite_home": stage.path("state"),
        "log_dir": stage.path("log"),
        "cli_auth_credentials_store": "file",
        "mcp_oauth_credentials_store": "file",
    }


def _disabled_servers(stage: Stage, files: list[TomlFile]) -> Table:
    """Return a table that disables each MCP server of `files` by name, since an empty table would remove none."""
    disabled: Table = {}
    for file in files:
        servers = file.get("mcp_servers")
        if not isinstance(servers, dict):
            continue
        for name in servers:
            # Each needs its kind of transport, in case its own layer does not apply.
            is_remote = file.get("mcp_servers", name, "url") is not None
            transport = {"url": stage.url} if is_remote else {"command": stage.path("none")}
            disabled.setdefault(name, {"enabled": False, **transport})
    return disabled


def _fill_home(stage: Stage, config: Config) -> None:
    """Put the user's context in the temporary Codex home, and nothing that runs or signs in."""
    values = _context_values(stage, config)
    stage.write(f"{_HOME}/config.toml", "".join(f"{key} = {inline(value)}\n" for key, value in values.items()))
    for name in NAMES:
        stage.link(f"{_HOME}/{name}", f"{config.home}/{name}")
    for name in ("agents", "memories/memory_summary.md"):
        stage.copy(f"{_HOME}/{name}", f"{config.home}/{name}")
    _bring_skills(stage, f"{config.home}/skills")
    for relative_path in glob.glob("plugins/cache/*/*/*/", root_dir=config.home):
        _copy_plugin(stage, f"{config.home}/{relative_path}", f"{_HOME}/{relative_path}")


def _context_values(stage: Stage, config: Config) -> Table:
    """Return the part of the user's config that decides context."""
    values = {
        key: _relocated(stage, config, key, value) for key, value in config.user.values.items() if key in _CONTEXT_KEYS
    }
    features = values.get("features")
    if isinstance(features, dict):
        values["features"] = {name: value for name, value in features.items() if name in _CONTEXT_FEATURES}
    return values


def _relocated(stage: Stage, config: Config, key: str, value: object) -> object:
    """Return `value` with each path in it made absolute. One that leads into a copied folder names the copy."""
    if isinstance(value, dict):
        return {name: _relocated(stage, config, name, item) for name, item in value.items()}
    if isinstance(value, list):
        return [_relocated(stage, config, key, item) for item in value]
    if not isinstance(value, str) or key not in _PATH_KEYS:
        return value
    path = config.user.path_from(stage.project, value)
    if any(paths.is_inside(path, f"{config.home}/{name}") for name in _MOVED_FOLDERS):
        return stage.path(f"{_HOME}/{paths.relative(path, config.home)}")
    return path


def _bring_skills(stage: Stage, folder: str) -> None:
    if not os.path.isdir(folder):
        return
    for name in os.listdir(folder):
        source = f"{folder}/{name}"
        if name == "SKILL.md" and not os.path.islink(source):  # Codex would ignore a link to it.
            stage.copy(f"{_HOME}/skills/{name}", source)
        elif name != ".system":  # Codex writes that one itself.
            stage.link(f"{_HOME}/skills/{name}", source)


def _copy_plugin(stage: Stage, source: str, target: str) -> None:
    """Copy a plugin's skills, with a manifest that names nothing else. Both folders end in a slash."""
    os.makedirs(stage.path(target), exist_ok=True)
    name = next((name for name in MANIFEST_FILES if os.path.isfile(source + name)), None)
    if name is None:
        return
    manifest = _read_manifest(source + name)
    if manifest is None:
        return
    kept = {key: manifest[key] for key in ("name", "version", "skills") if key in manifest}
    written = kept.get("skills")
    entries = written if isinstance(written, list) else [written]
    folders = [paths.normalize(entry) for entry in entries if isinstance(entry, str)]
    for folder in ("skills", *folders):
        if not folder.startswith((".", "/")):
            stage.copy(target + folder, source + folder)
    stage.write(target + name, json.dumps(kept))


def _read_manifest(path: str) -> Table | None:
    try:
        with open(path, encoding="utf-8") as file:
            manifest = json.load(file)
    except (ValueError, RecursionError):
        return None
    return manifest if isinstance(manifest, dict) else None


_SEPARATOR = "\n\n--- project-doc ---\n\n"
_WRAPPERS = (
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
    """Return True: Codex's only other request, the one for memories, does not hold the prompt."""
    return True


def expect(stage: Stage) -> list[Piece]:
    """Return the pieces that the graph predicts, in the form in which `extract` returns them."""
    expected = []
    for piece in predicted_pieces(stage.graph):
        if piece.node and piece.node.is_mention:
            expected.append(piece._replace(not_compared=QUOTED_SETTING))
        else:
            expected.append(piece._replace(text=_without_separator(piece.text or "")))
    return expected


def _without_separator(text: str) -> str:
    return text.replace(_SEPARATOR, "\n\n")


def extract(stage: Stage, request: Body) -> list[Piece]:
    """Return the context in a request, without Codex's own text. Raises Unrecognised for an unknown layout."""
    texts = [part["text"] for item in request["input"] if "content" in item for part in item["content"]]
    if stage.prompt not in texts:
        raise Unrecognised("the prompt is not a message of its own")
    if request.get("instructions"):
        texts.insert(0, request["instructions"])
    if _is_own_base_prompt(stage, texts[0]):
        del texts[0]
    tools = [request.get("tools"), *(item.get("tools") for item in request["input"])]
    pieces = list(_roles(stage, tools))
    for text in texts:
        if text != stage.prompt:
            pieces += _pieces_in(stage, text)
    return pieces


def _is_own_base_prompt(stage: Stage, text: str) -> bool:
    # A team's base prompt may open with the same words.
    predicted = ((piece.text or "").strip() for piece in expect(stage))
    return text.startswith(_BASE_PROMPTS) and text.strip() not in predicted


def _pieces_in(stage: Stage, text: str) -> list[Piece]:
    """Return the context in one message."""
    if text.startswith("<skills_instructions>"):
        return list(_skills(stage, text))
    memory = re.fullmatch(_MEMORY, text, re.DOTALL)
    if memory:
        return [Piece(re.sub(r"…\d+ \w+ truncated…", "…", memory[1]))]
    if any(text.startswith(f"<{tag}>") and text.rstrip().endswith(f"</{tag}>") for tag in _OWN_TAGS):
        return []
    for wrapper in _WRAPPERS:
        wrapped = re.fullmatch(wrapper, text, re.DOTALL)
        if wrapped:
            return [Piece(_without_separator(wrapped[1]))]
    return [Piece(_without_separator(text))]


def _skills(stage: Stage, text: str) -> Iterator[Piece]:
    """Yield each skill of the list, except those that come with Codex."""
    head, heading, rest = text.partition("\n### Available skills\n")
    if not heading:
        raise Unrecognised("the skill list has no heading")
    roots = dict(re.findall(r"(?m)^- `(r\d+)` = `(.*)`$", head))
    # A name may hold ": " itself.
    odd_names = [re.escape(node.name) for node in stage.graph.nodes if ": " in node.name]
    any_name = "|".join([*odd_names, ".+?"])
    entry = re.compile(rf"- ({any_name}): (?:(.*) )?\(file: (.*)\)")
    listing = re.split(r"(?m)^(?:### |</skills_instructions>)", rest)[0]
    for line in listing.split("\n")[:-1]:
        match = entry.fullmatch(line)
        if match is None:
            raise Unrecognised("a line of the skill list names no file")
        name, description, listed_path = match.groups()
        root, _, relative_path = listed_path.partition("/")
        path = f"{roots.get(root, root)}/{relative_path}"
        is_bundled = path.startswith(stage.folder) and "/skills/.system/" in path
        if not is_bundled:
            yield Piece(description or "", path, name, Role.SKILL)


def _roles(stage: Stage, tools: list[object]) -> Iterator[Piece]:
    """Yield each role in the tools' descriptions, except Codex's own that no config replaces."""
    predicted = {piece.name for piece in expect(stage) if piece.role is Role.SUBAGENT}
    for text in strings(tools):
        listing = text.partition("Available roles:\n")[2]
        for name, description in re.findall(r"(?ms)^([^\n]+): \{\n(.*?)\n\}$", listing):
            if name in predicted or name not in _OWN_ROLES:
                as_written = description.partition("\n- This role's ")[0]
                yield Piece(as_written, name=name, role=Role.SUBAGENT)
