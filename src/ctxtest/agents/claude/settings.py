"""The settings layers of one start folder, the environment that they produce, and what `.claude.json` records."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from ctxtest.agents.claude import AGENT
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine, unreadable_config
from ctxtest.agents.kit.repository import main_checkout, marked_folder, shared_git_folder
from ctxtest.agents.kit.settings import consulted, ignore_if_faulty, refuse_if_faulty, whole_file_ignored
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.json_file import JsonDialect, JsonFault, JsonFile, read_json
from ctxtest.formats.text import Decoding
from ctxtest.formats.value_types import WrongType, value_at, wrong_types
from ctxtest.graph import Cause, Gap, Graph, Place, Problem, Reason, Scope
from ctxtest.wording import located

JSON = JsonDialect(blank_is_empty=True, decoding=Decoding(marks=("utf-8", "utf-16-le")))
"""How Claude Code parses all of its JSON files."""

_TRUE_WORDS = ("1", "yes", "on", "true")
_FALSE_WORDS = ("0", "no", "off", "false")
_BARE_MODES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
_ALL_SCOPES = tuple(Scope)

NOT_FOR_PROJECTS = ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_PLUGIN_DIRS", "CLAUDE_CODE_DISABLE_ATTACHMENTS", *_BARE_MODES)
"""The variables that a project's `env` can neither set nor clear."""


class Checkout(NamedTuple):
    """The Git checkout around a start folder."""

    git_root: str | None
    """The nearest folder with a `.git` entry."""
    main: str | None
    """The main checkout, or the bare repository, when `git_root` is a linked worktree."""
    project_root: str
    """What memory, approval and local settings are filed under: `main`, else `git_root`, else the start folder."""


class Layer(NamedTuple):
    """A settings file that applies. `settings.local.json` has the scope PROJECT."""

    scope: Scope
    file: JsonFile

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def data(self) -> Mapping[str, Any]:
        return self.file.values

    def get(self, *keys: str) -> "Setting | None":
        """Return the setting under `keys`, even if its value is null, or None if it is not written."""
        holder = self.file.get(*keys[:-1])
        if not isinstance(holder, dict) or keys[-1] not in holder:
            return None
        return Setting(holder[keys[-1]], self, keys)


class Setting(NamedTuple):
    """One value, and where it is written."""

    value: Any
    layer: Layer
    keys: tuple[str, ...]

    @property
    def place(self) -> Place:
        return self.layer.file.place(*self.keys)


class Settings(NamedTuple):
    """All the configuration that applies in one start folder."""

    config_dir: str
    managed_dir: str
    checkout: Checkout
    layers: tuple[Layer, ...]
    """Lowest priority first. The keys that `setting_types` knows have the right type."""
    env: Mapping[str, str]
    """The process environment, overridden by each layer's `env`."""
    state: JsonFile
    """`.claude.json`, empty where there is none. Nothing in it is type-checked."""
    configs: tuple[str, ...]
    problems: tuple[Problem, ...]
    """Voided files and dropped keys."""
    gaps: tuple[Gap, ...]
    refusal: Reason | None

    def each(self, *keys: str, scopes: Collection[Scope] = _ALL_SCOPES) -> list[Setting]:
        """Return what each layer says under `keys`, lowest priority first."""
        if not self.layers:  # As in most start folders.
            return []
        found = (layer.get(*keys) for layer in self.layers if layer.scope in scopes)
        return [setting for setting in found if setting]

    def value(self, *keys: str, scopes: Collection[Scope] = _ALL_SCOPES) -> Setting | None:
        """Return what the highest layer says under `keys`."""
        found = self.each(*keys, scopes=scopes)
        return found[-1] if found else None

    def strings(self, *keys: str, scopes: Collection[Scope] = _ALL_SCOPES) -> list[Setting]:
        """Return the string items of a list, which accumulate across layers."""
        items = []
        for layer in self.layers:
            if layer.scope in scopes:
                items += [Setting(item, layer, (*keys, item)) for item in layer.file.strings(*keys)]
        return items

    def entries(self, *keys: str, scopes: Collection[Scope] = _ALL_SCOPES) -> dict[str, Setting]:
        """Return the entries of a map, which the layers override key by key."""
        merged = {}
        for setting in self.each(*keys, scopes=scopes):
            if isinstance(setting.value, dict):
                for key, value in setting.value.items():
                    merged[key] = Setting(value, setting.layer, (*keys, key))
        return merged

    def flag(self, variable: str) -> bool | None:
        """Return whether a variable is a word for true or a word for false, or None if it is neither."""
        word = self.env.get(variable, "").strip().lower()
        if word in _TRUE_WORDS:
            return True
        return False if word in _FALSE_WORDS else None

    def switch(self, *variables: str) -> Reason | None:
        """Return the reason for what these variables turn off, or None if none of them is true."""
        variable = next(filter(self.flag, variables), None)
        if variable is None:
            return None
        scopes = (Scope.USER, Scope.MANAGED) if variable in NOT_FOR_PROJECTS else _ALL_SCOPES
        setting = self.value("env", variable, scopes=scopes)
        where = "the `env` setting" if setting else "the environment"
        why = f"{variable} is set in {where}, which turns this off."
        return Reason(Cause.EXCLUDED, why, f"Remove {variable} from {where}.", setting.place if setting else None)

    @property
    def bare_mode(self) -> Reason | None:
        """Why neither instructions nor extensions load."""
        return self.switch(*_BARE_MODES)

    def records(self, key: str, folder: str | None = None) -> bool:
        """Return whether `.claude.json` has `key: true` for `folder`, by default the project root."""
        return value_at(self.state.values, "projects", folder or self.checkout.project_root, key) is True

    @property
    def trusted(self) -> bool:
        return self.records("hasTrustDialogAccepted")

    @property
    def imports_approved(self) -> bool:
        return self.records("hasClaudeMdExternalIncludesApproved")

    @property
    def skill_usage(self) -> Mapping[str, Any]:
        usage = self.state.get("skillUsage")
        return usage if isinstance(usage, dict) else {}


