"""What `eval` knows of Claude Code."""

from ctxtest.runs.agents.experiment_rules import ExperimentRules, Settings, drop_keys, strip_enabled_plugins


def _strip_settings(settings: Settings) -> None:
    drop_keys(settings, ("outputStyle", "agent"))
    strip_enabled_plugins(settings)


RULES = ExperimentRules(
    command=(
        "claude",
        "-p",
        "--permission-mode",
        "acceptEdits",
        "--allowedTools",
        "Bash,Skill",
        "--output-format",
        "stream-json",
        "--verbose",
    ),
    transcript_formats=("claude-stream",),
    loading_flags=(
        "--bare",
        "--safe-mode",
        "--settings",
        "--setting-sources",
        "--add-dir",
        "--plugin-dir",
        "--worktree",
    ),
    instruction_files=(r"(CLAUDE|AGENTS)(\.\w+)?\.md", r"\.claude/rules/.+\.md"),
    guard_events=("pretooluse", "permissionrequest"),
    strip_settings=_strip_settings,
)
