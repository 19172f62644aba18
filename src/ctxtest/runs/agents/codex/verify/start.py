"""The command line that turns off what the project and the system configure, and the cases in which none can."""

from collections.abc import Collection, Iterator

from ctxtest.agents.codex.config import Config, base_config, config_folders, project_layer
from ctxtest.files import paths
from ctxtest.formats.toml_file import Table, TomlFile
from ctxtest.graph import Place
from ctxtest.runs.agents.codex.verify.home import CONTEXT_FEATURES, CONTEXT_KEYS, HOME, fill_home
from ctxtest.runs.agents.codex.verify.toml_values import inline
from ctxtest.runs.agents.recipe import Stage, Start

_FLAGS = ("--ephemeral", "--skip-git-repo-check", "--disable=hooks", "--disable=shell_snapshot", "--disable=apps")


def prepare(stage: Stage) -> Start:
    config = base_config(stage.project, stage.cwd)
    outside = [config.system.file, *_project_files(stage, config)]
    managed = config.managed.file
    for file in (*outside, config.user.file, managed, config.requirements):
        if file.fault or file.unreadable:
            raise stage.refusal(Place(file.path, file.fault_line), "it cannot be read, so what it runs is unknown")
    _refuse_policy(stage, managed, CONTEXT_KEYS)
    _refuse_policy(stage, config.requirements, ("additional_developer_instructions", "features"))
    fill_home(stage, config)
    settings = _overrides(stage) | {"mcp_servers": _disabled_servers(stage, outside)}
    flags = [word for key, value in settings.items() for word in ("-c", f"{key}={inline(value)}")]
    return Start(["exec", *_FLAGS, *flags, stage.prompt], {"CODEX_HOME": stage.path(HOME)})


def _project_files(stage: Stage, config: Config) -> Iterator[TomlFile]:
    """Trusted or not: a guard should not rest on the prediction that is being tested."""
    project = stage.project
    for folder in config_folders(project, stage.cwd, config.markers):
        path = paths.join(folder, ".codex")
        if project.tree.resolve(path) == project.tree.resolve(config.home):
            raise stage.refusal(Place(path), "Codex would take your own config for the project's, and obey it")
        yield project_layer(project, path).file


def _refuse_policy(stage: Stage, file: TomlFile, allowed: Collection[str]) -> None:
    features = file.values.get("features")
    others: list[tuple[str, ...]] = [(key,) for key in file.values if key not in allowed]
    if isinstance(features, dict):
        others += [("features", name) for name, on in features.items() if on and name not in CONTEXT_FEATURES]
    if others:
        because = f"`{'.'.join(others[0])}` outranks the command line, and could run a program or redirect the request"
        raise stage.refusal(file.place(*others[0]), because)


def _overrides(stage: Stage) -> Table:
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
    """An empty table removes none. Each needs its kind of transport, in case its own layer does not apply."""
    disabled: Table = {}
    for file in files:
        servers = file.get("mcp_servers")
        for name in servers if isinstance(servers, dict) else ():
            is_remote = file.get("mcp_servers", name, "url") is not None
            transport = {"url": stage.url} if is_remote else {"command": stage.path("none")}
            disabled.setdefault(name, {"enabled": False, **transport})
    return disabled
