"""The stand-in for the user's home: instructions, skills and the settings that choose them, and nothing that runs."""

import json
import os
from collections.abc import Collection
from typing import Any

from ctxtest.agents.gemini.boundary import files_in, marked_folder
from ctxtest.agents.gemini.documents import read_document
from ctxtest.agents.gemini.environment import expand
from ctxtest.agents.gemini.extensions import ENABLEMENT, INSTALLATION, MANIFEST, git_block, load_extensions
from ctxtest.agents.gemini.json_file import read_json
from ctxtest.agents.gemini.memory import memory_files, memory_folder
from ctxtest.agents.gemini.settings import PROJECT_FILE, Layers, Settings, included_folder
from ctxtest.agents.gemini.skills import ROOTS
from ctxtest.files import paths
from ctxtest.graph import Kind, Place, Scope, State
from ctxtest.runs.agents.recipe import Stage

HOME = "home"
CONTEXT_KEYS = ("context", "skills")
_FOLDER = f"{HOME}/.gemini"
_SLUG = "project"
_PROSE = (".md", ".mdx", ".markdown", ".txt")
_FIXED = {
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "hooksConfig": {"enabled": False},
}

Routes = dict[str, str]
"""From a folder of the user's to its place in the stage."""


def fill_home(stage: Stage, settings: Settings) -> None:
    project = stage.project
    blocks_git = git_block(settings) is not None
    security = {"security": {"auth": {"selectedType": "gemini-api-key"}, "blockGitExtensions": blocks_git}}
    stage.write(f"{_FOLDER}/settings.json", json.dumps(_user_settings(stage, settings) | security | _FIXED))
    for root in ROOTS:
        stage.link(f"{HOME}/{root}", paths.join(settings.home, root))
    if marked := marked_folder(project, settings.user_folder, settings.markers):  # It widens what may be imported.
        holder = _FOLDER if marked == settings.user_folder else HOME
        os.makedirs(stage.path(f"{holder}/{settings.markers[0]}"), exist_ok=True)
    routes = {settings.home: HOME}
    files = [*files_in(project, settings.user_folder, settings.names), *memory_files(project, settings)]
    files += _stage_extensions(stage, settings, routes)
    if memory := memory_folder(project, settings):
        routes[memory] = f"{_FOLDER}/tmp/{_SLUG}/memory"
        stage.write(f"{_FOLDER}/projects.json", json.dumps({"projects": {stage.cwd: _SLUG}}))
    sent = [node for node in stage.graph.nodes if node.state is State.SENT and node.scope is Scope.USER]
    imports = dict.fromkeys(node.path for node in sent if node.kind is Kind.IMPORT)
    importers = {node.imported_by.path for node in sent if node.imported_by}
    for path in dict.fromkeys([*imports, *files]):
        if (route := _route(stage, routes, path)) and not os.path.lexists(stage.path(route)):
            moved_text = _with_moved_imports(stage, routes, path, imports) if path in importers else None
            if moved_text is not None:
                stage.copy(route, path)  # This records where it came from.
                stage.write(route, moved_text)
            elif path in imports:
                stage.copy(route, path)  # An import's real path must lie in the stage.
            else:
                stage.link(route, path)  # A link keeps a file's identity, by which repeats are dropped.


def _with_moved_imports(stage: Stage, routes: Routes, path: str, imports: Collection[str]) -> str | None:
    """Return a file's text with its absolute imports pointed at their copies, or None if it has no such import.

    Gemini CLI imports nothing from outside the stage into a file that lies in it.
    """
    document = read_document(stage.project, path)
    parts, position = [], 0
    for each in document.imports:
        if each.path not in imports or each.obstacle or not paths.is_absolute(each.mention.word):
            continue
        if each.path and (route := _route(stage, routes, each.path)):
            parts += [document.text[position : each.mention.start], f"@{stage.path(route)}"]
            position = each.mention.end
    return "".join([*parts, document.text[position:]]) if parts else None


def _user_settings(stage: Stage, settings: Settings) -> dict[str, Any]:
    file = read_json(stage.project, paths.join(settings.home, PROJECT_FILE))
    kept = {key: _expanded(file.get(key), settings.layers) for key in CONTEXT_KEYS if isinstance(file.get(key), dict)}
    # In the stage, `~` is another folder.
    entries = (entry for entry, _ in settings.layers.gathered("context", "includeDirectories"))
    folders = [included_folder(stage.cwd, settings.home, entry) for entry in entries]
    return kept | {"context": kept.get("context", {}) | {"includeDirectories": folders}}


def _expanded(value: Any, layers: Layers) -> Any:
    if isinstance(value, dict):
        return {key: _expanded(item, layers) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, layers) for item in value]
    return expand(value, layers.env) if isinstance(value, str) else value


def _stage_extensions(stage: Stage, settings: Settings, routes: Routes) -> list[str]:
    """Returns their instruction files."""
    stage.copy(f"{_FOLDER}/extensions/{ENABLEMENT}", f"{settings.user_folder}/extensions/{ENABLEMENT}")
    extensions = sorted(load_extensions(stage.project, settings)[0], key=lambda each: f"{each.folder}/")
    for index, extension in enumerate(extensions):
        route = routes[extension.folder] = f"{_FOLDER}/extensions/{index:04}"  # Their files are sorted by path.
        manifest = read_json(stage.project, paths.join(extension.folder, MANIFEST))
        kept = {key: manifest.get(key) for key in ("name", "version", "contextFileName") if manifest.get(key)}
        stage.write(f"{route}/{MANIFEST}", json.dumps(kept))
        if extension.is_from_git:  # Gemini CLI drops it unless the source is a URL. This one leads nowhere.
            stage.write(f"{route}/{INSTALLATION}", json.dumps({"type": "git", "source": "file:///none"}))
        stage.link(f"{route}/skills", f"{extension.folder}/skills")
    return [path for extension in extensions for path in extension.context_files]


def _route(stage: Stage, routes: Routes, path: str) -> str | None:
    folder = max((folder for folder in routes if paths.is_inside(path, folder)), key=len, default=None)
    if folder is None:
        return None
    relative = paths.relative(path, folder)
    if not path.lower().endswith(_PROSE) or "agents" in relative.lower().split("/"):
        raise stage.refusal(Place(path), "it loads as instructions, but Gemini CLI could also obey it as config")
    return f"{routes[folder]}/{relative}"
