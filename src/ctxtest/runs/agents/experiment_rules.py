"""What `eval` must know of one agent, and the tools for taking context out of its settings."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from ctxtest.graph import Node

Settings = dict[str, Any]
"""A parsed config file."""
Ask = Callable[[Sequence[str]], bytes]
"""Runs a command in the run's workspace, and returns what it prints."""


class ExperimentRules(NamedTuple):
    """The facts about one agent that only `eval` needs."""

    command: tuple[str, ...] = ()
    """What `init --evals` suggests: it runs one prompt, and may edit and run commands with nobody there to approve."""
    env: Mapping[str, str] = {}
    """The variables that this command needs."""
    transcript_formats: tuple[str, ...] = ()
    loading_flags: tuple[str, ...] = ()
    """Options that change which instructions it loads. The linter does not read the command line."""
    loading_keys: tuple[str, ...] = ()
    """Parts of config keys that do the same when a command gives them."""
    instruction_files: tuple[str, ...] = ()
    """Expressions for the ends of the paths that it could load as instructions after a run has written them."""
    guard_events: tuple[str, ...] = ()
    """The hooks that can refuse a tool call, in lower case. They are permissions, so `none` keeps them."""
    subagent_folders: tuple[str, ...] = ()
    """Folders of subagents for which its graph has no nodes."""
    config_files: tuple[str, ...] = ()
    """Files that can give it context, and that its graph does not list among its configs."""
    is_config_node: Callable[[Node], bool] | None = None
    """Whether a node's file holds permissions as well as context, so that `none` must edit it and not remove it."""
    strip_settings: Callable[[Settings], None] | None = None
    """Removes the keys that give context from parsed JSON or TOML."""
    text_strippers: Mapping[str, Callable[[str], str]] = {}
    """By the end of a file's name: returns config in another format without its context."""
    add_subagent_usage: Callable[[str, Sequence[str], Ask], None] | None = None
    """Given a transcript's path and the agent's command, appends the cost of subagents that the output leaves out."""


def table_at(settings: Settings, key: str) -> Settings:
    """Return the table under `key`, or an empty one if the value is anything else."""
    value = settings.get(key)
    return value if isinstance(value, dict) else {}


def drop_keys(settings: Settings, keys: Collection[str]) -> None:
    """Remove those of `keys` that the settings have."""
    for key in keys:
        settings.pop(key, None)


def drop_entries(settings: Settings, key: str, is_context: Callable[[str, Any], bool]) -> None:
    """Remove from the table under `key` each entry for whose name and value `is_context` holds."""
    table = table_at(settings, key)
    drop_keys(table, [name for name, value in table.items() if is_context(name, value)])


def strip_enabled_plugins(settings: Settings) -> None:
    """Remove the entries that turn a plugin on.

    An entry that turns a plugin off stays, or `none` would gain the user's plugin.
    """
    drop_entries(settings, "enabledPlugins", lambda _, is_enabled: bool(is_enabled))
