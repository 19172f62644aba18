"""OpenCode. It has no folder trust and no imports. Reading a file adds instruction files, and never skills."""

from ctxtest.agents.opencode.discovery import discover, reach
from ctxtest.agents.opencode.unread import near_miss, why_unread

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

TITLE = "OpenCode"
CHECKED_VERSION = "1.19.5"
INSTRUCTION_FILE = "AGENTS.md"
SKILLS_FOLDER = ".agents/skills"
CONTEXT_NAMES: tuple[str, ...] = (
    "AGENTS.md",
    "CLAUDE.md",
    "CONTEXT.md",
    "opencode.json",
    "opencode.jsonc",
    ".opencode",
    ".agents/skills",
    ".claude/skills",
)
