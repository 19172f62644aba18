"""Starts Claude Code with a config folder of its own, and with nothing that could run a program or sign in."""

import glob
import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from ctxtest.agents.claude.memory import is_usable_folder, memory_folder
from ctxtest.agents.claude.settings import Settings, load_settings, read_config
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.formats.json_file import JsonFile
from ctxtest.graph import Cause, Kind, Place, Scope, State
from ctxtest.runs.agents.recipe import DUMMY_KEY, Stage, Start

# The settings and variables whose effect on a headless start is known. Any other key might run a program.
_CONTEXT_VARIABLES = (
    "ANTHROPIC_MODEL",
    "CLAUDE_CODE_DISABLE_1M_CONTEXT",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS",
    "CLAUDE_CODE_DISABLE_POLICY_SKILLS",
    "CLAUDE_CODE_DISABLE_WORKFLOWS",
    "CLAUDE_CODE_SAFE_MODE",
    "CLAUDE_CODE_SIMPLE",
    "SLASH_COMMAND_TOOL_CHAR_BUDGET",
)
_PASSIVE_CONTEXT_KEYS = (
    "$schema",
    "autoMemoryEnabled",
    "claudeMd",
    "claudeMdExcludes",
    "disableBundledSkills",
    "disableWorkflows",
    "enableWorkflows",
    "model",
    "outputStyle",
    "permissions",
    "pluginConfigs",
    "skillListingBudgetFraction",
    "skillListingMaxDescChars",
    "skillOverrides",
    "strictPluginOnlyCustomization",
)
"""Safe even in managed settings, which outrank ours."""
_CONTEXT_KEYS = (
    *_PASSIVE_CONTEXT_KEYS,
    "agent",
    "autoMemoryDirectory",
    "enabledPlugins",
    "env",
    "extraKnownMarketplaces",
)
_HELPER_KEYS = ("apiKeyHelper", "otelHeadersHelper", "proxyAuthHelper")
_OVERRULED_KEYS = (
    *_HELPER_KEYS,
    "disableAllHooks",
    "disableSkillShellExecution",
    "disabledMcpjsonServers",
    "enableAllProjectMcpServers",
    "enabledMcpjsonServers",
    "hooks",
)
_IDLE_KEYS = (
    "alwaysThinkingEnabled",
    "attribution",
    "autoUpdatesChannel",
    "cleanupPeriodDays",
    "companyAnnouncements",
    "effortLevel",
    "fileSuggestion",
    "includeCoAuthoredBy",
    "includeGitInstructions",
    "language",
    "plansDirectory",
    "respectGitignore",
    "spinnerTipsEnabled",
    "statusLine",
    "theme",
)
"""These start nothing in print mode."""

_MEMORY_NAME = "CLAUDE_CODE_PROJECT_DIR_NAME"

_CONFIG = ".claude"
_LINKED = ("CLAUDE.md", "rules", "skills", "commands", "agents", "output-styles", "workflows")
_MEMORIES = ("projects/*/memory/MEMORY.md", "agent-memory/*/MEMORY.md")
_ANSWERS = ("hasTrustDialogAccepted", "hasClaudeMdExternalIncludesApproved")

SKIPPED_IN_HOME = (
    "Claude Code skips ~/.claude/AGENTS.md and its imports when its config folder is moved, as it is here."
)
EXCLUDED_LINK = "It is a link to your own CLAUDE.md, and was left out: with the config folder moved it hides AGENTS.md."

_RISK = "could run a program or redirect the request"


