"""The findings for what a custom agent of Copilot CLI does not get."""

import pytest

from tests.support.workspace import skill

FILES = {"AGENTS.md": "Be brief.", ".github/skills/deploy/SKILL.md": skill("deploy")}
ASKS = "include-custom-instructions: true\n"


@pytest.mark.parametrize(
    ("folder", "more", "severities"),
    [
        (".github", "", ["info"]),
        (".github", ASKS + "skills: [deploy]\n", []),
        (".github", "include-custom-instructions: false\n", []),
        (".github", ASKS + "skills: [deploi]\n", ["warning"]),
        (".claude", ASKS + "skills: [deploi]\n", ["info"]),
    ],
)
def test_an_agent_that_goes_without(workspace, folder, more, severities):
    workspace.write(FILES | {f"{folder}/agents/helper.md": skill("helper", more=more)})
    findings = workspace.findings("--target", "copilot", code="subagent-context")
    assert [finding["severity"] for finding in findings] == severities
