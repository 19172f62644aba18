"""Builds each template once, and hands out workspaces."""

import os
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from ctxtest.errors import ContextTestError
from ctxtest.files.git import Git, GitError
from ctxtest.runs.spec.model import AgentCommand
from ctxtest.runs.workspaces.folders import Bin, remove_folder, temporary_base
from ctxtest.runs.workspaces.inputs import Inputs
from ctxtest.runs.workspaces.linting import LintResult, leftover_warnings, lint_workspace, merge_lints
from ctxtest.runs.workspaces.repository import Template, build_template
from ctxtest.runs.workspaces.workspace import Workspace, explained


class Workshop:
    """Its methods raise ContextTestError. Leaving it removes every workspace that was not kept."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._base = temporary_base(inputs.machine, inputs.root)
        self._templates: dict[tuple[str, str], Template] = {}
        self._tops: list[str] = []
        self._lock = threading.Lock()
        self._builder = ThreadPoolExecutor(1)
        self._ahead: dict[tuple[str, str], list[Future[Workspace]]] = {}

    def __enter__(self) -> Self:
        with explained("making a temporary folder"):
            self._private = self._new_folder()
        self._waste = Bin(self._private)
        return self

    def __exit__(self, *_: object) -> None:
        self._builder.shutdown(cancel_futures=True)
        self._waste.wait()
        for top in self._tops:
            remove_folder(top)

    def create(self, ref: str, variant: str) -> Workspace:
        """`variant` is its name. Any thread may call this."""
        try:
            ahead = self._ahead[ref, variant].pop(0)
        except (KeyError, IndexError):
            return self._create(self._inputs.commits[ref], variant)
        return self._create(self._inputs.commits[ref], variant) if ahead.cancel() else ahead.result()

    def create_ahead(self, ref: str, variant: str) -> None:
        """Starts on a workspace that a later `create` will hand out, so that its run need not wait for the checkout."""
        ahead = self._builder.submit(self._create, self._inputs.commits[ref], variant)
        self._ahead.setdefault((ref, variant), []).append(ahead)

    def lint(self, agents: Sequence[AgentCommand]) -> LintResult:
        """On the code of the first ref: all refs get the same context."""
        first = next(iter(self._inputs.layouts), ("",))[0]
        lints = {}
        warnings = list(self._inputs.warnings)
        for variant in (variant for commit, variant in self._inputs.layouts if commit == first):
            workspace = self._create(first, variant)
            lints[variant] = lint_workspace(workspace.cwd, self._inputs.machine, agents)
            if variant in self._inputs.bare_variants:
                warnings += leftover_warnings(variant, workspace.cwd, self._inputs.machine, agents)
            workspace.remove()
        return merge_lints(lints, warnings)

    def _create(self, commit: str, variant: str) -> Workspace:
        with explained("making a workspace"):
            template = self._template(commit, variant)
            return Workspace(self._inputs, template, self._new_folder(), self._private, self._waste)

    def _new_folder(self) -> str:
        self._tops.append(top := os.path.normpath(tempfile.mkdtemp(dir=self._base)))
        return top

    def _template(self, commit: str, variant: str) -> Template:
        inputs, key = self._inputs, (commit, variant)
        with self._lock:
            if key not in self._templates:
                folder, env = tempfile.mkdtemp(dir=self._private), inputs.machine.env
                try:
                    self._templates[key] = build_template(folder, inputs.layouts[key], Git(inputs.root, env), env)
                except GitError as error:
                    raise ContextTestError(f"Git cannot read {inputs.root}: {error}.") from error
            return self._templates[key]
