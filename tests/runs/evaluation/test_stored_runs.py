"""fixtures/runs/unfinished is a run that release 0.2.0 stopped at its budget, after two runs of four."""

import shutil

import pytest

from ctxtest.runs.run_folder import read_runs
from tests.support.cases import FIXTURES

STORED = FIXTURES / "runs/unfinished"
DATE = "2026-01-01T00:00:00Z"


@pytest.fixture
def stored(workspace):
    """The same commit and eval file as then, with the run folder in `run`."""
    workspace.with_env(GIT_AUTHOR_DATE=DATE, GIT_COMMITTER_DATE=DATE)
    workspace.write({"CLAUDE.md": "Be done.\n", "app.py": "pass\n"}).commit()
    shutil.copy(STORED / "evals.yml", workspace.repo / ".context-evals.yml")
    shutil.copytree(STORED / "run", workspace.repo / "run")
    return workspace


def test_a_stored_run_opens_whole_and_resumes(stored):
    before = read_runs([str(stored.repo / "run")])
    assert (len(before.rows), before.spent_usd, before.warnings) == (2, 0.5, ())
    result = stored.run("eval", "--resume", "run", "-C", ".")
    assert result.code == 0, result.stderr
    after = read_runs([str(stored.repo / "run")])
    assert after.rows[:2] == before.rows
    assert [row.status for row in after.rows] == ["failed", "passed", "failed", "passed"]
    assert {check.id for row in after.rows for check in row.checks} == {"used says Done"}
