"""Frozen data as JSON: fields in camelCase, and no key for what is None. `schema/` describes the result."""

import contextlib
from collections.abc import Mapping
from functools import cache
from typing import Any

from ctxtest.files.git import GitError
from ctxtest.files.project import Project
from ctxtest.render.escaping import json_text
from ctxtest.results.check import Finding, Report, Summary
from ctxtest.results.diff import Diff
from ctxtest.results.verdicts import Trace
from ctxtest.results.why import Explanation

SCHEMA_VERSION = 1
_DERIVED: dict[type, tuple[str, ...]] = {
    Finding: ("target",),
    Trace: ("explanation",),
    Report: ("exit_code",),
    Diff: ("exit_code",),
}
_RENAMED: dict[tuple[type, str], str | None] = {
    (Summary, "passed"): "pass",
    (Summary, "failed"): "fail",
    (Trace, "sentences"): None,
    (Report, "notes_to_act_on"): None,
    (Report, "strict_outside_root"): None,
    (Explanation, "state"): None,
}


def render_json(result: tuple[Any, ...], project: Project | None = None) -> str:
    """Return a command's result as JSON, with the release of this tool and the project's checked-out commit."""
    from importlib.metadata import version  # It costs more than a small check, so only JSON pays for it.

    made_by = {"schemaVersion": SCHEMA_VERSION, "toolVersion": version("ctxtest")}
    git = project.origin.git if project else None
    with contextlib.suppress(GitError):
        commit = git.commit_of("HEAD") if git else None
        if commit:
            made_by["commit"] = commit
    return json_text(made_by | as_data(result))


def as_data(value: Any) -> Any:
    """Return records and tuples as the dicts and lists that JSON takes."""
    if hasattr(value, "_fields"):
        items = ((key, getattr(value, field)) for field, key in _keys(value.__class__))
        return {key: as_data(item) for key, item in items if item is not None}
    if isinstance(value, tuple | list):
        return [as_data(item) for item in value]
    return {key: as_data(item) for key, item in value.items()} if isinstance(value, Mapping) else value


@cache
def _keys(kind: Any) -> list[tuple[str, str]]:
    """Return each attribute of a record class with its key in JSON."""
    fields = (*kind._fields, *_DERIVED.get(kind, ()))
    return [(field, key) for field in fields if (key := _RENAMED.get((kind, field), _camel_case(field)))]


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))
