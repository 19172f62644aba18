import os

from ctxtest.runs.workspaces import Workshop


def test_a_workspace_made_ahead_is_handed_out_once_and_never_left_behind(project):
    project.source.write({"AGENTS.md": "Rule."}).commit()

    with Workshop(project.pin()) as workshop:
        for variant in ("current", "none", "none"):
            workshop.create_ahead("HEAD", variant)
        made = [workshop.create("HEAD", variant) for variant in ("none", "current", "current")]
        assert [project.files(each) for each in made] == [{}, {"AGENTS.md": "Rule."}, {"AGENTS.md": "Rule."}]
        assert len({each.path for each in made}) == 3
    assert os.listdir(project.source.base / "tmp") == []
