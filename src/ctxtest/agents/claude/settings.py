"""The settings layers of one start folder, the environment that they produce, and what `.claude.json` records."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from ctxtest.agents.claude.checkout import Checkout, find_checkout
from ctxtest.agents.claude.setting_types import mistyped_keys
from ctxtest.agents.claude.settings_file import JsonFile, read_json
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Gap, Place, Problem, Reason, Scope

_TRUE_WORDS = ("1", "yes", "on", "true")
_FALSE_WORDS = ("0", "no", "off", "false")
_BARE_MODES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")

NOT_FOR_PROJECTS = ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_DISABLE_ATTACHMENTS", *_BARE_MODES)
"""The variables that a project's `env` can neither set nor clear."""


class Layer(NamedTuple):
    """A settings file that applies. `settings.local.json` has the scope PROJECT."""

    scope: Scope
    file: JsonFile

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def data(self) -> Mapping[str, Any]:
        return self.file.data

    def get(self, *keys: str) -> "Setting | None":
        value: Any = self.data
        for key in keys:
            if not isinstance(value, dict) or key not in value:
                return None
            value = value[key]
        return Setting(value, self, keys)


class Setting(NamedTuple):
    value: Any
    layer: Layer
    keys: tuple[str, ...]

    @property
    def place(self) -> Place:
        return self.layer.file.place(*self.keys)


class Settings(NamedTuple):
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

    def each(self, *keys: str, scopes: Collection[Scope] = tuple(Scope)) -> list[Setting]:
        """What each layer says, lowest priority first."""
        return [found for layer in self.layers if layer.scope in scopes and (found := layer.get(*keys))]

    def value(self, *keys: str, scopes: Collection[Scope] = tuple(Scope)) -> Setting | None:
        """A single value: the highest layer wins."""
        found = self.each(*keys, scopes=scopes)
        return found[-1] if found else None

    def strings(self, *keys: str, scopes: Collection[Scope] = tuple(Scope)) -> list[Setting]:
        """The string items of a list, which accumulate across layers."""
        lists = (found for found in self.each(*keys, scopes=scopes) if isinstance(found.value, list))
        return [Setting(item, at.layer, (*keys, item)) for at in lists for item in at.value if isinstance(item, str)]

    def entries(self, *keys: str, scopes: Collection[Scope] = tuple(Scope)) -> dict[str, Setting]:
        """A map, merged by key."""
        maps = (found for found in self.each(*keys, scopes=scopes) if isinstance(found.value, dict))
        return {key: Setting(value, at.layer, (*keys, key)) for at in maps for key, value in at.value.items()}

    def flag(self, variable: str) -> bool | None:
        """None unless the variable is a word for true or for false."""
        word = self.env.get(variable, "").strip().lower()
        return word in _TRUE_WORDS if word in _TRUE_WORDS + _FALSE_WORDS else None

    def switch(self, *variables: str) -> Reason | None:
        """The reason for what is turned off, if one of these variables is true."""
        for variable in filter(self.flag, variables):
            scopes = (Scope.USER, Scope.MANAGED) if variable in NOT_FOR_PROJECTS else tuple(Scope)
            setting = self.value("env", variable, scopes=scopes)
            where = "the `env` setting" if setting else "the environment"
            why = f"{variable} is set in {where}, which turns this off."
            return Reason(Cause.EXCLUDED, why, f"Remove {variable} from {where}.", setting.place if setting else None)
        return None

    @property
    def bare_mode(self) -> Reason | None:
        """Why neither instructions nor extensions load."""
        return self.switch(*_BARE_MODES)

    def records(self, key: str, folder: str | None = None) -> bool:
        """Whether `.claude.json` has `key: true` for `folder`, by default the project root."""
        projects = self.state.data.get("projects")
        project = projects.get(folder or self.checkout.project_root) if isinstance(projects, dict) else None
        return isinstance(project, dict) and project.get(key) is True

    @property
    def trusted(self) -> bool:
        return self.records("hasTrustDialogAccepted")

    @property
    def imports_approved(self) -> bool:
        return self.records("hasClaudeMdExternalIncludesApproved")

    @property
    def skill_usage(self) -> Mapping[str, Any]:
        usage = self.state.data.get("skillUsage")
        return usage if isinstance(usage, dict) else {}


def load_settings(launch: Launch) -> Settings:
    return _load(launch.project, launch.cwd)


class _Loaded(NamedTuple):
    path: str
    layer: Layer | None = None
    problems: tuple[Problem, ...] = ()
    gap: Gap | None = None
    refusal: Reason | None = None


