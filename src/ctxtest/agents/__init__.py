"""The registry of agents. Each id names a package here that is an `Adapter`, imported when first needed."""

from importlib import import_module
from typing import cast

from ctxtest.agents.base import Adapter

AGENTS = ("codex", "claude")
DEFAULT_TARGETS = ("codex", "claude")


def adapter_for(agent: str) -> Adapter:
    return cast(Adapter, import_module(f"{__name__}.{agent}"))
