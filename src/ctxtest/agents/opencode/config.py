"""The config layers of a start folder, weakest first, and how they merge."""

from collections.abc import Iterator
from typing import Any

from ctxtest.agents.kit.nodes import combine
from ctxtest.agents.opencode import places
from ctxtest.agents.opencode.agent_files import markdown_layers
from ctxtest.agents.opencode.config_file import INLINE, Layer, Values, file_layer, text_layer
from ctxtest.agents.opencode.places import Folder
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Graph, Scope

NAMES = ("opencode.json", "opencode.jsonc")
USER_NAMES = ("config.json", *NAMES)


class Config:
    """Start folders with the same files share one, so it can be a key of the cache."""

    def __init__(self, layers: list[Layer], files: tuple[str, ...]) -> None:
        self.layers = layers
        self.graph = combine([Graph(configs=files), *(layer.faults for layer in layers)])

    def last(self, *keys: str) -> tuple[Layer, Any] | None:
        """The strongest layer that sets a value, and that value."""
        return next(reversed(list(self.each(*keys))), None)

    def each(self, *keys: str) -> Iterator[tuple[Layer, Any]]:
        for layer in self.layers:
            value: Any = layer.values
            for key in keys:
                value = value.get(key) if isinstance(value, dict) else None
            if value is not None:
                yield layer, value


@cached
def load_config(project: Project, cwd: str) -> Config:
    user, folders = places.user_folder(project, cwd), places.config_folders(project, cwd)
    of_project = () if places.switch(project, places.NO_PROJECT) else places.chain(project, cwd)[::-1]
    sources: list[Folder | tuple[str, Scope, None]] = [*_files(project, user, Scope.USER, USER_NAMES)]
    if (custom := places.from_variable(project, cwd, "OPENCODE_CONFIG")) and places.is_there(project, custom):
        sources.append((custom, Scope.USER, None))
    sources += (file for folder in of_project for file in _files(project, folder, Scope.PROJECT))
    extra = places.from_variable(project, cwd, "OPENCODE_CONFIG_DIR")
    for folder in folders:
        if folder.path.endswith(".opencode") or folder.path == extra:
            sources += _files(project, *folder)
        sources.append(folder)
    return _config(project, tuple(sources), user, cwd if project.machine.env.get(INLINE) else None)


def _files(
    project: Project, folder: str, scope: Scope, names: tuple[str, ...] = NAMES
) -> list[tuple[str, Scope, None]]:
    return [(path, scope, None) for name in names if places.is_there(project, path := paths.join(folder, name))]


@cached
def _config(
    project: Project, sources: tuple[Folder | tuple[str, Scope, None], ...], user: str, cwd: str | None
) -> Config:
    managed = _files(project, places.managed_folder(project), Scope.MANAGED)
    layers: list[Layer] = []
    for source in sources:
        layers += markdown_layers(project, source) if isinstance(source, Folder) else [file_layer(project, *source[:2])]
    if cwd:
        layers.append(text_layer(project, paths.join(cwd, f"${INLINE}"), Scope.USER, project.machine.env[INLINE]))
    layers += (file_layer(project, path, scope) for path, scope, _ in managed)
    # Among the user's three files, and only there, a list of instructions replaces the one before.
    own = len(_files(project, user, Scope.USER, USER_NAMES))
    for index in [index for index in range(own) if "instructions" in layers[index].values][:-1]:
        layers[index] = layers[index]._replace(values={**layers[index].values, "instructions": []})
    files = (source[0] for source in (*sources, *managed) if not isinstance(source, Folder))
    return Config(layers, tuple(dict.fromkeys(files)))


def merged(weak: Values, strong: Values) -> Values:
    """Two levels deep. A key keeps the position that it had first, which decides among permission rules."""
    both = {key for key in strong if isinstance(weak.get(key), dict) and isinstance(strong[key], dict)}
    return weak | {key: weak[key] | value if key in both else value for key, value in strong.items()}
