"""`why` and `show` say which moment they answer for."""

import pytest


@pytest.mark.parametrize("command", [("why", "Be brief"), ("show",)], ids=lambda command: command[0])
def test_the_title_and_the_json_name_the_moment(workspace, command):
    workspace.write({"AGENTS.md": "Be brief."})
    arguments = (*command, "--target", "codex", "--subagent", "worker", "--compacted")

    title = workspace.run(*arguments).stdout.split("\n\n")[0]
    report = workspace.json(*arguments)

    assert "in the subagent worker" in title and "after compaction" in title
    assert (report["subagent"], report["compacted"]) == ("worker", True)
    assert "subagent" not in workspace.json(*command)


def test_why_tries_the_built_in_subagent_that_gets_least(workspace):
    workspace.write({"AGENTS.md": "Be brief."})
    [answer] = workspace.json("why", "Be brief", "--target", "copilot")["targets"]
    assert "The subagent explore does not get it" in answer["explanation"]
