"""The registry of agents. Each id names a package here that is an `Adapter`, imported when first needed."""

from importlib import import_module
from typing import cast

from ctxtest.agents.base import Adapter

AGENTS: dict[str, tuple[str, ...]] = {
    "codex": (),
    "claude": (),
    "gemini": ("GEMINI.md", ".gemini/settings.json", ".gemini/skills"),
    "opencode": ("opencode.json", "opencode.jsonc", ".opencode"),
    "copilot": (".github/copilot-instructions.md", ".github/instructions", ".github/skills"),
}
"""Each id, with the files that make a report suggest it. They stand here so that a run need not import its adapter."""
DEFAULT_TARGETS = ("codex", "claude")


def adapter_for(agent: str) -> Adapter:
    return cast(Adapter, import_module(f"{__name__}.{agent}"))
