"""The registry of agents. An agent's record is always at hand, and its adapter is imported when first needed."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, cast

from ctxtest.agents import claude, cline, codex, copilot, cursor, gemini, opencode, pi
from ctxtest.agents.kit.adapter import Adapter, Agent
from ctxtest.agents.kit.plugins import PluginReader

if TYPE_CHECKING:
    from ctxtest.agents.kit.known_places import PlaceKnower


def _codex_adapter() -> Adapter:
    from ctxtest.agents.codex import adapter

    return adapter


def _claude_adapter() -> Adapter:
    from ctxtest.agents.claude import adapter

    return adapter


def _gemini_adapter() -> Adapter:
    from ctxtest.agents.gemini import adapter

    return adapter


def _opencode_adapter() -> Adapter:
    from ctxtest.agents.opencode import adapter

    return adapter


def _copilot_adapter() -> Adapter:
    from ctxtest.agents.copilot import adapter

    return adapter


def _cline_adapter() -> Adapter:
    from ctxtest.agents.cline import adapter

    return adapter


def _pi_adapter() -> Adapter:
    from ctxtest.agents.pi import adapter

    return adapter


def _cursor_adapter() -> Adapter:
    from ctxtest.agents.cursor import adapter

    return adapter


_REGISTERED: tuple[tuple[Agent, Callable[[], Adapter]], ...] = (
    (codex.AGENT, _codex_adapter),
    (claude.AGENT, _claude_adapter),
    (gemini.AGENT, _gemini_adapter),
    (opencode.AGENT, _opencode_adapter),
    (copilot.AGENT, _copilot_adapter),
    (cursor.AGENT, _cursor_adapter),
    (cline.AGENT, _cline_adapter),
    (pi.AGENT, _pi_adapter),
)
AGENTS = {agent.id: agent for agent, _ in _REGISTERED}
ADAPTER_LOADERS = {agent.id: load for agent, load in _REGISTERED}
DEFAULT_TARGETS = ("codex", "claude")
OTHER_AGENTS_FOLDERS = (".agent", ".factory", ".junie", ".kiro", ".roo", ".vibe", ".windsurf")
"""The own folders of agents that have no adapter."""


def adapter_for(agent: str) -> Adapter:
    """Return the adapter of the agent with this id."""
    return ADAPTER_LOADERS[agent]()


def plugin_reader_for(agent: str) -> PluginReader:
    """Return the reader of plugin manifests of an agent that has `plugin_names`."""
    return cast(PluginReader, import_module(f"ctxtest.agents.{agent}.local_plugins"))


def place_knower_for(agent: str) -> "PlaceKnower | None":
    """Return the agent's module `known_places.py`, or None if it has none."""
    name = f"ctxtest.agents.{agent}.known_places"
    try:
        return cast("PlaceKnower", import_module(name))
    except ModuleNotFoundError as error:
        if error.name not in (name, f"ctxtest.agents.{agent}"):
            raise
        return None
