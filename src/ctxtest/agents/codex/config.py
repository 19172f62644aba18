"""The layers of config.toml, and what they add up to."""

from functools import reduce
from typing import NamedTuple, TypeVar

from ctxtest.agents.codex.roots import DEFAULT_MARKERS, Markers
from ctxtest.agents.codex.toml_file import Table, TomlFile, read_toml
from ctxtest.files import paths
from ctxtest.files.nested import value_at
from ctxtest.files.project import Project, cached
from ctxtest.graph import Place, Scope

T = TypeVar("T")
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


class Layer(NamedTuple):
    file: TomlFile
    scope: Scope

    @property
    def folder(self) -> str:
        return paths.parent(self.file.path)

    @property
    def values(self) -> Table:
        if self.scope is not Scope.PROJECT:
            return self.file.values
        return {key: value for key, value in self.file.values.items() if key not in _NOT_FOR_PROJECTS}

    def path_from(self, project: Project, written: str) -> str:
        return paths.normalize(paths.join(self.folder, project.machine.expand_home(written)))


class Config:
    """Start folders with the same layers share one Config, so it can be a cache key."""

    def __init__(self, project: Project, home: str, projects: tuple[str, ...]) -> None:
        self.home = home
        self.system_folder = project.machine.managed_folder(
            linux="/etc/codex", macos="/etc/codex", windows="C:/ProgramData/OpenAI/Codex"
        )
        self.system = Layer(read_toml(project, f"{self.system_folder}/config.toml"), Scope.MANAGED)
        self.user = Layer(read_toml(project, paths.join(home, "config.toml")), Scope.USER)
        self.projects = tuple(project_layer(project, folder) for folder in projects)
        managed = Layer(read_toml(project, f"{self.system_folder}/managed_config.toml"), Scope.MANAGED)
        self.layers = (self.system, self.user, *self.projects, managed)
        """Lowest first."""
        self.folder_layers = self.layers[:-1]
        """Those whose folder can also hold roles and hooks."""
        self.requirements = read_toml(project, f"{self.system_folder}/requirements.toml")
        self.values: Table = reduce(_merge, (layer.values for layer in self.layers), {})

    def get(self, *keys: str, default: T) -> T:
        """A value of the wrong type stops Codex, which is reported elsewhere. Here it gives the default."""
        value = value_at(self.values, *keys)
        return value if type(value) is type(default) else default

    def strings(self, key: str, default: tuple[str, ...] = ()) -> tuple[str, ...]:
        return tuple(item for item in self.get(key, default=list(default)) if isinstance(item, str))

    def feature(self, name: str, *, default: bool) -> bool:
        required = self.requirements.get("features", name)
        return required if isinstance(required, bool) else self.get("features", name, default=default)

    @property
    def markers(self) -> Markers:
        return self.strings("project_root_markers", DEFAULT_MARKERS)

    def setters(self, *keys: str) -> list[Layer]:
        """The layers that set a key, with the one that wins first."""
        return [layer for layer in reversed(self.layers) if value_at(layer.values, *keys) is not None]

    def place(self, *keys: str) -> Place | None:
        return next((layer.file.place(*keys) for layer in self.setters(*keys)), None)


@cached
def load_config(project: Project, home: str, projects: tuple[str, ...] = ()) -> Config:
    """`projects` are the trusted `.codex` folders, root first."""
    return Config(project, home, projects)


def project_layer(project: Project, folder: str) -> Layer:
    return Layer(read_toml(project, f"{folder}/config.toml"), Scope.PROJECT)


def codex_home(project: Project, cwd: str) -> str:
    written = project.machine.env.get("CODEX_HOME")
    return project.tree.resolve(paths.join(cwd, written)) if written else paths.join(project.machine.home, ".codex")


def _merge(lower: Table, higher: Table) -> Table:
    both = (key for key, value in higher.items() if isinstance(value, dict) and isinstance(lower.get(key), dict))
    return lower | higher | {key: _merge(lower[key], higher[key]) for key in both}
