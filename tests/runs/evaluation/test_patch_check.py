import pytest

from ctxtest.errors import ContextTestError
from ctxtest.runs.checking import patch
from ctxtest.runs.checking.patch import Patch, judge_patch
from ctxtest.runs.spec.loading import load_spec


def check_of(workspace, keys):
    workspace.write({"spec.yml": f"version: 1\nchecks: [{{{keys}}}]"})
    return load_spec(str(workspace.repo / "spec.yml")).checks[0]


def judged(workspace, keys):
    workspace.write({"src/app.py": "def add():\r\n    pass\r\n", "notes.md": "TODO\n", "old.py": "kept\n"})
    made = Patch(workspace.repo.as_posix(), ("gone.py", "notes.md", "src/app.py"), 10, 4)
    return judge_patch(check_of(workspace, f"expect: patch, {keys}"), made)


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ("changed: [src/, gone.py], unchanged: old.py", None),
        ("changed: [src/, old.py]", "No changed file matches old.py."),
        ("unchanged: '*.md'", "It changed notes.md, which must not change."),
        ('changed: src/, contains: "add():\\n    pass", lacks: TODO', None),
        ("lacks: TODO", "'TODO' is in notes.md"),
        ("contains: kept", "'kept' is not in"),
        ("in: old.py, contains: kept", None),
        ("in: gone.py, contains: kept", "'kept' is not in gone.py."),
        ("max_files: 3, min_added: 10, max_added: 10, min_removed: 4, max_removed: 4", None),
        ("max_files: 0", "It has 3 changed files, and max_files is 0."),
        ("min_added: 11, max_removed: 3", "min_added is 11. It has 4 removed lines, and max_removed is 3."),
    ],
)
def test_rules(workspace, keys, fault):
    result = judged(workspace, keys)
    assert result.status == ("FAIL" if fault else "PASS")
    assert (fault or "meets every rule") in result.explanation


def test_a_file_that_is_too_large_to_search_proves_nothing(workspace, monkeypatch):
    monkeypatch.setattr(patch, "MAX_SEARCHED_BYTES", 2)
    assert judged(workspace, "lacks: absent").status == "UNKNOWN"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("expect: patch", "asks nothing"),
        ("expect: patch, in: a.py", "but not for what"),
        ("expect: patch, in: '*.py', lacks: a", "Name one file"),
        ("expect: patch, in: ../a.py, lacks: a", "Name one file"),
        ("expect: patch, min_added: 2, max_added: 1", "cannot pass"),
        ("expect: patch, changed: a, write: a", "write does not go with expect: patch"),
        ("expect: used, tool: read, changed: a", "changed does not go with expect: used"),
    ],
)
def test_bad_checks(workspace, keys, message):
    with pytest.raises(ContextTestError, match=message):
        check_of(workspace, keys)


@pytest.mark.slow
def test_eval_judges_the_agents_own_change_without_a_transcript(project):
    checks = [
        {"id": "app", "expect": "patch", "changed": "app.py", "contains": "done", "unchanged": ["built", "later"]},
        {"id": "small", "expect": "patch", "max_files": 1},
    ]
    command = ["sh", "-c", "echo done > app.py; touch new"]
    project.spec(
        {"prompt": "Go", "checks": checks}, command=command, setup="touch built", validate="touch later"
    ).eval()
    row = project.row()
    assert [(check.id, check.status) for check in row.checks] == [("app", "PASS"), ("small", "FAIL")]
    assert row.status == "failed"
