"""Config that stops Codex from starting, and settings that are meant to change its context and have no effect."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ctxtest.agents.codex.config import DEFAULT_MARKERS, Config, Layer
from ctxtest.agents.codex.start_faults import folder_faults
from ctxtest.agents.kit.near_keys import fix_for, near_keys
from ctxtest.agents.kit.nodes import combine, refuses_to_start, unreadable_config
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.formats.toml_file import Table, TomlFile
from ctxtest.formats.value_types import FLAG, TEXT, TEXTS, ValueType, WrongType, list_of, one_of, wrong_types
from ctxtest.graph import Graph, Place, Problem, Scope, WantedSetting

# The keys of config.toml, which a role file may hold too. Any other key voids a role, so all must be known.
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


def _is_skill_rule(rule: Any) -> bool:
    if not isinstance(rule, dict) or not isinstance(rule.get("enabled"), bool):
        return False
    return all(isinstance(rule.get(key, ""), str) for key in ("name", "path"))


def _is_approval_policy(value: Any) -> bool:
    if isinstance(value, dict):
        return "granular" in value
    return value in ("on-request", "on-failure", "never", "untrusted")


def _is_server(value: Any) -> bool:
    return isinstance(value, dict) and ("command" in value or "url" in value)


_TABLE = ValueType("a table", lambda value: isinstance(value, dict))
_TABLE_OR_NOTHING = ValueType("a table", lambda value: isinstance(value, dict) or value == [])
_COUNT = ValueType("a whole number, 0 or more", lambda value: type(value) is int and value >= 0)
_INTEGER = ValueType("a whole number", lambda value: type(value) is int)
_WORD = ValueType("a string that is not empty", lambda value: isinstance(value, str) and value != "")

_CONTEXT_KEYS: dict[str, ValueType] = {
    "project_doc_max_bytes": _COUNT,
    "project_doc_fallback_filenames": TEXTS,
    "project_root_markers": TEXTS,
    "developer_instructions": TEXT,
    "model_instructions_file": TEXT,
    "instructions": TEXT,
}
# By dotted key, in which `*` is any key.
_TYPES: dict[str, ValueType] = {
    **_CONTEXT_KEYS,
    **dict.fromkeys((*_TABLE_KEYS.split(), "projects.*", "skills.bundled", "plugins.*"), _TABLE),
    **dict.fromkeys(("history", "sandbox_workspace_write", "skills", "tool_suggest"), _TABLE_OR_NOTHING),
    **dict.fromkeys((*_FLAG_KEYS.split(), "mcp_servers.*.enabled", "sandbox_workspace_write.network_access"), FLAG),
    **dict.fromkeys((*_TEXT_KEYS.split(), "mcp_servers.*.command"), TEXT),
    **dict.fromkeys((*_COUNT_KEYS.split(), "agents.max_threads"), _COUNT),
    **dict.fromkeys(("model_context_window", "model_auto_compact_token_limit", "agents.max_depth"), _INTEGER),
    **dict.fromkeys(("notify", "js_repl_node_module_dirs", "mcp_servers.*.args"), TEXTS),
    **dict.fromkeys(("model_reasoning_effort", "plan_mode_reasoning_effort"), _WORD),
    **dict.fromkeys(("skills.include_instructions", "skills.bundled.enabled", "plugins.*.enabled"), FLAG),
    **dict.fromkeys(("memories.use_memories", "agents.enabled"), FLAG),
    **dict.fromkeys(("mcp_servers.*.env.*", "agents.*.description", "agents.*.config_file"), TEXT),
    **{f"agents.{key}": _TABLE for key in _CONTEXT_KEYS},
    "approval_policy": ValueType('"on-request", "never" or a granular table', _is_approval_policy),
    "approvals_reviewer": one_of("user", "auto_review", "guardian_subagent"),
    "cli_auth_credentials_store": one_of("file", "keyring", "auto", "ephemeral"),
    "file_opener": one_of("vscode", "vscode-insiders", "windsurf", "cursor", "none"),
    "forced_login_method": one_of("chatgpt", "api"),
    "history.persistence": one_of("save-all", "none"),
    "mcp_servers.*": ValueType("a table with a command or a url", _is_server),
    "model_reasoning_summary": one_of("auto", "concise", "detailed", "none"),
    "model_verbosity": one_of("low", "medium", "high"),
    "personality": one_of("none", "friendly", "pragmatic"),
    "projects.*.trust_level": one_of("trusted", "untrusted"),
    "sandbox_mode": one_of("read-only", "workspace-write", "danger-full-access"),
    "sandbox_workspace_write.writable_roots": TEXTS,
    "shell_environment_policy.inherit": one_of("core", "all", "none"),
    "web_search": one_of("disabled", "cached", "indexed", "live"),
    # A few features take a table of options.
    "features.*": ValueType("true or false", lambda value: isinstance(value, bool | dict)),
    "skills.max_context_tokens": ValueType("a whole number above 0", lambda value: type(value) is int and value > 0),
    "skills.config": list_of(
        "[[skills.config]] entries that each set enabled to true or false", ValueType("an entry", _is_skill_rule)
    ),
}
_KNOWN_KEYS = frozenset([*(pattern.partition(".")[0] for pattern in _TYPES), *_UNCHECKED_KEYS.split()])


def unknown_keys(values: Table) -> list[str]:
    """Return the top-level keys that config.toml does not have."""
    return [key for key in values if key not in _KNOWN_KEYS]


def wrong_values(values: Table) -> Iterator[WrongType]:
    """Yield each value that Codex cannot read, with what it must be."""
    for pattern, expected in _TYPES.items():
        if pattern.partition(".")[0] in values:
            for keys, value in _matching(values, pattern).items():
                yield from wrong_types(value, expected, keys)


def _matching(values: Table, pattern: str) -> dict[tuple[str, ...], Any]:
    """Return the values at a dotted key in which `*` is any key, each by the keys that lead to it."""
    found: dict[tuple[str, ...], Any] = {(): values}
    for part in pattern.split("."):
        tables = {keys: value for keys, value in found.items() if isinstance(value, dict)}
        found = {(*keys, key): table[key] for keys, table in tables.items() for key in table if part in ("*", key)}
    return found


@cached
def config_errors(project: Project, config: Config) -> Graph:
    """Return the config files that were read, the first fault that stops Codex, and a gap for each unreadable file."""
    return combine(
        [
            *(file_errors(project, file) for file in config.files),
            _missing_home(project, config),
            _retired_profile(project, config),
            _first_wrong_value(project, config),
            _retired_approval_policy(project, config),
            *(folder_faults(project, layer.folder) for layer in config.folder_layers),
        ]
    )


def file_errors(project: Project, file: TomlFile, *, trusted: bool = True) -> Graph:
    """Return what one config file adds to the graph, apart from its values."""
    if not file.exists:
        return Graph()
    graph = Graph()
    if file.unreadable:
        graph = unreadable_config(project, file.path, file.unreadable)
    # Codex reads a project's config as text even without trust, and only then forgives its TOML.
    elif file.fault and (trusted or not file.is_text):
        why = f"{project.display_path(file.path)} {file.fault}."
        fix = "Make it a valid TOML file in UTF-8, or remove it."
        graph = refuses_to_start(why, fix, Place(file.path, file.fault_line))
    return graph._replace(configs=(file.path,))


def _missing_home(project: Project, config: Config) -> Graph:
    written = project.machine.env.get("CODEX_HOME")
    if not written or project.tree.is_folder(config.home):
        return Graph()
    why = f"CODEX_HOME is {written}, which is not a folder."
    return refuses_to_start(why, "Create the folder, or unset CODEX_HOME.", None)


def _retired_profile(project: Project, config: Config) -> Graph:
    place = config.place("profile")
    if place is None:
        return Graph()
    why = f"{project.display_path(place.path)} sets profile, which is no longer supported."
    fix = "Remove the key. Put the profile's settings in NAME.config.toml, and start Codex with --profile NAME."
    return refuses_to_start(why, fix, place)


def _first_wrong_value(project: Project, config: Config) -> Graph:
    # Types are checked after the merge, so a higher layer can mask a wrong one.
    for keys, wanted in wrong_values(config.values):
        place = config.place(*keys)
        if place is None:
            continue
        fix = f"Make it {wanted}."
        if len(keys) > 1 and keys[-1] in _CONTEXT_KEYS:
            fix = _move_to_top(keys[-1])
        why = f"{'.'.join(keys)} in {project.display_path(place.path)} must be {wanted}."
        return refuses_to_start(why, fix, place)
    return Graph()


def _move_to_top(key: str) -> str:
    return f"Move {key} above the file's first [table] header."


def _retired_approval_policy(project: Project, config: Config) -> Graph:
    place = config.place("approval_policy")
    if place is None or config.get("approval_policy", default="") != "untrusted":
        return Graph()
    why = f'{project.display_path(place.path)} sets approval_policy to "untrusted", which is no longer supported.'
    return refuses_to_start(why, 'Remove the key, or make it "on-request".', place)


class _IgnoredSetting(NamedTuple):
    """A setting that has no effect as written."""

    keys: tuple[str, ...]
    because: str
    fix: str
    entry: str = ""
    """Which entry is meant, where the value is a list."""
    meant: tuple[str, ...] = ()
    """Where in the same file it would take effect."""


_RETIRED_KEYS = {
    "experimental_instructions_file": "model_instructions_file",
    "base_instructions": "instructions",
    "user_instructions": "developer_instructions",
    "additional_developer_instructions": "developer_instructions",
}
# Other tables may have keys of their own called `instructions` or the like.
_PLAIN_TABLES = ("skills", "history", "tools", "notice", "tui", "sandbox_workspace_write", "shell_environment_policy")
_PLAIN_MAPS = ("projects", "mcp_servers")
_SKILL_KEYS = ("skills.config", "skills.include_instructions", "skills.max_context_tokens", "skills.bundled.enabled")
_PEOPLES_TABLES = ("agents", "apps", "features", "mcp_servers", "plugins", "profiles", "projects")
_SKILL_RULES = ("skills", "config")
_MAX_MISSPELT_LENGTH = 40


@cached
def ignored_settings(project: Project, config: Config) -> Graph:
    """Return a problem for each setting that is meant to change the context and has no effect."""
    problems: list[Problem] = []
    for layer in config.layers:
        if layer.file.values:
            problems += (_problem(layer.file, setting) for setting in _ignored_in_layer(project, config, layer))
    for key in (*_CONTEXT_KEYS, "skills"):
        if key in config.requirements.values:
            setting = _IgnoredSetting(
                (key,), "requirements.toml is not a config layer", "Move it to managed_config.toml."
            )
            problems.append(_problem(config.requirements, setting))
    return Graph(problems=tuple(problems))


def _problem(file: TomlFile, setting: _IgnoredSetting) -> Problem:
    name = ".".join(setting.keys)
    subject = f"{name}[{setting.entry}]" if setting.entry else name
    message = f"Codex ignores {name}: {setting.because}."
    wanted = None
    if setting.meant and file.get(*setting.meant) is None:
        wanted = WantedSetting(file.path, setting.meant, old_keys=setting.keys)
    place = file.place(*setting.keys)
    return Problem(Code.IGNORED_SETTING, place, message, setting.fix, subject=subject, wanted=wanted)


def _ignored_in_layer(project: Project, config: Config, layer: Layer) -> Iterator[_IgnoredSetting]:
    yield from _misnamed_keys(layer.file)
    yield from _keys_below_a_header(layer.file)
    yield from _fallbacks_with_a_slash(layer.file)
    if layer.scope is Scope.PROJECT:
        yield from _not_for_projects(project, config, layer.file)
    rules = layer.file.get(*_SKILL_RULES)
    if rules and layer != config.user:
        fix = "Move the entries there, or set policy.allow_implicit_invocation in the skill's agents/openai.yaml."
        yield _IgnoredSetting(_SKILL_RULES, f"it counts only in {project.display_path(config.user.file.path)}", fix)
    elif isinstance(rules, list):
        yield from _void_skill_rules(project, layer, [rule for rule in rules if isinstance(rule, dict)])


def _misnamed_keys(file: TomlFile) -> Iterator[_IgnoredSetting]:
    for key in file.values:
        meant = _RETIRED_KEYS.get(key) or _misspelling_of(key)
        if meant:
            yield _IgnoredSetting((key,), "config.toml has no such key", f"Rename it to {meant}.", meant=(meant,))
    for near in near_keys(file.values, (*_CONTEXT_KEYS, *_SKILL_KEYS), _PEOPLES_TABLES):
        name = near.written[-1]
        is_reported = name in _CONTEXT_KEYS or (len(near.written) == 1 and _misspelling_of(name))
        if not is_reported:
            yield _IgnoredSetting(near.written, "config.toml has no such key", fix_for(near), meant=near.meant)


def _misspelling_of(key: str) -> str | None:
    """Return the context key that `key` is very close to. A looser match would accuse real keys."""
    could_be_one = any(word in key.lower() for word in ("proj", "doc", "instr"))
    if key in _CONTEXT_KEYS or len(key) > _MAX_MISSPELT_LENGTH or not could_be_one:
        return None
    from difflib import get_close_matches

    matches = get_close_matches(key.lower(), _CONTEXT_KEYS, n=1, cutoff=0.85)
    return matches[0] if matches else None


def _keys_below_a_header(file: TomlFile) -> Iterator[_IgnoredSetting]:
    for pattern, plain_tables in (("*.*", _PLAIN_TABLES), ("*.*.*", _PLAIN_MAPS)):
        for keys in _matching(file.values, pattern):
            table, key = keys[0], keys[-1]
            if key not in _CONTEXT_KEYS:
                continue
            if table == "profiles":
                yield _IgnoredSetting(keys, "[profiles] tables have no effect", _move_to_top(key))
            elif key.startswith("project_") or table in plain_tables:
                because = "a key below a [table] header belongs to that table"
                yield _IgnoredSetting(keys, because, _move_to_top(key), meant=(key,))


def _fallbacks_with_a_slash(file: TomlFile) -> Iterator[_IgnoredSetting]:
    key = "project_doc_fallback_filenames"
    names = file.get(key)
    if not isinstance(names, list):
        return
    with_slash = [name for name in names if isinstance(name, str) and "/" in name]
    if with_slash:
        because = f"a name with a slash is never tried ({', '.join(with_slash[:5])})"
        yield _IgnoredSetting((key,), because, f"List only bare file names in {key}.")


def _not_for_projects(project: Project, config: Config, file: TomlFile) -> Iterator[_IgnoredSetting]:
    key = "project_root_markers"
    user = config.user.file
    if key in file.values and file.values[key] != user.values.get(key, list(DEFAULT_MARKERS)):
        fix = f"Move it to {project.display_path(user.path)}."
        yield _IgnoredSetting((key,), "the root is found before a project's config is read", fix)
    if "profile" in file.values:
        fix = "Write the profile's settings in this file instead."
        yield _IgnoredSetting(("profile",), "a project cannot select a profile", fix)


def _void_skill_rules(project: Project, layer: Layer, rules: list[Table]) -> Iterator[_IgnoredSetting]:
    for number, rule in enumerate(rules, 1):
        path = rule.get("path")
        if ("name" in rule) == ("path" in rule):
            because = f"entry {number} needs exactly one of name and path"
            yield _IgnoredSetting(_SKILL_RULES, because, "Give it one of them.", str(rule.get("name", number)))
        elif isinstance(path, str) and project.tree.is_folder(layer.path_from(project, path)):
            fix = f"Change the path to {paths.join(path, 'SKILL.md')}."
            yield _IgnoredSetting(_SKILL_RULES, f"entry {number} names a folder, not a SKILL.md", fix, path)
