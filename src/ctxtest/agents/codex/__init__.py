"""OpenAI's Codex CLI. It settles all of its context at the start: reading a file adds nothing."""

from collections.abc import Sequence

from ctxtest.agents.base import Launch
from ctxtest.agents.codex.discovery import discover
from ctxtest.agents.codex.unread import near_miss, why_unread
from ctxtest.graph import Graph

__all__ = [
    "CHECKED_VERSION",
    "CONTEXT_NAMES",
    "INSTRUCTION_FILE",
    "SKILLS_FOLDER",
    "TITLE",
    "discover",
    "near_miss",
    "reach",
    "why_unread",
]

TITLE = "Codex"
CHECKED_VERSION = "0.177.3"
INSTRUCTION_FILE = "AGENTS.md"
SKILLS_FOLDER = ".agents/skills"
CONTEXT_NAMES: tuple[str, ...] = (
    "AGENTS.override.md",
    "AGENTS.md",
    ".agents/skills",
    ".codex/config.toml",
    ".codex/skills",
    ".codex/agents",
    ".codex/hooks.json",
)


def reach(launch: Launch, folders: Sequence[str]) -> Graph:
    return Graph()
