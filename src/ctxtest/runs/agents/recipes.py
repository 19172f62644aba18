"""The recipe of each agent, imported when it is first needed."""

from collections.abc import Callable

from ctxtest.runs.agents.recipe import Recipe


def _codex() -> Recipe:
    from ctxtest.runs.agents.codex import verify

    return verify


def _claude() -> Recipe:
    from ctxtest.runs.agents.claude import verify

    return verify


def _gemini() -> Recipe:
    from ctxtest.runs.agents.gemini import verify

    return verify


def _opencode() -> Recipe:
    from ctxtest.runs.agents.opencode import verify

    return verify


def _copilot() -> Recipe:
    from ctxtest.runs.agents.copilot import verify

    return verify


def _cline() -> Recipe:
    from ctxtest.runs.agents.cline import verify

    return verify


def _pi() -> Recipe:
    from ctxtest.runs.agents.pi import verify

    return verify


_LOADERS: dict[str, Callable[[], Recipe]] = {
    "codex": _codex,
    "claude": _claude,
    "gemini": _gemini,
    "opencode": _opencode,
    "copilot": _copilot,
    "cline": _cline,
    "pi": _pi,
}


def recipe_for(agent: str) -> Recipe:
    """Return the recipe of the agent with this id."""
    return _LOADERS[agent]()
