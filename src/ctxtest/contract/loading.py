"""Reads a contract. All of its errors come at once."""

import re
from enum import StrEnum
from typing import Any, TypeVar

from ctxtest.agents import AGENTS, plugin_reader_for
from ctxtest.agents.kit.adapter import Moment
from ctxtest.agents.kit.plugins import LocalPlugin
from ctxtest.contract.dates import has_passed, parse_date
from ctxtest.contract.entries import Allowance, Assertion, Compared, Expect, Extension, FolderPattern, Waiver
from ctxtest.contract.model import Contract
from ctxtest.contract.patterns import BadPattern, PathPattern, parse_pattern, with_forward_slashes
from ctxtest.contract.start_folders import expand_cwd, no_match_message
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.tree import Tree, Unreadable
from ctxtest.findings import Code
from ctxtest.formats.braces import PatternTooLarge, expand_braces
from ctxtest.formats.regex import BadRegex, Regex, parse_regex, twice
from ctxtest.formats.validated_yaml.document import Document, KeyPath
from ctxtest.formats.validated_yaml.parsing import MAX_BYTES
from ctxtest.formats.validated_yaml.validation import read_document
from ctxtest.graph import Assumption
from ctxtest.wording import shorten

E = TypeVar("E", bound=StrEnum)


def load_contract(project: Project, tree: Tree, path: str, folder: str) -> Contract:
    """Return the one file at `path`, without what it extends, or raise all of its errors together.

    It is read from `tree`, which for one named on the command line need not be the project's.
    """
    shown = project.display_path(path)
    try:
        content = tree.read(path, MAX_BYTES + 1)
    except Unreadable as error:
        message = f"{shown}: the contract cannot be read ({error}). Make it a readable file, or remove it."
        raise ContextTestError(message) from error
    return parse_contract(project, content, path, folder)


def parse_contract(project: Project, content: bytes, path: str, folder: str) -> Contract:
    """Return the contract that a file at `path` with `content` would be, or raise all of its errors together."""
    document = read_document(content, project.display_path(path), "contract")
    data = document.data
    if data.keys() <= {"version", "task"}:
        document.reject(1, "the file lacks the key assertions. Write assertions: [] for none.")

    reader = _Reader(project, document, path)
    extends = [reader.extension(text, ("extends", index)) for index, text in _items(data, "extends", str)]
    waivers = [reader.waiver(entry, ("waive", index)) for index, entry in _items(data, "waive", dict)]
    cwd = reader.folders(data, ())
    touching = reader.files(data, ())
    ignore = [reader.pattern(text, ("ignore", index)) for index, text in _items(data, "ignore", str)]
    generated = [reader.output(text, ("generated", index)) for index, text in _items(data, "generated", str)]
    plugins = [reader.plugin(text, ("plugins", index)) for index, text in _items(data, "plugins", str)]
    allow = [reader.allowance(entry, ("allow", index)) for index, entry in _items(data, "allow", dict)]
    assertions = [reader.assertion(entry, ("assertions", index)) for index, entry in _items(data, "assertions", dict)]
    if document.has_errors:  # Otherwise the run itself finds these, and those that need the sweep.
        for patterns in (cwd, *(assertion.cwd for assertion in assertions if not assertion.if_exists)):
            _reject_missing_folders(project, document, Contract(path, folder), patterns or ())
    document.raise_errors()

    return Contract(
        path=path,
        folder=folder,
        task=data.get("task"),
        targets=_targets(data),
        assume=tuple(sorted((Assumption(key), answer) for key, answer in data.get("assume", {}).items())),
        strict=data.get("strict", False),
        cwd=cwd,
        touching=touching,
        ignore=tuple(filter(None, ignore)),
        generated=tuple(filter(None, generated)),
        plugins=tuple(plugins),
        allow=tuple(filter(None, allow)),
        assertions=tuple(assertions),
        warnings=tuple(document.warnings),
        waivers=tuple(waivers),
        extends=tuple(extends),
        stated=frozenset(data),
    )


def _reject_missing_folders(
    project: Project, document: Document, draft: Contract, patterns: tuple[FolderPattern, ...]
) -> None:
    """Reject each `cwd` that is a plain name and names no folder."""
    for pattern in patterns:
        is_glob = re.search(r"[*?\[({]", pattern.text)
        if not is_glob and not expand_cwd(project, draft, pattern, swept=list):
            document.reject(pattern.line, no_match_message(project, draft, pattern))


