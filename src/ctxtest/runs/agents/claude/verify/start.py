"""The command line, and the settings on it that turn off what the project configures."""

import json
from typing import Any

from ctxtest.agents.claude.memory import is_usable_folder, memory_folder
from ctxtest.agents.claude.settings import Settings, load_settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.runs.agents.claude.verify import keys
from ctxtest.runs.agents.claude.verify.config_folder import CONFIG, fill_config_folder, relocated_excludes
from ctxtest.runs.agents.claude.verify.moved_folder import exclusion_pattern, links_to_user_file
from ctxtest.runs.agents.claude.verify.refusals import project_files, refuse_unsafe, variables_in
from ctxtest.runs.agents.recipe import DUMMY_KEY, Stage, Start

_MEMORY_NAME = "CLAUDE_CODE_PROJECT_DIR_NAME"


def prepare(stage: Stage) -> Start:
    settings = load_settings(Launch(stage.project, stage.cwd))
    refuse_unsafe(stage, settings)
    fill_config_folder(stage, settings)
    own = {
        "ANTHROPIC_API_KEY": DUMMY_KEY,
        "ANTHROPIC_BASE_URL": stage.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CONFIG_DIR": stage.path(CONFIG),
    }
    if settings.env.get("CLAUDE_CONFIG_DIR") and _MEMORY_NAME in settings.env:
        own[_MEMORY_NAME] = settings.env[_MEMORY_NAME]
    overrides = stage.write("overrides.json", json.dumps(_overrides(stage, settings, own)))
    arguments = ["-p", stage.prompt, "--strict-mcp-config", "--no-session-persistence", "--settings", overrides]
    return Start(arguments, stage.variables(*keys.CONTEXT_VARIABLES) | own)


def _overrides(stage: Stage, settings: Settings, own: dict[str, str]) -> dict[str, Any]:
    # A project's `env` beats the real variables, so each of ours is stated again, and each other one emptied.
    theirs = (name for file in project_files(stage, settings) for name in variables_in(file))
    emptied = {name: "" for name in theirs if name not in keys.CONTEXT_VARIABLES}
    return {
        "disableAllHooks": True,
        "disableSkillShellExecution": True,
        **dict.fromkeys(keys.HELPERS, ""),
        "env": {**emptied, **stage.env, **own},
        "claudeMdExcludes": [*relocated_excludes(stage, settings), *map(exclusion_pattern, links_to_user_file(stage))],
        **_moved_memory(stage, settings),
    }


def _moved_memory(stage: Stage, settings: Settings) -> dict[str, str]:
    """Claude Code creates the memory folder that a setting names."""
    chosen = settings.value("autoMemoryDirectory")
    if not (chosen and is_usable_folder(chosen.value)):
        return {}
    stage.copy("memory/MEMORY.md", f"{memory_folder(stage.project, settings)}/MEMORY.md")
    return {"autoMemoryDirectory": stage.path("memory")}
