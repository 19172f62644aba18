"""What a finding is known by, in one report and from one run to the next."""

import pytest

from ctxtest.agents import AGENTS
from ctxtest.analysis.check import check_project
from ctxtest.analysis.findings import Occurrence, findings_only_in, merge
from ctxtest.analysis.request import Request, ResolvedRequest
from ctxtest.findings import Code
from ctxtest.graph import Place, Problem
from tests.support.cases import load_cases, open_case


@pytest.fixture
def project(tmp_path):
    return open_case({}, tmp_path)[0]


def fault(line, message, subject="", agent="claude", folder="/case/repo"):
    problem = Problem(Code.BROKEN_IMPORT, Place("/case/repo/CLAUDE.md", line), message, "Fix it.", subject=subject)
    return Occurrence(problem, agent, folder)


def fingerprints(project, *occurrences, among=None):
    return [finding.fingerprint for finding in merge(project, occurrences, among)]


def test_a_fingerprint_rests_on_the_subject_and_not_on_wording_or_line(project):
    original = fingerprints(project, fault(1, "One wording.", "a.md"))
    assert fingerprints(project, fault(9, "Another.", "a.md")) == original
    assert fingerprints(project, fault(1, "One wording.", "b.md")) != original


def test_findings_of_one_identity_keep_their_own_fingerprints_in_any_part_of_a_report(project):
    faults = [fault(1, "A."), fault(2, "B."), fault(3, "C.", agent="gemini")]
    whole = fingerprints(project, *faults)
    assert len(set(whole)) == 3
    assert fingerprints(project, faults[2], among=faults) == whole[2:]


def test_a_diff_sees_a_second_fault_of_one_identity(project):
    (added,) = findings_only_in(project, [fault(1, "New."), fault(2, "Old.")], [fault(1, "Old.")])
    assert added.message == "New."


def test_a_diff_sees_one_subject_take_the_place_of_another(project):
    assert len(findings_only_in(project, [fault(1, "Same.", "b.md")], [fault(1, "Same.", "a.md")])) == 1


def test_a_moved_line_a_new_size_or_a_new_start_folder_is_no_new_fault(project):
    now = [fault(5, "20 bytes."), fault(7, "30 bytes.", folder="/case/repo/sub")]
    assert findings_only_in(project, now, [fault(1, "10 bytes.")]) == ()


@pytest.mark.slow
def test_no_two_findings_of_a_recorded_tree_share_a_fingerprint(tmp_path):
    checked = 0
    for number, case in enumerate(load_cases()):
        project, cwd = open_case(case, tmp_path / str(number))
        report = check_project(ResolvedRequest(project, cwd, None, Request(targets=tuple(AGENTS))))
        unique = {finding.fingerprint for finding in report.findings}
        assert len(unique) == len(report.findings), case
        assert {finding.fingerprint for target in report.targets for finding in target.findings} <= unique, case
        checked += len(unique)
    assert checked > 0
