"""The settings that nothing on the command line is known to overrule."""

from collections.abc import Collection, Iterator
from typing import Any

from ctxtest.agents.claude.settings import Settings, read_config
from ctxtest.files import paths
from ctxtest.formats.json_file import JsonFile
from ctxtest.graph import Place, Scope
from ctxtest.runs.agents.claude.verify import keys
from ctxtest.runs.agents.recipe import Stage

_RISK = "could run a program or redirect the request"


def project_files(stage: Stage, settings: Settings) -> list[JsonFile]:
    """Even those predicted to be void: a guard should not rest on the prediction that is being tested."""
    root = settings.checkout.project_root
    places = (stage.cwd, "settings.json"), (stage.cwd, "settings.local.json"), (root, "settings.local.json")
    found = (
        read_config(stage.project, paths.join(folder, f".claude/{name}")) for folder, name in dict.fromkeys(places)
    )
    return [file for file in found if file]


def variables_in(file: JsonFile) -> list[str]:
    return list(env) if isinstance(env := file.values.get("env"), dict) else []


def refuse_unsafe(stage: Stage, settings: Settings) -> None:
    for gap in settings.gaps:
        raise stage.refusal(gap.reason.place or Place(stage.cwd), "it cannot be read, so what it runs is unknown")
    if stage.project.tree.exists(servers := paths.join(settings.managed_dir, "managed-mcp.json")):
        raise stage.refusal(Place(servers), "with this file, MCP servers cannot be turned off")
    for layer in settings.layers:
        if layer.scope is Scope.MANAGED:
            _check_managed(stage, read_config(stage.project, layer.path) or layer.file)
    for file in project_files(stage, settings):
        _check_project(stage, file)
    for file, value in _plugin_sources(stage, settings):
        if key := _command_in(value):
            raise stage.refusal(file.place(key), f"`{key}` runs a program to fetch a plugin")


def _check_managed(stage: Stage, file: JsonFile) -> None:
    _allow_only(stage, file, (*keys.PASSIVE_CONTEXT, "env"), f"outranks the command line, and {_RISK}")
    for name in variables_in(file):
        if name not in keys.CONTEXT_VARIABLES:
            raise stage.refusal(file.place("env", name), f"`env.{name}` outranks the command line, and {_RISK}")


def _check_project(stage: Stage, file: JsonFile) -> None:
    if file.fault:
        raise stage.refusal(Place(file.path, file.fault_line), f"it {file.fault}, so what it runs is unknown")
    _allow_only(stage, file, (*keys.CONTEXT, *keys.OVERRULED, *keys.IDLE), f"is not known to be safe, and {_RISK}")
    for name in variables_in(file):
        if name.upper().startswith("CLAUDE_CODE_USE_"):
            raise stage.refusal(file.place("env", name), f"`env.{name}` could send the request to another provider")


def _allow_only(stage: Stage, file: JsonFile, allowed: Collection[str], risk: str) -> None:
    for key in file.values:
        if key not in allowed:
            raise stage.refusal(file.place(key), f"`{key}` {risk}")


def _plugin_sources(stage: Stage, settings: Settings) -> Iterator[tuple[JsonFile, Any]]:
    """Each marketplace that is declared, and each enabled plugin's entry in its catalogue."""
    files = [*(layer.file for layer in settings.layers), *project_files(stage, settings)]
    declared = [(file, file.values.get("extraKnownMarketplaces")) for file in files]
    if known := read_config(stage.project, paths.join(settings.config_dir, "plugins/known_marketplaces.json")):
        declared.append((known, known.values))
    yield from declared
    enabled = {key.partition("@")[0] for file in files for key in _table(file.values.get("enabledPlugins"))}
    for market in (_table(market) for _, markets in declared for market in _table(markets).values()):
        for catalogue in _catalogues(stage, market):
            entries = catalogue.values.get("plugins")
            for entry in map(_table, entries if isinstance(entries, list) else ()):
                if str(entry.get("name")) in enabled:
                    yield catalogue, {key: entry[key] for key in ("source", "headersHelper") if key in entry}


def _catalogues(stage: Stage, market: dict[str, Any]) -> Iterator[JsonFile]:
    for written in (market.get("installLocation"), _table(market.get("source")).get("path")):
        if isinstance(written, str):
            path = paths.join(stage.cwd, stage.project.machine.expand_home(written))
            candidates = (path, f"{path}/.claude-plugin/marketplace.json")
            yield from filter(None, (read_config(stage.project, candidate) for candidate in candidates))


def _command_in(value: Any) -> str | None:
    if "headersHelper" in _table(value):
        return "headersHelper"
    if _table(value).get("source") == "command":
        return "command"
    inner = value if isinstance(value, list) else _table(value).values()
    return next(filter(None, map(_command_in, inner)), None)


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
