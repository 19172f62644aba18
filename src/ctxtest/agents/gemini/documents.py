"""One instruction file on its own: its text, and what each `@path` in it amounts to."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ctxtest.agents.gemini.mentions import Mention, find_mentions
from ctxtest.agents.gemini.parts import locate
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.findings import Code
from ctxtest.graph import Cause, Omission, Place, Problem, Reason
from ctxtest.wording import shorten

MOST_MENTIONS = 25_000
_MOST_REPORTED = 50
_LONGEST_GUESS = 300
_SAVE = "Save it as UTF-8."
_PROSE = (".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst", ".adoc")
_DATA = (".json", ".yaml", ".yml", ".toml")


class Import(NamedTuple):
    mention: Mention
    path: str | None
    """The file that it names, or that its author meant."""
    obstacle: Reason | None = None
    """Why that file stays out, wherever it lies."""


class Document(NamedTuple):
    text: str
    imports: tuple[Import, ...]
    omissions: tuple[Omission, ...]
    problems: tuple[Problem, ...]
    is_complete: bool


@cached
def read_document(project: Project, path: str) -> Document:
    """Imports start from the folder of `path` as found, even for a link. Raises Unreadable."""
    raw = project.tree.read(path)
    text = raw.decode(errors="replace")
    mentions = list(islice(find_mentions(text), MOST_MENTIONS))
    found = (_import(project, path, text, mention) for mention in mentions)
    imports = tuple(each for each in found if each.path or each.mention.is_live)
    garbled = tuple(_garbled(project, path, raw, text))
    losses = [Problem(Code.UNREADABLE_SURFACE, Place(path, o.first_line), o.reason.why, _SAVE) for o in garbled]
    return Document(text, imports, garbled, (*losses, *_broken(project, path, imports)), len(mentions) < MOST_MENTIONS)


def _garbled(project: Project, path: str, raw: bytes, text: str) -> Iterator[Omission]:
    if raw.startswith((b"\xff\xfe", b"\xfe\xff")) or sorted((raw[0:8:2].count(0), raw[1:8:2].count(0))) == [0, 4]:
        why = f"{project.display_path(path)} is UTF-16. Gemini CLI reads it as UTF-8, so its text arrives garbled."
        yield Omission(1, None, Reason(Cause.GARBLED, why, _SAVE, Place(path, 1)))
    elif text.count("\ufffd") > raw.count("\ufffd".encode()):
        first, last = (1 + text.count("\n", 0, at) for at in (text.find("\ufffd"), text.rfind("\ufffd")))
        why = (
            f"{project.display_path(path)} is not valid UTF-8, from line {first}. "
            f"Gemini CLI replaces what it cannot decode."
        )
        yield Omission(first, last, Reason(Cause.GARBLED, why, _SAVE, Place(path, first)))


def _import(project: Project, path: str, text: str, mention: Mention) -> Import:
    folder = paths.parent(path)
    target = locate(folder, mention.word)
    if mention.is_live and project.tree.entry(target) in (Entry.FILE, Entry.SPECIAL, Entry.DENIED):
        return Import(mention, target)
    rest = text[mention.start + 1 : mention.start + _LONGEST_GUESS].partition("\n")[0]
    for guess in _guesses(rest):
        if project.tree.is_file(meant := locate(folder, project.machine.expand_home(guess))):
            why, fix = _misspelling(text, mention, guess)
            return Import(mention, meant, Reason(Cause.NOT_IMPORTED, why, fix, Place(path, mention.line)))
    return Import(mention, None)


def _guesses(rest: str) -> Iterator[str]:
    """The first word without its punctuation or anchor, or all up to an extension."""
    rest = rest.replace("\\_", "_").replace("\\ ", " ").replace("\\", "/").lstrip("\"'")
    word = rest.partition(" ")[0].partition("#")[0].rstrip(".,:;!?)]}*_\"'\r\t")
    if "." in word or "/" in word:
        yield word
    if extension := re.search(r"\.(?:md|txt)\b", rest):
        yield rest[: extension.end()]


def _misspelling(text: str, mention: Mention, guess: str) -> tuple[str, str]:
    if " " in guess:
        return f"An import ends at the first space, so {guess} stays out.", "Rename the file to have no space."
    if guess.startswith("~/"):
        return f"Gemini CLI does not expand ~ in an import, so {guess} stays out.", "Use a relative path."
    if mention.start == 1 and text[0] == "\ufeff":
        return f"A byte-order mark precedes the @, so {guess} stays out.", "Save the file as UTF-8 without the mark."
    spelling = guess if re.match(r"[A-Za-z./]", guess) else f"./{guess}"
    why = f"{guess} stays out: an import needs whitespace on both sides, and a path that starts with a letter, . or /."
    return why, f"Write @{spelling} with nothing else attached to it."


def _broken(project: Project, path: str, imports: tuple[Import, ...]) -> Iterator[Problem]:
    folder = paths.parent(path)
    missing: dict[str, Place] = {}
    for each in imports:
        word = each.mention.word.rstrip(".,:;!?)")
        if each.path is None and _looks_like_a_file(project, folder, word):
            missing.setdefault(word, Place(path, each.mention.line))
    for word, place in islice(missing.items(), _MOST_REPORTED):
        target = locate(folder, word)
        message = (
            f"The import of {shorten(project.display_path(target), 200)} loads nothing, because there is no such file."
        )
        yield Problem(
            Code.BROKEN_IMPORT, place, message, _mend(project, folder, word), project.inventory.is_ignored(target)
        )
    if rest := list(missing.values())[_MOST_REPORTED:]:
        message = f"From this line on, {len(rest):,} more imports name files that do not exist."
        yield Problem(Code.BROKEN_IMPORT, rest[0], message, "Correct or remove them.")


def _looks_like_a_file(project: Project, folder: str, word: str) -> bool:
    """Tells a path from a handle, a package (`@scope/name.js`), an alias (`@/lib/db.ts`) and a placeholder."""
    if not re.fullmatch(r"[\w./+-]{1,1000}", word) or "..." in word or "path/to/" in word:
        return False
    first, slash, _ = word.partition("/")
    if project.tree.exists(locate(folder, word)):
        return False
    if word.lower().endswith(_PROSE) or first in (".", ".."):
        return True
    if not first or "." not in paths.name_of(word):
        return False
    is_near = project.tree.is_folder(paths.join(folder, first)) if slash else word.endswith(_DATA)
    return is_near or project.tree.is_file(locate(project.root, word))


def _mend(project: Project, folder: str, word: str) -> str:
    for above in paths.upwards(folder, project.root) if paths.is_inside(folder, project.root) else ():
        if project.tree.is_file(meant := locate(above, word.lstrip("/"))):
            return f"Write `@{paths.relative(meant, folder)}`: an import starts from the importing file's folder."
    return "Correct the path or create the file. If it is not meant as an import, put it in backticks."
