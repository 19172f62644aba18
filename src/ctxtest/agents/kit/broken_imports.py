"""Our guess at what an author meant by an `@word` that names no file. It is the same for every agent."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.graph import Place, Problem
from ctxtest.wording import shorten

_PROSE_EXTENSIONS = (".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst", ".adoc")
_DATA_EXTENSIONS = (".json", ".yaml", ".yml", ".toml")
_PLACEHOLDER = r"(?i)(?:\./)?(?:file(?:[-_]?(?:name|path))?|foo|(?:your|some)[-_][\w-]++)\.\w++"
_MAX_REPORTED = 50
_MAX_SHOWN_LENGTH = 200


class MissingImport(NamedTuple):
    """An `@word` that the agent takes for an import, and for which it finds no file."""

    written: str
    """The word after the `@`."""
    folder: str
    """Where the agent resolves it from."""
    place: Place


def guess_paths(rest_of_line: str) -> Iterator[str]:
    """Yield the paths that an author may have meant after an `@`.

    These are the first word without its punctuation or anchor, and then all up to an extension, spaces included.
    """
    rest = rest_of_line.replace("\\_", "_").replace("\\ ", " ").replace("\\", "/").lstrip("\"'")
    word = re.match(r"[\w./~-]*\w(?![\w/-])", rest)
    if word:
        yield word[0]
    for extension in islice(re.finditer(r"\.[A-Za-z]\w*+(?![/-]|\.\w)", rest), 2):
        yield rest[: extension.end()]


def broken_imports(project: Project, missing: Iterable[MissingImport]) -> tuple[Problem, ...]:
    """Return a problem for each of one file's missing imports that looks like a path."""
    by_target: dict[str, MissingImport] = {}
    for each in missing:
        each = each._replace(written=each.written.rstrip(".,:;!?"))
        if each.written.endswith(")") and "(" not in each.written:
            each = each._replace(written=each.written.rstrip(".,:;!?)"))
        if not looks_like_a_file(project, each):
            continue
        target = project.machine.path_from(each.written, each.folder)
        if not project.tree.exists(target):
            by_target.setdefault(target, each)
    problems = [_problem(project, target, each) for target, each in islice(by_target.items(), _MAX_REPORTED)]
    rest = list(by_target.values())[_MAX_REPORTED:]
    if rest:
        message = f"From this line on, {len(rest):,} more imports name files that do not exist."
        problems.append(Problem(Code.BROKEN_IMPORT, rest[0].place, message, "Correct or remove them."))
    return tuple(problems)


def looks_like_a_file(project: Project, missing: MissingImport) -> bool:
    """Return False for a handle, a package (`@scope/name.js`), an alias (`@/lib/db.ts`) and a placeholder."""
    written = missing.written
    if not re.fullmatch(r"[\w ./~()+-]{1,1000}", written) or "..." in written or "path/to/" in written:
        return False
    if re.fullmatch(_PLACEHOLDER, written):
        return False
    extension = posixpath.splitext(written)[1].lower()
    first, slash, _ = written.partition("/")
    if extension in _PROSE_EXTENSIONS or first in (".", ".."):
        return True
    if not extension or first in ("", "~"):
        return False
    if project.tree.is_file(paths.join(project.root, written)):
        return True
    if slash:
        return project.tree.is_folder(paths.join(missing.folder, first))
    return extension in _DATA_EXTENSIONS


def _problem(project: Project, target: str, missing: MissingImport) -> Problem:
    shown = shorten(project.display_path(target), _MAX_SHOWN_LENGTH)
    if project.origin.inventory.is_ignored(target):
        message = f"Git ignores {shown}, so this import loads it only where someone has that file."
        fix = "Nothing, if the file is personal."
        return Problem(Code.BROKEN_IMPORT, missing.place, message, fix, harmless=True, subject=shown)
    # A shared file may name one in each person's home, which most machines are meant to lack.
    is_personal = missing.written.startswith("~/") and not _is_users_own(project, missing.place.path)
    message = f"The import of {shown} loads nothing, because there is no such file."
    return Problem(Code.BROKEN_IMPORT, missing.place, message, _fix(project, missing), is_personal, subject=shown)


def _is_users_own(project: Project, path: str) -> bool:
    return paths.is_inside(path, project.machine.home) and not paths.is_inside(path, project.root)


def _fix(project: Project, missing: MissingImport) -> str:
    if paths.is_inside(missing.folder, project.root):
        for above in paths.upwards(missing.folder, project.root):
            meant = paths.normalize(paths.join(above, missing.written.lstrip("/")))
            if project.tree.is_file(meant):
                written = paths.relative(meant, missing.folder).replace(" ", "\\ ")
                return f"Write `@{written}`: an import starts from the importing file's folder."
    return "Correct the path or create the file. If it is not meant as an import, put it in backticks."
