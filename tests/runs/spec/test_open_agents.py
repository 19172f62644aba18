import pytest

from ctxtest.runs.spec.loading import load_spec

TEST = """\
id: scout
name: A label
agent: Scout
prompts:
  - text: Find it
  - {text: Go on, delayMs: 5}
tags: [smoke]
timeout: 1500
approvalStrategy: {type: auto-approve}
behavior:
  mustUseTools: [bash, task, todowrite]
  mustUseAnyOf: [[glob, read], [list]]
  forbiddenTools: [write]
  mustNotUseTools: [webfetch]
  minToolCalls: 0
  maxToolCalls: 4
  expectedContextFiles: [./core/code.md]
  shouldDelegate: false
  requiresApproval: true
  requiresContext: true
expectedViolations:
  - {rule: approval-gate, shouldViolate: true, severity: error}
  - {rule: report-first, shouldViolate: false}
attachments: [a.png]
expected: {pass: true, minMessages: 1}
"""


def load(workspace, files, name="evals/a.yaml"):
    return load_spec(str(workspace.write(files).repo / name), name)


def test_a_test_file_is_one_case(workspace):
    spec = load(workspace, {"evals/a.yaml": TEST})
    (case,) = spec.cases
    checks = {check.id: check for check in case.checks}
    assert spec.is_single_test
    assert (case.id, case.prompts, case.tags, case.agent) == ("scout", ("Find it", "Go on"), ("smoke",), "Scout")
    assert [(check.expect, *check.match[0].tool) for check in case.checks if check.match] == [
        ("used", "shell"),
        ("used", "subagent"),
        ("used", "todowrite"),
        ("unused", "write"),
        ("unused", "web"),
        ("used", "*"),
        ("used",),
    ]
    assert [[each.tool[0] for each in group] for group in checks["mustUseAnyOf"].sets] == [
        ["search", "read"],
        ["search"],
    ]
    assert (checks["maxToolCalls"].min, checks["maxToolCalls"].max) == (0, 4)
    assert checks["expectedContextFiles"].match[0].read[0].spellings == ("**/core/code.md",)
    assert checks["timeout"].limits == (("seconds", 1.5),)
    gate = checks["approval-gate"]
    assert (gate.is_inverted, gate.yes_is_assumed, gate.delegation_is_free) == (True, True, True)


def test_each_key_that_is_not_acted_on_is_named(workspace):
    assert load(workspace, {"evals/a.yaml": TEST}).warnings == (
        "evals/a.yaml:24: not acted on: attachments, expected.minMessages and expectedViolations[report-first].",
    )


@pytest.mark.parametrize(
    ("text", "is_skipped"),
    [("---\nname: a\nmode: subagent\n---\n", True), ("---\nmode: primary\n---\nmode: subagent\n", False)],
)
def test_a_subagent_needs_no_approval(workspace, text, is_skipped):
    spec = load(workspace, {"evals/a.yaml": TEST, ".opencode/agent/helpers/scout.md": text})
    assert any(check.skipped_because for check in spec.cases[0].checks) is is_skipped
    assert any("mode: subagent" in warning for warning in spec.warnings) is is_skipped


def test_include(workspace):
    files = {
        "spec.yml": "version: 1\ninclude: ['evals/**/*.{yml,yaml}', evals/a.yaml]\neval: {min_pass: 0.5}",
        "evals/a.yaml": "prompt: Go\nbehavior: {shouldDelegate: true}",
        "evals/config/config.yaml": "version: 1.0.0\nagent: scout\ntimeout: 5",
    }
    spec = load(workspace, files, "spec.yml")
    (case,) = spec.cases
    assert (case.id, case.settings.min_pass, case.checks[0].match[0].subagent) == ("a", 0.5, ("*",))
    assert spec.files == tuple(str(workspace.repo / name) for name in files)
    assert not spec.is_single_test
    assert spec.warnings == ("evals/config/config.yaml:1: this is no OpenAgentsControl test, so it is passed over.",)
