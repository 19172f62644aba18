"""Reads a spec. All of its errors come at once, with those of the files that it includes."""

import glob
import os
from collections.abc import Iterator

from ctxtest.errors import ContextTestError
from ctxtest.files.project import folders_up_to_git_root
from ctxtest.formats.braces import PatternTooLarge, expand_braces
from ctxtest.formats.validated_yaml.document import Document
from ctxtest.formats.validated_yaml.parsing import MAX_BYTES, parse_yaml
from ctxtest.formats.validated_yaml.validation import validated
from ctxtest.runs.spec.fields import Fields
from ctxtest.runs.spec.model import SPEC_NAME, Settings, Spec
from ctxtest.runs.spec.open_agents import TEST_KEYS, translate
from ctxtest.runs.spec.sections import Placed, read_checks, read_eval, reject_repeated_ids, trigger_cases, written_cases

_OWN_KEYS = frozenset({"version", "include", "checks", "cases", "triggers", "eval"})


def nearest_spec(folder: str) -> str | None:
    """Return the path of the spec in `folder` or above it, as far as the Git root."""
    for above in folders_up_to_git_root(folder):
        path = os.path.join(above, SPEC_NAME)
        if os.path.lexists(path):
            return path
    return None


def load_spec(path: str, name: str | None = None) -> Spec:
    """Return the spec in a file, which messages call `name`. Raises ContextTestError with all of its errors."""
    path, name = os.path.abspath(path), name or path
    document = _parse(path, name)
    if _keys(document) & TEST_KEYS and not _keys(document) & _OWN_KEYS:
        case = translate(_as_test(document), path, Settings())
        document.raise_errors()
        return Spec(path, name, cases=(case,), files=(path,), warnings=tuple(document.warnings), is_single_test=True)
    if "timeout" in _keys(document) and not _keys(document) & _OWN_KEYS:
        raise ContextTestError(f"{name}:1: this is no spec, and no OpenAgentsControl test. Name one of its tests.")
    top = Fields(document, (), validated(document, "evals").data)
    section = read_eval(top.child("eval"))
    checks, check_lines = read_checks(top, {})
    included = _Included(top, path, section.settings)
    cases = [*written_cases(top, section.settings, check_lines), *included.cases, *trigger_cases(top, section.settings)]
    reject_repeated_ids(cases, check_lines, name)
    documents = [document, *included.documents]
    errors = [error for each in documents for error in _errors(each)] + included.errors
    if errors:
        raise ContextTestError(*errors)
    warnings = tuple(warning for each in documents for warning in each.warnings)
    return Spec(path, name, checks, tuple(each.case for each in cases), section, tuple(included.files), warnings)


def _parse(path: str, name: str) -> Document:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ContextTestError(f"{name}: the spec cannot be read ({cause}). Name a readable file.") from error
    return parse_yaml(content, name)


def _keys(document: Document) -> set[str]:
    return set(document.data) if isinstance(document.data, dict) else set()


def _as_test(document: Document) -> Fields:
    """Return a document validated as an OpenAgentsControl test."""
    return Fields(document, (), validated(document, "evals", "openAgentsControlTest").data)


def _errors(document: Document) -> tuple[str, ...]:
    """Return the errors that were recorded in a document."""
    try:
        document.raise_errors()
    except ContextTestError as error:
        return error.messages
    return ()


class _Included:
    """The files that `include` names, with their cases and their errors."""

    def __init__(self, top: Fields, spec_path: str, settings: Settings) -> None:
        self.files = [spec_path]
        self.cases: list[Placed] = []
        self.documents: list[Document] = []
        self.errors: list[str] = []
        folder, shown_folder = os.path.dirname(spec_path), os.path.dirname(top.document.name)
        for relative in _named_files(top, folder):
            path = os.path.normpath(os.path.join(folder, relative))
            if path not in self.files:
                self.files.append(path)
                try:
                    self._read(path, os.path.normpath(os.path.join(shown_folder, relative)), settings)
                except ContextTestError as error:
                    self.errors += error.messages
        self.cases = _told_apart(self.cases, shown_folder)

    def _read(self, path: str, name: str, settings: Settings) -> None:
        document = _parse(path, name)
        self.documents.append(document)
        if _keys(document) & _OWN_KEYS and not _keys(document) & TEST_KEYS:
            document.reject(1, "include takes only OpenAgentsControl test files. Move what is here into the spec.")
        elif not _keys(document) & TEST_KEYS:
            document.warn((), "this is no OpenAgentsControl test, so it is passed over.")
        else:
            fields = _as_test(document)
            self.cases.append(Placed(translate(fields, path, settings), fields))
            if not (fields.data.get("prompt") or fields.data.get("prompts")):
                fields.reject("an included test needs a prompt to find its transcripts by. Add prompt or prompts.")


def _told_apart(cases: list[Placed], folder: str) -> list[Placed]:
    """Return the cases, with its file's relative path before each id that several files use."""
    files: dict[str, set[str]] = {}
    for case, fields in cases:
        files.setdefault(case.id, set()).add(fields.document.name)
    renamed = []
    for case, fields in cases:
        identifier = case.id
        if len(files[identifier]) > 1:
            stem = os.path.splitext(os.path.relpath(fields.document.name, folder or os.curdir))[0].replace(os.sep, "/")
            identifier = stem if stem.rpartition("/")[2] == case.id else f"{stem}/{case.id}"
        renamed.append(Placed(case._replace(id=identifier), fields))
    return renamed


def _named_files(top: Fields, folder: str) -> Iterator[str]:
    """Yield the files that `include` names, relative to the spec's folder."""
    for index, text in top.items("include", str):
        try:
            patterns = [glob.escape(text), *expand_braces(text.replace("\\", "/"))]
            found = {name for pattern in patterns for name in _matches(pattern, folder)}
        except (PatternTooLarge, ValueError) as error:
            top.refuse(text, f"It is no usable pattern: {error}. Shorten or correct it.", "include", index)
            continue
        if not found:
            top.refuse(text, "It matches no file. Write a path or a glob from this file's folder.", "include", index)
        yield from sorted(found)


def _matches(pattern: str, folder: str) -> Iterator[str]:
    names = glob.glob(pattern, root_dir=folder, recursive=True)
    return (name for name in names if os.path.isfile(os.path.join(folder, name)))
