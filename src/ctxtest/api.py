"""The functions of the public API. They import the engine when called, so that `import ctxtest` is cheap."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ctxtest.errors import ContextTestError
from ctxtest.findings import Code
from ctxtest.graph import Assumption, Graph
from ctxtest.results.check import Report
from ctxtest.results.fix import FixPlan

if TYPE_CHECKING:
    from ctxtest.analysis.request import ResolvedRequest

Path = str | os.PathLike[str]


def check(
    directory: Path = ".",
    *,
    contract: Path | Iterable[Path] | None = None,
    targets: Iterable[str] = (),
    touching: Iterable[Path] | None = None,
    home: Path | None = None,
    isolated: bool = False,
    strict: bool = False,
) -> Report:
    """Return what `context-test DIRECTORY` reports. Raises ContextTestError where the command exits 2."""
    from ctxtest.analysis.check import check_project

    return check_project(_open(directory, contract, targets, touching, home, isolated, strict, with_contract=True))


def discover(
    agent: str,
    directory: Path = ".",
    *,
    trust: bool = False,
    imports: bool = False,
    touching: Iterable[Path] = (),
    home: Path | None = None,
    isolated: bool = False,
) -> Graph:
    """Return every file that `agent` considers when it starts in `directory` and reads `touching`, by no contract.

    `trust` and `imports` are the answers where the machine has none recorded. Paths in the graph are absolute.
    """
    from ctxtest.analysis.request import TARGET_GROUPS
    from ctxtest.discovery.scenarios import open_scenario

    if agent.lower() in TARGET_GROUPS:
        raise ContextTestError(f"discover takes one agent, not {agent!r}. Call it once for each.")
    resolved = _open(directory, None, [agent], touching, home, isolated, False, with_contract=False)
    conditions = resolved.own_conditions._replace(assume=((Assumption.IMPORTS, imports), (Assumption.TRUST, trust)))
    return open_scenario(resolved.project, resolved.targets[0], conditions).graph


def plan_fixes(
    directory: Path = ".",
    *,
    contract: Path | Iterable[Path] | None = None,
    targets: Iterable[str] = (),
    only: Iterable[str] = (),
    unsafe: bool = False,
    links: bool = True,
    home: Path | None = None,
) -> FixPlan:
    """Return what `context-test fix DIRECTORY --diff` would do. Nothing is written."""
    from ctxtest.candidates.providers import PROVIDERS
    from ctxtest.fixes.planning import FixOptions
    from ctxtest.fixes.result import plan
    from ctxtest.host import current_host

    codes = _as_texts(only)
    for code in codes:
        if code not in PROVIDERS:
            raise ContextTestError(f"there is no fix for {code!r}. Choose from {', '.join(PROVIDERS)}.")
    resolved = _open(directory, contract, targets, None, home, isolated=False, strict=False, with_contract=True)
    options = FixOptions(tuple(map(Code, codes)), unsafe, use_links=links)
    result, _ = plan(resolved, options, current_host().disk)
    return result


def _as_texts(given: Path | Iterable[Path]) -> tuple[str, ...]:
    """Return one path, or several, as strings."""
    several = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(os.fspath(path) for path in several)


def _open(
    directory: Path,
    contract: Path | Iterable[Path] | None,
    targets: Iterable[str],
    touching: Iterable[Path] | None,
    home: Path | None,
    isolated: bool,
    strict: bool,
    *,
    with_contract: bool,
) -> "ResolvedRequest":
    """Return the request of a call, resolved on this machine."""
    from ctxtest.analysis.request import Request, resolve_request
    from ctxtest.host import current_host

    contracts = () if contract is None else _as_texts(contract)
    request = Request(
        directory=os.fspath(directory),
        contract=contracts[0] if contracts else None,
        more_contracts=contracts[1:],
        targets=(targets,) if isinstance(targets, str) else tuple(targets),
        touching=None if touching is None else _as_texts(touching),
        home=None if home is None else os.fspath(home),
        isolated=isolated,
        strict=strict,
    )
    return resolve_request(request, current_host(), with_contract=with_contract)
