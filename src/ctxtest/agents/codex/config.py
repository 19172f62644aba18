"""The layers of config.toml, the roots and the trust that decide which apply, and what they add up to."""

import re
from typing import Any, NamedTuple, TypeVar

from ctxtest.agents.codex.start_faults import folder_faults, rule_files
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.repository import is_repository, main_checkout
from ctxtest.agents.kit.settings import HOOK, MCP_SERVER, runtimes_under
from ctxtest.agents.kit.upwards import holding
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.formats.json_file import JsonDialect, read_json
from ctxtest.formats.toml_file import Table, TomlFile, TooComplex, read_toml
from ctxtest.formats.value_types import value_at
from ctxtest.graph import Assumption, Cause, Graph, Place, Reason, Runtime, Scope

T = TypeVar("T")

DEFAULT_MARKERS = (".git",)
TRUST_FIX = (
    "Trust the project when Codex asks, or run `codex exec --trust` once. "
    "To test it as trusted, write `assume: {trust: true}` in the contract."
)
_NEED_TRUST = ("config.toml", "agents", "hooks.json")
_MAX_TOML_DEPTH = 80  # As the toml crate.
# Codex drops these from a project's config before it merges.
_NOT_FOR_PROJECTS = (
    "profile",
    "profiles",
    "notify",
    "otel",
    "model_provider",
    "model_providers",
    "openai_base_url",
    "chatgpt_base_url",
    "responses_api_metadata",
    "apps_mcp_product_sku",
    "experimental_realtime_ws_base_url",
    "experimental_realtime_webrtc_call_base_url",
)


@cached
def read_config_file(project: Project, path: str) -> TomlFile:
    """Return a TOML file as Codex's parser has it, which also rejects deep nesting and integers past 64 bits."""
    file = read_toml(project, path)
    fault: str | None
    if isinstance(file.unreadable, TooComplex):  # Codex's limits are far below ours.
        fault = "is nested too deeply or holds too large a number"
    else:
        fault = _past_toml_limits(file.values)
    return TomlFile(path, {}, file.text, fault=fault) if fault else file


def _past_toml_limits(values: Table) -> str | None:
    level: list[Any] = [values]
    for _ in range(_MAX_TOML_DEPTH + 2):
        below: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                below += value.values()
            elif isinstance(value, list):
                below += value
            elif isinstance(value, int) and not -(2**63) <= value < 2**63:
                return "holds too large a number"
        if not below:
            return None
        level = below
    return "is nested too deeply"


class Layer(NamedTuple):
    """One config file, and whose it is."""

    file: TomlFile
    scope: Scope

    @property
    def folder(self) -> str:
        """Return the folder at which its relative paths start."""
        return paths.parent(self.file.path)

    @property
    def values(self) -> Table:
        """Return the values that Codex takes from it."""
        if self.scope is not Scope.PROJECT:
            return self.file.values
        return {key: value for key, value in self.file.values.items() if key not in _NOT_FOR_PROJECTS}

    def path_from(self, project: Project, written: str) -> str:
        """Return the path that one of its values means."""
        return project.machine.path_from(written, self.folder)


class Config:
    """The layers that apply, merged. Start folders with the same layers share one Config, so it can be a cache key."""

    def __init__(self, project: Project, home: str, trusted_folders: tuple[str, ...]) -> None:
        self.home = home
        self.system_folder = project.machine.managed_folder(
            linux="/etc/codex", macos="/etc/codex", windows="C:/ProgramData/OpenAI/Codex"
        )
        self.system = Layer(read_config_file(project, f"{self.system_folder}/config.toml"), Scope.MANAGED)
        self.user = Layer(read_config_file(project, paths.join(home, "config.toml")), Scope.USER)
        managed_folder = home if project.machine.platform == "win32" else self.system_folder
        self.managed = Layer(read_config_file(project, f"{managed_folder}/managed_config.toml"), Scope.MANAGED)
        self.requirements = read_config_file(project, f"{self.system_folder}/requirements.toml")
        projects = [project_layer(project, folder) for folder in trusted_folders]
        self.folder_layers = (self.system, self.user, *projects)
        """Those whose folder can also hold roles and hooks."""
        self.layers = (*self.folder_layers, self.managed)
        """Lowest first."""
        self.files = (*(layer.file for layer in self.layers), self.requirements)
        self.values: Table = {}
        for layer in self.layers:
            self.values = _merge(self.values, layer.values)

    def get(self, *keys: str, default: T) -> T:
        """Return the merged value, or the default. A wrong type stops Codex, which is reported elsewhere."""
        value = value_at(self.values, *keys)
        return value if type(value) is type(default) else default

    def table(self, key: str) -> Table:
        """Return the merged table under a top-level key, or an empty one."""
        return self.get(key, default=Table())

    def strings(self, key: str, default: tuple[str, ...] = ()) -> tuple[str, ...]:
        """Return the strings in the list under a top-level key."""
        return tuple(item for item in self.get(key, default=list(default)) if isinstance(item, str))

    def feature(self, name: str, *, default: bool) -> bool:
        """Return whether a feature is on. An administrator's requirement outranks every layer."""
        required = self.requirements.get("features", name)
        if isinstance(required, bool):
            return required
        return self.get("features", name, default=default)

    @property
    def markers(self) -> tuple[str, ...]:
        """Return the names that make a folder the project root."""
        return self.strings("project_root_markers", DEFAULT_MARKERS)

    def setters(self, *keys: str) -> list[Layer]:
        """Return the layers that set a key, with the one that wins first."""
        return [layer for layer in reversed(self.layers) if value_at(layer.values, *keys) is not None]

    def place(self, *keys: str) -> Place | None:
        """Return where the winning value of a key is written."""
        setters = self.setters(*keys)
        return setters[0].file.place(*keys) if setters else None