def prepare(stage: Stage) -> Start:
    """Return the command line and variables of a safe start, after filling the config folder."""
    settings = load_settings(Launch(stage.project, stage.cwd))
    _refuse_unsafe(stage, settings)
    _fill_config_folder(stage, settings)
    own = {
        "ANTHROPIC_API_KEY": DUMMY_KEY,
        "ANTHROPIC_BASE_URL": stage.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CONFIG_DIR": stage.path(_CONFIG),
    }
    if settings.env.get("CLAUDE_CONFIG_DIR") and _MEMORY_NAME in settings.env:
        own[_MEMORY_NAME] = settings.env[_MEMORY_NAME]
    overrides = stage.write("overrides.json", json.dumps(_overrides(stage, settings, own)))
    arguments = ["-p", stage.prompt, "--strict-mcp-config", "--no-session-persistence", "--settings", overrides]
    return Start(arguments, stage.variables(*_CONTEXT_VARIABLES) | own)


def _overrides(stage: Stage, settings: Settings, own: dict[str, str]) -> dict[str, Any]:
    """Return the settings for the command line, which turn off what the project configures."""
    # A project's `env` beats the real variables, so each of ours is stated again, and each other one emptied.
    theirs = (name for file in _project_files(stage, settings) for name in _variables_in(file))
    emptied = {name: "" for name in theirs if name not in _CONTEXT_VARIABLES}
    return {
        "disableAllHooks": True,
        "disableSkillShellExecution": True,
        **dict.fromkeys(_HELPER_KEYS, ""),
        "env": {**emptied, **stage.env, **own},
        "claudeMdExcludes": [
            *_relocated_excludes(stage, settings),
            *map(_exclusion_pattern, links_to_user_file(stage)),
        ],
        **_moved_memory(stage, settings),
    }


def _moved_memory(stage: Stage, settings: Settings) -> dict[str, str]:
    """Return the setting that points at a copy of the memory: Claude Code creates the folder that one names."""
    chosen = settings.value("autoMemoryDirectory")
    if not (chosen and is_usable_folder(chosen.value)):
        return {}
    stage.copy("memory/MEMORY.md", f"{memory_folder(stage.project, settings)}/MEMORY.md")
    return {"autoMemoryDirectory": stage.path("memory")}


# The temporary config folder


def _fill_config_folder(stage: Stage, settings: Settings) -> None:
    """Fill the temporary config folder with the user's context, and with nothing that runs or signs in."""
    real = settings.config_dir
    stage.write(f"{_CONFIG}/settings.json", json.dumps(_user_settings(settings)))
    stage.write(f"{_CONFIG}/.claude.json", json.dumps(_state(settings)))
    for name in _LINKED:
        stage.link(f"{_CONFIG}/{name}", f"{real}/{name}")
    for pattern in _MEMORIES:
        for relative_path in glob.glob(pattern, root_dir=real):
            stage.copy(f"{_CONFIG}/{relative_path}", f"{real}/{relative_path}")
    # Claude Code tidies these as it starts, so it gets a copy.
    stage.copy(f"{_CONFIG}/plugins", f"{real}/plugins", without=(".git", "node_modules"), keep_links=True)
    for relative_path in ("plugins/known_marketplaces.json", "plugins/installed_plugins.json"):
        index = read_config(stage.project, f"{real}/{relative_path}")
        if index:
            moved = _relocated(dict(index.values), f"{real}/plugins", stage.path(f"{_CONFIG}/plugins"))
            stage.write(f"{_CONFIG}/{relative_path}", json.dumps(moved))


def _relocated_excludes(stage: Stage, settings: Settings) -> list[str]:
    """Return the absolute patterns for the user's own files, rewritten to match them in their new place."""
    patterns = (found.value for found in settings.strings("claudeMdExcludes"))
    own = (pattern for pattern in patterns if paths.is_inside(pattern, settings.config_dir))
    return [_relocated(pattern, settings.config_dir, stage.path(_CONFIG)) for pattern in own]


def _user_settings(settings: Settings) -> dict[str, Any]:
    """Return those of the user's settings that affect context."""
    data = next((layer.file.values for layer in settings.layers if layer.scope is Scope.USER), {})
    kept = {key: value for key, value in data.items() if key in _CONTEXT_KEYS}
    kept["env"] = {name: value for name, value in kept.get("env", {}).items() if name in _CONTEXT_VARIABLES}
    kept["permissions"] = {"deny": kept.get("permissions", {}).get("deny", [])}
    return kept


