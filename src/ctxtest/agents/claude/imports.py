"""What each `@path` in a file amounts to: an import, a real file that stays out, or a file that is missing."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.claude import reasons
from ctxtest.agents.claude.documents import read_document
from ctxtest.agents.claude.mentions import Mention, find_mentions
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.findings import Code
from ctxtest.graph import Place, Problem, Reason

_EXTENSIONS = """
    md txt text json yaml yml toml xml csv html htm css scss sass less js mjs cjs jsx ts tsx mts cts py pyi pyw rb erb
    rake go rs java kt kts scala c cpp cc cxx h hpp hxx cs swift sh bash zsh fish ps1 bat cmd env ini cfg conf config
    properties sql graphql gql proto vue svelte astro ejs hbs pug jade php pl pm lua r dart ex exs erl hrl clj cljs cljc
    edn hs lhs elm ml mli f f90 f95 for cmake make makefile gradle sbt rst adoc asciidoc org tex latex lock log diff
    patch
"""
_IMPORTED_EXTENSIONS = frozenset(["", *_EXTENSIONS.split()])
_PROSE_EXTENSIONS = ("md", "mdx", "mdc", "markdown", "txt", "rst", "adoc")
_DATA_EXTENSIONS = ("json", "yaml", "yml", "toml")
_OPENERS = {")": "(", "]": "[", "}": "{"}
_MAX_REPORTED = 50


class Import(NamedTuple):
    path: str
    line: int
    obstacle: Reason | None = None
    """Why the file stays out, though it exists."""


class Imports(NamedTuple):
    found: tuple[Import, ...]
    broken: tuple[Problem, ...]


class _Target(NamedTuple):
    spelling: str
    path: str
    obstacle: Reason | None = None
    is_missing: bool = False


@cached
def imports_of(project: Project, real: str) -> Imports:
    """Relative imports start from where the file really is, not from a link to it."""
    split, folder = read_document(project, real).split, paths.parent(real)
    mentions = find_mentions(split.body, split.body_line, lambda mention: bool(_target(project, folder, mention)))
    found: dict[tuple[str, bool], Import] = {}
    missing: dict[str, tuple[_Target, Place]] = {}
    for mention in mentions:
        target = _target(project, folder, mention._replace(line=0))
        if target and target.is_missing:
            missing.setdefault(target.path, (target, Place(real, mention.line)))
        elif target:
            found.setdefault((target.path, not target.obstacle), Import(target.path, mention.line, target.obstacle))
    return Imports(tuple(found.values()), tuple(_broken_imports(project, list(missing.values()))))


def can_be_imported(path: str) -> bool:
    return _extension(path) in _IMPORTED_EXTENSIONS


def _target(project: Project, folder: str, mention: Mention) -> _Target | None:
    spelling = _accepted(mention.word) if mention.is_live else None
    path = _locate(project, folder, spelling) if spelling else ""
    if spelling and project.tree.entry(path) in (Entry.FILE, Entry.SPECIAL, Entry.DENIED):
        return _Target(spelling, path, None if can_be_imported(path) else reasons.extension(_extension(path)))
    for guess in _guesses(mention.rest):
        if project.tree.is_file(meant := _locate(project, folder, guess)):
            obstacle = reasons.misspelled(guess) if can_be_imported(meant) else reasons.extension(_extension(meant))
            return _Target(guess, meant, obstacle)
    if spelling and not project.tree.exists(path) and _looks_like_a_file(project, folder, spelling):
        return _Target(spelling, path, is_missing=True)
    return None


def _accepted(word: str) -> str | None:
    """The path that Claude Code takes from the word after an `@`."""
    whole = word.partition("#")[0].replace("\\ ", " ")
    bare = _without_punctuation(whole)
    if bare != whole and not bare.lower().endswith(".md"):
        return None
    return bare if re.match(r"~/|/.|[A-Za-z0-9._-]", bare) else None


def _without_punctuation(word: str) -> str:
    """A closing bracket that pairs with an opening one in the path belongs to the path."""
    end = start = len(word.rstrip(".,:;!?)]}"))
    unclosed = {closer: word.count(opener, 0, end) - word.count(closer, 0, end) for closer, opener in _OPENERS.items()}
    for at in range(start, len(word)):
        if unclosed.get(word[at], 0) > 0:
            unclosed[word[at]] -= 1
            end = at + 1
    return word[:end]


def _guesses(rest: str) -> Iterator[str]:
    """The paths that an author may have meant: the first word without its punctuation, or all up to an extension."""
    rest = rest.replace("\\_", "_").replace("\\ ", " ").replace("\\", "/").lstrip("\"'")
    if word := re.match(r"[\w./~-]*\w(?![\w/-])", rest):
        yield word[0]
    for extension in list(re.finditer(r"\.[A-Za-z]\w*+(?![/-]|\.\w)", rest))[:2]:
        yield rest[: extension.end()]


def _locate(project: Project, folder: str, spelling: str) -> str:
    path = paths.normalize(paths.join(folder, project.machine.expand_home(spelling)))
    return path[1:] if path.startswith("//") else path


def _extension(path: str) -> str:
    return posixpath.splitext(path)[1][1:].lower()


def _looks_like_a_file(project: Project, folder: str, spelling: str) -> bool:
    """Tells a path from a handle, a package (`@scope/name.js`), an alias (`@/lib/db.ts`) and a placeholder."""
    extension, (first, slash, _) = _extension(spelling), spelling.partition("/")
    if not re.fullmatch(r"[\w ./~()+-]+", spelling) or "..." in spelling or "path/to/" in spelling:
        return False
    if extension in _PROSE_EXTENSIONS or first in (".", ".."):
        return True
    if not extension or not can_be_imported(spelling) or first in ("", "~"):
        return False
    if not slash:
        return extension in _DATA_EXTENSIONS or project.tree.is_file(paths.join(project.root, spelling))
    return project.tree.is_folder(paths.join(folder, first)) or project.tree.is_file(paths.join(project.root, spelling))


def _broken_imports(project: Project, missing: list[tuple[_Target, Place]]) -> Iterator[Problem]:
    for target, place in missing[:_MAX_REPORTED]:
        message = f"The import of {project.display_path(target.path)} loads nothing, because there is no such file."
        # A personal file, in home or ignored by Git, is meant to be missing on most machines.
        is_personal = target.spelling.startswith("~/") and not paths.is_inside(
            place.path, project.machine.home + "/.claude"
        )
        if project.origin.inventory.is_ignored(target.path):
            message = (
                f"Git ignores {project.display_path(target.path)}, "
                f"so this import loads it only where someone has that file."
            )
            yield Problem(Code.BROKEN_IMPORT, place, message, "Nothing, if the file is personal.", harmless=True)
        else:
            yield Problem(Code.BROKEN_IMPORT, place, message, _mend(project, target, place), harmless=is_personal)
    if rest := missing[_MAX_REPORTED:]:
        message = f"From this line on, {len(rest):,} more imports name files that do not exist."
        yield Problem(Code.BROKEN_IMPORT, rest[0][1], message, "Correct or remove them.")


def _mend(project: Project, target: _Target, place: Place) -> str:
    folder = paths.parent(place.path)
    for above in paths.upwards(folder, project.root) if paths.is_inside(folder, project.root) else ():
        if project.tree.is_file(meant := paths.normalize(paths.join(above, target.spelling.lstrip("/")))):
            return f"Write `{reasons.import_of(meant, folder)}`: an import starts from the importing file's folder."
    return "Correct the path or create the file. If it is not meant as an import, put it in backticks."