def _merge(lower: Table, higher: Table) -> Table:
    merged = dict(lower)
    for key, value in higher.items():
        if isinstance(value, dict) and isinstance(lower.get(key), dict):
            merged[key] = _merge(lower[key], value)
        else:
            merged[key] = value
    return merged


@cached
def load_config(project: Project, home: str, trusted_folders: tuple[str, ...]) -> Config:
    """Return the config that has a layer for each of the `.codex` folders given, root first."""
    return Config(project, home, trusted_folders)


def base_config(project: Project, cwd: str) -> Config:
    """Return the config without any project's layer. It decides the root and the trust."""
    return load_config(project, codex_home(project, cwd), ())


def project_layer(project: Project, folder: str) -> Layer:
    """Return the layer of a project's `.codex` folder."""
    return Layer(read_config_file(project, f"{folder}/config.toml"), Scope.PROJECT)


def codex_home(project: Project, cwd: str) -> str:
    """Return the folder of the user's own config."""
    written = project.machine.env.get("CODEX_HOME")
    if not written:
        return paths.join(project.machine.home, ".codex")
    return project.tree.resolve(project.machine.path_from(written, cwd, expands_home=False))


# Roots and trust. Codex decides twice: for each `.codex` folder, and for all the project's instruction files.


class CodexFolder(NamedTuple):
    """A `.codex` folder on the way from the root to the start folder."""

    path: str
    barred: Reason | None
    """Why its config, roles and hooks do not apply. Its skills always do."""


def config_folders(project: Project, cwd: str, markers: tuple[str, ...]) -> list[str]:
    """Return the folders in which Codex looks for `.codex`, from the root down to `cwd`."""
    for folder in holding(project, project.machine.upwards(cwd), markers):
        if _is_config_root(project, folder, markers):
            return paths.upwards(cwd, folder)[::-1]
    return [cwd]


@cached
def _is_config_root(project: Project, folder: str, markers: tuple[str, ...]) -> bool:
    # A `.git` folder without HEAD marks the root for AGENTS.md, but not for config or trust.
    if ".git" in markers and is_repository(project, folder):
        return True
    return any(project.tree.exists(paths.join(folder, marker)) for marker in markers if marker != ".git")


@cached
def _trust_root(project: Project, cwd: str) -> str | None:
    """Return the checkout whose trust entry covers `cwd`. A worktree has its main checkout's; a submodule has none."""
    for folder in holding(project, project.machine.upwards(cwd), (".git",)):
        if is_repository(project, folder):
            is_main = project.tree.is_folder(paths.join(folder, ".git"))
            return folder if is_main else main_checkout(project, folder)
    return None


def codex_folders(launch: Launch, base: Config) -> list[CodexFolder]:
    """Return the project's `.codex` folders, root first. `base` decides, since a project cannot trust itself."""
    project = launch.project
    folders = config_folders(project, launch.cwd, base.markers)
    found = []
    for folder in reversed(holding(project, folders[::-1], (".codex",))):
        path = paths.join(folder, ".codex")
        if project.tree.is_folder(path) and project.tree.resolve(path) != project.tree.resolve(base.home):
            deciders = (folder, folders[0], _trust_root(project, launch.cwd))
            found.append(CodexFolder(path, _why_barred(launch, base, path, deciders)))
    return found


def _why_barred(launch: Launch, base: Config, path: str, deciders: tuple[str | None, ...]) -> Reason | None:
    """Return why a `.codex` folder does not apply. The first of `deciders` that has a trust level settles it."""
    project = launch.project
    for folder in filter(None, deciders):
        level = _trust_level(project, base, folder)
        if level == "trusted":
            return None
        if level:
            return _untrusted(project, base, folder, f"ignores {project.display_path(path)}")
    waiting = _first_that_needs_trust(project, path)
    if waiting is None:
        return None
    is_trusted = launch.assume(Assumption.TRUST)
    if is_trusted:
        return None
    why = f"Codex applies the config, roles and hooks in {project.display_path(path)} only once the project is trusted."
    return Reason(Cause.NEEDS_TRUST, why, TRUST_FIX, Place(waiting))


