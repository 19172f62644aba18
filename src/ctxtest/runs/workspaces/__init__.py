"""Pins the inputs of `eval`, and makes of them a Git workspace for each run."""

from ctxtest.runs.workspaces.discoveries import LintResult
from ctxtest.runs.workspaces.factory import Workspace, WorkspaceFactory
from ctxtest.runs.workspaces.inputs import Inputs, pin_inputs

__all__ = ["Inputs", "LintResult", "Workspace", "WorkspaceFactory", "pin_inputs"]
