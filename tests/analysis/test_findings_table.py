"""The schemas, SARIF and the manual all say what the table of findings says."""

import json
import re

import pytest

from ctxtest.findings import FINDINGS, Code
from ctxtest.resources import resource_text, schema_text


def enums_in(schema):
    if isinstance(schema, dict):
        if "enum" in schema:
            yield schema["enum"]
        for value in schema.values():
            yield from enums_in(value)


def test_the_table_has_every_code():
    assert list(FINDINGS) == sorted(Code)


@pytest.mark.parametrize("name", ["contract", "report", "diff"])
def test_each_schema_lists_the_codes(name):
    (codes,) = (enum for enum in enums_in(json.loads(schema_text(name))) if Code.BROKEN_IMPORT in enum)
    assert sorted(codes) == list(FINDINGS)


def test_sarif_has_each_level_and_summary(workspace):
    rules = json.loads(workspace.run("--format", "sarif").stdout)["runs"][0]["tool"]["driver"]["rules"]
    stated = {rule["id"]: (rule["defaultConfiguration"]["level"], rule["shortDescription"]["text"]) for rule in rules}
    for code, (severity, summary) in FINDINGS.items():
        assert stated[code] == ({"warning": "warning", "info": "note"}[severity], summary)


def test_the_manual_gives_each_code_its_severity_and_an_example():
    entries = dict(re.findall(r"(?ms)^## (\S+)\n\n(.*?)(?=^## |\Z)", resource_text("docs/findings.md")))
    assert list(entries) == list(FINDINGS)
    for code, definition in FINDINGS.items():
        assert entries[code].startswith(definition.severity.capitalize()), code
        assert "\n\nExample: " in entries[code], code
