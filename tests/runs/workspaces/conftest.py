import contextlib
import os

import pytest

from ctxtest.runs.spec.loading import load_spec
from ctxtest.runs.workspaces import WorkspaceFactory, pin_inputs


class Project:
    """A repository with an eval file, and what its workspaces hold."""

    def __init__(self, workspace, stack):
        self.source, self._stack = workspace, stack
        (workspace.base / "tmp").mkdir()
        workspace.with_env(TMPDIR=str(workspace.base / "tmp"))

    def pin(self, section="{}", ref="HEAD", start="."):
        self.source.write({".context-evals.yml": f"version: 1\ncases: [{{id: a, prompt: b}}]\neval: {section}\n"})
        self.spec = load_spec(str(self.source.repo / ".context-evals.yml"), "evals.yml")
        return pin_inputs(self.source.host, start, self.spec, self.spec.eval.variants, [ref])

    def open(self, *arguments, **options):
        return self._stack.enter_context(WorkspaceFactory(self.pin(*arguments, **options)))

    @staticmethod
    def files(workspace):
        """Each file's text, and each link as `-> TARGET`."""
        found = {}
        for folder, inner, names in os.walk(workspace.path):
            inner[:] = [name for name in inner if name != ".git"]
            for path in (os.path.join(folder, name) for name in inner + names):
                if os.path.islink(path):
                    found[os.path.relpath(path, workspace.path)] = f"-> {os.readlink(path)}"
                elif os.path.isfile(path):
                    with open(path) as file:
                        found[os.path.relpath(path, workspace.path)] = file.read()
        return found


@pytest.fixture
def project(workspace):
    with contextlib.ExitStack() as stack:
        yield Project(workspace, stack)
