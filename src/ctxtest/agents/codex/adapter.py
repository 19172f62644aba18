"""OpenAI's Codex CLI. It settles all of its context at the start: reading a file adds nothing."""

from collections.abc import Sequence

from ctxtest.agents.codex.discovery import discover
from ctxtest.agents.codex.unread import near_miss, why_unread
from ctxtest.agents.kit.adapter import Launch
from ctxtest.graph import Graph

__all__ = ["discover", "near_miss", "reach", "why_unread"]


def reach(launch: Launch, folders: Sequence[str]) -> Graph:
    return Graph()
