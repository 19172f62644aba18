"""The user's extensions. Each may bring instruction files, skills, hooks and MCP servers."""

import re
from typing import NamedTuple

from ctxtest.agents.gemini.settings import DEFAULT_NAME, Settings, as_strings, literal_path, read_config
from ctxtest.agents.kit.nodes import combine, unreadable_config
from ctxtest.agents.kit.settings import consulted, hooks_and_servers
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.formats.json_file import JsonFile
from ctxtest.graph import Cause, Gap, Graph, Place, Reason, Scope

MANIFEST = "gemini-extension.json"
ENABLEMENT = "extension-enablement.json"
INSTALLATION = ".gemini-extension-install.json"


class Extension(NamedTuple):
    """One installed extension."""

    name: str
    folder: str
    context_files: tuple[str, ...]
    barred: Reason | None
    """Why it does not load, if it does not."""
    graph: Graph
    """Its manifest as a config, with its hooks and MCP servers."""
    is_from_git: bool
    scope: Scope = Scope.USER


def load_extensions(project: Project, settings: Settings) -> tuple[list[Extension], Graph]:
    """Return all installed extensions, and the configs, runtimes and gaps that they add."""
    root = paths.join(settings.user_folder, "extensions")
    try:
        folders = [paths.join(root, name) for name in project.tree.listing(root)]
    except Unreadable as error:
        return [], unreadable_config(project, root, error)
    rules = read_config(project, paths.join(root, ENABLEMENT))
    extensions = []
    for folder in filter(project.tree.is_folder, folders):
        extension = read_extension(project, folder)
        barred = extension.barred or _blocked(extension, settings)
        barred = barred or _disabled(project, rules, extension.name, settings.cwd)
        extensions.append(extension._replace(barred=barred))
    parts = [each.graph for each in extensions if each.graph.gaps or not each.barred]
    if extensions and settings.layers.strings("security", "allowedExtensions"):
        why = "security.allowedExtensions is set, so Gemini CLI may drop some extensions."
        reason = Reason(Cause.UNREADABLE, why, "Check with `gemini extensions list`.", Place(root))
        parts.append(Graph(gaps=(Gap(reason, instructions=True, skills=True, removes=True),)))
    return extensions, combine(parts)


@cached
def read_extension(project: Project, folder: str) -> Extension:
    """Return the extension in a folder, or in the one that it is linked to."""
    installation = read_config(project, paths.join(folder, INSTALLATION))
    source = installation.get("source")
    if installation.get("type") == "link" and isinstance(source, str):
        folder = literal_path(project, folder, source)
    manifest = read_config(project, paths.join(folder, MANIFEST))
    name = manifest.get("name")
    barred = None
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z0-9-]+", name) and manifest.get("version")):
        why = f"Gemini CLI skips the extension {project.display_path(folder)}: it has no valid {MANIFEST}."
        fix = "Give that file a version, and a name of letters, digits and dashes."
        name = ""
        barred = Reason(Cause.INVALID, why, fix, Place(manifest.path))
    names = context_names(manifest) if manifest.get("contextFileName") else [DEFAULT_NAME]
    files = (literal_path(project, folder, each) for each in names)
    context = tuple(path for path in files if paths.is_inside(path, folder) and project.tree.is_present(path))
    hooks = read_config(project, f"{folder}/hooks/hooks.json")
    graph = consulted(project, manifest)._replace(runtimes=hooks_and_servers(manifest) + hooks_and_servers(hooks))
    return Extension(name, folder, context, barred, graph, installation.get("type") in ("git", "github-release"))


def context_names(manifest: JsonFile) -> list[str]:
    """Return the relative paths that `contextFileName` states, with the variables for a slash expanded."""
    names = as_strings(manifest.get("contextFileName") or []) or ()
    return [name.replace("${/}", "/").replace("${pathSeparator}", "/") for name in names]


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
    """Return why an extension is disabled in `cwd`, or None.

    The last rule that fits decides. A leading `!` disables, and a trailing `*` covers the folders below.
    """
    here = paths.join(cwd, "")
    for rule in reversed(as_strings(file.get(name, "overrides")) or ()):
        folder = rule.removeprefix("!")
        fits = here == folder or (folder.endswith("*") and here.startswith(folder[:-1]))
        if not fits:
            continue
        if not rule.startswith("!"):
            return None
        why = f"{project.display_path(file.path)} disables the extension {name}."
        return Reason(Cause.EXCLUDED, why, f"Run `gemini extensions enable {name}`.", file.place(name))
    return None
