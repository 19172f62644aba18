"""Looks for a subject in the places that an adapter does not know, so that "it is not sent" fails closed."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from ctxtest.agents.kit.nodes import cannot_read
from ctxtest.contract.absence import skill_names
from ctxtest.contract.outcome import Outcome, incomplete
from ctxtest.contract.patterns import PathPattern, matches_name, matches_source, some_matching_files, stems_of
from ctxtest.contract.subjects import SkillName, Source, Subject, Text
from ctxtest.discovery.authored import authored_text
from ctxtest.discovery.scenarios import Scenario
from ctxtest.discovery.text import Needle, find_text
from ctxtest.discovery.unknown_places import (
    CONFIG_SUFFIXES,
    UnknownFolder,
    UnknownKey,
    read_any_config,
    strings_in,
    unknown_folders,
    unknown_keys,
)
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Excerpt, Node, Place, Reason
from ctxtest.results.states import Status
from ctxtest.wording import located, shorten

MAX_WORDS = 20_000
"""How many different words of one key or file are tried as paths."""
MAX_PATH_LENGTH = 1000

_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
_WORD = re.compile(r"[^\s\0\"'`<>|;&(){}=,@#!]+")
_QUOTED = re.compile(r"\"([^\"\n\0]+)\"|'([^'\n\0]+)'")
_HOME_VARIABLE = re.compile(r"(?:\$HOME|\$\{HOME\}|%USERPROFILE%)\"?(?=[/\\])")
# What a variable or a command gives is taken for the project's folder, as in "$PROJECT_DIR"/notes.md.
_FOLDER_VARIABLE = re.compile(r"(?:\$[\w:]++|\$\{[^${}\n]*+\}|\$\([^$()\n]*+\)|%\w++%)\"?(?=[/\\])")
_FILE_NAME = re.compile(r"[^/]\.\w+$")
_DECLARED_NAME = re.compile(r"""\bname["']?\s*+[:=]\s*+["']?([^\s"',}]+)""")


class TooManyWords(Exception):
    """A key or a file has more than MAX_WORDS."""


class _Query(NamedTuple):
    """A subject as a value, so that all start folders share its searches. One field is set."""

    needle: Needle | None = None
    pattern: PathPattern | None = None
    name: str | None = None


def unknown_channel(scenario: Scenario, subject: Subject, nodes: Iterable[Node]) -> Outcome | None:
    """Return UNKNOWN if a place that the adapter does not know has the subject, or is too large to search."""
    project = scenario.project
    query = _query_for(subject)
    for key in unknown_keys(project, scenario):
        try:
            if _is_in_key(project, query, key, scenario.launch.cwd):
                return _key_outcome(scenario, subject, query, key)
        except TooManyWords:
            return _unsearched(subject, _too_many_words(project, key.path))
    folders = unknown_folders(project, scenario)
    explained = {project.tree.resolve(node.path) for node in nodes} if folders else set()
    doubts = []
    for folder in folders:
        places, doubt = _search_folder(project, query, folder)
        for place in places:
            if project.tree.resolve(place.path) not in explained:
                return _folder_outcome(scenario, subject, folder, place)
        if doubt:
            doubts.append(doubt)
    return _unsearched(subject, doubts[0]) if doubts else None


def _query_for(subject: Subject) -> _Query:
    if isinstance(subject, Text):
        return _Query(needle=subject.needle)
    if isinstance(subject, Source):
        return _Query(pattern=subject.pattern)
    assert isinstance(subject, SkillName)
    return _Query(name=subject.name)


# Wording. It names keys and files, and never quotes a value.


def _key_outcome(scenario: Scenario, subject: Subject, query: _Query, key: UnknownKey) -> Outcome:
    project, title = scenario.project, scenario.agent.title
    place = Place(key.path, key.line) if key.line else read_any_config(project, key.path).place(*key.keys)
    where = located(project.display_path(place.path), place.line)
    verb = "is in" if query.needle else "is named by"
    if key.is_hook:
        sentence = f"{subject.label} {verb} the command of a hook, at {where}."
        why = f"{title} may send what a hook prints."
        return _unknown(sentence, why, "Take it out of the hook.", place)
    dotted = ".".join(key.keys)
    is_private = query.needle is not None and _holds_text(project, query.needle, [dotted])
    which = "a key" if is_private else f"the key `{shorten(dotted)}`"
    why = f"context-test does not know that key, so {title} may send it."
    return _unknown(f"{subject.label} {verb} {which}, at {where}.", why, "Take it out of that key.", place)


def _folder_outcome(scenario: Scenario, subject: Subject, folder: UnknownFolder, place: Place) -> Outcome:
    project = scenario.project
    where = located(project.display_path(place.path), place.line)
    verb = "is at"
    if isinstance(subject, Source) and not matches_source(project, subject.pattern, place.path):
        verb = "is named in"
    shown = project.display_path(folder.path)
    why = f"context-test does not know the folder {shown}, so {scenario.agent.title} may send what is in it."
    return _unknown(f"{subject.label} {verb} {where}.", why, f"Move it out of {shown}.", place)


def _unknown(sentence: str, why: str, fix: str, place: Place) -> Outcome:
    return Outcome(
        Status.UNKNOWN, (sentence, why), f"{fix} Only a run of the agent shows whether it is sent.", place=place
    )


def _unsearched(subject: Subject, reason: Reason) -> Outcome:
    return incomplete(f"{subject.label} was not found", reason)


def _too_many_words(project: Project, path: str) -> Reason:
    why = (
        f"{project.display_path(path)} has more than {MAX_WORDS:,} words that may be paths, "
        "in a place that context-test does not know."
    )
    return Reason(Cause.UNREADABLE, why, "Shorten it, or move it.", Place(path))


# The search


def _is_in_key(project: Project, query: _Query, key: UnknownKey, cwd: str) -> bool:
    """Return whether a key holds the text, or names the path or the skill."""
    if query.needle is not None:
        return _key_holds_text(project, query.needle, key)
    return any(_key_names(project, query, key, base) for base in {project.root, cwd})


@cached
def _key_holds_text(project: Project, needle: Needle, key: UnknownKey) -> bool:
    return _holds_text(project, needle, _with_unescaped(key.texts))


@cached
def _key_names(project: Project, query: _Query, key: UnknownKey, base: str) -> bool:
    if query.name is not None and not key.is_hook and query.name in key.texts:
        return True
    # In a command any word may be a path. In a sentence, "personal" is not the folder of that name.
    words = _words(project, key.texts, takes_bare_words=key.is_hook)
    for path, is_likely in _paths_meant(project, words, base, paths.parent(key.path)):
        if query.name is not None:
            if _leads_to_skill(project, query.name, path):
                return True
        elif query.pattern and is_likely and _covers_source(project, query.pattern, path):
            return True
    return False


@cached
def _search_folder(project: Project, query: _Query, folder: UnknownFolder) -> tuple[list[Place], Reason | None]:
    """Return the places in `folder` that have the subject, and why there may be more."""
    places = []
    doubt = folder.unsearched
    for path in folder.files:
        try:
            place = _find_in_file(project, query, path)
        except Unreadable as error:
            doubt = cannot_read(project, path, error)
        except TooManyWords:
            doubt = _too_many_words(project, path)
        else:
            if place:
                places.append(place)
    return places, doubt


def _find_in_file(project: Project, query: _Query, path: str) -> Place | None:
    """Return where a file has the subject, or None. Raises Unreadable and TooManyWords."""
    if query.pattern and matches_source(project, query.pattern, path):
        return Place(path)
    texts = _texts_of(project, path)
    if query.needle is not None:
        span = find_text(project, query.needle, authored_text(project, path))
        if span:
            return Place(path, span.first_line)
        is_found = _holds_text(project, query.needle, texts[1:])
    elif query.name is not None:
        declared = {name for text in texts for name in _DECLARED_NAME.findall(text)}
        is_found = query.name.rpartition(":")[2] in {*skill_names(project, path), *declared} or query.name in declared
    else:
        assert query.pattern is not None
        is_found = _file_names_source(project, query.pattern, path, texts)
    return Place(path) if is_found else None


@cached
def _texts_of(project: Project, path: str) -> tuple[str, ...]:
    """Return a file's text, and then its strings without their escapes. Raises Unreadable."""
    project.tree.read(path)  # `authored_text` would take an unreadable file for an empty one.
    texts = _with_unescaped([authored_text(project, path).text])
    if path.endswith(CONFIG_SUFFIXES):
        texts.append("\n".join(strings_in(read_any_config(project, path).values)))
    return tuple(texts)


