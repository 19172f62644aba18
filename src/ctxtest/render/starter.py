"""The text of the contract that `init` writes."""

import json
import re

from ctxtest.render.allowances import allow_entries
from ctxtest.results.init import Starter, Written

SCHEMA_FILE = ".context-tests.schema.json"
_HEAD = """\
# yaml-language-server: $schema=./{schema}
# What coding agents must, and must not, receive here. Check it with `context-test`.
version: 1
targets: [{targets}]
strict: true  # A new warning fails, and so does an UNKNOWN.
assume: {{trust: true}}  # People trust the project when their agent asks.
cwd: "**"  # Where the agents start: here, and in every folder below with context of its own.
"""
_TAIL = """
  # Keep private notes out, and check a rule that loads only with certain files:
  # - {id: no-notes, expect: unavailable, source: "personal/**"}
  # - {id: sql, expect: available, contains: "Never drop a column", touching: [db/001.sql], targets: [claude]}
"""


def render_starter(starter: Starter) -> str:
    """Return a first contract as YAML."""
    lines = []
    if starter.generated:
        lines.append(f"# What {starter.generated.command} writes. Run that before context-test, in CI too.")
        lines.append(f"generated: {_quoted(list(starter.generated.patterns))}")
    allowed = allow_entries(starter.findings)
    if allowed:
        lines.append("allow:  # Today's warnings, file by file. Delete an entry to see its warning and the fix.")
        lines += (f"  - {entry}" for entry in allowed)
    lines.append("assertions:" if starter.sections else "assertions: []")
    for section in starter.sections:
        lines.append(f"  # {section.comment}")
        lines += (f"  - {_mapping(assertion)}" for assertion in section.assertions)
    head = _HEAD.format(schema=SCHEMA_FILE, targets=", ".join(starter.targets))
    return head + "\n".join(lines) + "\n" + _TAIL


def _mapping(assertion: Written) -> str:
    return "{" + ", ".join(f"{key}: {_quoted(value)}" for key, value in assertion.items()) + "}"


def _quoted(value: str | int | list[str]) -> str:
    """Return `value` as YAML, in quotes unless it is a plain word."""
    if isinstance(value, list):
        return f"[{', '.join(map(_quoted, value))}]"
    if isinstance(value, str) and re.fullmatch(r"[a-z][a-z0-9-]{2,}", value) and value not in ("null", "true", "false"):
        return value
    return json.dumps(value, ensure_ascii=False)