@cached
def _load(project: Project, cwd: str) -> Settings:
    machine, checkout = project.machine, find_checkout(project, cwd)
    managed_dir = machine.managed_folder(
        linux="/etc/claude-code", macos="/Library/Application Support/ClaudeCode", windows="C:/Program Files/ClaudeCode"
    )
    first_config_dir = _config_dir(project, cwd, machine.env)
    scope_of: dict[str, Scope] = {paths.join(first_config_dir, "settings.json"): Scope.USER}
    for path in _project_files(project, cwd, checkout):
        scope_of.setdefault(path, Scope.PROJECT)
    loaded = [found for path, scope in scope_of.items() if (found := _load_layer(project, path, scope))]
    loaded += _load_managed(project, managed_dir)
    layers = tuple(found.layer for found in loaded if found.layer)
    state_dir = first_config_dir if machine.env.get("CLAUDE_CONFIG_DIR") else machine.home
    state_path = paths.join(state_dir, ".claude.json")
    if state := read_json(project, state_path):
        loaded.append(_fault_of_vital(project, state) or _Loaded(state_path))
    env = {**machine.env, **dict(_variables(layers))}
    return Settings(
        config_dir=_config_dir(project, cwd, env),
        managed_dir=managed_dir,
        checkout=checkout,
        layers=layers,
        env=env,
        state=state or JsonFile(state_path, {}),
        configs=tuple(found.path for found in loaded),
        problems=tuple(problem for found in loaded for problem in found.problems),
        gaps=tuple(found.gap for found in loaded if found.gap),
        refusal=next((found.refusal for found in loaded if found.refusal), None),
    )


def _config_dir(project: Project, cwd: str, env: Mapping[str, str]) -> str:
    return paths.normalize(paths.join(cwd, env.get("CLAUDE_CONFIG_DIR") or paths.join(project.machine.home, ".claude")))


def _project_files(project: Project, cwd: str, checkout: Checkout) -> Iterator[str]:
    yield paths.join(cwd, ".claude/settings.json")
    yield paths.join(cwd, ".claude/settings.local.json")
    if checkout.project_root != project.machine.home:
        yield paths.join(checkout.project_root, ".claude/settings.local.json")


def _variables(layers: tuple[Layer, ...]) -> Iterator[tuple[str, str]]:
    for layer in layers:
        for name, value in layer.data.get("env", {}).items():
            if name not in NOT_FOR_PROJECTS or layer.scope is not Scope.PROJECT:
                yield name, str(value).lower() if isinstance(value, bool) else str(value)


@cached
def _load_managed(project: Project, managed_dir: str) -> list[_Loaded]:
    drop_ins = paths.join(managed_dir, "managed-settings.d")
    files, loaded = [paths.join(managed_dir, "managed-settings.json")], []
    try:
        names = project.tree.listing(drop_ins)
        files += [paths.join(drop_ins, name) for name in names if name.endswith(".json") and name[0] != "."]
    except Unreadable as error:
        loaded.append(_unreadable(project, drop_ins, str(error)))
    return loaded + [found for path in files if (found := _load_layer(project, path, Scope.MANAGED))]


@cached
def _load_layer(project: Project, path: str, scope: Scope) -> _Loaded | None:
    file = read_json(project, path)
    if file is None:
        return None
    if scope is Scope.MANAGED:
        return _fault_of_vital(project, file) or _without_mistyped_keys(project, file)
    if file.unreadable:
        return _unreadable(project, path, file.unreadable)
    if file.invalid:
        fix = "Make it one strict JSON object, with no comments and no trailing commas."
        return _voided(project, Place(path, file.invalid_line), file.invalid, fix)
    for key, wanted in mistyped_keys(file.data).items():
        return _voided(project, file.place(key), f"`{key}` has a value of the wrong type", f"Make `{key}` {wanted}.")
    return _Loaded(path, Layer(scope, file))


def _without_mistyped_keys(project: Project, file: JsonFile) -> _Loaded:
    mistyped = mistyped_keys(file.data)
    problems = tuple(
        Problem(
            Code.IGNORED_SETTING,
            file.place(key),
            f"Claude Code ignores `{key}` in {project.display_path(file.path)}, because its value has the wrong type.",
            f"Make `{key}` {wanted}.",
        )
        for key, wanted in mistyped.items()
    )
    data = {key: value for key, value in file.data.items() if key not in mistyped}
    return _Loaded(file.path, Layer(Scope.MANAGED, file._replace(data=data)), problems)


def _voided(project: Project, place: Place, because: str, fix: str) -> _Loaded:
    message = f"Claude Code ignores every setting in {project.display_path(place.path)}, because {because}."
    return _Loaded(place.path, problems=(Problem(Code.IGNORED_SETTING, place, message, fix),))


def _fault_of_vital(project: Project, file: JsonFile) -> _Loaded | None:
    """The fault, if any, of a file that Claude Code does not start without."""
    if file.unreadable:
        return _unreadable(project, file.path, file.unreadable)
    if not file.invalid:
        return None
    why = f"Claude Code exits on reading {project.display_path(file.path)}, because {file.invalid}."
    fix = "Make it one strict JSON object, with no comments and no trailing commas."
    return _Loaded(file.path, refusal=Reason(Cause.INVALID, why, fix, Place(file.path, file.invalid_line)))


def _unreadable(project: Project, path: str, because: str) -> _Loaded:
    why = f"{project.display_path(path)} cannot be read ({because}), and its settings could change what loads."
    reason = Reason(Cause.UNREADABLE, why, "Make it readable, or remove it.", Place(path))
    return _Loaded(path, gap=Gap(reason, instructions=True, skills=True, removes=True))
