"""`patch`: which files a run changed, what they hold afterwards, and how large the change is."""

import os
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.contract.patterns import PathPattern
from ctxtest.files import paths
from ctxtest.runs.checking.model import Check, CheckResult, PatchRules, Verdict
from ctxtest.runs.checking.path_patterns import match_path
from ctxtest.runs.events import PathUse
from ctxtest.wording import count, series, shorten

MAX_SEARCHED_BYTES = 50_000_000
_SIZES = {"files": "changed file", "added": "added line", "removed": "removed line"}

Fault = tuple[Verdict, str]


class Patch(NamedTuple):
    """What an agent changed in a workspace that is still as it left it."""

    root: str
    """The workspace, with `/`."""
    changed: tuple[str, ...]
    """The relative paths of the files that were added, changed or removed."""
    added: int
    removed: int
    """With `added`, the counts of lines."""


def judge_patch(check: Check, patch: Patch) -> CheckResult:
    """Return the result of a `patch` check, which names every rule that is broken."""
    rules = check.patch
    faults = [*_path_faults(rules, patch), *_size_faults(rules, patch), *_text_faults(rules, patch)]
    if not faults:
        explanation = f"The patch, of {count(len(patch.changed), 'file')}, meets every rule."
        return CheckResult(check.id, check.expect, Verdict.PASS, explanation)
    has_failed = any(verdict is Verdict.FAIL for verdict, _ in faults)
    status = Verdict.FAIL if has_failed else Verdict.UNKNOWN
    return CheckResult(check.id, check.expect, status, " ".join(sentence for _, sentence in faults))


def _matching(patterns: tuple[PathPattern, ...], patch: Patch) -> list[str]:
    """Return the changed paths that match any of these patterns."""
    return [path for path in patch.changed if match_path(patterns, PathUse(paths.join(patch.root, path)), patch.root)]


def _path_faults(rules: PatchRules, patch: Patch) -> Iterator[Fault]:
    for pattern in rules.changed:
        if not _matching((pattern,), patch):
            yield Verdict.FAIL, f"No changed file matches {pattern.text}. It changed {series(patch.changed) or 'none'}."
    forbidden = _matching(rules.unchanged, patch) if rules.unchanged else []
    if forbidden:
        yield Verdict.FAIL, f"It changed {series(forbidden)}, which must not change."


def _size_faults(rules: PatchRules, patch: Patch) -> Iterator[Fault]:
    sizes = {"files": len(patch.changed), "added": patch.added, "removed": patch.removed}
    for key, limit in rules.limits:
        bound, _, measure = key.partition("_")
        value = sizes[measure]
        is_outside = value < limit if bound == "min" else value > limit
        if is_outside:
            yield Verdict.FAIL, f"It has {count(value, _SIZES[measure])}, and {key} is {limit:,}."


def _text_faults(rules: PatchRules, patch: Patch) -> Iterator[Fault]:
    if not (rules.contains or rules.lacks):
        return
    files = list(rules.files or patch.changed)
    if rules.changed and not rules.files:
        files = _matching(rules.changed, patch)
    holders: dict[str, list[str]] = {snippet: [] for snippet in (*rules.contains, *rules.lacks)}
    unread = []
    for file in files:
        text = _text_of(file, patch.root)
        if text is None:
            unread.append(file)
            continue
        for snippet, names in holders.items():
            if unicodedata.normalize("NFC", snippet) in text:
                names.append(file)
    for snippet in rules.lacks:
        if holders[snippet]:
            yield Verdict.FAIL, f"{shorten(snippet)!r} is in {series(holders[snippet])}, and must not be."
    missing = [snippet for snippet in rules.contains if not holders[snippet]]
    if not unread:
        for snippet in missing:
            yield Verdict.FAIL, f"{shorten(snippet)!r} is not in {series(files, last='or') or 'any changed file'}."
    elif missing or rules.lacks:
        causes = f"unreadable, outside the workspace, or over {MAX_SEARCHED_BYTES:,} bytes"
        yield Verdict.UNKNOWN, f"Not searched ({causes}): {series(unread)}."


def _text_of(relative_path: str, root: str) -> str | None:
    """Return a file's text, "" if there is no such file, or None if it cannot be searched."""
    path = os.path.realpath(os.path.join(root, relative_path))
    if not os.path.isfile(path):
        return ""
    is_inside = path.startswith(os.path.join(os.path.realpath(root), ""))
    if not is_inside or not os.access(path, os.R_OK) or os.path.getsize(path) > MAX_SEARCHED_BYTES:
        return None
    with open(path, encoding="utf-8", errors="replace") as file:
        return unicodedata.normalize("NFC", file.read())
