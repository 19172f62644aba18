"""SARIF 2.1.0, within the limits that GitHub code scanning documents."""

import re
from collections import Counter
from hashlib import sha256
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from ctxtest.findings import FINDINGS, Severity
from ctxtest.render.escaping import json_text, visible
from ctxtest.render.remarks import FAILED_ASSERTION, UNKNOWN_ASSERTION, Remark, is_inside_root, remarks
from ctxtest.render.set_aside import set_aside_notices
from ctxtest.resources import resource_text
from ctxtest.results.check import Report
from ctxtest.results.verdicts import Location
from ctxtest.wording import shorten

_MAX_RESULTS = 5000
_MAX_RELATED = 99
_MAX_DESCRIPTION = 1024
_LEVELS = {Severity.WARNING: "warning", Severity.INFO: "note"}


def render_sarif(report: Report, prefix: str = "") -> str:
    """Return the report as SARIF. `prefix` is put before each path inside the root."""
    rules, found = _rules(), remarks(report)
    indexes = {rule["id"]: index for index, rule in enumerate(rules)}
    seen: Counter[str] = Counter()
    results = []
    for remark in found[:_MAX_RESULTS]:
        seen[remark.identity] += 1
        results.append(_result(remark, indexes[remark.rule], seen[remark.identity], prefix))
    notices = [f"{len(found) - _MAX_RESULTS:,} more results were left out."] if len(found) > _MAX_RESULTS else []
    run = {
        "tool": {"driver": {"name": "context-test", "version": version("ctxtest"), "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": True,
                "toolExecutionNotifications": [
                    *({"message": {"text": text}} for text in notices),
                    *({"level": "note", "message": _message(text)} for text in set_aside_notices(report)),
                ],
            }
        ],
        "results": results,
    }
    return json_text({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _rules() -> list[dict[str, Any]]:
    """Return a rule for each way that an assertion does not pass, and one for each finding."""
    failed = "An assertion of the contract does not hold."
    unknown = "An assertion rests on something unstated or unreadable."
    rules = [
        _rule(FAILED_ASSERTION, "error", failed, f"{failed} The result gives the cause and the fix."),
        _rule(UNKNOWN_ASSERTION, "warning", unknown, f"{unknown} The result says what settles it."),
    ]
    manual = dict(re.findall(r"(?ms)^## (\S+)\n\n(.*?)\n(?=\n## |\Z)", resource_text("docs/findings.md")))
    for code, definition in FINDINGS.items():
        rules.append(_rule(code, _LEVELS[definition.severity], definition.summary, manual[code]))
    return rules


def _rule(code: str, level: str, summary: str, help_markdown: str) -> dict[str, Any]:
    help_text = " ".join(help_markdown.split())
    return {
        "id": code,
        "name": code.title().replace("-", ""),
        "shortDescription": {"text": summary},
        "fullDescription": {"text": shorten(help_text, _MAX_DESCRIPTION)},
        "help": {"text": help_text, "markdown": help_markdown},
        "defaultConfiguration": {"level": level},
    }


def _result(remark: Remark, rule_index: int, repeat: int, prefix: str) -> dict[str, Any]:
    digest = sha256(f"{remark.rule}\0{remark.identity}".encode(errors="surrogatepass")).hexdigest()[:16]
    related = enumerate(remark.related[:_MAX_RELATED], 1)
    return {
        "ruleId": remark.rule,
        "ruleIndex": rule_index,
        "level": remark.level,
        "message": _message(f"{remark.title}:", *remark.lines),
        "locations": [_location(remark.location, prefix)],
        "relatedLocations": [
            {"id": n, **_location(place, prefix), "message": _message(text)} for n, (place, text) in related
        ],
        # GitHub's upload action computes primaryLocationLineHash itself, and warns of any other value under that key.
        "partialFingerprints": {"contextTest/v1": f"{digest}:{repeat}"},
    }


def _message(*lines: str) -> dict[str, str]:
    # In SARIF's plain text, brackets make a link and braces a placeholder.
    text = "\n".join(re.sub(r"[\[\]\\]", r"\\\g<0>", visible(line)) for line in lines)
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", text)}


def _location(place: Location, prefix: str) -> dict[str, Any]:
    uri = quote(place.path.removeprefix("~/"), errors="surrogateescape")
    if is_inside_root(place.path):
        artifact = {"uri": quote(prefix) + uri, "uriBaseId": "%SRCROOT%"}
    else:
        artifact = {"uri": uri, "uriBaseId": "HOME"} if place.path[0] == "~" else {"uri": f"file:///{uri.lstrip('/')}"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": place.line or 1}}}
