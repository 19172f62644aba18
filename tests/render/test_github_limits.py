"""What GitHub shows of a step, and how it resolves paths."""

import json

import pytest


def test_ten_errors_and_ten_warnings_are_shown_and_the_rest_counted(workspace):
    workspace.write({f"p{number}/CLAUDE.md": "See @docs/gone.md\n" for number in range(13)})
    workspace.contract(*({"expect": "available", "contains": f"Text {number}"} for number in range(12)))
    lines = workspace.run("--target=claude", "--format=github").stdout.splitlines()
    assert [line.split()[0] for line in lines[:20]] == ["::error"] * 10 + ["::warning"] * 10
    assert lines[20] == "::notice title=context-test::2 more errors and 3 more warnings: see the step summary."


@pytest.mark.parametrize(("is_own_repository", "path"), [(False, "repo/CLAUDE.md"), (True, "CLAUDE.md")])
def test_paths_of_a_checkout_in_a_subfolder(workspace, is_own_repository, path):
    workspace.write({"CLAUDE.md": "See @docs/gone.md\n"}).commit()
    commit = workspace.git("rev-parse", "HEAD") if is_own_repository else "1" * 40
    workspace.with_env(GITHUB_WORKSPACE="/case", GITHUB_SHA=commit)
    (result,) = json.loads(workspace.run("--target=claude", "--format=sarif").stdout)["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == path
    assert f"::warning file={path}," in workspace.run("--target=claude", "--format=github").stdout
