"""The keys of config.toml, which a role file may hold too, and the values that Codex accepts under them."""

from collections.abc import Callable, Iterator
from typing import Any

from ctxtest.agents.codex.toml_file import Table

Keys = tuple[str, ...]
Expected = tuple[str, Callable[[Any], bool]]


def _is_skill_rule(rule: Any) -> bool:
    return (
        isinstance(rule, dict)
        and isinstance(rule.get("enabled"), bool)
        and all(isinstance(rule.get(key, ""), str) for key in ("name", "path"))
    )


def _one_of(*words: str) -> Expected:
    return " or ".join(f'"{word}"' for word in words), lambda value: value in words


def _is_approval_policy(value: Any) -> bool:
    return (
        "granular" in value if isinstance(value, dict) else value in ("on-request", "on-failure", "never", "untrusted")
    )


_TABLE_KEYS = """
    agents analytics apps audio auto_review browser_use cloud code_mode computer_use desktop features feedback
    ghost_snapshot goals hooks marketplaces mcp_servers memories model_providers notice orchestrator otel
    permissions plugins profiles projects realtime responses responses_api_metadata rollout_trace
    shell_environment_policy tools tui windows
"""
_FLAG_KEYS = """
    allow_login_shell allow_symlinked_codex_home check_for_update_on_startup daybreak disable_paste_burst
    experimental_use_unified_exec_tool hide_agent_reasoning include_apps_instructions
    include_collaboration_mode_instructions include_environment_context include_environment_context_time
    include_permissions_instructions show_raw_agent_reasoning suppress_unstable_features_warning
"""
_TEXT_KEYS = """
    apps_mcp_product_sku chatgpt_base_url compact_prompt default_permissions experimental_compact_prompt_file
    experimental_realtime_start_instructions experimental_realtime_webrtc_call_base_url
    experimental_realtime_ws_backend_prompt experimental_realtime_ws_base_url experimental_realtime_ws_model
    experimental_realtime_ws_startup_context experimental_thread_store_endpoint js_repl_node_path log_dir
    mcp_oauth_callback_url model model_catalog_json model_provider model_reasoning_effort openai_base_url
    oss_provider plan_mode_reasoning_effort profile review_model service_tier sqlite_home
"""
_COUNT_KEYS = """
    background_terminal_max_timeout mcp_oauth_callback_port mcp_optional_startup_grace_ms
    model_post_turn_compact_threshold_percent thread_unload_delay_secs tool_output_token_limit
"""
_UNCHECKED_KEYS = """
    experimental_thread_store forced_chatgpt_workspace_id mcp_enterprise_managed_auth mcp_oauth_credentials_store
    model_auto_compact_token_limit_scope
"""

_TEXT: Expected = ("a string", lambda value: isinstance(value, str))
_FLAG: Expected = ("true or false", lambda value: isinstance(value, bool))
_TABLE: Expected = ("a table", lambda value: isinstance(value, dict))
_TABLE_OR_NOTHING: Expected = ("a table", lambda value: isinstance(value, dict) or value == [])
_TEXTS: Expected = ("a list of strings", lambda value: type(value) is list and all(type(v) is str for v in value))
_COUNT: Expected = ("a whole number, 0 or more", lambda value: type(value) is int and value >= 0)
_INTEGER: Expected = ("a whole number", lambda value: type(value) is int)
_WORD: Expected = ("a string that is not empty", lambda value: isinstance(value, str) and value != "")

