"""Claude Code, with a config folder of its own, and settings on the command line that outrank the project's."""

from ctxtest.runs.agents.claude.verify.request import expect, extract, is_main
from ctxtest.runs.agents.claude.verify.start import prepare

__all__ = ["MUST_BE_TRUSTED", "PROGRAM", "expect", "extract", "is_main", "prepare"]

PROGRAM = "claude"
MUST_BE_TRUSTED = False