def read_config(project: Project, path: str) -> JsonFile | None:
    """Return one of Claude Code's JSON files, or None where there is none. It takes a folder for no file."""
    file = read_json(project, path, JSON)
    if not file.exists or file.fault is JsonFault.FOLDER:
        return None
    return file


def turned_off_by(project: Project, setting: Setting, key: str, what: str) -> Reason:
    """Return the reason for `what`, which the setting called `key` turns off."""
    why = f"`{key}` in {located(project.display_path(setting.place.path), setting.place.line)} turns off {what}."
    return Reason(Cause.EXCLUDED, why, "Change that setting.", setting.place)


def load_settings(launch: Launch) -> Settings:
    """Return the settings of the launch's start folder."""
    return _load(launch.project, launch.cwd)


def layer_of(project: Project, path: str, scope: Scope) -> Layer | None:
    """Return the layer that a settings file would be, or None if it is missing or void."""
    return _load_layer(project, path, scope).layer


class _LoadedFile(NamedTuple):
    """What one settings file adds: its faults, and a layer unless it is void."""

    graph: Graph
    layer: Layer | None = None


@cached
def _load(project: Project, cwd: str) -> Settings:
    machine = project.machine
    checkout = _find_checkout(project, cwd)
    managed_dir = machine.managed_folder(
        linux="/etc/claude-code", macos="/Library/Application Support/ClaudeCode", windows="C:/Program Files/ClaudeCode"
    )
    # The settings can move the config folder, but not the place that they and `.claude.json` are read from.
    first_config_dir = _config_dir(project, cwd, machine.env)
    scope_of = {paths.join(first_config_dir, "settings.json"): Scope.USER}
    for path in _project_files(project, cwd, checkout):
        scope_of.setdefault(path, Scope.PROJECT)
    loaded = [_load_layer(project, path, scope) for path, scope in scope_of.items()]
    loaded += _load_managed(project, managed_dir)
    layers = tuple(each.layer for each in loaded if each.layer)

    state_dir = first_config_dir if machine.env.get("CLAUDE_CONFIG_DIR") else machine.home
    state_path = paths.join(first_config_dir, ".config.json")  # The older name wins (claude-legacy-config-json).
    if not project.tree.exists(state_path):
        state_path = paths.join(state_dir, ".claude.json")
    state = read_config(project, state_path) or JsonFile(state_path, {}, exists=False)
    graph = combine([*(each.graph for each in loaded), refuse_if_faulty(project, state, JSON)])

    env = {**machine.env, **_variables(layers)}
    return Settings(
        config_dir=_config_dir(project, cwd, env),
        managed_dir=managed_dir,
        checkout=checkout,
        layers=layers,
        env=env,
        state=state,
        configs=graph.configs,
        problems=graph.problems,
        gaps=graph.gaps,
        refusal=graph.refusal,
    )


