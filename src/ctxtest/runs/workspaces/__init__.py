"""Pins the inputs of `eval`, and makes of them a Git workspace for each run."""

from ctxtest.runs.workspaces.discoveries import LintResult
from ctxtest.runs.workspaces.factory import Workshop, Workspace
from ctxtest.runs.workspaces.inputs import Inputs, pin_inputs

__all__ = ["Inputs", "LintResult", "Workshop", "Workspace", "pin_inputs"]
