"""Test which instructions and skills coding agents really load. Only the names in `__all__` are public."""

from ctxtest.api import check, discover, plan_fixes
from ctxtest.errors import ContextTestError
from ctxtest.findings import Severity
from ctxtest.graph import Graph, Kind, Node, Scope, State
from ctxtest.results.check import Finding, Inspection, Report, Status, Trace
from ctxtest.results.fix import FixPlan

__all__ = [
    "ContextTestError",
    "Finding",
    "FixPlan",
    "Graph",
    "Inspection",
    "Kind",
    "Node",
    "Report",
    "Scope",
    "Severity",
    "State",
    "Status",
    "Trace",
    "check",
    "discover",
    "plan_fixes",
]
