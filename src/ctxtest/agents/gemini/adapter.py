"""Google's Gemini CLI, started headless."""

from ctxtest.agents.gemini.discovery import discover, reach
from ctxtest.agents.gemini.unread import near_miss, why_unread

__all__ = ["discover", "near_miss", "reach", "why_unread"]
