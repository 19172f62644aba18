"""AGENTS.md: the mode that decides whether it loads, and the copies of it that are dropped."""

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import NamedTuple

from ctxtest.agents.claude import reasons
from ctxtest.agents.claude.documents import read_document
from ctxtest.agents.claude.imports import imports_of
from ctxtest.agents.claude.settings import Setting, Settings
from ctxtest.agents.claude.sources import Source
from ctxtest.agents.claude.walk import Origin, Outside, Session, Walk
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Kind, Reason, Scope, State

NAMES = ("AGENTS.md", ".claude/AGENTS.md")
PLUGIN_IDS = ("cc-plugin-agents-md@builtin", "agents-md@builtin")


class Mode(Enum):
    FALLBACK = "claude-md-or-agents-md"
    BOTH = "claude-md-and-agents-md"
    NEVER = "claude-md"
    MANAGED_ONLY = "managed-only"


OPTIONS = {
    "instructionFiles": {mode.value: mode for mode in Mode},
    "projectInstructions": dict(zip(("agents-fallback", "both", "claude", "none"), Mode, strict=True)),
}


class Choice(NamedTuple):
    mode: Mode
    off: Reason | None = None
    """The setting that keeps AGENTS.md out, and in MANAGED_ONLY other files too."""


def choose_mode(project: Project, settings: Settings) -> Choice:
    switch = _highest(settings, "enabledPlugins", (), tuple(Scope))
    if switch and switch.value is False:
        return Choice(Mode.NEVER, reasons.turned_off(project, "enabledPlugins", "AGENTS.md", switch.place))
    for option, modes in OPTIONS.items():
        if setting := _highest(settings, "pluginConfigs", ("options", option), (Scope.USER, Scope.MANAGED)):
            mode = modes.get(setting.value, Mode.FALLBACK) if isinstance(setting.value, str) else Mode.FALLBACK
            what = {Mode.NEVER: "AGENTS.md", Mode.MANAGED_ONLY: "all but managed instructions"}.get(mode)
            if mode is not Mode.FALLBACK:  # The default value leaves the choice to the older option.
                return Choice(mode, reasons.turned_off(project, option, what, setting.place) if what else None)
    return Choice(Mode.FALLBACK)


def _highest(settings: Settings, table: str, keys: tuple[str, ...], scopes: Sequence[Scope]) -> Setting | None:
    layers = (layer for layer in reversed(settings.layers) if layer.scope in scopes)
    return next((found for layer in layers for name in PLUGIN_IDS if (found := layer.get(table, name, *keys))), None)


def load_agents_md(walk: Walk, path: str, scope: Scope, choice: Choice, hiders: Sequence[str]) -> list[Source]:
    """`hiders` are the usable CLAUDE files that apply."""
    project = walk.session.project
    if choice.off:
        return [source.switched_off(choice.off) for source in unloaded(walk.session, path, scope)]
    if hiders and choice.mode is Mode.FALLBACK:
        found = unloaded(walk.session, path, scope)
        return [_hidden(project, source, hiders) for source in found]
    reason = reasons.FALLBACK if choice.mode is Mode.FALLBACK else reasons.ALONGSIDE
    return walk.file(path, Origin(scope, reason, Outside.IF_APPROVED))


def unloaded(session: Session, path: str, scope: Scope) -> list[Source]:
    """The file alone, if there is one, for the caller to withhold."""
    first = Walk(session).head(path, Origin(scope, reasons.ON_CHAIN, Outside.NEVER))
    return [Source(first.node, first.real)] if first else []


def _hidden(project: Project, source: Source, hiders: Sequence[str]) -> Source:
    if source.node.state is State.IGNORED:
        return source
    folder = paths.parent(source.node.path)
    own = (hider for hider in hiders if paths.parent(hider) in (folder, paths.join(folder, ".claude")))
    return source.withheld(reasons.hidden(project, source.node.path, next(own, hiders[0])), State.SHADOWED)


class Loaded:
    """Files that make an AGENTS.md, or an import of one, a duplicate."""

    def __init__(self, project: Project, sources: Iterable[Source]) -> None:
        self._project = project
        self._by_real: dict[str, str] = {}
        self._by_name: dict[str, str] = {}
        self._by_text: dict[str, str] = {}
        for source in sources:
            if source.node.state in (State.SENT, State.CONDITIONAL):
                self._by_real.setdefault(source.real, source.node.path)
                self._by_name.setdefault(source.sent_as, source.node.path)
                if source.node.scope in (Scope.PROJECT, Scope.NESTED):
                    self._by_text.setdefault(source.node.text.text, source.node.path)

    def drop_copy(self, source: Source) -> Source:
        """Links are not resolved here, so a link to or from a user's file sends its text twice."""
        other = source.is_sent and (self._by_name.get(source.node.path) or self._by_text.get(source.node.text.text))
        return source.withheld(reasons.duplicate(self._project, other)) if other else source

    def excuse(self, source: Source) -> Source:
        """A hidden AGENTS.md whose text arrives anyway is no loss."""
        other = source.node.reason.cause is Cause.SHADOWED and self._carrier(source)
        return source.withheld(reasons.duplicate(self._project, other)) if other else source

    def _carrier(self, source: Source) -> str | None:
        project, hider = self._project, source.node.reason.place
        text = read_document(project, source.real).text.text
        if not text or source.node.kind is not Kind.INSTRUCTION:
            return None
        if other := self._by_real.get(source.real) or self._by_text.get(text):
            return other
        if hider and text in read_document(project, project.tree.resolve(hider.path)).text.text:
            return hider.path
        if all(word.startswith("@") for word in text.split()):
            carriers = [
                self._by_real.get(project.tree.resolve(each.path)) for each in imports_of(project, source.real).found
            ]
            return carriers[0] if carriers and all(carriers) else None
        return None