@cached
def _first_that_needs_trust(project: Project, folder: str) -> str | None:
    candidates = (f"{folder}/{name}" for name in _NEED_TRUST)
    first = next((path for path in candidates if project.tree.exists(path)), None)
    refusal = folder_faults(project, folder).refusal
    if first is None and refusal and refusal.place:
        return refusal.place.path
    return first or next(iter(rule_files(project, folder)), None)


def why_instructions_barred(project: Project, config: Config, cwd: str) -> Reason | None:
    """Return why the project is too untrusted for its instruction files to be read, or None."""
    entries = config.table("projects")
    if not entries:
        return None
    # An entry for the start folder masks the root's, even when it has no trust_level.
    folder = cwd if _trust_key(project, config, cwd) in entries else _trust_root(project, cwd)
    if folder and _trust_level(project, config, folder) == "untrusted":
        return _untrusted(project, config, folder, "reads none of the project's instruction files")
    return None


def _trust_key(project: Project, config: Config, folder: str) -> str:
    """Return the key of a folder under `projects`. On Windows it has backslashes, and its case does not count."""
    native = project.machine.native(folder)
    if project.machine.platform != "win32":
        return native
    keys = sorted(key for key in config.table("projects") if key.lower() == native.lower())
    return keys[0] if keys and native.lower() not in keys else native.lower()


def _trust_level(project: Project, config: Config, folder: str) -> str:
    return config.get("projects", _trust_key(project, config, folder), "trust_level", default="")


def _untrusted(project: Project, config: Config, folder: str, effect: str) -> Reason:
    keys = ("projects", _trust_key(project, config, folder), "trust_level")
    file = config.setters(*keys)[0].file
    why = f"{project.display_path(file.path)} marks the project as untrusted, so Codex {effect}."
    return Reason(Cause.EXCLUDED, why, 'Set that trust_level to "trusted".', file.place(*keys))


class Model(NamedTuple):
    """What the configured model changes. The figures are those of `codex debug models --bundled`."""

    window: int = 272_000
    max_window: int = 872_000
    lists_roles: bool = True


_DEFAULT_MODEL = "gpt-6.3-astra"
_UNKNOWN_MODEL = Model(max_window=272_000)
_MODELS = {
    **dict.fromkeys((_DEFAULT_MODEL, "gpt-6.2-astra", "gpt-6-astra", "gpt-6-sol", "gpt-6-luna"), Model()),
    **dict.fromkeys(("gpt-5.6-sol", "gpt-5.6-terra", "gpt-daybreak-blue-latest"), Model()),
    **dict.fromkeys(("gpt-5.6-luna", "codex-auto-review"), Model(lists_roles=False)),
    **dict.fromkeys(("gpt-6.2-sol", "gpt-6.1-sol", "gpt-6.1-terra"), Model(window=500_000)),
    "gpt-daybreak-red-latest": Model(372_000, 372_000),
    "gpt-5.5": Model(max_window=272_000, lists_roles=False),
}


def model_of(config: Config) -> Model:
    """Return the model with the longest known name that the configured one starts with."""
    configured = config.get("model", default=_DEFAULT_MODEL)
    configured = re.sub(r"^[\w-]+/(?=[^/]*$)", "", configured, flags=re.ASCII)  # A provider, as in `openai/`.
    matches = [name for name in _MODELS if configured.startswith(name)]
    return _MODELS[max(matches, key=len)] if matches else _UNKNOWN_MODEL


def context_window(config: Config) -> int:
    """Return the tokens that Codex takes the model's window to hold."""
    model = model_of(config)
    return min(config.get("model_context_window", default=model.window), model.max_window)


@cached
def runtimes(project: Project, config: Config) -> Graph:
    """Return the MCP servers and the hooks, which can add context that no static tool sees."""
    found = []
    for name in config.table("mcp_servers"):
        place = config.place("mcp_servers", name)
        if place and config.get("mcp_servers", name, "enabled", default=True):
            found.append(Runtime(MCP_SERVER.format(name), place))
    if config.feature("hooks", default=True):
        for file in config.files:
            found += _hooks_in_config(file)
        for layer in config.folder_layers:
            found += _hooks_in_json(project, paths.join(layer.folder, "hooks.json"))
    return Graph(runtimes=tuple(found))


def _hooks_in_config(file: TomlFile) -> list[Runtime]:
    hooks = file.get("hooks")
    if not isinstance(hooks, dict):
        return []
    events = [event for event, groups in hooks.items() if groups and isinstance(groups, list)]
    return [Runtime(HOOK.format(event), file.place("hooks", event)) for event in events]


def _hooks_in_json(project: Project, path: str) -> list[Runtime]:
    file = read_json(project, path, JsonDialect())
    if file.fault or file.unreadable:
        return [Runtime("hooks", Place(path))]
    return list(runtimes_under(file, HOOK, "hooks"))