CONTEXT_KEYS: dict[str, Expected] = {
    "project_doc_max_bytes": _COUNT,
    "project_doc_fallback_filenames": _TEXTS,
    "project_root_markers": _TEXTS,
    "developer_instructions": _TEXT,
    "model_instructions_file": _TEXT,
    "instructions": _TEXT,
}
_TYPES: dict[str, Expected] = {
    **CONTEXT_KEYS,
    **dict.fromkeys((*_TABLE_KEYS.split(), "projects.*", "skills.bundled", "plugins.*"), _TABLE),
    **dict.fromkeys(("history", "sandbox_workspace_write", "skills", "tool_suggest"), _TABLE_OR_NOTHING),
    **dict.fromkeys((*_FLAG_KEYS.split(), "mcp_servers.*.enabled", "sandbox_workspace_write.network_access"), _FLAG),
    **dict.fromkeys((*_TEXT_KEYS.split(), "mcp_servers.*.command"), _TEXT),
    **dict.fromkeys((*_COUNT_KEYS.split(), "agents.max_threads"), _COUNT),
    **dict.fromkeys(("model_context_window", "model_auto_compact_token_limit", "agents.max_depth"), _INTEGER),
    **dict.fromkeys(("notify", "js_repl_node_module_dirs", "mcp_servers.*.args"), _TEXTS),
    **dict.fromkeys(("model_reasoning_effort", "plan_mode_reasoning_effort"), _WORD),
    **dict.fromkeys(("skills.include_instructions", "skills.bundled.enabled", "plugins.*.enabled"), _FLAG),
    **dict.fromkeys(("memories.use_memories", "agents.enabled"), _FLAG),
    **dict.fromkeys(("mcp_servers.*.env.*", "agents.*.description", "agents.*.config_file"), _TEXT),
    **{f"agents.{key}": _TABLE for key in CONTEXT_KEYS},
    "approval_policy": ('"on-request", "never" or a granular table', _is_approval_policy),
    "approvals_reviewer": _one_of("user", "auto_review", "guardian_subagent"),
    "cli_auth_credentials_store": _one_of("file", "keyring", "auto", "ephemeral"),
    "file_opener": _one_of("vscode", "vscode-insiders", "windsurf", "cursor", "none"),
    "forced_login_method": _one_of("chatgpt", "api"),
    "history.persistence": _one_of("save-all", "none"),
    "mcp_servers.*": (
        "a table with a command or a url",
        lambda value: isinstance(value, dict) and ("command" in value or "url" in value),
    ),
    "model_reasoning_summary": _one_of("auto", "concise", "detailed", "none"),
    "model_verbosity": _one_of("low", "medium", "high"),
    "personality": _one_of("none", "friendly", "pragmatic"),
    "projects.*.trust_level": _one_of("trusted", "untrusted"),
    "sandbox_mode": _one_of("read-only", "workspace-write", "danger-full-access"),
    "sandbox_workspace_write.writable_roots": _TEXTS,
    "shell_environment_policy.inherit": _one_of("core", "all", "none"),
    "web_search": _one_of("disabled", "cached", "indexed", "live"),
    # A few features take a table of options.
    "features.*": ("true or false", lambda value: isinstance(value, bool | dict)),
    "skills.max_context_tokens": ("a whole number above 0", lambda value: type(value) is int and value > 0),
    "skills.config": (
        "[[skills.config]] entries that each set enabled to true or false",
        lambda value: isinstance(value, list) and all(map(_is_skill_rule, value)),
    ),
}
_KNOWN_KEYS = frozenset([*(pattern.partition(".")[0] for pattern in _TYPES), *_UNCHECKED_KEYS.split()])


def unknown_keys(values: Table) -> list[str]:
    return [key for key in values if key not in _KNOWN_KEYS]


def mistyped(values: Table) -> Iterator[tuple[Keys, str]]:
    """Each value that Codex cannot read, and what it must be."""
    for pattern, (wanted, fits) in _TYPES.items():
        if pattern.partition(".")[0] in values:
            yield from ((keys, wanted) for keys, value in matching(values, pattern) if not fits(value))


def matching(values: Any, pattern: str) -> list[tuple[Keys, Any]]:
    """The values at a dotted path, in which `*` is any key."""
    found: list[tuple[Keys, Any]] = [((), values)]
    for part in pattern.split("."):
        tables = ((keys, value) for keys, value in found if isinstance(value, dict))
        found = [((*keys, key), table[key]) for keys, table in tables for key in table if part in ("*", key)]
    return found
