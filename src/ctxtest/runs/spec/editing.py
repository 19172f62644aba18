"""Edits an eval file through forms. A change is checked before it is saved, and never replaces an outside edit."""

import hashlib
import os
import shlex
import threading
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.files.writing import write_atomically
from ctxtest.formats.validated_yaml.document import KeyPath
from ctxtest.formats.validated_yaml.parsing import parse_yaml
from ctxtest.formats.yaml_editing import (
    CannotEdit,
    format_inline,
    plain_data,
    value_at,
    with_key_renamed,
    with_value,
    without_value,
)
from ctxtest.runs.spec.fields import read_content
from ctxtest.runs.spec.loading import load_spec

NAME = "name"
"""The key of the field that names a variant or an agent."""
WHOLE_FORM = ""
"""The key of the errors that belong to no one field."""
_BYTE_ORDER_MARK = "\ufeff"
_DEFAULT_VARIANTS = {"none": {"no_context": "true"}, "current": {}}
_SAVING = threading.Lock()


class Kind(StrEnum):
    """How a field's text stands for its value."""

    FLAG = "flag"
    WORD = "word"
    TEXT = "text"
    LINES = "lines"
    COMMAND = "command"
    PAIRS = "pairs"
    YAML = "yaml"


class Field(NamedTuple):
    """One key of the file, as a form shows it."""

    key: str
    label: str
    kind: Kind
    hint: str = ""


class Section(NamedTuple):
    """A part of the file that has a form."""

    noun: str
    key_path: KeyPath
    fields: tuple[Field, ...]
    name_key: str | None
    """The field that tells its entries apart. None if the section is a single form."""


_RUN_FIELDS = (
    Field("validate", "Validate", Kind.LINES, "Shell lines that decide whether the task was done, one a line."),
    Field("setup", "Setup", Kind.LINES, "Shell lines that run before the agent, one a line."),
    Field("ref", "Start from commit", Kind.WORD, "Default: HEAD."),
    Field("timeout", "Timeout", Kind.WORD, "In seconds. Default: 600."),
    Field("min_pass", "Share that must pass", Kind.WORD, "From 0 to 1."),
)
_CASE_FIELDS = (
    Field("id", "Id", Kind.WORD),
    Field("prompt", "Prompt", Kind.TEXT, "The task, as you would give it to the agent."),
    *_RUN_FIELDS,
    Field("solution", "Solution", Kind.WORD, "The commit that solves the case. Validate must pass on it."),
    Field("hidden", "Hidden files", Kind.LINES, "Patterns of the solution's files that only validate gets."),
    Field("tags", "Tags", Kind.LINES, "One a line."),
    Field("checks", "Checks", Kind.YAML, "A YAML list, such as: - {expect: used, read: docs/style.md}"),
)
_VARIANT_FIELDS = (
    Field(NAME, "Name", Kind.WORD),
    Field("no_context", "None of the project's context", Kind.FLAG, "Leave the other fields empty with it."),
    Field("from", "Context from commit", Kind.WORD, "Default: the work tree."),
    Field("remove", "Remove", Kind.LINES, "Gitignore-style patterns, one a line."),
    Field("copy", "Copy", Kind.PAIRS, "One TARGET=SOURCE a line, such as AGENTS.md=drafts/short.md."),
)
_AGENT_FIELDS = (
    Field(NAME, "Name", Kind.WORD),
    Field("command", "Command", Kind.COMMAND, "Quoted as in a shell. The prompt goes to stdin, or to {prompt}."),
    Field("resume", "Command for later turns", Kind.COMMAND, "For a case with several prompts, with {session}."),
    Field("env", "Variables", Kind.PAIRS, "One NAME=VALUE a line."),
)
_SETTINGS_FIELDS = (
    Field("trials", "Trials", Kind.WORD, "Runs of each case, agent and variant. Default: 5."),
    Field("jobs", "Runs at once", Kind.WORD, "Default: 1."),
    *_RUN_FIELDS,
)
SECTIONS = {
    "cases": Section("case", ("cases",), _CASE_FIELDS, "id"),
    "variants": Section("variant", ("eval", "variants"), _VARIANT_FIELDS, NAME),
    "agents": Section("agent", ("eval", "agents"), _AGENT_FIELDS, NAME),
    "settings": Section("settings", ("eval",), _SETTINGS_FIELDS, None),
}


class Refused(Exception):
    """Nothing was saved."""

    def __init__(self, errors: Mapping[str, list[str]]) -> None:
        super().__init__(errors)
        self.errors = errors
        """The messages for each field's key, and for WHOLE_FORM."""


class ChangedOutside(Refused):
    """The file is no longer the one that the form was filled from."""

    def __init__(self, name: str) -> None:
        super().__init__({WHOLE_FORM: [f"{name} was changed since you opened this form, so nothing was saved."]})


