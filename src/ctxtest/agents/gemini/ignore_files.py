"""The files that Gemini CLI refuses to read. Only ignore files in and below the start folder count."""

from collections.abc import Callable

from ctxtest.agents.gemini.boundary import marked_folder
from ctxtest.agents.gemini.parts import locate
from ctxtest.agents.gemini.settings import Settings
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.formats.gitignore import gitignore_matcher

_FILTERING = ("context", "fileFiltering")
_LONGEST_PATTERN = 1000


def is_ignored(project: Project, settings: Settings, path: str) -> bool:
    cwd, layers = settings.workspace[0], settings.layers
    if not paths.is_inside(path, cwd):
        return False
    sources: list[tuple[str, str]] = []
    in_git = marked_folder(project, cwd, (".git",)) and not layers.switched_off(*_FILTERING, "respectGitIgnore")
    if in_git:
        sources.append((paths.join(cwd, ".git/info/exclude"), ""))
        for folder in reversed(paths.upwards(paths.parent(path), cwd)):
            sources.append((paths.join(folder, ".gitignore"), "" if folder == cwd else paths.relative(folder, cwd)))
    if not layers.switched_off(*_FILTERING, "respectGeminiIgnore"):
        sources.append((paths.join(cwd, ".geminiignore"), ""))
    sources += ((locate(cwd, name), "") for name, _ in layers.gathered(*_FILTERING, "customIgnoreFilePaths"))
    return _matcher(project, tuple(source for source in sources if project.tree.is_file(source[0])))(
        paths.relative(path, cwd)
    )


@cached
def _matcher(project: Project, sources: tuple[tuple[str, str], ...]) -> Callable[[str], bool]:
    patterns = [_rebased(pattern, base) for path, base in sources for pattern in _patterns(project, path)]
    return gitignore_matcher([".git", *patterns], ignore_case=True)


def _patterns(project: Project, path: str) -> list[str]:
    try:
        lines = (line.lstrip() for line in project.tree.read(path).decode("utf-8-sig", errors="replace").splitlines())
    except Unreadable:
        return []
    return [line for line in lines if 0 < len(line) <= _LONGEST_PATTERN and not line.startswith("#")]


def _rebased(pattern: str, base: str) -> str:
    """Unlike Git, it anchors `name/` in a nested file to that file's folder."""
    if not base:
        return pattern
    negation, pattern = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    return f"{negation}/{base}/{pattern.removeprefix('/') if '/' in pattern else '**/' + pattern}"
