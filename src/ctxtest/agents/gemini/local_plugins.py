"""The extensions that the project itself holds, read as if Gemini CLI had installed them."""

from collections.abc import Iterator, Sequence

from ctxtest.agents.gemini import AGENT
from ctxtest.agents.gemini.extensions import MANIFEST, Extension, context_names, read_extension
from ctxtest.agents.gemini.settings import literal_path, read_config
from ctxtest.agents.kit.plugins import LocalPlugin, Offer, missing_part
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.graph import Place, Problem, Scope


def offered(project: Project, folder: str) -> Offer:
    """Return the folder as an extension, if it is one. Gemini CLI has no marketplaces."""
    if not project.tree.is_file(paths.join(folder, MANIFEST)):
        return Offer()
    return Offer((LocalPlugin(folder, read_extension(project, folder).name or paths.name_of(folder)),))


def install(project: Project, wanted: Sequence[LocalPlugin]) -> tuple[list[Extension], tuple[Problem, ...]]:
    """Return those of the wanted folders that are extensions, and the faults of their manifests."""
    folders = dict.fromkeys(plugin.folder for each in wanted for plugin in offered(project, each.folder).plugins)
    extensions = [read_extension(project, folder)._replace(scope=Scope.PROJECT) for folder in folders]
    return extensions, tuple(problem for each in extensions for problem in _problems(project, each))


def _problems(project: Project, extension: Extension) -> Iterator[Problem]:
    manifest = read_config(project, paths.join(extension.folder, MANIFEST))
    if manifest.unreadable:  # The extension's own graph has the gap.
        return
    if extension.barred:
        place = Place(manifest.path, manifest.fault_line)
        fix = "Make it strict JSON." if manifest.fault else extension.barred.fix
        yield Problem(Code.SKIPPED_SKILL, place, extension.barred.why, fix or "")
        return
    place = manifest.place("contextFileName")
    for name in context_names(manifest):
        path = literal_path(project, extension.folder, name)
        if not paths.is_inside(path, extension.folder):
            message = f"Gemini CLI ignores `{name}` in `contextFileName`, because it is outside the extension."
            yield Problem(Code.IGNORED_SETTING, place, message, "Move the file into the extension.", subject=name)
        elif path not in extension.context_files:
            yield missing_part(project, AGENT.title, "contextFileName", path, place)
