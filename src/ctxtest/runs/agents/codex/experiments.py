"""What `eval` knows of Codex."""

from ctxtest.runs.agents.experiment_rules import ExperimentRules, Settings, drop_entries, drop_keys

_TEXT_KEYS = (
    "instructions",
    "developer_instructions",
    "model_instructions_file",
    "compact_prompt",
    "experimental_compact_prompt_file",
)


def _strip_settings(settings: Settings) -> None:
    drop_keys(settings, _TEXT_KEYS)
    # Under `agents`, a table is a role, and any other value is a limit.
    drop_entries(settings, "agents", lambda _, role: isinstance(role, dict))
    drop_entries(settings, "plugins", lambda _, plugin: isinstance(plugin, dict) and plugin.get("enabled", True))


RULES = ExperimentRules(
    command=("codex", "exec", "--json", "--sandbox", "workspace-write", "-"),
    transcript_formats=("codex-stream", "codex-rollout"),
    loading_flags=("-C", "--cd", "--add-dir", "--profile", "--ignore-user-config"),
    loading_keys=("project_doc", "project_root_markers", "trust_level", "instructions_file"),
    instruction_files=(r"AGENTS(\.\w+)?\.md",),
    guard_events=("pretooluse", "permissionrequest"),
    strip_settings=_strip_settings,
)
