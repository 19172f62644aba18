"""What reading a file adds: the instruction files of the folders that lead down to it, unless the read is refused."""

from collections.abc import Callable, Iterator, Sequence

from ctxtest.agents.gemini.imports import boundary_of, with_imports
from ctxtest.agents.gemini.instructions import Loader, files_down_to, files_in
from ctxtest.agents.gemini.settings import DEFAULT_NAME, Markers, Settings, literal_path
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import as_conditional, combine, ignored
from ctxtest.agents.kit.repository import marked_folder
from ctxtest.agents.kit.walk import WalkRules, walk
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.formats.braces import MAX_PATTERN_LENGTH
from ctxtest.formats.gitignore import gitignore_matcher
from ctxtest.formats.text import UTF8_DROPPING_BOM, read_text
from ctxtest.graph import Cause, Graph, Kind, Node, Reason, Scope, State

_FILTERING = ("context", "fileFiltering")
_WALK = WalkRules(follows_links=False, skipped_names=(".git", ".venv", "node_modules"))


def after_reads(launch: Launch, loader: Loader) -> Graph:
    """Return what reading `launch.touching` adds, and the files that only a refused read would have added."""
    project, settings = launch.project, loader.settings
    parts: list[Graph] = []
    refused: dict[str, str] = {}
    for written in launch.touching:
        path = literal_path(project, launch.cwd, written)
        real = project.tree.resolve(path)
        workspaces = [folder for folder in settings.workspace if paths.is_inside(real, folder)]
        if not workspaces or not project.tree.is_file(real):
            continue
        top = boundary_of(project, max(workspaces, key=len), settings.markers)
        files = files_down_to(project, settings, top, paths.parent(real))
        if any(_is_ignored(project, settings, each) for each in {path, real}):
            refused |= dict.fromkeys(files, real)
        else:
            reason = Reason(Cause.TOUCHED, f"Reading {project.display_path(real)} loads it.")
            parts += [loader.load(file, Scope.NESTED, reason) for file in files]
    for file, path in refused.items():
        if not loader.has(file):
            shown = project.display_path(path)
            why = f"An ignore file covers {shown}, so Gemini CLI refuses to read it, and loads nothing for it."
            fix = "Take that file out of .gitignore or .geminiignore."
            parts.append(ignored(file, Kind.INSTRUCTION, Scope.NESTED, Reason(Cause.EXCLUDED, why, fix)))
    return combine(parts)


def needs_touch(project: Project, folder: str) -> Reason:
    """Return the reason for an instruction file that waits for a read in `folder`."""
    shown = project.display_path(folder)
    why = f"Gemini CLI loads it only once it works on a file in {shown}."
    return Reason(Cause.NEEDS_TOUCH, why, f"To have the text from the start, start Gemini CLI in {shown}.")


def within_reach(project: Project, loader: Loader, folders: Sequence[str]) -> Graph:
    """Return all that some read could add to what `loader` has.

    Ignored folders count too: they refuse a read, but writing there loads their files all the same.
    """
    settings = loader.settings
    candidates = list(folders)
    unlisted = list(settings.workspace[1:])
    if settings.names != (DEFAULT_NAME,):  # `folders` was chosen by the usual name alone.
        holding = _listed_folders_holding(project, settings.names)
        candidates += [folder for folder in holding if paths.is_inside(folder, settings.cwd)]
        unlisted += _ignored_folders(project, settings.cwd)
    parts = []
    for top in unlisted:
        found = walk(project, top, _WALK)
        parts.append(Graph(gaps=found.gaps(instructions=True)))
        for name in settings.names:
            ending = f"/{name}"
            candidates += [path.removesuffix(ending) for path in found.files + found.dangling if path.endswith(ending)]
    for folder in dict.fromkeys(candidates):
        files = (path for path in files_in(project, folder, settings.names) if not loader.has(path))
        parts += (_conditional(project, path, folder, settings.markers) for path in files)
    return combine(parts)


@cached
def _listed_folders_holding(project: Project, names: tuple[str, ...]) -> list[str]:
    return [folder for folder in project.inventory.folders if files_in(project, folder, names)]


def _ignored_folders(project: Project, cwd: str) -> Iterator[str]:
    """Yield the topmost folders in `cwd` that Git ignores, except those of installed packages."""
    for folder in project.inventory.ignored_folders:
        if paths.is_inside(cwd, folder):
            yield cwd
        elif paths.is_inside(folder, cwd) and paths.name_of(folder) not in _WALK.skipped_names:
            yield folder


@cached
def _conditional(project: Project, path: str, folder: str, markers: Markers) -> Graph:
    reason = needs_touch(project, folder)
    node = Node(path, Kind.INSTRUCTION, Scope.NESTED, State.SENT, reason)
    return as_conditional(with_imports(project, node, markers, False), reason)


def _is_ignored(project: Project, settings: Settings, path: str) -> bool:
    """Return whether Gemini CLI refuses to read a file. Only ignore files in and below the start folder count."""
    cwd, layers = settings.cwd, settings.layers
    if not paths.is_inside(path, cwd):
        return False
    sources: list[tuple[str, str]] = []
    if marked_folder(project, cwd) and not layers.switched_off(*_FILTERING, "respectGitIgnore"):
        sources.append((paths.join(cwd, ".git/info/exclude"), ""))
        for folder in reversed(paths.upwards(paths.parent(path), cwd)):
            base = "" if folder == cwd else paths.relative(folder, cwd)
            sources.append((paths.join(folder, ".gitignore"), base))
    if not layers.switched_off(*_FILTERING, "respectGeminiIgnore"):
        sources.append((paths.join(cwd, ".geminiignore"), ""))
    for written, _ in layers.gathered(*_FILTERING, "customIgnoreFilePaths"):
        sources.append((literal_path(project, cwd, written), ""))
    present = tuple((file, base) for file, base in sources if project.tree.is_file(file))
    return _matcher(project, present)(paths.relative(path, cwd))


@cached
def _matcher(project: Project, sources: tuple[tuple[str, str], ...]) -> Callable[[str], bool]:
    """Return one test for several ignore files, each given with the relative folder that it applies to."""
    patterns = [_rebased(pattern, base) for path, base in sources for pattern in _patterns(project, path)]
    return gitignore_matcher([".git", *patterns], ignore_case=True)


def _patterns(project: Project, path: str) -> list[str]:
    try:
        text = read_text(project, path, UTF8_DROPPING_BOM)
    except Unreadable:
        return []
    lines = (line.lstrip() for line in text.splitlines())
    return [line for line in lines if 0 < len(line) <= MAX_PATTERN_LENGTH and not line.startswith("#")]


def _rebased(pattern: str, base: str) -> str:
    """Return a nested file's pattern as seen from the start folder. Unlike Git, it anchors `name/` to `base`."""
    if not base:
        return pattern
    negation = "!" if pattern.startswith("!") else ""
    pattern = pattern.removeprefix("!")
    if "/" not in pattern:
        pattern = f"**/{pattern}"
    return f"{negation}/{base}/{pattern.removeprefix('/')}"