def _offers_plugins(project: Project, folder: str) -> bool:
    offers = (plugin_reader_for(agent.id).offered(project, folder) for agent in AGENTS.values() if agent.plugin_names)
    return any(offer.plugins or offer.problems for offer in offers)


def _items(data: dict[str, Any], key: str, kind: type) -> list[tuple[int, Any]]:
    """Return the items of a list that are of `kind`, each with its index. The schema has rejected the others."""
    value = data.get(key)
    if not isinstance(value, list):
        return []
    return [(index, item) for index, item in enumerate(value) if isinstance(item, kind)]


def _member(choices: type[E], value: object) -> E | None:
    """Return the choice that `value` names, or None if it is absent or the schema has rejected it."""
    return next((choice for choice in choices if choice == value), None)


def _targets(data: dict[str, Any]) -> tuple[str, ...] | None:
    return tuple(dict.fromkeys(target for _, target in _items(data, "targets", str))) or None


def _as_reported(entry: dict[str, Any]) -> dict[str, Any]:
    """Return an assertion as a report repeats it, where a single `contains` or `name` is no list."""
    reported = dict(entry)
    for key in ("contains", "name"):
        if isinstance(entry.get(key), list) and len(entry[key]) == 1:
            reported[key] = entry[key][0]
    return reported


