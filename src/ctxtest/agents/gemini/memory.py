"""The private notes that Gemini CLI keeps for each start folder."""

import re

from ctxtest.agents.gemini.boundary import files_in
from ctxtest.agents.gemini.json_file import read_json
from ctxtest.agents.gemini.settings import Settings
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable


def memory_files(project: Project, settings: Settings) -> tuple[str, ...]:
    folder = memory_folder(project, settings)
    if folder is None:
        return ()
    index = paths.join(folder, "MEMORY.md")
    return (index,) if project.tree.exists(index) else files_in(project, folder, settings.names)


def memory_folder(project: Project, settings: Settings) -> str | None:
    cwd, store = settings.workspace[0], paths.join(settings.user_folder, "tmp")
    if not project.tree.is_folder(store):
        return None
    registered = read_json(project, paths.join(settings.user_folder, "projects.json")).get("projects") or {}
    slugs = registered if isinstance(registered, dict) else {}
    if isinstance(slug := slugs.get(cwd), str) and _owner(project, f"{store}/{slug}") in (cwd, None):
        return f"{store}/{slug}/memory"
    for name in project.inventory.listing(store):
        if _owner(project, f"{store}/{name}") == cwd:
            return f"{store}/{name}/memory"
    slug = re.sub(r"[^a-z0-9]+", "-", paths.name_of(cwd).lower()).strip("-") or "project"
    return None if slug in slugs.values() or _owner(project, f"{store}/{slug}") else f"{store}/{slug}/memory"


def _owner(project: Project, folder: str) -> str | None:
    try:
        return project.tree.read(f"{folder}/.project_root", 4096).decode(errors="replace").strip()
    except Unreadable:
        return None