class EvalFile:
    """An eval file as it was when it was read."""

    def __init__(self, path: str, name: str) -> None:
        """Read the file, which messages call `name`. Raises ContextTestError."""
        self.path, self.name = path, name
        content = read_content(path, name)
        self.stamp = hashlib.sha256(content).hexdigest()
        """What a form hands back, to show which version it was filled from."""
        try:
            self._stored = content.decode()
        except UnicodeDecodeError as error:
            raise ContextTestError(f"{name} can be edited here only as UTF-8. Save it so.") from error
        self.text = self._stored.removeprefix(_BYTE_ORDER_MARK).replace("\r\n", "\n")

    def entries(self) -> dict[str, dict[str, dict[str, Any]]]:
        """Return each section's entries by name. That of a single form is called "". Raises ContextTestError."""
        data = plain_data(self.text, self.name)
        if not isinstance(data, dict) or "version" not in data:
            raise ContextTestError(f"{self.name} has no version, so forms cannot edit it. Edit it as text.")
        return {key: _entries(data, section) for key, section in SECTIONS.items()}

    def save_entry(self, stamp: str, key: str, name: str | None, typed: Mapping[str, str]) -> None:
        """Save the changed fields of the entry `name` in a section, or with None, add one. Raises Refused."""
        self._require(stamp)
        section, entries = SECTIONS[key], self.entries()[key]
        entry = {} if name is None else entries[name]
        changes = _changes(section, entry, typed)
        new_name = typed.get(section.name_key or "", "").strip()
        if section.name_key and not new_name:
            raise Refused({section.name_key: [f"Give the {section.noun} a name."]})
        if section.name_key and new_name != name and new_name in entries:
            raise Refused({section.name_key: [f"Another {section.noun} is called {new_name}. Choose another name."]})
        changes.pop(NAME, None)
        try:
            text = self._with_defaults(key)
            if name is None:
                place = (*section.key_path, new_name if section.name_key == NAME else _length(text, section))
                text = with_value(text, place, changes)
            else:
                place = _place(text, section, name)
                for field, value in changes.items():
                    text = with_value(text, (*place, field), value) if value else without_value(text, (*place, field))
                if section.name_key == NAME and new_name != name:
                    text, place = with_key_renamed(text, place, new_name), (*section.key_path, new_name)
        except CannotEdit as error:
            raise self._too_tangled() from error
        self._save(text, {(*place, field.key): field.key for field in section.fields})

    def remove_entry(self, stamp: str, key: str, name: str) -> None:
        """Save the file without an entry of a section. Raises Refused."""
        self._require(stamp)
        try:
            text = self._with_defaults(key)
            self._save(without_value(text, _place(text, SECTIONS[key], name)), {})
        except CannotEdit as error:
            raise self._too_tangled() from error

    def save_text(self, stamp: str, text: str) -> None:
        """Save the whole file. Raises Refused."""
        self._require(stamp)
        self._save(text.replace("\r\n", "\n"), {})

    def _require(self, stamp: str) -> None:
        if stamp != self.stamp:
            raise ChangedOutside(self.name)

    def _too_tangled(self) -> Refused:
        message = f"This change would alter other parts of {self.name} too, as an anchor does. Edit the file as text."
        return Refused({WHOLE_FORM: [message]})

    def _with_defaults(self, key: str) -> str:
        """Return the text with the default variants written out if they are to change, since any other ends them."""
        key_path = SECTIONS[key].key_path
        if key == "variants" and not value_at(plain_data(self.text), key_path):
            return with_value(self.text, key_path, _DEFAULT_VARIANTS)
        return self.text

    def _save(self, text: str, fields: Mapping[KeyPath, str]) -> None:
        """Write the text if it is a valid eval file, with the line ends that the file has. Raises Refused."""
        if "\r\n" in self._stored:
            text = text.replace("\n", "\r\n")
        if self._stored.startswith(_BYTE_ORDER_MARK):
            text = _BYTE_ORDER_MARK + text
        content = text.encode(errors="replace")
        self._check(content, fields)
        with _SAVING:
            if not os.path.exists(self.path) or read_content(self.path, self.name) != self._stored.encode():
                raise ChangedOutside(self.name)
            try:
                write_atomically(self.path, content)
            except OSError as error:
                raise Refused({WHOLE_FORM: [f"{self.name} cannot be written: {error.strerror}."]}) from error

    def _check(self, content: bytes, fields: Mapping[KeyPath, str]) -> None:
        """Raise Refused if eval would reject this content, with each error at the field that it is about."""
        document = None
        try:
            document = parse_yaml(content, self.name)
            load_spec(self.path, self.name, document)
        except ContextTestError as error:
            errors: dict[str, list[str]] = {}
            for key_path, message in document.rejected_values if document else ():
                for place, key in fields.items():
                    if key_path[: len(place)] == place:
                        errors.setdefault(key, []).append(message)
            raise Refused(errors or {WHOLE_FORM: list(error.messages)}) from error


