"""Gemini CLI, with a home of its own that holds only what decides context."""

from ctxtest.runs.agents.gemini.verify.request import expect, extract, is_main
from ctxtest.runs.agents.gemini.verify.start import prepare

__all__ = ["MUST_BE_TRUSTED", "PROGRAM", "expect", "extract", "is_main", "prepare"]

PROGRAM = "gemini"
MUST_BE_TRUSTED = True
