"""What the configured model changes. The figures are those of `codex debug models --bundled`."""

from typing import NamedTuple

from ctxtest.agents.codex.config import Config


class Model(NamedTuple):
    window: int = 272_000
    max_window: int = 872_000
    lists_roles: bool = True


_DEFAULT = "gpt-6.3-astra"
_UNKNOWN = Model(max_window=272_000)
_MODELS = {
    **dict.fromkeys((_DEFAULT, "gpt-6.2-astra", "gpt-6-astra", "gpt-6-sol", "gpt-6-luna"), Model()),
    **dict.fromkeys(("gpt-5.6-sol", "gpt-5.6-terra", "gpt-daybreak-blue-latest"), Model()),
    **dict.fromkeys(("gpt-5.6-luna", "codex-auto-review"), Model(lists_roles=False)),
    **dict.fromkeys(("gpt-6.2-sol", "gpt-6.1-sol", "gpt-6.1-terra"), Model(window=500_000)),
    "gpt-daybreak-red-latest": Model(372_000, 372_000),
    "gpt-5.5": Model(max_window=272_000, lists_roles=False),
}


def model_of(config: Config) -> Model:
    """Codex takes the longest known name that the configured one starts with."""
    name = config.get("model", default=_DEFAULT)
    return _MODELS.get(max(filter(name.startswith, _MODELS), key=len, default=""), _UNKNOWN)


def context_window(config: Config) -> int:
    model = model_of(config)
    return min(config.get("model_context_window", default=model.window), model.max_window)
