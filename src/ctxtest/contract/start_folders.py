"""Turns a contract's `cwd` into start folders."""

import re
from collections.abc import Callable, Sequence

from ctxtest.contract.entries import FolderPattern
from ctxtest.contract.model import Contract, is_left_out
from ctxtest.discovery.folders import at_or_below
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.formats.braces import expand_braces
from ctxtest.formats.shell_globs import shell_matcher
from ctxtest.wording import closest, shorten

_GLOB = re.compile(r"[*?\[(]")


def expand_cwd(
    project: Project, contract: Contract, pattern: FolderPattern, swept: Callable[[], Sequence[str]]
) -> list[str]:
    """Return the start folders that one entry of `cwd` matches.

    `swept` gives the sorted folders of the whole project that hold context. It is costly, so only globs call it.
    """
    if pattern.text == "**":
        return at_or_below(swept(), contract.folder)
    found: list[str] = []
    is_a_name = project.tree.is_folder(paths.join(project.root, pattern.text))
    spellings = [pattern.text] if is_a_name else expand_braces(pattern.text)
    for spelling in spellings:
        whole = _from_root(project, spelling)
        if project.tree.is_folder(whole):
            found.append(project.tree.resolve(whole))
        elif _GLOB.search(spelling) and paths.is_inside(whole, project.root):
            matched = _glob(project, paths.relative(whole, project.root), swept)
            found += (folder for folder in matched if not is_left_out(project, contract, folder, is_folder=True))
    return [folder for folder in found if paths.is_inside(folder, project.root)]


def _from_root(project: Project, written: str) -> str:
    """Return `written` as an absolute path. A leading `/` means the root, unless the path spells out the root."""
    if not paths.is_inside(written, project.root):
        written = written.lstrip("/")
    return paths.normalize(paths.join(project.root, written))


def searched_top(project: Project, contract: Contract, pattern: FolderPattern) -> str | None:
    """Return the folder below which a glob looks for start folders, or None if the pattern only names folders."""
    if pattern.text == "**":
        return contract.folder
    if not _GLOB.search(pattern.text) or project.tree.is_folder(paths.join(project.root, pattern.text)):
        return None
    stem = re.split(r"[*?\[({]", pattern.text)[0].rpartition("/")[0]
    return _from_root(project, stem)


def _glob(project: Project, glob: str, swept: Callable[[], Sequence[str]]) -> list[str]:
    """Return the folders that `glob` matches. Hidden ones match only where it names a dot."""
    stem = paths.normalize(paths.join(project.root, _GLOB.split(glob)[0].rpartition("/")[0]))
    # `services/*` takes folders with no context too: they are the ones that an assertion is there to catch.
    # `services/**` would take every source folder, so it keeps to those where the context changes.
    is_open_ended = glob.endswith("/**")
    candidates = at_or_below(swept(), stem)  # For a guard, these include folders that Git ignores.
    if not is_open_ended:
        candidates = sorted({*candidates, *at_or_below(project.inventory.folders, stem)})
    tests = [shell_matcher(glob)]
    if is_open_ended:
        tests.append(shell_matcher(glob.removesuffix("/**")))
    wants_hidden = glob.startswith(".") or "/." in glob
    return [
        folder
        for folder in candidates
        if folder != project.root
        and project.tree.is_folder(folder)
        and (wants_hidden or "/." not in folder[len(stem) :])
        and any(test(paths.relative(folder, project.root)) for test in tests)
    ]


def no_match_message(project: Project, contract: Contract, pattern: FolderPattern) -> str:
    """Return the error for a `cwd` that matches no folder, with the likely correction."""
    without_ignore = contract._replace(ignore=())
    if contract.ignore and expand_cwd(project, without_ignore, pattern, lambda: project.inventory.folders):
        problem = "matches only folders that are not swept or that ignore leaves out"
        return f"cwd {shorten(pattern.text)!r} {problem}. Name them one by one."
    beside = paths.normalize(paths.join(contract.folder, _GLOB.split(pattern.text)[0]))
    if contract.folder != project.root and paths.is_inside(beside, project.root) and project.tree.is_folder(beside):
        similar: str | None = project.display_path(paths.normalize(paths.join(contract.folder, pattern.text)))
    else:
        similar = closest(pattern.text, map(project.display_path, project.inventory.folders[:2000]))
    advice = f"Did you mean {similar}?" if similar else "Correct or remove it."
    return f"cwd {shorten(pattern.text)!r} matches no folder. Paths are relative to the root. {advice}"