def _holds_text(project: Project, needle: Needle, texts: Iterable[str]) -> bool:
    return any(find_text(project, needle, Excerpt(text)) for text in texts)


def _with_unescaped(texts: Iterable[str]) -> list[str]:
    """Return each text, and after it what its backslashes would mean in a program or a shell."""
    found = []
    for text in texts:
        found.append(text)
        if "\\" in text:
            halves = _ESCAPE.sub(_escaped_character, text)
            found.append(halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    return found


def _escaped_character(escape: re.Match[str]) -> str:
    digits = escape[1] or escape[2]
    if digits:
        return chr(int(digits, 16))
    return {"n": "\n", "r": "\r", "t": "\t"}.get(escape[3], escape[3])


# Paths that a text names


@cached
def _words(project: Project, texts: tuple[str, ...], *, takes_bare_words: bool) -> set[str]:
    """Return the parts of `texts` that may be paths. Raises TooManyWords."""
    words: set[str] = set()
    for written in texts:
        text = _FOLDER_VARIABLE.sub(".", _HOME_VARIABLE.sub("~", written))
        text = re.sub(r"\bfile:(?://)?", " ", text.replace("\\ ", " ").replace("\\", "/"))
        parts = [word.strip("[]:").rstrip(".") for word in _WORD.findall(text)]
        parts += [double or single for double, single in _QUOTED.findall(text)]
        words.update(part for part in parts if takes_bare_words or "/" in part or _FILE_NAME.search(part))
        if "\n" not in text and "\0" not in text:
            words.add(text.strip())
    words = {word for word in words if 0 < len(word) <= MAX_PATH_LENGTH}
    if len(words) > MAX_WORDS:
        raise TooManyWords
    return words


def _paths_meant(project: Project, words: set[str], base: str, own_folder: str) -> Iterator[tuple[str, bool]]:
    """Yield each path that a word may mean, and whether it exists or is written as only a path would be."""
    for word in words:
        path = project.machine.path_from(word, base)
        is_spelt_out = "/" in word and " " not in word
        yield path, is_spelt_out or "*" in word or project.tree.exists(path)
        beside = project.machine.path_from(word, own_folder)
        if beside != path:
            yield beside, word.startswith("../") or project.tree.exists(beside)


def _file_names_source(project: Project, pattern: PathPattern, path: str, texts: tuple[str, ...]) -> bool:
    """Return whether a file names a source. Much of it is prose, so "personal/team" alone names nothing."""
    words = _words(project, texts, takes_bare_words=False)
    for named, is_likely in _paths_meant(project, words, project.root, paths.parent(path)):
        is_specific = project.tree.exists(named) or "*" in named or _FILE_NAME.search(named)
        if is_likely and is_specific and _is_source(project, pattern, named):
            return True
    return False


def _is_source(project: Project, pattern: PathPattern, path: str) -> bool:
    """Return whether `path` is a file that the pattern matches, or a folder all of whose files it matches."""
    if not project.tree.exists(path):
        return matches_name(project, pattern, path) or matches_name(project, pattern, path, is_folder=True)
    if project.tree.is_folder(path):
        return matches_source(project, pattern, f"{path}/*")
    return matches_source(project, pattern, path)


def _covers_source(project: Project, pattern: PathPattern, path: str) -> bool:
    """Return whether `path` is a source, or is a glob or a folder that takes one in. The root and home take in none."""
    if paths.is_inside(project.root, path) or path == project.machine.home:
        return False
    if _is_source(project, pattern, path):
        return True
    if "*" not in path and not project.tree.is_folder(path):
        return False
    sources = (*stems_of(project, pattern), *some_matching_files(project, pattern))
    return any(_takes_in(path, source) for source in sources if source != project.root)


def _takes_in(glob: str, path: str) -> bool:
    """Return whether `path` is, or lies in, something that `glob` matches. Only `**` crosses folders."""
    if "**" in glob:
        return fnmatchcase(path, glob.replace("**/", "*"))
    names, wanted = path.split("/"), glob.split("/")
    return len(names) >= len(wanted) and all(map(fnmatchcase, names, wanted))


def _leads_to_skill(project: Project, name: str, path: str) -> bool:
    """Return whether `path` is the skill's file, its folder, or the folder of skills that has it."""
    candidates = [path, f"{path}/SKILL.md", f"{path}/{name}/SKILL.md"]
    files = (file for file in candidates if paths.name_of(file) == "SKILL.md" and project.tree.is_file(file))
    return any(name in skill_names(project, file) for file in files)
