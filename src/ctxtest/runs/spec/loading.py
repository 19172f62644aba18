"""Reads a spec. All of its errors come at once, with those of the files that it includes."""

import glob
import os
from collections.abc import Iterator

from ctxtest.errors import ContextTestError
from ctxtest.files.project import folders_up_to_git_root
from ctxtest.formats.braces import PatternTooLarge, expand_braces
from ctxtest.formats.validated_yaml.document import Document
from ctxtest.formats.validated_yaml.parsing import parse_yaml
from ctxtest.formats.validated_yaml.validation import validated
from ctxtest.runs.spec import context_eval, trigger_lists
from ctxtest.runs.spec.fields import Fields, read_content
from ctxtest.runs.spec.model import SPEC_NAME, Settings, Spec
from ctxtest.runs.spec.open_agents import TEST_KEYS, translate
from ctxtest.runs.spec.sections import (
    Placed,
    Translated,
    read_checks,
    read_eval,
    reject_repeated_ids,
    trigger_cases,
    written_cases,
)

_OWN_KEYS = frozenset({"version", "include", "checks", "cases", "triggers", "eval"})


def nearest_spec(folder: str) -> str | None:
    """Return the path of the spec in `folder` or above it, as far as the Git root."""
    for above in folders_up_to_git_root(folder):
        path = os.path.join(above, SPEC_NAME)
        if os.path.lexists(path):
            return path
    return None


def load_spec(path: str, name: str | None = None, draft: Document | None = None) -> Spec:
    """Return the spec in a file, which messages call `name`. Raises ContextTestError with all of its errors.

    A `draft` in our own format is read in the file's place, so that an edit can be checked before it is saved.
    """
    path, name = os.path.abspath(path), name or path
    document = draft or _read(path, name, Settings())
    if isinstance(document, Translated):
        return _whole_spec(document, path, name)
    if "timeout" in _keys(document) and not _keys(document) & _OWN_KEYS:
        raise ContextTestError(f"{name}:1: this is no spec, and no OpenAgentsControl test. Name one of its tests.")
    top = Fields(document, (), validated(document, "evals").data)
    section = read_eval(top.child("eval"))
    checks, check_lines = read_checks(top, {})
    included = _Included(top, path, section.settings)
    cases = [*written_cases(top, section.settings, check_lines), *included.cases, *trigger_cases(top, section.settings)]
    reject_repeated_ids(cases, check_lines, name)
    has_only_queries = included.has_trigger_list and all(each.case.trigger for each in cases)
    if has_only_queries and "trials" not in top.child("eval").data:
        section = section._replace(trials=trigger_lists.TRIALS)
    documents = [document, *included.documents]
    errors = [error for each in documents for error in _errors(each)] + included.errors
    if errors:
        raise ContextTestError(*errors)
    warnings = tuple(warning for each in documents for warning in each.warnings)
    return Spec(path, name, checks, tuple(each.case for each in cases), section, tuple(included.files), warnings)


def _read(path: str, name: str, settings: Settings) -> Translated | Document:
    """Return what a file stands for if it is another tool's, and otherwise the file as parsed."""
    content = read_content(path, name)
    if trigger_lists.is_trigger_list(path, content):
        return trigger_lists.translate_queries(content, path, name, settings)
    document = parse_yaml(content, name)
    if _keys(document) & _OWN_KEYS:
        return document
    if _keys(document) & TEST_KEYS:
        return _as_test(document, path, settings)
    if context_eval.is_config(document):
        return context_eval.translate_config(document, path, settings)
    if context_eval.is_task_list(document):
        return context_eval.translate_tasks(document, settings)
    return document


def _whole_spec(translated: Translated, path: str, name: str) -> Spec:
    """Return the spec that another tool's file is by itself."""
    reject_repeated_ids(translated.cases, {}, name)
    errors = [error for each in translated.documents for error in _errors(each)]
    if errors:
        raise ContextTestError(*errors)
    return Spec(
        path,
        name,
        cases=tuple(each.case for each in translated.cases),
        eval=translated.eval,
        files=(path, *translated.files),
        warnings=tuple(warning for each in translated.documents for warning in each.warnings),
        is_single_test=translated.is_single_test,
        project=translated.project,
        output_dir=translated.output_dir,
    )


def _keys(document: Document) -> set[str]:
    return set(document.data) if isinstance(document.data, dict) else set()


def _as_test(document: Document, path: str, settings: Settings) -> Translated:
    """Return the case that a document stands for as an OpenAgentsControl test."""
    fields = Fields(document, (), validated(document, "evals", "openAgentsControlTest").data)
    return Translated([Placed(translate(fields, path, settings), fields)], [document], is_single_test=True)


def _errors(document: Document) -> tuple[str, ...]:
    """Return the errors that were recorded in a document."""
    try:
        document.raise_errors()
    except ContextTestError as error:
        return error.messages
    return ()


class _Included:
    """The files that `include` and each trigger's `from` name, with their cases and their errors."""

    def __init__(self, top: Fields, spec_path: str, settings: Settings) -> None:
        self.files = [spec_path]
        self.cases: list[Placed] = []
        self.documents: list[Document] = []
        self.errors: list[str] = []
        self.has_trigger_list = False
        self._settings = settings
        folder, shown_folder = os.path.dirname(spec_path), os.path.dirname(top.document.name)
        named: list[tuple[str, str | None]] = []
        for skill, fields in top.named("triggers"):
            named += [(relative, skill) for relative in fields.texts("from")]
        named += [(relative, None) for relative in _named_files(top, folder)]
        for relative, list_skill in named:
            path = os.path.normpath(os.path.join(folder, relative))
            if list_skill or path not in self.files:
                self.files.append(path)
                try:
                    self._add(path, os.path.normpath(os.path.join(shown_folder, relative)), list_skill)
                except ContextTestError as error:
                    self.errors += error.messages
        self.cases = _told_apart(self.cases, shown_folder)

    def _add(self, path: str, name: str, skill: str | None) -> None:
        if skill:
            self._take(trigger_lists.translate_queries(read_content(path, name), path, name, self._settings, skill))
            return
        found = _read(path, name, self._settings)
        if isinstance(found, Translated):
            self._take(found)
        elif _keys(found) & TEST_KEYS:
            self._take(_as_test(found, path, self._settings))
        elif _keys(found) & _OWN_KEYS and "timeout" not in _keys(found):  # A config of theirs may have a version.
            found.reject(1, "include takes only other tools' files. Move what is here into the spec.")
            self.documents.append(found)
        else:
            found.warn((), "this is no OpenAgentsControl test, so it is passed over.")
            self.documents.append(found)

    def _take(self, translated: Translated) -> None:
        self.files += translated.files
        self.cases += translated.cases
        self.documents += translated.documents
        self.has_trigger_list |= translated.is_trigger_list
        if translated.project:
            message = (
                "not acted on: repo.path, output_dir, the agents and the variants. For those, give this as --spec."
            )
            translated.documents[0].warn((), message)
        for case, fields in translated.cases:
            if not case.prompts:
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