def fields_of(section: Section, entry: Mapping[str, Any]) -> list[tuple[Field, str]]:
    """Return each field of an entry with its text. A value that its field could not hold is shown as YAML."""
    shown = []
    for field in section.fields:
        value = entry.get(field.key)
        if value and not _fits(field.kind, value):
            field = field._replace(kind=Kind.YAML, hint="As YAML, since this field could not hold it otherwise.")
        shown.append((field, _format(field.kind, value)))
    return shown


def is_same_text(first: str, second: str) -> bool:
    """Return whether two texts of a field differ only in their line ends, and in the space around them."""
    return first.replace("\r\n", "\n").strip() == second.replace("\r\n", "\n").strip()


def _entries(data: Any, section: Section) -> dict[str, dict[str, Any]]:
    found = value_at(data, section.key_path)
    if section.name_key is None:
        return {"": found if isinstance(found, dict) else {}}
    if section.name_key != NAME:
        cases = found if isinstance(found, list) else []
        return {case["id"]: case for case in cases if isinstance(value_at(case, ("id",)), str)}
    if section is SECTIONS["variants"] and not found:
        found = _DEFAULT_VARIANTS
    named = found if isinstance(found, dict) else {}
    return {name: {**(entry if isinstance(entry, dict) else {}), NAME: name} for name, entry in named.items()}


def _length(text: str, section: Section) -> int:
    return len(value_at(plain_data(text), section.key_path) or ())


def _place(text: str, section: Section, name: str) -> KeyPath:
    """Return the key path of an entry. Of two cases with one id, the last is meant, as in `_entries`."""
    if section.name_key is None:
        return section.key_path
    if section.name_key == NAME:
        return (*section.key_path, name)
    cases = value_at(plain_data(text), section.key_path)
    return (*section.key_path, max(index for index, case in enumerate(cases) if value_at(case, ("id",)) == name))


def _changes(section: Section, entry: Mapping[str, Any], typed: Mapping[str, str]) -> dict[str, Any]:
    """Return the new value of each field whose text was changed. An empty one removes its key. Raises Refused."""
    changes, errors = {}, {}
    for field, before in fields_of(section, entry):
        text = typed.get(field.key, before).replace("\r\n", "\n").strip()
        if not text and field.key in ("prompt", "command"):
            errors[field.key] = [f"Give the {section.noun} a {field.key}."]
        elif not is_same_text(text, before):
            try:
                changes[field.key] = _parse(field, text)
            except ContextTestError as error:
                errors[field.key] = list(error.messages)
    if errors:
        raise Refused(errors)
    return changes


def _fits(kind: Kind, value: Any) -> bool:
    """Return whether a field of this kind can show the value, and read it back the same."""
    if kind is Kind.LINES:
        return all(_is_one_line(item) for item in (value if isinstance(value, list) else [value]))
    if kind is Kind.COMMAND:
        return isinstance(value, list) and all(isinstance(word, str) for word in value)
    if kind is Kind.PAIRS:
        return isinstance(value, dict) and all("=" not in key and _is_one_line(item) for key, item in value.items())
    if kind is Kind.WORD:
        return _is_one_line(value)
    if kind is Kind.FLAG:
        return bool(value == "true")
    return kind is Kind.YAML or isinstance(value, str)


def _is_one_line(value: Any) -> bool:
    return isinstance(value, str) and "\n" not in value and value == value.strip()


def _format(kind: Kind, value: Any) -> str:
    if not value:
        return ""
    if kind is Kind.YAML and isinstance(value, list):
        return "\n".join(f"- {format_inline(item)}" for item in value)
    if kind is Kind.YAML:
        return format_inline(value)
    if kind is Kind.COMMAND:
        return shlex.join(value)
    if kind is Kind.PAIRS:
        return "\n".join(f"{key}={item}" for key, item in value.items())
    return "\n".join(value) if isinstance(value, list) else str(value)


def _parse(field: Field, text: str) -> Any:
    """Return the value that a field's text stands for. Raises ContextTestError."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if field.kind is Kind.LINES:
        return lines
    if field.kind is Kind.YAML:
        return plain_data(text, field.key)
    if field.kind is Kind.COMMAND:
        try:
            return shlex.split(text)
        except ValueError as error:
            raise ContextTestError(f"This cannot be split into words: {str(error).lower()}.") from error
    if field.kind is Kind.PAIRS:
        pairs = [line.partition("=") for line in lines]
        if not all(sign for _, sign, _ in pairs):
            raise ContextTestError("Each line needs an = between its two parts.")
        return {key.strip(): value.strip() for key, _, value in pairs}
    return text
