"""Turns a contract's `cwd` into start folders."""

import re
from collections.abc import Callable, Sequence

from ctxtest.contract.locating import is_left_out
from ctxtest.contract.model import Contract, FolderPattern
from ctxtest.discovery.folders import at_or_below
from ctxtest.files import paths
from ctxtest.files.site import Site
from ctxtest.formats.braces import expand_braces
from ctxtest.wording import closest, shorten

_GLOB = re.compile(r"[*?\[(]")


def expand_cwd(site: Site, contract: Contract, pattern: FolderPattern, swept: Callable[[], Sequence[str]]) -> list[str]:
    """`swept` gives the sorted folders of the whole project that hold context."""
    if pattern.text == "**":
        return at_or_below(swept(), contract.folder)
    found: list[str] = []
    is_a_name = site.tree.is_folder(paths.join(site.root, pattern.text))
    for spelling in [pattern.text] if is_a_name else expand_braces(pattern.text):
        whole = paths.normalize(
            paths.join(site.root, spelling if paths.is_inside(spelling, site.root) else spelling.lstrip("/"))
        )
        if site.tree.is_folder(whole):
            found.append(site.tree.resolve(whole))
        elif _GLOB.search(spelling) and paths.is_inside(whole, site.root):
            matched = _glob(site, paths.relative(whole, site.root), swept)
            found += (folder for folder in matched if not is_left_out(site, contract, folder, is_folder=True))
    return [folder for folder in found if paths.is_inside(folder, site.root)]


def searched_top(site: Site, contract: Contract, pattern: FolderPattern) -> str | None:
    """Return the folder below which a glob looks for start folders, or None if the pattern only names folders."""
    if pattern.text == "**":
        return contract.folder
    if not _GLOB.search(pattern.text) or site.tree.is_folder(paths.join(site.root, pattern.text)):
        return None
    stem = re.split(r"[*?\[({]", pattern.text)[0].rpartition("/")[0]
    return paths.normalize(paths.join(site.root, stem if paths.is_inside(stem, site.root) else stem.lstrip("/")))


def _glob(site: Site, glob: str, swept: Callable[[], Sequence[str]]) -> list[str]:
    from ctxtest.formats.shell_globs import shell_matcher

    stem = paths.normalize(paths.join(site.root, _GLOB.split(glob)[0].rpartition("/")[0]))
    # `services/*` takes folders with no context too: they are the ones that an assertion is there to catch.
    # `services/**` would take every source folder, so it keeps to those where the context changes.
    is_open_ended = glob.endswith("/**")
    candidates = at_or_below(swept(), stem)  # For a guard, these include folders that Git ignores.
    if not is_open_ended:
        candidates = sorted({*candidates, *at_or_below(site.inventory.folders, stem)})
    tests = [shell_matcher(glob), *([shell_matcher(glob.removesuffix("/**"))] if is_open_ended else [])]
    wants_hidden = glob.startswith(".") or "/." in glob
    return [
        folder
        for folder in candidates
        if folder != site.root
        and site.tree.is_folder(folder)
        and (wants_hidden or "/." not in folder[len(stem) :])
        and any(test(paths.relative(folder, site.root)) for test in tests)
    ]


def no_match_message(site: Site, contract: Contract, pattern: FolderPattern) -> str:
    if contract.ignore and expand_cwd(site, contract._replace(ignore=()), pattern, lambda: site.inventory.folders):
        problem = "matches only folders that are not swept or that ignore leaves out"
        return f"cwd {shorten(pattern.text)!r} {problem}. Name them one by one."
    beside = paths.normalize(paths.join(contract.folder, _GLOB.split(pattern.text)[0]))
    if contract.folder != site.root and paths.is_inside(beside, site.root) and site.tree.is_folder(beside):
        similar: str | None = site.show(paths.normalize(paths.join(contract.folder, pattern.text)))
    else:
        similar = closest(pattern.text, map(site.show, site.inventory.folders[:2000]))
    advice = f"Did you mean {similar}?" if similar else "Correct or remove it."
    return f"cwd {shorten(pattern.text)!r} matches no folder. Paths are relative to the root. {advice}"
