"""A contract, once it is known to be valid."""

from typing import TYPE_CHECKING, NamedTuple

from ctxtest.agents.kit.plugins import LocalPlugin
from ctxtest.files.project import Project
from ctxtest.graph import Assumption

if TYPE_CHECKING:  # A run with no contract needs none of these.
    from ctxtest.contract.entries import Allowance, Assertion, Extension, FolderPattern, Waiver
    from ctxtest.contract.patterns import PathPattern


class Contract(NamedTuple):
    """The keys of one contract, with those of the files that it extends.

    Those that it may leave to the command line are None when absent.
    """

    path: str
    folder: str
    """What `cwd: "**"` starts from."""
    task: str | None = None
    targets: tuple[str, ...] | None = None
    assume: tuple[tuple[Assumption, bool], ...] = ()
    strict: bool = False
    cwd: tuple["FolderPattern", ...] | None = None
    touching: tuple[str, ...] | None = None
    ignore: tuple["PathPattern", ...] = ()
    generated: tuple["PathPattern", ...] = ()
    plugins: tuple[LocalPlugin, ...] = ()
    allow: tuple["Allowance", ...] = ()
    """Without the entries that have expired."""
    waivers: tuple["Waiver", ...] = ()
    assertions: tuple["Assertion", ...] = ()
    warnings: tuple[str, ...] = ()
    extends: tuple["Extension", ...] = ()
    extended: tuple["Contract", ...] = ()
    """Each file that `extends` leads to, with its own keys alone, and the nearest last."""
    stated: frozenset[str] = frozenset()
    """The top-level keys that the file itself writes."""


def is_left_out(project: Project, contract: Contract | None, path: str, *, is_folder: bool = False) -> bool:
    """Return whether the contract's `ignore` covers `path`."""
    if contract is None or not contract.ignore:
        return False
    from ctxtest.contract.patterns import matches_name

    return any(matches_name(project, pattern, path, is_folder=is_folder) for pattern in contract.ignore)
