"""Google's Gemini CLI, started headless."""

from ctxtest.agents.gemini.discovery import discover, reach
from ctxtest.agents.gemini.unread import near_miss, why_unread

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

TITLE = "Gemini CLI"
CHECKED_VERSION = "0.72.0"
INSTRUCTION_FILE = "GEMINI.md"
SKILLS_FOLDER = ".agents/skills"
CONTEXT_NAMES: tuple[str, ...] = ("GEMINI.md", ".gemini/settings.json", ".gemini/skills", ".agents/skills")