def _state(settings: Settings) -> dict[str, Any]:
    """Return the parts of `.claude.json` that affect context: answers to dialogs, and the use of skills."""
    projects = settings.state.values.get("projects")
    folders = projects if isinstance(projects, dict) else {}
    answers = {folder: {key: True for key in _ANSWERS if settings.records(key, folder)} for folder in folders}
    return {"projects": answers, "skillUsage": settings.skill_usage}


def _relocated(value: Any, old: str, new: str) -> Any:
    """Return `value` with each path inside `old` moved to `new`."""
    if isinstance(value, dict):
        return {key: _relocated(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [_relocated(item, old, new) for item in value]
    if isinstance(value, str) and paths.is_inside(value, old):
        return new + value.removeprefix(old)
    return value


# Where moving the config folder changes what loads


def skipped_in_home(stage: Stage) -> set[str]:
    """Return ~/.claude/AGENTS.md and all that it imports, if an ordinary start sends it."""
    top = paths.join(stage.project.machine.home, ".claude/AGENTS.md")
    skipped: set[str] = set()
    for node in stage.graph.nodes:
        if node.state is not State.SENT or node.scope is not Scope.PROJECT:
            continue
        is_top = node.path == top and node.kind is Kind.INSTRUCTION
        if is_top or (node.imported_by and node.imported_by.path in skipped):
            skipped.add(node.path)
    return skipped


def links_to_user_file(stage: Stage) -> list[str]:
    """Return the project's links to the user's CLAUDE.md, if they could hide an AGENTS.md that is predicted.

    Claude Code knows such a link by its target's path, which is no longer in the config folder once that has moved.
    """
    project = [node for node in stage.graph.nodes if node.scope is Scope.PROJECT]
    if not any(node.state is State.SENT and paths.name_of(node.path) == "AGENTS.md" for node in project):
        return []
    user_file = paths.join(load_settings(Launch(stage.project, stage.cwd)).config_dir, "CLAUDE.md")
    repeats = (node.path for node in project if node.reason.cause is Cause.DUPLICATE and node.kind is Kind.INSTRUCTION)
    candidates = (path for path in repeats if path != user_file and paths.name_of(path) != "AGENTS.md")
    return [path for path in candidates if stage.project.tree.resolve(path) == user_file]


def _exclusion_pattern(path: str) -> str:
    """Return a `claudeMdExcludes` pattern for one path. Claude Code reads a backslash as `/`, so it cannot escape."""
    return re.sub(r"[*\[\](){}!+@|\\]", "?", path)


# Settings that nothing on the command line is known to overrule


def _project_files(stage: Stage, settings: Settings) -> list[JsonFile]:
    """Return the project's settings, even those predicted to be void: safety must not rest on the prediction."""
    candidates = [
        paths.join(stage.cwd, ".claude/settings.json"),
        paths.join(stage.cwd, ".claude/settings.local.json"),
        paths.join(settings.checkout.project_root, ".claude/settings.local.json"),
    ]
    found = [read_config(stage.project, path) for path in dict.fromkeys(candidates)]
    return [file for file in found if file]


def _variables_in(file: JsonFile) -> list[str]:
    return list(_as_object(file.get("env")))


def _refuse_unsafe(stage: Stage, settings: Settings) -> None:
    """Raise a refusal if any setting could run a program or redirect the request."""
    if settings.gaps:
        place = settings.gaps[0].reason.place or Place(stage.cwd)
        raise stage.refusal(place, "it cannot be read, so what it runs is unknown")
    servers = paths.join(settings.managed_dir, "managed-mcp.json")
    if stage.project.tree.exists(servers):
        raise stage.refusal(Place(servers), "with this file, MCP servers cannot be turned off")
    for layer in settings.layers:
        if layer.scope is Scope.MANAGED:
            _check_managed(stage, read_config(stage.project, layer.path) or layer.file)
    for file in _project_files(stage, settings):
        _check_project(stage, file)
    for file, value in _plugin_sources(stage, settings):
        key = _command_in(value)
        if key:
            raise stage.refusal(file.place(key), f"`{key}` runs a program to fetch a plugin")


def _check_managed(stage: Stage, file: JsonFile) -> None:
    _allow_only(stage, file, (*_PASSIVE_CONTEXT_KEYS, "env"), f"outranks the command line, and {_RISK}")
    for name in _variables_in(file):
        if name not in _CONTEXT_VARIABLES:
            raise stage.refusal(file.place("env", name), f"`env.{name}` outranks the command line, and {_RISK}")


def _check_project(stage: Stage, file: JsonFile) -> None:
    if file.fault:
        raise stage.refusal(Place(file.path, file.fault_line), f"it {file.fault}, so what it runs is unknown")
    _allow_only(stage, file, (*_CONTEXT_KEYS, *_OVERRULED_KEYS, *_IDLE_KEYS), f"is not known to be safe, and {_RISK}")
    for name in _variables_in(file):
        if name.upper().startswith("CLAUDE_CODE_USE_"):
            raise stage.refusal(file.place("env", name), f"`env.{name}` could send the request to another provider")


def _allow_only(stage: Stage, file: JsonFile, allowed: Collection[str], risk: str) -> None:
    for key in file.values:
        if key not in allowed:
            raise stage.refusal(file.place(key), f"`{key}` {risk}")


def _plugin_sources(stage: Stage, settings: Settings) -> Iterator[tuple[JsonFile, Any]]:
    """Yield each file's declared marketplaces, and then where each enabled plugin is fetched from."""
    files = [*(layer.file for layer in settings.layers), *_project_files(stage, settings)]
    declared = [(file, file.get("extraKnownMarketplaces")) for file in files]
    known = read_config(stage.project, paths.join(settings.config_dir, "plugins/known_marketplaces.json"))
    if known:
        declared.append((known, known.values))
    yield from declared
    enabled = {key.partition("@")[0] for file in files for key in _as_object(file.get("enabledPlugins"))}
    for _, markets in declared:
        for market in _as_object(markets).values():
            for catalogue in _catalogues(stage, _as_object(market)):
                yield from _enabled_sources(catalogue, enabled)


def _enabled_sources(catalogue: JsonFile, enabled: Collection[str]) -> Iterator[tuple[JsonFile, Any]]:
    entries = catalogue.get("plugins")
    if not isinstance(entries, list):
        return
    for entry in map(_as_object, entries):
        if str(entry.get("name")) in enabled:
            yield catalogue, {key: entry[key] for key in ("source", "headersHelper") if key in entry}


def _catalogues(stage: Stage, market: dict[str, Any]) -> Iterator[JsonFile]:
    """Yield each file that could be a marketplace's list of plugins."""
    for written in (market.get("installLocation"), _as_object(market.get("source")).get("path")):
        if not isinstance(written, str):
            continue
        # A `..` after a link leads elsewhere on the disk than by its spelling, so both readings are checked.
        on_disk = paths.join(stage.cwd, stage.project.machine.expand_home(written))
        for path in dict.fromkeys((on_disk, stage.project.machine.path_from(written, stage.cwd))):
            for candidate in (path, f"{path}/.claude-plugin/marketplace.json"):
                catalogue = read_config(stage.project, candidate)
                if catalogue:
                    yield catalogue


def _command_in(value: Any) -> str | None:
    """Return the key that makes a plugin's source run a program, at any depth, or None."""
    if "headersHelper" in _as_object(value):
        return "headersHelper"
    if _as_object(value).get("source") == "command":
        return "command"
    inner = value if isinstance(value, list) else _as_object(value).values()
    return next(filter(None, map(_command_in, inner)), None)


def _as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
