"""Test which instructions and skills coding agents really load. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ctxtest.api import check, discover, plan_fixes
    from ctxtest.errors import ContextTestError
    from ctxtest.findings import Severity
    from ctxtest.graph import Graph, Kind, Node, Scope, State
    from ctxtest.results.check import Finding, Inspection, Report
    from ctxtest.results.fix import FixPlan
    from ctxtest.results.states import Status
    from ctxtest.results.verdicts import Trace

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

_MODULES = (
    "api",
    "errors",
    "findings",
    "graph",
    "results.check",
    "results.fix",
    "results.states",
    "results.verdicts",
)


def __getattr__(name: str) -> object:
    """Return a public name, importing its module. The command line needs few of them, and starts sooner without."""
    if name in __all__:
        for module_name in _MODULES:
            module = import_module(f"ctxtest.{module_name}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'ctxtest' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
