import os

from ctxtest.runs.workspaces import WorkspaceFactory


def test_a_workspace_made_ahead_is_handed_out_once_and_never_left_behind(project):
    project.source.write({"AGENTS.md": "Rule."}).commit()

    with WorkspaceFactory(project.pin()) as factory:
        for variant in ("current", "none", "none"):
            factory.create_ahead("HEAD", variant)
        made = [factory.create("HEAD", variant) for variant in ("none", "current", "current")]
        assert [project.files(each) for each in made] == [{}, {"AGENTS.md": "Rule."}, {"AGENTS.md": "Rule."}]
        assert len({each.path for each in made}) == 3
    assert os.listdir(project.source.base / "tmp") == []
