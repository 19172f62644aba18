"""Copilot CLI, with a config folder of its own that trusts no project, so that no hook or MCP server starts."""

from ctxtest.runs.agents.copilot.verify.request import expect, extract, is_main
from ctxtest.runs.agents.copilot.verify.start import prepare

__all__ = ["MUST_BE_TRUSTED", "PROGRAM", "expect", "extract", "is_main", "prepare"]

PROGRAM = "copilot"
MUST_BE_TRUSTED = False
