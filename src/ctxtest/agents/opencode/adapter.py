"""OpenCode. It has no folder trust and no imports. Reading a file adds instruction files, and never skills."""

from ctxtest.agents.opencode.discovery import discover, reach
from ctxtest.agents.opencode.unread import near_miss, why_unread

__all__ = ["discover", "near_miss", "reach", "why_unread"]
