"""Pins the inputs of `eval`, and makes of them a Git workspace for each run."""

from ctxtest.runs.workspaces.inputs import Inputs, pin_inputs
from ctxtest.runs.workspaces.linting import LintResult
from ctxtest.runs.workspaces.workshop import Workshop
from ctxtest.runs.workspaces.workspace import Workspace

__all__ = ["Inputs", "LintResult", "Workshop", "Workspace", "pin_inputs"]
