"""The user's extensions. Each may bring instruction files, skills, hooks and MCP servers."""

import re
from typing import NamedTuple

from ctxtest.agents.gemini.json_file import JsonFile, read_json
from ctxtest.agents.gemini.parts import locate, unreadable_config
from ctxtest.agents.gemini.setting_problems import runtimes_in
from ctxtest.agents.gemini.settings import DEFAULT_NAME, Settings, as_strings
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Gap, Graph, Place, Reason

MANIFEST = "gemini-extension.json"
ENABLEMENT = "extension-enablement.json"
INSTALLATION = ".gemini-extension-install.json"


class Extension(NamedTuple):
    name: str
    folder: str
    context_files: tuple[str, ...]
    barred: Reason | None
    graph: Graph
    is_from_git: bool


def load_extensions(project: Project, settings: Settings) -> tuple[list[Extension], Graph]:
    root = paths.join(settings.user_folder, "extensions")
    try:
        found = [_extension(project, paths.join(root, name)) for name in project.tree.listing(root)]
    except Unreadable as error:
        return [], unreadable_config(project, root, error)
    rules = read_json(project, paths.join(root, ENABLEMENT))
    extensions = [
        each._replace(
            barred=each.barred
            or _blocked(each, settings)
            or _disabled(project, rules, each.name, settings.workspace[0])
        )
        for each in found
        if each
    ]
    parts = [each.graph for each in extensions if each.graph.gaps or not each.barred]
    if extensions and settings.layers.strings("security", "allowedExtensions"):
        why = "security.allowedExtensions is set, so Gemini CLI may drop some extensions."
        reason = Reason(Cause.UNREADABLE, why, "Check with `gemini extensions list`.", Place(root))
        parts.append(Graph(gaps=(Gap(reason, instructions=True, skills=True, removes=True),)))
    return extensions, combine(parts)


@cached
def _extension(project: Project, folder: str) -> Extension | None:
    if not project.tree.is_folder(folder):
        return None
    installation = read_json(project, paths.join(folder, INSTALLATION))
    if installation.get("type") == "link" and isinstance(source := installation.get("source"), str):
        folder = locate(folder, source)
    manifest = read_json(project, paths.join(folder, MANIFEST))
    name, barred = manifest.get("name"), None
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z0-9-]+", name) and manifest.get("version")):
        why = f"Gemini CLI skips the extension {project.display_path(folder)}: it has no valid {MANIFEST}."
        fix = "Give that file a version, and a name of letters, digits and dashes."
        name, barred = "", Reason(Cause.INVALID, why, fix, Place(manifest.path))
    files = (locate(folder, each) for each in as_strings(manifest.get("contextFileName") or DEFAULT_NAME) or ())
    context = tuple(path for path in files if paths.is_inside(path, folder) and project.tree.is_present(path))
    runtimes = runtimes_in(manifest) + runtimes_in(read_json(project, f"{folder}/hooks/hooks.json"))
    graph = manifest.graph._replace(refusal=None, runtimes=runtimes)
    return Extension(name, folder, context, barred, graph, installation.get("type") in ("git", "github-release"))


def git_block(settings: Settings) -> Place | None:
    """Return the setting that blocks extensions from Git, if one does. A list of allowed ones overrides it."""
    if settings.layers.strings("security", "allowedExtensions"):
        return None
    return settings.layers.switched_on("security", "blockGitExtensions")


def _blocked(extension: Extension, settings: Settings) -> Reason | None:
    """Return why an extension that was installed from Git does not load, if a setting blocks those."""
    place = git_block(settings)
    if place is None or not extension.is_from_git:
        return None
    why = f"security.blockGitExtensions keeps out the extension {extension.name}, which was installed from Git."
    return Reason(Cause.EXCLUDED, why, "Turn that setting off, or install the extension from a folder.", place)


def _disabled(project: Project, file: JsonFile, name: str, cwd: str) -> Reason | None:
    """The last rule that fits decides. A leading `!` disables, and a trailing `*` covers the folders below."""
    here = paths.join(cwd, "")
    for rule in reversed(as_strings(file.get(name, "overrides")) or ()):
        folder = rule.removeprefix("!")
        if here == folder or (folder.endswith("*") and here.startswith(folder[:-1])):
            why, fix = (
                f"{project.display_path(file.path)} disables the extension {name}.",
                f"Run `gemini extensions enable {name}`.",
            )
            return Reason(Cause.EXCLUDED, why, fix, file.place(name)) if rule.startswith("!") else None
    return None
