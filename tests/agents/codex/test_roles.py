import pytest

from ctxtest.agents.codex.adapter import discover
from tests.support.workspace import Workspace

ROLE = 'name = "r"\ndescription = "d"\ndeveloper_instructions = "x"\n'


@pytest.mark.parametrize(
    ("line", "key"),
    [('color = "red"', "color"), ('tools = ["Read"]', "tools"), ("nickname_candidates = []", "nickname_candidates")],
)
def test_a_voided_role_is_reported_at_the_key_that_voids_it(line, key, tmp_path):
    workspace = Workspace(tmp_path).write({".codex/agents/r.toml": f"{ROLE}{line}\n"})
    workspace.write({"../home/.codex/config.toml": '[projects."{root}/repo"]\ntrust_level = "trusted"\n'})

    (finding,) = workspace.findings("--target", "codex", code="skipped-skill")

    assert (finding["path"], finding["line"]) == (".codex/agents/r.toml", 4)
    assert key in finding["message"]


def test_voided_roles_in_one_config_are_told_apart(start):
    problems = discover(start({"home/.codex/config.toml": "[agents.a]\n[agents.b]\n"})).problems
    assert [problem.subject for problem in problems] == ["a", "b"]
    assert "skips the role a in" in problems[0].message
