"""What `eval` knows of Copilot CLI."""

from ctxtest.runs.agents.experiment_rules import ExperimentRules, strip_enabled_plugins

RULES = ExperimentRules(
    command=("copilot", "--output-format", "json", "--allow-all-tools", "-p", "{prompt}"),
    transcript_formats=("copilot-stream", "copilot-session"),
    loading_flags=("--no-custom-instructions", "--add-dir", "-C"),
    instruction_files=(r"copilot-instructions\.md", r"[^/]+\.instructions\.md"),
    guard_events=("pretooluse", "permissionrequest"),
    strip_settings=strip_enabled_plugins,
)
