"""The `allow` entries that accept today's warnings, and no later ones."""

import json
import re
from collections.abc import Iterable

from ctxtest.findings import Severity
from ctxtest.render.remarks import is_inside_root
from ctxtest.results.check import Finding


def allow_entries(findings: Iterable[Finding]) -> list[str]:
    """Return an entry, as YAML, for each file that a warning inside the root is about."""
    entries: list[str] = []
    for finding in findings:
        if finding.severity is Severity.WARNING and finding.inside_root:
            files = [detail.path for detail in finding.details] or [finding.path]
            entries += (_entry(finding.code, path) for path in files)
    return list(dict.fromkeys(entries))


def _entry(code: str, path: str) -> str:
    return f"{{finding: {code}, path: {json.dumps(_exact_pattern(path), ensure_ascii=False)}}}"


def _exact_pattern(path: str) -> str:
    """Return a pattern for `path` that is anchored, so that it takes no file of the same name further down."""
    pattern = re.sub(r"[\[\]{}]|[*?]|\\| $", _escape, path)
    pattern = "".join(character if character.isprintable() else "?" for character in pattern)
    return f"/{pattern}" if is_inside_root(path) and path != "." else pattern


def _escape(match: re.Match[str]) -> str:
    character = match[0]
    if character in "[]{}":
        return f"\\{character}"
    # In a contract, any other backslash is a Windows separator, and a space at the end is dropped.
    return f"[{character}]" if character in "*?" else "?"
