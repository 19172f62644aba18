"""OpenCode, with a config folder of its own. What a project's config could still run or write is refused."""

from ctxtest.runs.agents.opencode.verify.request import expect, extract, is_main
from ctxtest.runs.agents.opencode.verify.start import prepare

__all__ = ["MUST_BE_TRUSTED", "PROGRAM", "expect", "extract", "is_main", "prepare"]

PROGRAM = "opencode"
MUST_BE_TRUSTED = False
