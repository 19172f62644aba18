"""Lists the places from which an agent may send text in a way that its adapter does not model.

They are the config keys and the subfolders that the adapter does not know, and the commands of hooks.
"""

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ctxtest.agents import place_knower_for
from ctxtest.agents.kit.known_places import KnownConfig, KnownFolder, KnownPlaces
from ctxtest.agents.kit.nodes import cannot_read
from ctxtest.agents.kit.settings import HOOK
from ctxtest.agents.kit.walk import WalkRules, walk
from ctxtest.discovery.folders import at_or_below, folders_that_may_hold
from ctxtest.discovery.scenarios import Scenario
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.json_file import JsonDialect, JsonFile, parse_json_file
from ctxtest.formats.text import decode_unicode
from ctxtest.formats.toml_file import TomlFile, read_toml
from ctxtest.graph import Cause, Place, Reason

MAX_FILES = 5000
MAX_BYTES = 32 * 1024 * 1024
"""Both limits are for all the unknown subfolders of one folder."""
CONFIG_SUFFIXES = (".json", ".jsonc", ".toml")

_ANY_JSON = JsonDialect(comments=True, trailing_commas=True, blank_is_empty=True)
_WALK = WalkRules(skipped_names=(".git", "node_modules"))
_HOOK_LABELS = ("type", "matcher", "if", "name", "description", "statusMessage", "comment")
"""The fields of a hook that say when it runs or what it is called, and not what it does."""

Keys = tuple[str, ...]
NearMiss = Callable[[Project, str], Reason | None]


class UnknownKey(NamedTuple):
    """A key that the adapter does not know, or the hooks of one event."""

    path: str
    keys: Keys
    texts: tuple[str, ...]
    """All the strings in it, without the escapes of JSON or TOML."""
    is_hook: bool = False
    line: int | None = None
    """Its line, where `keys` do not lead there."""


class UnknownFolder(NamedTuple):
    """A subfolder that the adapter does not know."""

    path: str
    files: tuple[str, ...]
    """Those that the adapter does not explain as misplaced."""
    unsearched: Reason | None = None
    """Why it may hold more than `files`."""


@cached
def unknown_keys(project: Project, scenario: Scenario) -> list[UnknownKey]:
    """Return the unknown keys of the configs that apply, and then the hooks that run."""
    graph = scenario.graph
    ignored = {(each.place.path, each.subject) for each in graph.problems if each.code is Code.IGNORED_SETTING}
    found = []
    declared = _declared(project, scenario)
    for config in declared.configs:
        found += [key for key in _keys_outside(project, config) if (key.path, ".".join(key.keys)) not in ignored]
    running = {(runtime.place.path, runtime.label) for runtime in graph.runtimes}
    for path in dict.fromkeys(runtime.place.path for runtime in graph.runtimes):
        found += [hook for hook in _hooks(project, path) if (path, HOOK.format(hook.keys[-1])) in running]
    for path in declared.hook_files:
        found += _hooks(project, path)
    for place, text in declared.hook_texts:
        found.append(UnknownKey(place.path, (), (text,), is_hook=True, line=place.line))
    return found


@cached
def unknown_folders(project: Project, scenario: Scenario) -> list[UnknownFolder]:
    """Return the unknown subfolders of the agent's own folders."""
    known_in: dict[str, str] = {}
    for folder in _declared(project, scenario).folders:
        for path in _locations(scenario, folder):
            known_in[path] = f"{known_in.get(path, '')} {folder.subfolders}"
    found = []
    for path, known in known_in.items():
        found += _subfolders_outside(project, scenario.adapter.near_miss, path, known)
    return found


@cached
def _declared(project: Project, scenario: Scenario) -> KnownPlaces:
    knower = place_knower_for(scenario.agent.id)
    return knower.known_places(scenario.launch, scenario.graph) if knower else KnownPlaces()


# Config keys


@cached
def read_any_config(project: Project, path: str) -> JsonFile | TomlFile:
    """Return a TOML or JSON file, read as leniently as any agent does."""
    if path.endswith(".toml"):
        return read_toml(project, path)
    if not project.tree.is_file(path):
        return JsonFile(path, {}, exists=False)
    try:
        return parse_json_file(path, decode_unicode(project.tree.read(path)), _ANY_JSON)
    except Unreadable as error:
        return JsonFile(path, {}, unreadable=error)


