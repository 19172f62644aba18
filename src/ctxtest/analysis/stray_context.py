"""Context that loads though nobody meant it: a backup, a dependency's skill, a `._` file of macOS."""

import re

from ctxtest.agents import AGENTS
from ctxtest.discovery.authored import authored_text
from ctxtest.discovery.folders import DEPENDENCY_FOLDERS
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.graph import Place, Problem, SharedCause

_DATE = r"(?:[-_.]?\d[\d_.T-]*)?"
_MARKS = ("bak", "backup", "old", "orig", "disabled", "archiv", "trash", "copy", "conflict", "~", " ", "(", "_")
"""Each name that the patterns below match has one of these. Few names do, and the patterns are costly to compile."""
_SURE_BACKUP = (
    rf"(?i)(?:[-_.]bak|\.(?:backup|old|orig|disabled)){_DATE}$|~$"
    r"|\.sync-conflict-\d|conflicted copy|_(?:BACKUP|BASE|LOCAL|REMOTE)_\d+$"
)
"""The names that people, editors, sync tools and `git mergetool` give to a copy, and to nothing else."""
_POSSIBLE_BACKUP = (
    rf"(?i)(?:[-_.](?:backup|old|orig|copy){_DATE}|(?: -)? copy(?: \d+)?| \d+| ?\(\d+\))$"
    r"|^(?:copy of |(?:old|backup)[-_])"
)
"""A skill `db-backup` may well make backups. Such a name counts only beside an original that it resembles."""
_FILE_MANAGERS_COPY = r"(?i) copy\b|\bcopy of |\(\d+\)"
_SURE_ARCHIVE = rf"(?i)[._]+(?:archives?|backups?|bak|old|trash){_DATE}|[._]*(?:archived|disabled)"
_POSSIBLE_ARCHIVE = rf"(?i)(?:archives?|backups?|bak|old|trash){_DATE}"
_NAME_LINE = r"(?m)^name:.*\S"

_SKILL_FOLDERS = {f"/{folder}/" for agent in AGENTS.values() for folder in agent.skill_folders}
_OWN_FOLDERS = {f"/{folder}/" for agent in AGENTS.values() for folder in (*agent.own_folders, *agent.own_names)}
_MOVE_IT = "Delete it, or move it out of the folders that agents search."


def is_apple_double(path: str) -> bool:
    """Return whether `path` is named like the file in which macOS keeps another file's attributes."""
    return paths.name_of(path).startswith("._")


@cached
def stray_problem(project: Project, path: str) -> Problem | None:
    """Return the problem of a file that an agent found by searching, if nobody can have meant it to load."""
    if is_apple_double(path):
        what = "a file in which macOS keeps attributes"
        fix = "Delete it, as dot_clean does, and have Git ignore ._* files."
        message = "Agents take the ._ files here for context. They hold only the file attributes of macOS."
        return _problem(path, what, fix, SharedCause(Place(paths.parent(path)), message, fix))
    for folder in _searched_folders(project, path):
        what_folder = _stray_folder(project, folder, path)
        if what_folder:
            shown = project.display_path(folder)
            message = f"{shown} is {what_folder}, and agents take the files in it for context."
            fix = f"Delete {shown}, or move it out of the folders that agents search."
            return _problem(path, f"part of {shown}, {what_folder}", fix, SharedCause(Place(folder), message, fix))
    return _problem(path, "a backup", _MOVE_IT) if _is_backup(project, path) else None


def _is_backup(project: Project, path: str) -> bool:
    """Return whether the file's own name marks it as a copy. The mark may stand before any of its extensions."""
    name = paths.name_of(path)
    if not _has_a_mark(name):
        return False
    for dot in re.finditer(r"\.", name):
        stem, extensions = name[: dot.start()], name[dot.start() :]
        original = paths.join(paths.parent(path), re.sub(_POSSIBLE_BACKUP, "", stem) + extensions)
        if re.search(_SURE_BACKUP, stem) or _resembles(project, path, original):
            return True
    return False


def _has_a_mark(name: str) -> bool:
    return any(mark in name.lower() for mark in _MARKS)


def _problem(path: str, what: str, fix: str, shared: SharedCause | None = None) -> Problem:
    message = f"This is {what}, and it is taken for context."
    return Problem(Code.STRAY_CONTEXT, Place(path), message, fix, shared=shared)


def _searched_folders(project: Project, path: str) -> list[str]:
    """Return the folders between an agent's own folder and `path`, outermost first.

    Outside the project only skills folders count: an agent keeps its installed plugins in folders of any name.
    """
    if paths.is_inside(path, project.root):
        start, tops = len(project.root), _SKILL_FOLDERS | _OWN_FOLDERS
    else:
        start, tops = 0, _SKILL_FOLDERS
    ends = [path.rindex(top, start) + len(top) - 1 for top in tops if top in path[start:]]
    if not ends:
        return []
    return paths.upwards(paths.parent(path), path[: max(ends)])[-2::-1]


def _stray_folder(project: Project, folder: str, path: str) -> str | None:
    """Return a few words on what `folder` is, if the file at `path` inside it is not meant to load."""
    name, above = paths.name_of(folder), paths.parent(folder)
    inside = paths.relative(path, folder)
    if name in DEPENDENCY_FOLDERS:
        return "a folder of installed dependencies"
    if name == "__MACOSX":
        return "a leftover of a zip file"
    if not _has_a_mark(name):
        return None
    original = paths.join(paths.join(above, re.sub(_POSSIBLE_BACKUP, "", name)), inside)
    if re.search(_SURE_BACKUP, name) or _resembles(project, path, original):
        return "a backup"
    if re.fullmatch(_SURE_ARCHIVE, name):
        return "a folder of retired files"
    if re.fullmatch(_POSSIBLE_ARCHIVE, name) and _resembles(project, path, paths.join(above, inside)):
        return "a folder of backups"
    return None


def _resembles(project: Project, path: str, original: str) -> bool:
    """Return whether `path` is a copy of the file `original`, by its name, the name it declares or its lines."""
    if original == path or not project.tree.is_file(original):
        return False
    if project.tree.resolve(original) == project.tree.resolve(path):
        return False
    text, original_text = authored_text(project, path).text, authored_text(project, original).text
    if re.search(_FILE_MANAGERS_COPY, path.removeprefix(paths.parent(paths.parent(original)))):
        return True
    name, original_name = re.search(_NAME_LINE, text), re.search(_NAME_LINE, original_text)
    if name and original_name:
        return name[0] == original_name[0]
    lines = set(text.splitlines()) - {"", "---"}
    shared_lines = lines.intersection(original_text.splitlines())
    return 2 * len(shared_lines) > len(lines)
