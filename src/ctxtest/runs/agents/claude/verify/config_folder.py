"""Fills the temporary config folder with the user's context, and with nothing that runs or signs in."""

import glob
import json
from typing import Any

from ctxtest.agents.claude.settings import Settings, read_config
from ctxtest.files import paths
from ctxtest.graph import Scope
from ctxtest.runs.agents.claude.verify import keys
from ctxtest.runs.agents.recipe import Stage

CONFIG = ".claude"
_LINKED = ("CLAUDE.md", "rules", "skills", "commands", "agents", "output-styles")
_MEMORIES = ("projects/*/memory/MEMORY.md", "agent-memory/*/MEMORY.md")
_ANSWERS = ("hasTrustDialogAccepted", "hasClaudeMdExternalIncludesApproved")


def fill_config_folder(stage: Stage, settings: Settings) -> None:
    real = settings.config_dir
    stage.write(f"{CONFIG}/settings.json", json.dumps(_user_settings(settings)))
    stage.write(f"{CONFIG}/.claude.json", json.dumps(_state(settings)))
    for name in _LINKED:
        stage.link(f"{CONFIG}/{name}", f"{real}/{name}")
    for pattern in _MEMORIES:
        for route in glob.glob(pattern, root_dir=real):
            stage.copy(f"{CONFIG}/{route}", f"{real}/{route}")
    # Claude Code tidies these as it starts, so it gets a copy.
    stage.copy(f"{CONFIG}/plugins", f"{real}/plugins", without=(".git", "node_modules"), keep_links=True)
    for route in ("plugins/known_marketplaces.json", "plugins/installed_plugins.json"):
        if index := read_config(stage.project, f"{real}/{route}"):
            moved = _relocated(dict(index.values), f"{real}/plugins", stage.path(f"{CONFIG}/plugins"))
            stage.write(f"{CONFIG}/{route}", json.dumps(moved))


def relocated_excludes(stage: Stage, settings: Settings) -> list[str]:
    """An absolute pattern for the user's own files must also match them in their new place."""
    patterns = (found.value for found in settings.strings("claudeMdExcludes"))
    own = (pattern for pattern in patterns if paths.is_inside(pattern, settings.config_dir))
    return [_relocated(pattern, settings.config_dir, stage.path(CONFIG)) for pattern in own]


def _user_settings(settings: Settings) -> dict[str, Any]:
    data = next((layer.data for layer in settings.layers if layer.scope is Scope.USER), {})
    kept = {key: value for key, value in data.items() if key in keys.CONTEXT}
    kept["env"] = {name: value for name, value in kept.get("env", {}).items() if name in keys.CONTEXT_VARIABLES}
    kept["permissions"] = {"deny": kept.get("permissions", {}).get("deny", [])}
    return kept


def _state(settings: Settings) -> dict[str, Any]:
    projects = settings.state.values.get("projects")
    folders = projects if isinstance(projects, dict) else {}
    answers = {folder: {key: True for key in _ANSWERS if settings.records(key, folder)} for folder in folders}
    return {"projects": answers, "skillUsage": settings.skill_usage}


def _relocated(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {key: _relocated(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [_relocated(item, old, new) for item in value]
    return new + value[len(old) :] if isinstance(value, str) and paths.is_inside(value, old) else value