def strings_in(value: Any) -> Iterator[str]:
    """Yield the keys and strings of a parsed value. A list of strings also comes joined, like a command."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += [*item, *item.values()]
        elif isinstance(item, list):
            pending += item
            if len(item) > 1 and all(isinstance(each, str) for each in item):
                yield "\n".join(item)
        elif isinstance(item, str):
            yield item


@cached
def _keys_outside(project: Project, config: KnownConfig) -> list[UnknownKey]:
    if config.text is None:
        file = read_any_config(project, config.path)
    else:
        file = parse_json_file(config.path, config.text, _ANY_JSON)
    patterns = [tuple(key.split(".")) for key in config.keys.split()]
    return list(_unknown_below(config.path, (), file.values, patterns))


def _unknown_below(path: str, keys: Keys, table: dict[str, Any], patterns: list[Keys]) -> Iterator[UnknownKey]:
    """Yield the outermost keys of `table` that no pattern covers. The patterns are relative to `table`."""
    for key, value in table.items():
        rests = [pattern[1:] for pattern in patterns if fnmatchcase(key, pattern[0])]
        if () in rests:
            continue
        if rests and isinstance(value, dict):
            yield from _unknown_below(path, (*keys, key), value, rests)
        elif isinstance(value, str | list | dict):  # A flag or a number holds no text.
            yield UnknownKey(path, (*keys, key), (key, *strings_in(value)))


@cached
def _hooks(project: Project, path: str) -> list[UnknownKey]:
    events = read_any_config(project, path).get("hooks") if path.endswith(CONFIG_SUFFIXES) else None
    if not isinstance(events, dict):
        return []
    return [
        UnknownKey(path, ("hooks", event), tuple(_commands(hooks)), is_hook=True) for event, hooks in events.items()
    ]


def _commands(hooks: Any) -> Iterator[str]:
    """Yield what the hooks of one event run or say."""
    pending = [hooks]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += [value for key, value in item.items() if key not in _HOOK_LABELS]
        elif isinstance(item, list) and not all(isinstance(each, str) for each in item):
            pending += item
        elif isinstance(item, str | list):
            yield from strings_in(item)


# Subfolders


def _locations(scenario: Scenario, folder: KnownFolder) -> list[str]:
    """Return the paths at which the agent would read this folder of its own."""
    if paths.is_absolute(folder.path):
        return [folder.path]
    project, launch = scenario.project, scenario.launch
    holders = paths.upwards(launch.cwd, project.root)
    if folder.is_read_anywhere:
        holders = project.machine.upwards(launch.cwd)
        for touched in launch.touching:
            holders += [above for above in paths.upwards(touched) if paths.is_inside(above, launch.cwd)]
        if not scenario.is_settled:
            holders += at_or_below(_holders(project, folder.path), launch.cwd)
    return [paths.join(holder, folder.path) for holder in dict.fromkeys(holders)]


@cached
def _holders(project: Project, name: str) -> list[str]:
    return folders_that_may_hold(project, (name,))


@cached
def _subfolders_outside(project: Project, near_miss: NearMiss, folder: str, known: str) -> list[UnknownFolder]:
    try:
        names = project.tree.listing(folder)
    except Unreadable as error:
        return [UnknownFolder(folder, (), cannot_read(project, folder, error))]
    patterns = [*known.split(), *_WALK.skipped_names]
    found: list[UnknownFolder] = []
    file_count = byte_count = 0
    for name in names:
        path = paths.join(folder, name)
        if not project.tree.is_folder(path) or any(fnmatchcase(name, pattern) for pattern in patterns):
            continue
        contents = walk(project, path, _WALK)
        unsearched = list(contents.unreadable)
        files: list[str] = []
        for file in filter(project.tree.is_file, contents.files):
            try:
                byte_count += project.tree.size(file)
            except Unreadable as error:
                unsearched.append(cannot_read(project, file, error))
            file_count += 1
            if file_count > MAX_FILES or byte_count > MAX_BYTES:
                return [*found, UnknownFolder(path, tuple(files), _too_large(project, path))]
            if near_miss(project, file) is None:
                files.append(file)
        found.append(UnknownFolder(path, tuple(files), unsearched[0] if unsearched else None))
    return found


def _too_large(project: Project, folder: str) -> Reason:
    why = (
        f"{project.display_path(folder)} is a folder that context-test does not know, and the search of such folders "
        f"stops after {MAX_FILES:,} files or {MAX_BYTES // 2**20} MiB."
    )
    return Reason(Cause.UNREADABLE, why, "Move it out of the agent's own folder.", Place(folder))
