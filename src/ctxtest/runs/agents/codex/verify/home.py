"""Fills the temporary Codex home with the user's context, and with nothing that runs or signs in."""

import glob
import json
import os

from ctxtest.agents.codex.config import Config
from ctxtest.files import paths
from ctxtest.formats.toml_file import Table
from ctxtest.runs.agents.codex.verify.toml_values import inline
from ctxtest.runs.agents.recipe import Stage

HOME = "codex"
CONTEXT_KEYS = (
    "agents",
    "developer_instructions",
    "features",
    "instructions",
    "memories",
    "model",
    "model_context_window",
    "model_instructions_file",
    "plugins",
    "project_doc_fallback_filenames",
    "project_doc_max_bytes",
    "project_root_markers",
    "projects",
    "skills",
)
CONTEXT_FEATURES = ("memories", "multi_agent", "multi_agent_v2", "omit_skill_descriptions", "plugins")


def fill_home(stage: Stage, config: Config) -> None:
    values = _context_values(stage, config)
    stage.write(f"{HOME}/config.toml", "".join(f"{key} = {inline(value)}\n" for key, value in values.items()))
    for name in ("AGENTS.override.md", "AGENTS.md"):
        stage.link(f"{HOME}/{name}", f"{config.home}/{name}")
    for name in ("agents", "memories/memory_summary.md"):
        stage.copy(f"{HOME}/{name}", f"{config.home}/{name}")
    _bring_skills(stage, f"{config.home}/skills")
    for route in glob.glob("plugins/cache/*/*/*/", root_dir=config.home):
        _copy_plugin(stage, f"{HOME}/{route}", f"{config.home}/{route}")


def _context_values(stage: Stage, config: Config) -> Table:
    values = {key: _relocated(stage, config, key, value) for key, value in config.user.values.items()}
    if isinstance(features := values.get("features"), dict):
        values["features"] = {name: value for name, value in features.items() if name in CONTEXT_FEATURES}
    return {key: value for key, value in values.items() if key in CONTEXT_KEYS}


def _relocated(stage: Stage, config: Config, key: str, value: object) -> object:
    """A relative path starts at the real home, and one into a copied folder must name the copy."""
    if isinstance(value, dict):
        return {name: _relocated(stage, config, name, item) for name, item in value.items()}
    if isinstance(value, list):
        return [_relocated(stage, config, key, item) for item in value]
    if not isinstance(value, str) or key not in ("model_instructions_file", "config_file", "path"):
        return value
    path = config.user.path_from(stage.project, value)
    is_moved = any(paths.is_inside(path, f"{config.home}/{name}") for name in ("agents", "plugins", "skills/.system"))
    return stage.path(f"{HOME}/{paths.relative(path, config.home)}") if is_moved else path


def _bring_skills(stage: Stage, folder: str) -> None:
    """Codex writes `.system` itself, and ignores a SKILL.md that is a link."""
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        if name == "SKILL.md" and not os.path.islink(f"{folder}/{name}"):
            stage.copy(f"{HOME}/skills/{name}", f"{folder}/{name}")
        elif name != ".system":
            stage.link(f"{HOME}/skills/{name}", f"{folder}/{name}")


def _copy_plugin(stage: Stage, route: str, folder: str) -> None:
    """Its skills, and a manifest that names nothing else."""
    os.makedirs(stage.path(route), exist_ok=True)
    names = (f"{kind}/plugin.json" for kind in (".codex-plugin", ".claude-plugin", ".cursor-plugin"))
    name = next((name for name in names if os.path.isfile(folder + name)), None)
    if name is None or (manifest := _read_manifest(folder + name)) is None:
        return
    kept = {key: manifest[key] for key in ("name", "version", "skills") if key in manifest}
    written = kept.get("skills")
    for entry in ["skills", *(written if isinstance(written, list) else [written])]:
        if isinstance(entry, str) and (inner := paths.normalize(entry))[0] not in "./":
            stage.copy(route + inner, folder + inner)
    stage.write(route + name, json.dumps(kept))


def _read_manifest(path: str) -> Table | None:
    try:
        with open(path, encoding="utf-8") as file:
            manifest = json.load(file)
    except (ValueError, RecursionError):
        return None
    return manifest if isinstance(manifest, dict) else None
