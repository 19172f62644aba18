"""AGENTS.md: the mode that decides whether it loads, and the copies of it that are dropped."""

from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from functools import cache, cached_property, partial
from typing import NamedTuple

from ctxtest.agents.claude.import_walk import ImportWalk, Outside, Provenance
from ctxtest.agents.claude.imports import format_import, imports_of
from ctxtest.agents.claude.settings import Setting, Settings, turned_off_by
from ctxtest.agents.claude.sources import COULD_ARRIVE, Source, read_instructions
from ctxtest.files import paths
from ctxtest.files.project import Project, cached_map
from ctxtest.graph import PROJECT_SCOPES, Cause, Kind, Place, Reason, Scope, State

AGENTS_MD_NAMES = ("AGENTS.md", ".claude/AGENTS.md")
PLUGIN_IDS = ("cc-plugin-agents-md@builtin", "agents-md@builtin")
"""Two names for the built-in plugin that reads AGENTS.md."""

AS_FALLBACK = Reason(Cause.DISCOVERED, "Claude Code falls back on AGENTS.md, because no CLAUDE.md applies.")
_ALONGSIDE = Reason(Cause.CONFIGURED, "The `instructionFiles` option makes Claude Code load AGENTS.md too.")


class Mode(StrEnum):
    """Which instruction files load."""

    FALLBACK = "claude-md-or-agents-md"
    BOTH = "claude-md-and-agents-md"
    NEVER = "claude-md"
    MANAGED_ONLY = "managed-only"


MODE_OPTIONS = {
    "instructionFiles": {mode.value: mode for mode in Mode},
    "projectInstructions": {
        "agents-fallback": Mode.FALLBACK,
        "both": Mode.BOTH,
        "claude": Mode.NEVER,
        "none": Mode.MANAGED_ONLY,
    },
}
"""The plugin's option and then its older one, each with the modes that its values mean."""


class ModeChoice(NamedTuple):
    """The mode that the settings choose."""

    mode: Mode
    off: Reason | None = None
    """The setting that keeps AGENTS.md out, and in MANAGED_ONLY other files too."""


def choose_mode(project: Project, settings: Settings) -> ModeChoice:
    """Return the mode of a start folder."""
    switch = _plugin_setting(settings, tuple(Scope), "enabledPlugins")
    if switch and switch.value is False:
        return ModeChoice(Mode.NEVER, turned_off_by(project, switch, "enabledPlugins", "AGENTS.md"))
    for option, modes in MODE_OPTIONS.items():
        setting = _plugin_setting(settings, (Scope.USER, Scope.MANAGED), "pluginConfigs", "options", option)
        if setting is None or not isinstance(setting.value, str):
            continue
        # The default value, like an unknown one, leaves the choice to the older option.
        mode = modes.get(setting.value)
        if mode is Mode.BOTH:
            return ModeChoice(mode)
        if mode is Mode.NEVER:
            return ModeChoice(mode, turned_off_by(project, setting, option, "AGENTS.md"))
        if mode is Mode.MANAGED_ONLY:
            return ModeChoice(mode, turned_off_by(project, setting, option, "all but managed instructions"))
    return ModeChoice(Mode.FALLBACK)


def _plugin_setting(settings: Settings, scopes: Collection[Scope], table: str, *keys: str) -> Setting | None:
    """Return what the highest layer says of the plugin in `table`, under either of its names."""
    for layer in reversed(settings.layers):
        for name in PLUGIN_IDS:
            setting: Setting | None = layer.get(table, name, *keys)
            if setting and layer.scope in scopes:
                return setting
    return None


class Hiders:
    """The usable CLAUDE files that apply. Any one of them turns off the fallback on AGENTS.md."""

    def __init__(self, files: Sequence[str]) -> None:
        self.first = files[0] if files else None
        self._by_folder: dict[str, str] = {}
        for path in files:
            folder = paths.parent(path)
            self._by_folder.setdefault(folder, path)
            if folder.endswith("/.claude"):
                self._by_folder.setdefault(paths.parent(folder), path)

    def of(self, path: str) -> str | None:
        """Return the one to blame for hiding the AGENTS.md at `path`: the one beside it, or else the first."""
        return self._by_folder.get(paths.parent(path), self.first)


def load_agents_md(walk: ImportWalk, path: str, scope: Scope, choice: ModeChoice, hider: str | None) -> list[Source]:
    """Return an AGENTS.md and its imports. `hider` is a usable CLAUDE file that applies, if there is one."""
    if choice.off:
        return skipped_file(walk, path, scope, choice.off)
    if choice.mode is Mode.FALLBACK and hider:
        return _hidden_file(walk, path, scope, hider)
    reason = AS_FALLBACK if choice.mode is Mode.FALLBACK else _ALONGSIDE
    return walk.file(path, Provenance(scope, reason, Outside.IF_APPROVED))


