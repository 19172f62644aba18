"""Imports: what each `@path` in a file names."""

import posixpath
import re
from typing import NamedTuple

from ctxtest.agents.claude.markdown import Mention, find_mentions
from ctxtest.agents.claude.sources import read_instructions
from ctxtest.agents.kit.broken_imports import MissingImport, broken_imports, guess_paths, looks_like_a_file
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.graph import Cause, Place, Problem, Reason

_EXTENSIONS = """
    md txt text json yaml yml toml xml csv html htm css scss sass less js mjs cjs jsx ts tsx mts cts py pyi pyw rb erb
    rake go rs java kt kts scala c cpp cc cxx h hpp hxx cs swift sh bash zsh fish ps1 bat cmd env ini cfg conf config
    properties sql graphql gql proto vue svelte astro ejs hbs pug jade php pl pm lua r dart ex exs erl hrl clj cljs cljc
    edn hs lhs elm ml mli f f90 f95 for cmake make makefile gradle sbt rst adoc asciidoc org tex latex lock log diff
    patch
"""
_IMPORTED_EXTENSIONS = frozenset(["", *_EXTENSIONS.split()])
_OPENING_BRACKETS = {")": "(", "]": "[", "}": "{"}


class Import(NamedTuple):
    """An `@path` that names a file which exists."""

    path: str
    line: int
    obstacle: Reason | None = None
    """Why the file stays out all the same."""


class Imports(NamedTuple):
    """The imports of one file, and the problems of those that name no file."""

    found: tuple[Import, ...]
    broken: tuple[Problem, ...]


@cached
def imports_of(project: Project, real: str) -> Imports:
    """Return a file's imports. Relative ones start from where the file really is, not from a link to it."""
    split = read_instructions(project, real).split
    mentions = find_mentions(split.body, split.body_line, lambda mention: bool(_resolve(project, real, mention)))
    found: dict[tuple[str, bool], Import] = {}
    missing = []
    for mention in mentions:
        target = _resolve(project, real, mention)
        if isinstance(target, MissingImport):
            missing.append(target)
        elif target:
            found.setdefault((target.path, target.obstacle is None), target)
    return Imports(tuple(found.values()), broken_imports(project, missing))


def can_be_imported(path: str) -> bool:
    """Return whether the file's extension is on Claude Code's list."""
    return _extension(path) in _IMPORTED_EXTENSIONS


def format_import(relative_path: str) -> str:
    """Return the `@path` that imports a file."""
    prefix = "@" if re.match(r"[A-Za-z0-9._/~-]", relative_path) else "@./"
    return prefix + relative_path.replace(" ", "\\ ")


def _resolve(project: Project, importer: str, mention: Mention) -> Import | MissingImport | None:
    """Return the file that a mention names or was meant to name, or None if it looks like no file at all."""
    folder = paths.parent(importer)
    missing = None
    written = _accepted_path(mention.word) if mention.is_live else None
    if written:
        path = project.machine.path_from(written, folder)
        if project.tree.entry(path) in (Entry.FILE, Entry.SPECIAL, Entry.DENIED):
            return Import(path, mention.line, _wrong_extension(path))
        if not project.tree.exists(path):
            missing = MissingImport(written, folder, Place(importer, mention.line))
    for guess in guess_paths(mention.rest):
        meant = project.machine.path_from(guess, folder)
        if project.tree.is_file(meant):
            return Import(meant, mention.line, _wrong_extension(meant) or _wrongly_written(guess))
    return missing if missing and looks_like_a_file(project, missing) else None


def _accepted_path(word: str) -> str | None:
    """Return the path that Claude Code takes from the word after an `@`, or None."""
    whole = word.partition("#")[0].replace("\\ ", " ")
    bare = _without_punctuation(whole)
    if bare != whole and not bare.lower().endswith(".md"):
        return None
    return bare if re.match(r"~/|/.|[A-Za-z0-9._-]", bare) else None


def _without_punctuation(word: str) -> str:
    """Return `word` without the punctuation at its end. A bracket that closes one in the path belongs to the path."""
    bare = word.rstrip(".,:;!?)]}")
    unclosed = {closing: bare.count(opening) - bare.count(closing) for closing, opening in _OPENING_BRACKETS.items()}
    end = len(bare)
    for index in range(len(bare), len(word)):
        if unclosed.get(word[index], 0) > 0:
            unclosed[word[index]] -= 1
            end = index + 1
    return word[:end]


def _extension(path: str) -> str:
    return posixpath.splitext(path)[1][1:].lower()


def _wrong_extension(path: str) -> Reason | None:
    if can_be_imported(path):
        return None
    why = f"Claude Code does not import `.{_extension(path)}` files."
    return Reason(Cause.NOT_IMPORTED, why, "Rename it to `.md` or `.txt`, or import a link with such a name.")


def _wrongly_written(relative_path: str) -> Reason:
    """Return why Claude Code does not see an import that was meant to name `relative_path`."""
    correct = format_import(relative_path)
    fix = f"Write `{correct}`, with whitespace before and after it."
    if " " in relative_path:
        why = "The path of an import ends at the first space."
    elif "__" in relative_path or "/_" in relative_path:
        why = "Markdown takes the underscores in the path for emphasis, which ends the import."
        fix = f"Write `- {correct}`: in a list item the path stays whole."
    elif correct != f"@{relative_path}":
        why = "The path of an import must start with an ASCII letter, a digit or one of `. _ - / ~/`."
    else:
        why = "Punctuation that touches the `@` or the path keeps Claude Code from seeing the import."
    return Reason(Cause.NOT_IMPORTED, why, fix)
