import os

from ctxtest.runs.workspaces import WorkspaceFactory
from tests.runs.evaluation.project import wait_until


def test_a_workspace_made_ahead_is_handed_out_once_and_never_left_behind(project):
    project.source.write({"AGENTS.md": "Rule."}).commit()

    with WorkspaceFactory(project.pin()) as factory:
        for variant in ("current", "none", "none"):
            factory.create_ahead("HEAD", variant)
        made = [factory.create("HEAD", variant) for variant in ("none", "current", "current")]
        assert [project.files(each) for each in made] == [{}, {"AGENTS.md": "Rule."}, {"AGENTS.md": "Rule."}]
        assert len({each.path for each in made}) == 3
    assert os.listdir(project.source.base / "tmp") == []


def test_a_workspace_is_checked_out_before_it_is_asked_for(project):
    project.source.write({"AGENTS.md": "Rule."}).commit()
    factory = project.open()

    def checkouts():
        return [str(path.parent) for path in (project.source.base / "tmp").glob("*/project/AGENTS.md")]

    factory.create_ahead("HEAD", "current")
    wait_until(checkouts)
    (ahead,) = checkouts()
    assert os.path.samefile(factory.create("HEAD", "current").path, ahead)
