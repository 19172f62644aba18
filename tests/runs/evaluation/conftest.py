import pytest

from tests.runs.evaluation.project import Project


@pytest.fixture
def project(workspace):
    return Project(workspace)
