"""AGENTS.md: the mode that decides whether it loads, and the copies of it that are dropped."""

from collections.abc import Collection, Iterable, Sequence
from enum import Enum
from typing import NamedTuple

from ctxtest.agents.claude.imports import ImportWalk, Outside, Provenance, Session, format_import, imports_of
from ctxtest.agents.claude.settings import Setting, Settings, turned_off_by
from ctxtest.agents.claude.sources import Source, read_instructions
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Cause, Kind, Place, Reason, Scope, State

AGENTS_MD_NAMES = ("AGENTS.md", ".claude/AGENTS.md")
PLUGIN_IDS = ("cc-plugin-agents-md@builtin", "agents-md@builtin")
"""Two names for the built-in plugin that reads AGENTS.md."""

AS_FALLBACK = Reason(Cause.DISCOVERED, "Claude Code falls back on AGENTS.md, because no CLAUDE.md applies.")
_ALONGSIDE = Reason(Cause.CONFIGURED, "The `instructionFiles` option makes Claude Code load AGENTS.md too.")


class Mode(Enum):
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


def load_agents_md(
    walk: ImportWalk, path: str, scope: Scope, choice: ModeChoice, hiders: Sequence[str]
) -> list[Source]:
    """Return an AGENTS.md and its imports. `hiders` are the usable CLAUDE files that apply."""
    if choice.off:
        return skipped_file(walk.session, path, scope, choice.off)
    if choice.mode is Mode.FALLBACK and hiders:
        return _hidden_file(walk.session, path, scope, hiders)
    reason = AS_FALLBACK if choice.mode is Mode.FALLBACK else _ALONGSIDE
    return walk.file(path, Provenance(scope, reason, Outside.IF_APPROVED))


def skipped_file(session: Session, path: str, scope: Scope, reason: Reason) -> list[Source]:
    """Return an instruction file that stays out for `reason`, or nothing if there is no such file."""
    source = ImportWalk(session).file_alone(path, Provenance(scope, reason, Outside.NEVER))
    return [source.switched_off(reason)] if source else []


def _hidden_file(session: Session, path: str, scope: Scope, hiders: Sequence[str]) -> list[Source]:
    if not session.project.tree.is_present(path):
        return []
    source = ImportWalk(session).file_alone(path, Provenance(scope, AS_FALLBACK, Outside.NEVER))
    if source is None:
        return []
    if source.node.state is State.IGNORED:
        return [source._replace(problems=())]
    folder = paths.parent(path)
    places = (folder, paths.join(folder, ".claude"))
    beside = (hider for hider in hiders if hider.startswith(folder) and paths.parent(hider) in places)
    return [_shadowed(session.project, source, next(beside, hiders[0]))]


@cached
def _shadowed(project: Project, source: Source, hider: str) -> Source:
    """Return `source` as hidden by the file `hider`, which it is for every start folder below."""
    return source._replace(problems=()).withheld(_hidden_by(project, source.node.path, hider), State.SHADOWED)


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


@cached
def _duplicate(project: Project, source: Source, carrier: str) -> Source:
    return source.duplicate_of(project, carrier)


class ArrivingFiles:
    """The files that make an AGENTS.md, or an import of one, a duplicate."""

    def __init__(self, project: Project, sources: Iterable[Source]) -> None:
        self._project = project
        self._by_real: dict[str, str] = {}
        self._by_name: dict[str, str] = {}
        self._by_text: dict[str, str] = {}
        for source in sources:
            if source.could_arrive:
                self._by_real.setdefault(source.real, source.node.path)
                self._by_name.setdefault(source.sent_as, source.node.path)
                if source.node.scope in (Scope.PROJECT, Scope.NESTED):
                    self._by_text.setdefault(source.node.text.text, source.node.path)

    def drop_copy(self, source: Source) -> Source:
        """Return `source`, withheld if one of the files has its name or its text.

        Claude Code resolves no links here, so a link to or from a user's file sends its text twice.
        """
        if not source.is_sent:
            return source
        first = self._by_name.get(source.node.path) or self._by_text.get(source.node.text.text)
        return source.duplicate_of(self._project, first) if first else source

    def excuse(self, source: Source) -> Source:
        """Return `source`, as a mere duplicate if it is a hidden AGENTS.md whose text arrives anyway."""
        if source.node.reason.cause is not Cause.SHADOWED:
            return source
        carrier = self._carrier(source)
        return _duplicate(self._project, source, carrier) if carrier else source

    def _carrier(self, source: Source) -> str | None:
        """Return the file through which the text of a hidden AGENTS.md arrives, or None."""
        project = self._project
        text = read_instructions(project, source.real).text.text
        if not text or source.node.kind is not Kind.INSTRUCTION:
            return None
        same = self._by_real.get(source.real) or self._by_text.get(text)
        if same:
            return same
        hider = source.node.reason.place
        if hider and text in read_instructions(project, project.tree.resolve(hider.path)).text.text:
            return hider.path
        if not all(word.startswith("@") for word in text.split()):
            return None
        imported = [project.tree.resolve(each.path) for each in imports_of(project, source.real).found]
        if imported and all(real in self._by_real for real in imported):
            return self._by_real[imported[0]]
        return None