def skipped_file(walk: ImportWalk, path: str, scope: Scope, reason: Reason) -> list[Source]:
    """Return an instruction file that stays out for `reason`, or nothing if there is no such file."""
    source = walk.afresh().file_alone(path, Provenance(scope, reason, Outside.NEVER))
    return [source.switched_off(reason)] if source else []


def _hidden_file(walk: ImportWalk, path: str, scope: Scope, hider: str) -> list[Source]:
    source = walk.afresh().file_alone(path, Provenance(scope, AS_FALLBACK, Outside.NEVER))
    if source is None:
        return []
    source = source._replace(problems=())
    if source.node.state is State.IGNORED:
        return [source]
    return [source.withheld(_hidden_by(walk.project, path, hider), State.SHADOWED)]


def _hidden_by(project: Project, path: str, hider: str) -> Reason:
    shown = project.display_path(hider)
    why = f"Claude Code reads AGENTS.md only where no CLAUDE.md applies, and {shown} does."
    beside = paths.join(paths.parent(path), "CLAUDE.md")
    if hider in (beside, paths.join(paths.parent(path), ".claude/CLAUDE.md")):
        line = format_import(paths.relative(path, paths.parent(project.tree.resolve(hider))))
        fix = f"Add the line `{line}` to {shown}."
    else:
        fix = f"Put the line `@AGENTS.md` in {project.display_path(beside)}."
    return Reason(Cause.SHADOWED, why, fix, Place(hider))


class _HiddenFile:
    """A hidden AGENTS.md that has text, with the ways in which that may arrive. It is the same for many starts."""

    def __init__(self, project: Project, source: Source, text: str) -> None:
        self._project, self.source, self.text = project, source, text
        self.duplicate_of = cache(partial(source.duplicate_of, project))

    @cached_property
    def hider_with_its_text(self) -> str | None:
        hider = self.source.node.reason.place
        if hider and self.text in read_instructions(self._project, self._project.tree.resolve(hider.path)).text.text:
            return hider.path
        return None

    @cached_property
    def only_imports(self) -> list[str]:
        """The real paths of what it imports, if it has no other text."""
        if not all(word.startswith("@") for word in self.text.split()):
            return []
        return [self._project.tree.resolve(each.path) for each in imports_of(self._project, self.source.real).found]


def _as_hidden(project: Project, source: Source) -> _HiddenFile | None:
    if source.node.reason.cause is not Cause.SHADOWED or source.node.kind is not Kind.INSTRUCTION:
        return None
    text = read_instructions(project, source.real).text.text
    return _HiddenFile(project, source, text) if text else None


class ArrivingFiles:
    """The files that make an AGENTS.md, or an import of one, a duplicate."""

    def __init__(self, project: Project, sources: Iterable[Source]) -> None:
        self._project = project
        self._sources = list(sources)

    @cached_property
    def _last_first(self) -> list[Source]:
        """Those that could arrive, in the order in which the first of several alike stays in a dict."""
        return [source for source in reversed(self._sources) if source.node.state in COULD_ARRIVE]

    @cached_property
    def _by_real(self) -> dict[str, str]:
        return {source.real: source.node.path for source in self._last_first}

    @cached_property
    def _by_name(self) -> dict[str, str]:
        return {source.sent_as: source.node.path for source in self._last_first}

    @cached_property
    def _by_text(self) -> dict[str, str]:
        nodes = (source.node for source in self._last_first)
        return {node.text.text: node.path for node in nodes if node.scope in PROJECT_SCOPES}

    def drop_copy(self, source: Source) -> Source:
        """Return `source`, withheld if one of the files has its name or its text.

        Claude Code resolves no links here, so a link to or from a user's file sends its text twice.
        """
        if not source.is_sent:
            return source
        first = self._by_name.get(source.node.path) or self._by_text.get(source.node.text.text)
        return source.duplicate_of(self._project, first) if first else source

    def excused(self, sources: list[Source]) -> list[Source]:
        """Return `sources`, with each hidden AGENTS.md whose text arrives anyway as a mere duplicate."""
        hidden = cached_map(self._project, _as_hidden, sources)
        return [self._excused(file) if file else source for source, file in zip(sources, hidden, strict=True)]

    def _excused(self, file: _HiddenFile) -> Source:
        carrier = self._carrier(file)
        return file.duplicate_of(carrier) if carrier else file.source

    def _carrier(self, file: _HiddenFile) -> str | None:
        """Return the file through which the text of a hidden AGENTS.md arrives, or None."""
        same = self._by_real.get(file.source.real) or self._by_text.get(file.text) or file.hider_with_its_text
        if same:
            return same
        if file.only_imports and all(real in self._by_real for real in file.only_imports):
            return self._by_real[file.only_imports[0]]
        return None
