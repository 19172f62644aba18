"""Gemini CLI's variables, its four layers of settings and their faults, and folder trust."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

from ctxtest.agents.gemini import AGENT
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.near_keys import near_key_problems, near_keys
from ctxtest.agents.kit.nodes import combine
from ctxtest.agents.kit.settings import hooks_and_servers, refuse_if_faulty
from ctxtest.agents.kit.upwards import holding
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.javascript import WHITESPACE
from ctxtest.formats.json_file import JsonDialect, JsonFile, read_json
from ctxtest.formats.text import UTF8, UTF8_DROPPING_BOM, read_text
from ctxtest.graph import Assumption, Cause, Gap, Graph, Place, Problem, Reason, WantedSetting

DEFAULT_NAME = AGENT.instruction_file
PROJECT_FILE = ".gemini/settings.json"
Markers = tuple[str, ...]
"""The names that end the upward search for instruction files."""

_JSON = JsonDialect(comments=True, decoding=UTF8)
_ASSIGNMENT = r"""(?m)^[ \t]*+(?:export[ \t]++)?([\w.-]++)(?:[ \t]*+=|: )[ \t]*+(?:(["'`])(.*?)\2|([^#\r\n]*+))"""
_REFERENCE = r"(?a)\$(?:(\w+)|\{([^}]{1,1000}+)\})"
_NAMES = ("context", "fileName")
_THEME = ("ui", "theme")
_GATHERED = (("context", "includeDirectories"), ("skills", "disabled"))
_CONTEXT_KEYS = (
    "context.fileName",
    "context.importFormat",
    "context.includeDirectories",
    "context.memoryBoundaryMarkers",
    "skills.disabled",
    "skills.enabled",
    "experimental.enableAgents",
)
_OTHER_KEYS = ("contextFileName", "admin", "agents", "hooks", "mcpServers", "modelConfigs")
"""The first has a message of its own."""
_LEVELS = ("TRUST_FOLDER", "TRUST_PARENT", "DO_NOT_TRUST")
_DISTRUST = {"GEMINI_RESTRICTED_MODE": "true", "GEMINI_CLI_TRUST_WORKSPACE": "false"}
_UNANSWERED = Reason(
    Cause.NEEDS_TRUST,
    "Gemini CLI runs headless only in a trusted folder, and this one has no recorded answer.",
    "Trust the folder when Gemini CLI asks, or set GEMINI_CLI_TRUST_WORKSPACE=true. "
    "To test it as trusted, write `assume: {trust: true}` in the contract.",
)


class Layers(NamedTuple):
    """Settings files that apply together, and the variables that their values may name."""

    files: tuple[JsonFile, ...]
    """Weakest first."""
    env: Mapping[str, str]

    def strings(self, *keys: str) -> list[str] | None:
        """Return the strings under `keys` in the strongest layer that has them."""
        found = (self._strings(file, keys) for file in reversed(self.files))
        return next((strings for strings in found if strings is not None), None)

    def gathered(self, *keys: str) -> list[tuple[str, JsonFile]]:
        """Return the strings under `keys` in all layers, each with its file."""
        return [(string, file) for file in self.files for string in self._strings(file, keys) or ()]

    def switched_off(self, *keys: str) -> Place | None:
        """Return where a flag is set to false, or None if it is true or unset."""
        return self._switched("false", keys)

    def switched_on(self, *keys: str) -> Place | None:
        """Return where a flag is set to true, or None if it is false or unset."""
        return self._switched("true", keys)

    def _switched(self, wanted: str, keys: tuple[str, ...]) -> Place | None:
        for file in reversed(self.files):
            value = file.get(*keys)
            if not isinstance(value, bool | str):
                continue
            word = expand_variables(str(value), self.env).lower()
            if word in ("true", "false"):
                return file.place(*keys) if word == wanted else None
        return None

    def _strings(self, file: JsonFile, keys: tuple[str, ...]) -> list[str] | None:
        strings = as_strings(file.get(*keys))
        if strings is None:
            return None
        return [expand_variables(string, self.env) for string in strings]


class Settings(NamedTuple):
    """The values that bear on context, for one start folder."""

    home: str
    """The folder that holds the user's `.gemini` and `.agents`."""
    layers: Layers
    project_file: JsonFile | None
    """None if the start folder is the home, whose file counts as the user's."""
    names: tuple[str, ...]
    """The names of instruction files."""
    markers: Markers
    is_flat: bool
    """Imported text goes after the importing file, not into it."""
    workspace: tuple[str, ...]
    """The start folder, then the included folders."""

    @property
    def cwd(self) -> str:
        """Return the start folder."""
        return self.workspace[0]

    @property
    def user_folder(self) -> str:
        """Return the user's `.gemini`."""
        return paths.join(self.home, ".gemini")


@cached
def load_settings(project: Project, cwd: str) -> Settings:
    """Return the settings as they are in a trusted folder, since Gemini CLI does not start in any other."""
    home = literal_path(project, cwd, project.machine.env.get("GEMINI_CLI_HOME") or project.machine.home)
    defaults, overrides = (read_config(project, path) for path in system_files(project, cwd))
    user_file = read_config(project, paths.join(home, PROJECT_FILE))
    project_file = None
    if cwd != project.tree.resolve(home):
        project_file = read_config(project, paths.join(cwd, PROJECT_FILE))
    files = tuple(file for file in (defaults, user_file, project_file, overrides) if file)

    skip_plain = bool(Layers(files, project.machine.env).switched_on("advanced", "ignoreLocalEnv"))
    layers = Layers(files, _variables(project, _env_file(project, cwd, home, skip_plain=skip_plain)))
    is_flat = layers.strings("context", "importFormat") == ["flat"]
    workspace = _workspace(project, cwd, home, layers)
    return Settings(home, layers, project_file, _names(layers), _markers(layers), is_flat, workspace)


def read_config(project: Project, path: str) -> JsonFile:
    """Return one of Gemini CLI's JSON files. It may have comments, but no trailing comma and no byte-order mark."""
    return read_json(project, path, _JSON)


def literal_path(project: Project, folder: str, written: str) -> str:
    """Return a path as Node resolves it: before any link is followed, and with no meaning for `~`."""
    return project.machine.path_from(written, folder, expands_home=False)


def path_key(project: Project, path: str) -> str:
    """Return the form in which Gemini CLI compares folders: in lower case on Windows and macOS, whatever the disk."""
    if project.machine.platform == "win32":
        return paths.from_windows(path).lower()
    return path.lower() if project.machine.platform == "darwin" else path


def path_with_home(project: Project, cwd: str, home: str, written: str) -> str:
    """Return the path of a setting in which `~` stands for Gemini CLI's own home."""
    if written == "~" or written.startswith("~/"):
        written = home + written[1:]
    return literal_path(project, cwd, written)


def as_strings(value: object) -> list[str] | None:
    """Return a string or a list of strings as a list, or None for any other value."""
    items: list[Any] = value if isinstance(value, list) else [value]
    return items if all(isinstance(item, str) for item in items) else None


def system_files(project: Project, cwd: str) -> tuple[str, str]:
    """Return the paths of the system's defaults and of its overrides."""
    env = project.machine.env
    folder = project.machine.managed_folder(
        linux="/etc/gemini-cli", macos="/Library/Application Support/GeminiCli", windows="C:/ProgramData/gemini-cli"
    )
    overrides = literal_path(project, cwd, env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{folder}/settings.json")
    beside = paths.join(paths.parent(overrides), "system-defaults.json")
    return literal_path(project, cwd, env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or beside), overrides


def usual_system_files(project: Project, cwd: str) -> tuple[str, str]:
    """Return what `system_files` does when no variable moves them."""
    return system_files(Project(project.tree, project.machine._replace(env={}), project.root), cwd)


def _names(layers: Layers) -> tuple[str, ...]:
    listed = (name.strip(WHITESPACE) for name in layers.strings("context", "fileName") or ())
    # An absolute name is appended to each folder like any other.
    names = (paths.normalize(name).lstrip("/") for name in listed if name)
    return tuple(dict.fromkeys([*filter(None, names), DEFAULT_NAME]))


def _markers(layers: Layers) -> Markers:
    listed = layers.strings("context", "memoryBoundaryMarkers")
    if listed is None:
        return (".git",)
    return tuple(marker for marker in listed if not paths.is_absolute(marker) and ".." not in marker)


def included_folders(project: Project, layers: Layers) -> list[str]:
    """Return the further workspace folders as written: those of the settings, then those that an editor has open."""
    separator = ";" if project.machine.platform == "win32" else ":"
    from_editor = layers.env.get("GEMINI_CLI_IDE_WORKSPACE_PATH", "").split(separator)
    configured = [written for written, _ in layers.gathered("context", "includeDirectories")]
    return configured + [written for written in from_editor if written.strip()]


def _workspace(project: Project, cwd: str, home: str, layers: Layers) -> tuple[str, ...]:
    folders = [cwd]
    for written in included_folders(project, layers):
        folder = path_with_home(project, cwd, home, written)
        if project.tree.is_folder(folder):
            folders.append(project.tree.resolve(folder))
    return tuple(dict.fromkeys(folders))


def _env_file(project: Project, cwd: str, home: str, *, skip_plain: bool) -> str | None:
    """Return the nearest file of variables. With `skip_plain`, a bare `.env` counts only in the home."""
    for folder in (*holding(project, project.machine.upwards(cwd), (".gemini/.env", ".env")), home):
        candidates = [paths.join(folder, ".gemini/.env")]
        if folder == home or not skip_plain:
            candidates.append(paths.join(folder, ".env"))
        for path in candidates:
            if project.tree.exists(path):
                return path
    return None


@cached
def _variables(project: Project, env_file: str | None) -> Mapping[str, str]:
    """Return the machine's variables, and those of `env_file` that the machine does not set."""
    if env_file is None:
        return project.machine.env
    try:
        text = read_text(project, env_file, UTF8_DROPPING_BOM)
    except Unreadable:  # Often a virtual environment's folder, or a password manager's pipe.
        return project.machine.env
    assigned = {name: quoted if quote else bare.strip() for name, quote, quoted, bare in re.findall(_ASSIGNMENT, text)}
    return {**assigned, **project.machine.env}


def expand_variables(text: str, env: Mapping[str, str]) -> str:
    """Return `text` with `$NAME`, `${NAME}` and `${NAME:-default}` filled in. An unset name stays as written."""

    def value(found: re.Match[str]) -> str:
        name, has_default, default = (found[1] or found[2]).partition(":-")
        if has_default:
            return env.get(name) or default
        return env.get(name, found[0])

    return re.sub(_REFERENCE, value, text) if "$" in text else text


def settings_graph(project: Project, settings: Settings) -> Graph:
    """Return what the settings files themselves add: errors, keys with no effect, hooks and MCP servers."""
    system = [path for path in system_files(project, settings.cwd) if project.tree.is_file(path)]
    own = Graph(
        problems=tuple(_root_names_missed(project, settings)),
        gaps=tuple(_doubtful_owners(project, system, settings.cwd)),
        notes=tuple(
            f"Gemini CLI applies {project.display_path(path)} only if root owns it. That is assumed." for path in system
        ),
        refusal=_wrong_type(project, settings),
        configured_names=tuple(name for name in settings.names if name != DEFAULT_NAME),
        start_patterns=_start_patterns(settings),
    )
    return combine([*(_file_graph(project, file.path) for file in settings.layers.files), own])


def _start_patterns(settings: Settings) -> tuple[str, ...]:
    """Return the paths that Gemini CLI looks for from its start folder, and that can bring in more text."""
    included = (written for written, _ in settings.layers.gathered("context", "includeDirectories"))
    prompt = settings.layers.env.get("GEMINI_SYSTEM_MD", "").strip()
    prompts = (".gemini/system.md", prompt) if prompt else ()
    return (".gemini/.env", ".env", *prompts, *included)


def _doubtful_owners(project: Project, system: list[str], cwd: str) -> Iterator[Gap]:
    """Yield a gap for each system file that decides context from a place that a variable chose.

    Gemini CLI skips one that root does not own. Only root can make the usual folder, but any user can make another.
    """
    if not system:
        return
    usual = usual_system_files(project, cwd)
    for path in system:
        keys = read_config(project, path).values
        if path not in usual and ("context" in keys or "skills" in keys):
            why = f"Gemini CLI applies {project.display_path(path)} only if root owns it, which is not checked."
            fix = f"Move its settings to {project.display_path(usual[1])}."
            reason = Reason(Cause.UNREADABLE, why, fix, Place(path))
            yield Gap(reason, instructions="context" in keys, skills="skills" in keys, removes=True)


@cached
def _file_graph(project: Project, path: str) -> Graph:
    file = read_config(project, path)
    graph = refuse_if_faulty(project, file, _JSON)
    return graph._replace(problems=tuple(_ignored_keys(file)), runtimes=hooks_and_servers(file))


def _ignored_keys(file: JsonFile) -> Iterator[Problem]:
    names = as_strings(file.get(*_NAMES)) or []
    old_names = as_strings(file.get("contextFileName")) or []
    lost = set(old_names) - {*names, DEFAULT_NAME}
    if lost:
        message = f"Gemini CLI no longer reads contextFileName, so this does not make it load {min(lost)}."
        fix = f"Move the value to fileName inside context, and list {DEFAULT_NAME} there too if you have one."
        # The list replaces the default, so it must also name what is read now.
        all_names = tuple(dict.fromkeys([*old_names, *(names or [DEFAULT_NAME])]))
        wanted = WantedSetting(file.path, _NAMES, all_names, old_keys=("contextFileName",))
        place = file.place("contextFileName")
        yield Problem(Code.IGNORED_SETTING, place, message, fix, subject="contextFileName", wanted=wanted)
    yield from near_key_problems(AGENT, near_keys(file.values, _CONTEXT_KEYS, _OTHER_KEYS), file.place)
    patterns = [name for name in names if "*" in name]
    if patterns:
        message = f"context.fileName takes no patterns, so {patterns[0]} loads nothing."
        fix = "List each file, or import the files from GEMINI.md."
        yield Problem(Code.IGNORED_SETTING, file.place(*_NAMES), message, fix, subject=patterns[0])


def _wrong_type(project: Project, settings: Settings) -> Reason | None:
    """Return the refusal for a value that is not text, or None.

    Gemini CLI only warns about these when it checks its settings, and crashes when it uses them.
    """
    files = settings.layers.files
    naming = [file for file in files if file.get(*_NAMES) is not None]
    used = [(file, _NAMES) for file in naming[-1:]]  # Only the strongest layer's names are used.
    for file, keys in [*used, *product(files, _GATHERED)]:
        value = file.get(*keys)
        if value and as_strings(value) is None:
            why = f"{'.'.join(keys)} in {project.display_path(file.path)} holds something other than text."
            return Reason(Cause.INVALID, why, "Make it a list of strings.", file.place(*keys))
    themed = [file for file in files if file.get(*_THEME) is not None]
    for file in themed[-1:]:
        if file.get(*_THEME) and not isinstance(file.get(*_THEME), str):
            why = f"ui.theme in {project.display_path(file.path)} holds something other than text."
            return Reason(Cause.INVALID, why, "Make it the name of a theme.", file.place(*_THEME))
    return None


def _root_names_missed(project: Project, settings: Settings) -> Iterator[Problem]:
    """Yield a problem if the root's settings name a file that does not load from this start folder."""
    if project.root in (settings.cwd, settings.home):
        return
    file = read_config(project, paths.join(project.root, PROJECT_FILE))
    names = {paths.normalize(name) for name in as_strings(file.get(*_NAMES)) or ()}
    if any(project.tree.is_file(paths.join(project.root, name)) for name in names.difference(settings.names)):
        message = "Gemini CLI reads settings from its start folder only, so from a subfolder these names do not load."
        fix = "Import the file from the root's GEMINI.md, which loads from every folder."
        place = file.place(*_NAMES)
        yield Problem(Code.IGNORED_SETTING, place, message, fix, harmless=True, subject="context.fileName")


def trust(launch: Launch, settings: Settings) -> Graph:
    """Return a graph with a refusal unless the start folder is trusted. A headless run exits without trust."""
    project, env = launch.project, launch.machine.env
    for name, value in _DISTRUST.items():
        if env.get(name) == value:
            return Graph(refusal=Reason(Cause.EXCLUDED, f"{name}={value} makes every folder untrusted.", "Unset it."))
    personal = Layers(tuple(file for file in settings.layers.files if file is not settings.project_file), env)
    if env.get("GEMINI_CLI_TRUST_WORKSPACE") == "true" or personal.switched_off("security", "folderTrust", "enabled"):
        return Graph()
    written = env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or f"{settings.user_folder}/trustedFolders.json"
    file = read_config(project, literal_path(project, settings.cwd, written))
    graph = refuse_if_faulty(project, file, _JSON)
    if graph.refusal or graph.gaps:
        return graph
    return graph._replace(refusal=_refusal(launch, file))


def _refusal(launch: Launch, file: JsonFile) -> Reason | None:
    """Return why the trust file does not let the run start, or None. The longest covering entry decides."""
    project, shown = launch.project, launch.project.display_path(file.path)
    for folder, level in file.values.items():
        if level not in _LEVELS:
            fix = "Use TRUST_FOLDER, TRUST_PARENT or DO_NOT_TRUST."
            return Reason(Cause.INVALID, f"{shown} has an unknown trust level.", fix, file.place(folder))
    covering = [folder for folder, level in file.values.items() if _covers(launch, folder, level)]
    if not covering:
        return None if launch.assume(Assumption.TRUST) else _UNANSWERED._replace(place=Place(project.root))
    folder = max(covering, key=lambda folder: len(paths.normalize(folder)))
    if file.values[folder] != "DO_NOT_TRUST":
        return None
    why = f"{shown} marks the folder as DO_NOT_TRUST, and a headless run needs trust."
    return Reason(Cause.EXCLUDED, why, "Change that entry to TRUST_FOLDER.", file.place(folder))


def _covers(launch: Launch, folder: str, level: str) -> bool:
    path = literal_path(launch.project, launch.cwd, folder)
    if level == "TRUST_PARENT":
        path = paths.parent(path)
    return paths.is_inside(path_key(launch.project, launch.cwd), path_key(launch.project, launch.tree.resolve(path)))
