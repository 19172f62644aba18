import itertools

import pytest

from ctxtest.agents.kit.adapter import Launch
from tests.support.cases import open_case


@pytest.fixture
def start(tmp_path):
    """Builds a case's tree and returns a launch in it. `prepare` gets the repository's folder on the disk."""
    numbers = itertools.count()

    def build(files, *, granted=(), prepare=None, **case):
        base = tmp_path / str(next(numbers))
        project, cwd = open_case({"files": files, **case}, base)
        if prepare:
            prepare(base / "case/repo")
        return Launch(project, cwd, granted)

    return build
