"""The four layers of settings, and the values that bear on context."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ctxtest.agents.gemini.environment import env_file, expand, gemini_home, variables
from ctxtest.agents.gemini.json_file import JsonFile, read_json
from ctxtest.agents.gemini.parts import BLANKS, locate
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Place

DEFAULT_NAME = "GEMINI.md"
PROJECT_FILE = ".gemini/settings.json"
Markers = tuple[str, ...]


class Layers(NamedTuple):
    files: tuple[JsonFile, ...]
    """Weakest first."""
    env: Mapping[str, str]

    def strings(self, *keys: str) -> list[str] | None:
        """From the strongest layer that has them."""
        found = (self._strings(file, keys) for file in reversed(self.files))
        return next((strings for strings in found if strings is not None), None)

    def gathered(self, *keys: str) -> list[tuple[str, JsonFile]]:
        return [(string, file) for file in self.files for string in self._strings(file, keys) or ()]

    def switched_off(self, *keys: str) -> Place | None:
        return self._switched("false", keys)

    def switched_on(self, *keys: str) -> Place | None:
        return self._switched("true", keys)

    def _switched(self, wanted: str, keys: tuple[str, ...]) -> Place | None:
        for file in reversed(self.files):
            value = file.get(*keys)
            word = expand(str(value), self.env).lower() if isinstance(value, bool | str) else ""
            if word in ("true", "false"):
                return file.place(*keys) if word == wanted else None
        return None

    def _strings(self, file: JsonFile, keys: tuple[str, ...]) -> list[str] | None:
        strings = as_strings(file.get(*keys))
        return None if strings is None else [expand(string, self.env) for string in strings]


class Settings(NamedTuple):
    home: str
    layers: Layers
    project: JsonFile | None
    names: tuple[str, ...]
    markers: Markers
    is_flat: bool
    workspace: tuple[str, ...]
    """The start folder, then the included folders."""

    @property
    def user_folder(self) -> str:
        return paths.join(self.home, ".gemini")


def as_strings(value: object) -> list[str] | None:
    items: list[Any] = value if isinstance(value, list) else [value]
    return items if all(isinstance(item, str) for item in items) else None


def system_files(project: Project, cwd: str) -> tuple[str, str]:
    """The defaults, and the overrides."""
    env = project.machine.env
    folder = project.machine.managed_folder(
        linux="/etc/gemini-cli", macos="/Library/Application Support/GeminiCli", windows="C:/ProgramData/gemini-cli"
    )
    overrides = locate(cwd, env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{folder}/settings.json")
    beside = paths.join(paths.parent(overrides), "system-defaults.json")
    return locate(cwd, env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or beside), overrides


@cached
def load_settings(project: Project, cwd: str) -> Settings:
    """As in a trusted folder, since Gemini CLI does not start in any other."""
    home = gemini_home(project, cwd)
    defaults, overrides = (read_json(project, path) for path in system_files(project, cwd))
    of_project = None if cwd == project.tree.resolve(home) else read_json(project, paths.join(cwd, PROJECT_FILE))
    files = tuple(filter(None, (defaults, read_json(project, paths.join(home, PROJECT_FILE)), of_project, overrides)))
    skip_plain = bool(Layers(files, project.machine.env).switched_on("advanced", "ignoreLocalEnv"))
    layers = Layers(files, variables(project, env_file(project, cwd, skip_plain=skip_plain)))
    is_flat = layers.strings("context", "importFormat") == ["flat"]
    workspace = _workspace(project, cwd, home, layers)
    return Settings(home, layers, of_project, _names(layers), _markers(layers), is_flat, workspace)


def _names(layers: Layers) -> tuple[str, ...]:
    listed = (name.strip(BLANKS) for name in layers.strings("context", "fileName") or ())
    # An absolute name is appended to each folder like any other.
    names = (paths.normalize(name).lstrip("/") for name in listed if name)
    return tuple(dict.fromkeys([*filter(None, names), DEFAULT_NAME]))


def _markers(layers: Layers) -> Markers:
    listed = layers.strings("context", "memoryBoundaryMarkers")
    if listed is None:
        return (".git",)
    return tuple(marker for marker in listed if not paths.is_absolute(marker) and ".." not in marker)


def included_folder(cwd: str, home: str, spelling: str) -> str:
    return locate(cwd, home + spelling[1:] if spelling == "~" or spelling.startswith("~/") else spelling)


def _workspace(project: Project, cwd: str, home: str, layers: Layers) -> tuple[str, ...]:
    included = (included_folder(cwd, home, entry) for entry, _ in layers.gathered("context", "includeDirectories"))
    return tuple(dict.fromkeys([cwd, *map(project.tree.resolve, filter(project.tree.is_folder, included))]))