def _find_checkout(project: Project, cwd: str) -> Checkout:
    git_root = marked_folder(project, cwd)
    if git_root is None:
        return Checkout(None, None, cwd)
    main = main_checkout(project, git_root) or shared_git_folder(project, git_root)
    if main is None:
        return Checkout(git_root, None, git_root)
    main = project.tree.resolve(main)
    return Checkout(git_root, main, main)


def _config_dir(project: Project, cwd: str, env: Mapping[str, str]) -> str:
    written = env.get("CLAUDE_CONFIG_DIR") or paths.join(project.machine.home, ".claude")
    return project.machine.path_from(written, cwd, expands_home=False)


def _project_files(project: Project, cwd: str, checkout: Checkout) -> list[str]:
    files = [paths.join(cwd, ".claude/settings.json"), paths.join(cwd, ".claude/settings.local.json")]
    if checkout.project_root != project.machine.home:
        files.append(paths.join(checkout.project_root, ".claude/settings.local.json"))
    return files


def _variables(layers: Iterable[Layer]) -> dict[str, str]:
    """Return the environment variables that the layers set, as JavaScript turns their values into text."""
    variables = {}
    for layer in layers:
        for name, value in layer.data.get("env", {}).items():
            if layer.scope is Scope.PROJECT and name in NOT_FOR_PROJECTS:
                continue
            variables[name] = str(value).lower() if isinstance(value, bool) else str(value)
    return variables


@cached
def _load_layer(project: Project, path: str, scope: Scope) -> _LoadedFile:
    """Return a user's or a project's settings file. One value of the wrong type makes all of it void."""
    file = read_config(project, path)
    if file is None:
        return _LoadedFile(Graph())
    graph = ignore_if_faulty(project, AGENT, file, JSON)
    if file.fault or file.unreadable:
        return _LoadedFile(graph)
    from ctxtest.agents.claude.setting_types import SETTINGS_SHAPE

    wrong = next(wrong_types(file.values, SETTINGS_SHAPE), None)
    if wrong is None:
        return _LoadedFile(graph, Layer(scope, file))
    because = f"`{'.'.join(wrong.keys)}` has a value of the wrong type"
    problem = whole_file_ignored(AGENT, file.place(*wrong.keys), because, _fix_for_type(wrong))
    return _LoadedFile(graph._replace(problems=(problem,)))


def _fix_for_type(wrong: WrongType) -> str:
    return f"Make `{'.'.join(wrong.keys)}` {wrong.wording}."


@cached
def _load_managed(project: Project, managed_dir: str) -> list[_LoadedFile]:
    """Return the managed settings, from the first source that has any."""
    from_files = _load_managed_files(project, managed_dir)
    if project.machine.platform not in ("darwin", "win32"):
        return from_files
    from ctxtest.agents.claude.device_policy import administrators_policy, users_policy

    policy = administrators_policy(project)
    if policy is None and not from_files:
        policy = users_policy(project)
    return [_managed_layer(project, policy)] if policy else from_files


def _load_managed_files(project: Project, managed_dir: str) -> list[_LoadedFile]:
    drop_ins = paths.join(managed_dir, "managed-settings.d")
    candidates = [paths.join(managed_dir, "managed-settings.json")]
    loaded = []
    try:
        for name in project.tree.listing(drop_ins):
            if name.endswith(".json") and not name.startswith("."):
                candidates.append(paths.join(drop_ins, name))
    except Unreadable as error:
        loaded.append(_LoadedFile(unreadable_config(project, drop_ins, error)._replace(configs=(drop_ins,))))
    files = (read_config(project, path) for path in candidates)
    return loaded + [_managed_layer(project, file) for file in files if file]


def _managed_layer(project: Project, file: JsonFile) -> _LoadedFile:
    """Return a managed settings file. Broken JSON stops Claude Code, and a value of the wrong type is dropped alone."""
    if file.fault or file.unreadable:
        return _LoadedFile(refuse_if_faulty(project, file, JSON))
    from ctxtest.agents.claude.setting_types import SETTINGS_SHAPE

    mistyped = {wrong.keys[0]: wrong for wrong in wrong_types(file.values, SETTINGS_SHAPE)}
    shown = project.display_path(file.path)
    problems = []
    for key, wrong in mistyped.items():
        message = f"Claude Code ignores `{key}` in {shown}, because its value has the wrong type."
        place = file.place(*wrong.keys)
        problems.append(Problem(Code.IGNORED_SETTING, place, message, _fix_for_type(wrong), subject=key))
    values = {key: value for key, value in file.values.items() if key not in mistyped}
    layer = Layer(Scope.MANAGED, file._replace(values=values))
    return _LoadedFile(consulted(project, file)._replace(problems=tuple(problems)), layer)
