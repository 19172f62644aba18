"""A disk that ignores case. `make platforms` runs these tests on a real one too."""

import os

import pytest

from tests.integration.test_recorded_cases import case_id
from tests.support.cases import markers_in
from tests.support.other_systems import FOLDED_CASES, on_macos
from tests.support.workspace import Workspace, skill

BOTH_WAYS = pytest.mark.parametrize("options", [(), ("--isolated",)], ids=["as it is", "isolated"])
FILES = {"agents.md": "Use tabs.\n", "Claude.md": "Be brief.\n@docs/style.md\n", "docs/Style.md": "Secret.\n"}


def folded(workspace):
    is_real = os.path.exists(workspace.base / "CASE")
    return workspace if is_real else on_macos(workspace)


@pytest.fixture
def mac(workspace):
    return folded(workspace.write(FILES).commit())


@BOTH_WAYS
@pytest.mark.parametrize("case", FOLDED_CASES, ids=case_id)
def test_verdicts_equal_the_recording(case, options, tmp_path):
    workspace = folded(Workspace(tmp_path, case).track())
    workspace.contract(*({"id": marker, "expect": "available", "contains": marker} for marker in markers_in(case)))
    report = workspace.json("--target", case["agent"], *options)
    passed = {trace["assertionId"] for trace in report["traces"] if trace["status"] == "PASS"}
    assert passed == set(case["observed"]["start"])
    skills = report["targets"][0]["skills"]
    assert [each["name"] for each in skills if each["disposition"] == "available"] == case["observed"]["skills"]


@BOTH_WAYS
@pytest.mark.parametrize("source", ["Claude.md", "CLAUDE.md", "docs/Style.md", "docs/style.md", "Docs/**"])
def test_a_guard_fails_under_any_spelling(mac, options, source):
    trace = mac.trace("claude", *options, expect="unavailable", source=source)
    assert trace["status"] == "FAIL"
    assert trace["evidence"][0]["path"] in FILES
    assert "On Linux" in trace["explanation"]
    assert "untracked" not in trace["explanation"]


def test_a_guard_on_the_usual_name_finds_a_nested_file(workspace):
    workspace.write({"src/Claude.md": "Nested.\n", "src/a.py": ""})
    trace = folded(workspace).trace("claude", expect="unavailable", source="**/CLAUDE.md", touching=["src/a.py"])
    assert (trace["status"], trace["evidence"][0]["path"]) == ("FAIL", "src/Claude.md")


@BOTH_WAYS
def test_a_pass_says_that_linux_fails(mac, options):
    mac.contract({"expect": "available", "source": "agents.md"})
    result = mac.run("--target", "codex", *options)
    assert result.code == 0
    assert "On Linux, where the case of a name counts, it is FAIL." in result.stdout


@BOTH_WAYS
def test_the_findings_are_those_of_linux(mac, options):
    (finding,) = mac.findings("--target", "codex", *options, code="misplaced-file")
    assert (finding["path"], finding["severity"]) == ("agents.md", "warning")
    assert finding["message"].startswith("On Linux")


def test_an_import_in_the_wrong_case_is_broken_on_linux(workspace):
    workspace.write({"CLAUDE.md": "@docs/style.md\n", "docs/Style.md": "Rules.\n"})
    assert ("broken-import", "CLAUDE.md") in folded(workspace).warnings("--target", "claude")


def test_exact_names_get_no_remark(workspace):
    workspace.write({"AGENTS.md": "Rules.\n", ".agents/skills/one/SKILL.md": skill("one")})
    workspace.contract({"expect": "available", "source": "AGENTS.md"}).commit()
    assert "Linux" not in folded(workspace).run("--target", "codex", "--all").stdout


def test_unicode_form_is_ignored_too(workspace):
    workspace.write({"CLAUDE.md": "@caf\u00e9.md\n", "cafe\u0301.md": "Secret.\n"})
    trace = folded(workspace).trace("claude", expect="unavailable", contains="Secret")
    assert (trace["status"], trace["evidence"][0]["path"]) == ("FAIL", "cafe\u0301.md")


@BOTH_WAYS
def test_linux_says_that_a_guard_fails_elsewhere(workspace, options):
    if os.path.exists(workspace.base / "CASE"):
        pytest.skip("needs a disk on which case counts")
    trace = workspace.write(FILES).track().trace("claude", *options, expect="unavailable", contains="Secret")
    assert trace["status"] == "PASS"
    assert "as on macOS and Windows, it is FAIL." in trace["explanation"]


def test_diff_sees_an_edit(mac):
    assert "agents.md" not in mac.run("diff", "HEAD", "--target", "codex").stdout
    mac.write({"agents.md": "Use spaces.\n"})
    assert "agents.md" in mac.run("diff", "HEAD", "--target", "codex").stdout


@pytest.mark.parametrize("typed", ["Claude.md", "claude.MD"])
def test_why_finds_the_file(mac, typed):
    report = mac.json("why", "--file", typed, "--target", "claude")
    assert (report["subject"], report["targets"][0]["status"]) == ("Claude.md", "PASS")
    assert "On Linux" in report["targets"][0]["explanation"]


def test_a_report_with_no_contract_says_that_linux_differs(mac):
    assert "finds agents.md under another name" in mac.run("--target", "codex").stdout


def test_a_file_is_tracked_after_a_rename_in_case(workspace):
    workspace.write({"agents.md": "Rules.\n"}).commit().git("config", "core.ignorecase", "true")
    (workspace.repo / "agents.md").rename(workspace.repo / "AGENTS.md")
    assert folded(workspace).trace("codex", expect="unavailable", contains="Rules")["personalFiles"] == []


def test_fix_renames_in_case_alone(workspace):
    folded(workspace.write({"agents.md": "Rules.\n"}).commit())
    assert "Run git rm --cached for agents.md" in workspace.run("fix", "--target", "codex").stdout
    assert sorted(os.listdir(workspace.repo)) == [".git", "AGENTS.md"]
    assert (workspace.repo / "AGENTS.md").read_text() == "Rules.\n"
    assert workspace.warnings("--target", "codex", "--isolated") == [("misplaced-file", "agents.md")]
    workspace.git("rm", "--cached", "agents.md")
    workspace.git("add", "AGENTS.md")
    assert workspace.git("ls-files") == "AGENTS.md"
