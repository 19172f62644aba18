"""The settings whose values Claude Code puts into sentences of its own: `attribution` and `language`."""

from ctxtest.agents.claude.settings import Setting, Settings, turned_off_by
from ctxtest.agents.kit.nodes import switched_off
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Reason, State

_LANGUAGE_REPEATS = 3
_NO_GIT_INSTRUCTIONS = "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS"


def attribution(project: Project, settings: Settings) -> Graph:
    """Return the lines that the model is told to end commits and pull requests with."""
    found = [settings.value("attribution", key) for key in ("commit", "pr")]
    graph = Graph(tuple(_node(setting, setting.value) for setting in found if setting and setting.value))
    off = _why_no_attribution(project, settings)
    return switched_off(graph, off) if off else graph


def _why_no_attribution(project: Project, settings: Settings) -> Reason | None:
    for rule in settings.strings("permissions", "deny"):
        if rule.value == "Bash":
            return turned_off_by(project, rule, "permissions.deny", "the attribution")
    included = settings.value("includeGitInstructions")
    if included and not included.value and settings.flag(_NO_GIT_INSTRUCTIONS) is None:
        return turned_off_by(project, included, "includeGitInstructions", "the attribution")
    return settings.switch("CLAUDE_CODE_SIMPLE", _NO_GIT_INSTRUCTIONS)


def language(settings: Settings) -> Graph:
    """Return the language that the model is told to answer in, as often as the prompt names it."""
    setting = settings.value("language")
    if not setting or not setting.value:
        return Graph()
    graph = Graph((_node(setting, " ".join([setting.value] * _LANGUAGE_REPEATS)),))
    off = settings.switch("CLAUDE_CODE_SIMPLE")
    return switched_off(graph, off) if off else graph


def _node(setting: Setting, text: str) -> Node:
    place = setting.place
    reason = Reason(Cause.CONFIGURED, f"Claude Code quotes `{setting.keys[0]}` in its prompt.", place=place)
    excerpt = Excerpt(text, ((0, place.line or 1),))
    return Node(place.path, Kind.CONFIG_TEXT, setting.layer.scope, State.SENT, reason, excerpt, is_mention=True)
