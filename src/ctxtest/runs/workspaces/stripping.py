"""Takes the context out of the agents' config files for the variant `none`, and leaves their other settings."""

import copy
import json
import re
from collections.abc import Callable, Collection
from typing import Any

from ctxtest.files import paths
from ctxtest.files.jsonc import parse_jsonc

Settings = dict[str, Any]

OPENCODE_BUILT_IN_AGENTS = ("build", "plan", "general", "explore", "compaction", "title", "summary")
# These hooks can refuse a tool call. They are permissions, and a run without them could do harm.
_GUARDING_EVENTS = ("pretooluse", "permissionrequest", "beforetool")
_CODEX_TEXT_KEYS = (
    "instructions",
    "developer_instructions",
    "model_instructions_file",
    "compact_prompt",
    "experimental_compact_prompt_file",
)
_SYSTEM_PROMPT_VARIABLE = r"(?m)^[ \t]*(?:export[ \t]+)?GEMINI_SYSTEM_MD[ \t]*[=:].*\n?"
_DESCRIPTION = r"""(?m)^["']?description["']?[ \t]*:.*\n(?:[ \t].*\n|\r?\n)*"""


def without_context(name: str, content: bytes, agents: Collection[str]) -> bytes:
    """Return a config file that `agents` read as `name`, without the settings that give them context.

    A file with no such setting comes back byte for byte. So does one that cannot be parsed, and the plan then names
    what the agent still gets from it.
    """
    try:
        text = content.decode("utf-8-sig")
        stripped = _stripped(name, text, agents)
        return content if stripped == text else stripped.encode()
    except (ValueError, RecursionError):
        return content


def _stripped(name: str, text: str, agents: Collection[str]) -> str:
    if paths.name_of(name) == ".env":
        return re.sub(_SYSTEM_PROMPT_VARIABLE, "", text)
    if name.endswith(".md"):
        return _frontmatter_alone(text)
    if name.endswith(".toml"):
        import tomli
        import tomlkit

        settings = _changed_settings(tomli.loads(text), agents)
        return text if settings is None else tomlkit.dumps(settings)
    settings = _changed_settings(parse_jsonc(text, trailing_commas=True), agents)
    return text if settings is None else json.dumps(settings, indent=2, ensure_ascii=False) + "\n"


def _frontmatter_alone(text: str) -> str:
    """Return an OpenCode agent's file with its permissions, but neither its prompt nor its description."""
    head, closing, _ = text.partition("\n---")
    if not (text.startswith("---") and closing):
        return ""
    return re.sub(_DESCRIPTION, "", head + "\n") + "---\n"


def _changed_settings(original: object, agents: Collection[str]) -> Settings | None:
    """Return the settings without their context, or None if they hold none."""
    if not isinstance(original, dict):
        return None
    settings = copy.deepcopy(original)
    _strip_hooks(settings)
    for agent in sorted(_STRIPPERS.keys() & agents):
        _STRIPPERS[agent](settings)
    return None if settings == original else settings


def _strip_hooks(settings: Settings) -> None:
    """No static tool can tell which hooks print a guide, so all go that are not guards."""
    _drop_entries(
        settings,
        "hooks",
        lambda event, hooks: isinstance(hooks, list) and bool(hooks) and event.lower() not in _GUARDING_EVENTS,
    )


def _strip_claude(settings: Settings) -> None:
    _drop_keys(settings, ("outputStyle", "agent"))
    _strip_enabled_plugins(settings)


def _strip_enabled_plugins(settings: Settings) -> None:
    """An entry that turns a plugin off stays, or `none` would gain the user's plugin."""
    _drop_entries(settings, "enabledPlugins", lambda _, is_enabled: bool(is_enabled))


def _strip_codex(settings: Settings) -> None:
    _drop_keys(settings, _CODEX_TEXT_KEYS)
    # Under `agents`, a table is a role, and any other value is a limit.
    _drop_entries(settings, "agents", lambda _, role: isinstance(role, dict))
    _drop_entries(settings, "plugins", lambda _, plugin: isinstance(plugin, dict) and plugin.get("enabled", True))


def _strip_opencode(settings: Settings) -> None:
    def is_subagent(name: str, agent: object) -> bool:
        if name in OPENCODE_BUILT_IN_AGENTS or name == settings.get("default_agent"):
            return False
        return isinstance(agent, dict) and agent.get("mode") != "primary"

    _drop_keys(settings, ("instructions", "skills"))
    for key in ("agent", "agents"):
        _drop_entries(settings, key, is_subagent)
    for key in ("agent", "agents", "mode"):
        for agent in _table(settings, key).values():
            if isinstance(agent, dict):
                _drop_keys(agent, ("prompt", "system", "description"))


def _table(settings: Settings, key: str) -> Settings:
    value = settings.get(key)
    return value if isinstance(value, dict) else {}


def _drop_keys(settings: Settings, keys: Collection[str]) -> None:
    for key in keys:
        settings.pop(key, None)


def _drop_entries(settings: Settings, key: str, is_context: Callable[[str, Any], bool]) -> None:
    table = _table(settings, key)
    _drop_keys(table, [name for name, value in table.items() if is_context(name, value)])


_STRIPPERS = {
    "claude": _strip_claude,
    "codex": _strip_codex,
    "copilot": _strip_enabled_plugins,
    "opencode": _strip_opencode,
}
