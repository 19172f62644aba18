"""What `eval` knows of Gemini CLI."""

import re

from ctxtest.runs.agents.experiment_rules import (
    ExperimentRules,
)

_SYSTEM_PROMPT_VARIABLE = r"(?m)^[ \t]*(?:export[ \t]+)?GEMINI_SYSTEM_MD[ \t]*[=:].*\n?"


def _without_system_prompt(env_file: str) -> str:
    return re.sub(_SYSTEM_PROMPT_VARIABLE, "", env_file)


RULES = ExperimentRules(
    command=("gemini", "--output-format", "stream-json", "--yolo", "-p", "{prompt}"),
    transcript_formats=("gemini-stream", "gemini-session"),
    loading_flags=("--include-directories", "--extensions", "--worktree"),
    instruction_files=(r"GEMINI\.md",),
    # Each workspace is a new folder, which nobody has trusted.
    env={"GEMINI_CLI_TRUST_WORKSPACE": "true"},
    guard_events=("beforetool",),
    subagent_folders=(".gemini/agents",),
    # Either can set GEMINI_SYSTEM_MD, which replaces the system prompt with a file of the project.
    config_files=(".gemini/.env", ".env"),
    text_strippers={".env": _without_system_prompt},
)