class _Reader:
    """Turns the parts of a contract into records, and makes the checks that a schema cannot make."""

    def __init__(self, project: Project, document: Document, contract_path: str) -> None:
        self._project = project
        self._document = document
        self._contract_path = contract_path
        self._lines_by_id: dict[str, int] = {}

    def assertion(self, entry: dict[str, Any], key_path: KeyPath) -> Assertion:
        """Return an assertion. One that has errors is only a stand-in, since loading then fails."""
        identifier, line = str(entry.get("id")), self._document.line(key_path)
        if isinstance(entry.get("id"), str) and identifier in self._lines_by_id:
            message = f"the id {shorten(identifier)!r} is already used on line {self._lines_by_id[identifier]}."
            self._document.reject((*key_path, "id"), f"{message} Give each assertion its own.")
        self._lines_by_id.setdefault(identifier, line)
        if isinstance(entry.get("id"), str) and identifier.isspace():
            self._document.reject((*key_path, "id"), "id is empty. Give it a value.")
        texts = self._texts(entry, key_path, "contains")
        names = self._texts(entry, key_path, "name")
        expect = _member(Expect, entry.get("expect")) or Expect.AVAILABLE
        if entry.get("every") and expect is Expect.AVAILABLE and "source" not in entry:
            self._document.reject((*key_path, "every"), "every goes only with source. A list already holds for each.")
        return Assertion(
            id=identifier,
            expect=expect,
            contains=texts[0] if len(texts) == 1 else None,
            texts=texts if len(texts) > 1 else (),
            name=names[0] if len(names) == 1 else None,
            names=names if len(names) > 1 else (),
            matches=self._regex(entry, key_path),
            every=entry.get("every", False),
            whole=entry.get("whole", False),
            once=entry.get("once", False),
            manual=entry.get("manual"),
            of=_member(Compared, entry.get("of")),
            max_bytes=entry.get("max_bytes"),
            max_tokens=entry.get("max_tokens"),
            line=line,
            contract_path=self._contract_path,
            if_exists=self.pattern(entry.get("if_exists"), (*key_path, "if_exists")),
            written=_as_reported(entry),
            targets=_targets(entry),
            cwd=self.folders(entry, key_path),
            touching=self.files(entry, key_path),
            moment=Moment(entry.get("subagent"), entry.get("compacted") is True),
            source=self.pattern(entry.get("source"), (*key_path, "source"), expect is Expect.UNAVAILABLE),
        )

    def allowance(self, entry: dict[str, Any], key_path: KeyPath) -> Allowance | None:
        """Return an entry of `allow`, or None if it has expired or the schema has rejected its finding."""
        pattern = self.pattern(entry.get("path"), (*key_path, "path"))
        code = _member(Code, entry.get("finding"))
        until = self._until(entry, key_path)
        if code is None:
            return None
        if has_passed(self._project, until):
            self._document.warn(key_path, f"the allow entry for {code} expired after {until}. Renew or remove it.")
            return None
        return Allowance(code, pattern, self._document.line(key_path), self._contract_path, until)

    def waiver(self, entry: dict[str, Any], key_path: KeyPath) -> Waiver:
        """Return an entry of `waive`. One that has errors is only a stand-in, since loading then fails."""
        reason = str(entry.get("reason"))
        if reason.isspace():
            self._document.reject((*key_path, "reason"), "reason is empty. Give it a value.")
        until = self._until(entry, key_path)
        return Waiver(
            id=str(entry.get("id")),
            reason=reason.strip(),
            until=until,
            has_expired=has_passed(self._project, until),
            contract_path=self._contract_path,
            line=self._document.line(key_path),
        )

    def extension(self, text: str, key_path: KeyPath) -> Extension:
        """Return an entry of `extends`."""
        return Extension(self._path(text, key_path), self._document.line(key_path))

    def _until(self, entry: dict[str, Any], key_path: KeyPath) -> str | None:
        """Return the date of `until` as YYYY-MM-DD, or None if it is absent or rejected."""
        text = entry.get("until")
        if not text or not isinstance(text, str):
            return None
        until = parse_date(text)
        if until is None:
            self._reject((*key_path, "until"), text, "Write a day of the calendar as YYYY-MM-DD, such as 2030-01-31.")
        return until

    def pattern(self, text: object, key_path: KeyPath, is_guard: bool = False) -> PathPattern | None:
        """Return a parsed pattern, or None if it is absent or rejected."""
        if not text or not isinstance(text, str):
            return None
        try:
            return parse_pattern(text, self._document.line(key_path), is_guard=is_guard)
        except BadPattern as error:
            self._reject(key_path, text, str(error))
            return None

    def output(self, text: str, key_path: KeyPath) -> PathPattern | None:
        """Return an entry of `generated`, or None if it is rejected."""
        pattern = self.pattern(text, key_path)
        if pattern and any(spelling.startswith(("~/", "../")) for spelling in pattern.spellings):
            self._reject(key_path, text, "Name files in the repository, relative to the root.")
            return None
        return pattern

    def plugin(self, text: str, key_path: KeyPath) -> LocalPlugin:
        """Return an entry of `plugins`, which must be a plugin or a marketplace of the project, for some agent."""
        project = self._project
        folder = paths.normalize(paths.join(project.root, self._path(text, key_path)))
        if not paths.is_inside(folder, project.root) or not project.tree.is_folder(folder):
            self._reject(key_path, text, "Name a folder in the repository, relative to the root.")
        elif not _offers_plugins(project, folder):
            self._reject(key_path, text, "Name the folder of a plugin, an extension or a marketplace. This is none.")
        return LocalPlugin(folder)

    def folders(self, data: dict[str, Any], key_path: KeyPath) -> tuple[FolderPattern, ...] | None:
        """Return the entries of `cwd`, or None if there are none."""
        found = []
        for index, text in _items(data, "cwd", str):
            where = (*key_path, "cwd", index)
            folder = paths.normalize(self._path(text, where))
            found.append(FolderPattern(folder, self._document.line(where), self._contract_path))
            try:
                expand_braces(text)
            except PatternTooLarge as error:
                self._reject(where, text, f"The pattern {error}. Shorten or split it.")
        return tuple(found) or None

    def files(self, data: dict[str, Any], key_path: KeyPath) -> tuple[str, ...] | None:
        """Return the entries of `touching`, or None if the key is absent. An empty list means no reads."""
        found = tuple(self._path(text, (*key_path, "touching", index)) for index, text in _items(data, "touching", str))
        return found if "touching" in data else None

    def _texts(self, entry: dict[str, Any], key_path: KeyPath, key: str) -> tuple[str, ...]:
        """Return the different items of `contains` or `name`."""
        items = _items(entry, key, str)
        for index, text in items:
            if not text.strip():
                self._document.reject((*key_path, key, index), f"{key} is empty. Give it a value.")
        return tuple(dict.fromkeys(text for _, text in items))

    def _regex(self, entry: dict[str, Any], key_path: KeyPath) -> Regex | None:
        """Return the regex of `matches`, or None if it is absent or rejected."""
        text = entry.get("matches")
        if not text or not isinstance(text, str):
            return None
        try:
            regex = parse_regex(text)
            if entry.get("once"):
                twice(regex)
        except BadRegex as error:
            self._reject((*key_path, "matches"), text, str(error))
            return None
        return regex

    def _path(self, text: str, key_path: KeyPath) -> str:
        try:
            return with_forward_slashes(text.strip())
        except BadPattern as error:
            self._reject(key_path, text, str(error))
            return text

    def _reject(self, key_path: KeyPath, text: str, advice: str) -> None:
        key = next(step for step in reversed(key_path) if isinstance(step, str))
        self._document.reject(key_path, f"{key} cannot be {shorten(text, 60)!r}. {advice}")
