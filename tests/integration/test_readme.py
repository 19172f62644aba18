"""The README's lines, as pasted."""

import shlex
import subprocess

from tests.support.docs import code_block


def test_the_commands(workspace):
    (workspace.copy_demo().repo / ".context-tests.yml").unlink()
    workspace.commit().git("update-ref", "refs/remotes/origin/main", "HEAD")
    for line in code_block("README.md", "context-test why").splitlines():
        result = workspace.run(*shlex.split(line, comments=True)[1:])
        assert (result.code, result.stderr) == (0, "")
        assert result.stdout.startswith("context-test")


def test_the_contract_and_the_failure_that_is_shown(workspace):
    workspace.copy_demo().write({".context-tests.yml": code_block("README.md", "version: 1")})
    output = workspace.run().stdout
    assert all(line in output for line in code_block("README.md", "FAIL release-skill").splitlines()[1:])
    output = workspace.run("fix").stdout
    assert all(line in output for line in code_block("README.md", "$ context-test fix").splitlines()[1:])
    assert workspace.json()["summary"]["pass"] == 6


def test_the_manuals_contract_is_valid(workspace):
    workspace.write({".context-tests.yml": code_block("docs/contract.md", "version: 1"), "services/a/x": ""})
    assert len(workspace.json()["traces"]) == 13


def test_json_for_other_tools(workspace, shell_env):
    # A real process on the real machine must not look at its /etc.
    script = code_block("README.md", "--format json").replace("context-test", "context-test --isolated")
    done = subprocess.run(
        script, shell=True, cwd=workspace.copy_demo().repo, env=shell_env, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1].startswith("{'pass': 3, 'fail': 1, 'unknown': 1")
