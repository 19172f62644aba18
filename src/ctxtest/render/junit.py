"""JUnit XML. UNKNOWN is skipped, and so is an assertion that is waived or left out."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from ctxtest.render.entries import finding_entry
from ctxtest.render.escaping import visible
from ctxtest.render.page import Folding, dotted
from ctxtest.render.set_aside import left_out_reason, waiver_entry
from ctxtest.results.check import Report
from ctxtest.results.states import Status
from ctxtest.results.verdicts import WaiverState

_TAGS = {Status.FAIL: "failure", Status.UNKNOWN: "skipped"}


class Case(NamedTuple):
    """One test case of the XML."""

    suite: str
    group: str
    name: str
    status: Status
    lines: tuple[str, ...]


def render_junit(report: Report) -> str:
    """Return the report as JUnit XML."""
    return junit_text(_cases(report))


def _cases(report: Report) -> Iterator[Case]:
    for trace in report.traces:
        name = dotted(trace.assertion_id, trace.target, None if trace.cwd == "." else f"from {trace.cwd}")
        fix = (f"Fix: {trace.suggested_fix}",) if trace.suggested_fix else ()
        yield Case(trace.contract_path, trace.target, name, trace.status, (trace.explanation, *fix))
    for waiver in report.waivers:
        if waiver.state is WaiverState.WAIVED:
            entry = waiver_entry(waiver)
            yield Case(waiver.contract_path, "waived", waiver.id, Status.UNKNOWN, (*entry.lines, entry.headline))
    for assertion in report.left_out:
        yield Case(assertion.contract_path, "left out", assertion.id, Status.UNKNOWN, (left_out_reason(assertion),))
    # Only what can change the exit code is a test.
    for finding in report.objections:
        entry = finding_entry(finding, Folding())
        yield Case("findings", finding.code, entry.headline, Status.FAIL, entry.lines)


def junit_text(cases: Iterable[Case]) -> str:
    """Return the cases as JUnit XML, with a suite for each name."""
    cases = list(cases)
    suites: dict[str, list[Case]] = {} if cases else {"context-test": []}
    for case in cases:
        suites.setdefault(case.suite, []).append(case)
    root = ElementTree.Element("testsuites", _totals("context-test", cases))
    for name, members in suites.items():
        ElementTree.SubElement(root, "testsuite", _totals(name, members)).extend([*map(_element, members)])
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode").replace("##[", "#&#35;[").replace("##vso[", "#&#35;vso[")
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + text.replace("::", "&#58;:") + "\n"


def _totals(name: str, cases: list[Case]) -> dict[str, str]:
    failures, skipped = (sum(case.status is status for case in cases) for status in (Status.FAIL, Status.UNKNOWN))
    return {
        "name": visible(name),
        "tests": str(len(cases)),
        "failures": str(failures),
        "errors": "0",
        "skipped": str(skipped),
    }


def _element(case: Case) -> ElementTree.Element:
    element = ElementTree.Element("testcase", classname=visible(case.group), name=visible(case.name))
    if case.status in _TAGS:
        detail = ElementTree.SubElement(element, _TAGS[case.status], message=visible(case.lines[0]))
        detail.text = "\n".join(map(visible, case.lines))
    return element
