import pytest

from tests.support.workspace import skill

TOO_LONG = f"'{{{'a' * 1000},b}}.ts'"


@pytest.mark.parametrize("expect", ["available", "unavailable"])
def test_a_skill_with_a_pattern_past_our_limit_is_unknown_after_a_read(workspace, expect):
    workspace.write({".claude/skills/a/SKILL.md": skill("a", more=f"paths: {TOO_LONG}\n"), "b.ts": ""})
    assert workspace.status("claude", expect=expect, name="a", touching=["b.ts"]) == "UNKNOWN"


@pytest.mark.parametrize("path", [".claude/skills/a/SKILL.md", ".claude/rules/a.md"])
def test_a_pattern_past_our_limit_is_not_called_dead(workspace, path):
    workspace.write({path: skill("a", more=f"paths: {TOO_LONG}\n"), "b.ts": ""})
    assert workspace.findings("--target", "claude", code="dead-rule-pattern") == []

    workspace.write({path: skill("a", more=f"paths: [{TOO_LONG}, ./b.ts]\n")})
    (finding,) = workspace.findings("--target", "claude", code="dead-rule-pattern")
    assert finding["message"] == "No file matches `./b.ts` in `paths`."
