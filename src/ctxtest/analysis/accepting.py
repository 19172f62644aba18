"""Applies a contract's `ignore` and `allow`, and reports the patterns that match nothing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctxtest.agents import DEFAULT_TARGETS
from ctxtest.analysis.findings import Occurrence
from ctxtest.analysis.request import Project
from ctxtest.contract.locating import is_left_out
from ctxtest.contract.model import Allowance, Contract
from ctxtest.contract.patterns import PathPattern, matches_name, some_matching_files
from ctxtest.files.site import Site
from ctxtest.graph import Code, Place, Problem


class Sorted(NamedTuple):
    reported: list[Occurrence]
    allowed: list[Occurrence]


def sort_out(project: Project, contracts: Sequence[Contract], occurrences: list[Occurrence]) -> Sorted:
    site, contract = project.site, project.contract
    occurrences = occurrences + [
        Occurrence(p, None, None) for each in contracts for p in _unmatched_patterns(site, each)
    ]
    if contract is None:
        return Sorted(occurrences, [])
    result, used = Sorted([], []), set()
    for occurrence in occurrences:
        if not is_left_out(site, contract, occurrence.problem.place.path):
            entries = [entry for entry in contract.allow if _covers(site, entry, occurrence.problem)]
            used.update(entries)
            (result.allowed if entries else result.reported).append(occurrence)
    # A run on a part of the project cannot tell that an entry is stale.
    if project.directory == contract.folder and set(project.targets) >= set(contract.targets or DEFAULT_TARGETS):
        for entry in (entry for entry in contract.allow if entry not in used):
            message = f"The allow entry for {entry.finding} matches no finding."
            problem = Problem(Code.UNMATCHED_PATTERN, Place(contract.path, entry.line), message, "Remove the entry.")
            result.reported.append(Occurrence(problem, None, None))
    return result


def _covers(site: Site, entry: Allowance, problem: Problem) -> bool:
    if entry.finding is not problem.code:
        return False
    places = (problem.place, problem.shared.place) if problem.shared else (problem.place,)
    return entry.path is None or any(_names(site, entry.path, place.path) for place in places)


def _names(site: Site, pattern: PathPattern, path: str) -> bool:
    return pattern.text == site.show(path) or matches_name(site, pattern, path, is_folder=site.tree.is_folder(path))


def meant_from_own_folder(site: Site, contract: Contract, pattern: PathPattern) -> str | None:
    """In a lower contract, people write paths from its folder."""
    if contract.folder == site.root or pattern.text.startswith(("~", "..")) or some_matching_files(site, pattern):
        return None
    prefix = site.show(contract.folder)
    moved = pattern._replace(spellings=tuple(f"{prefix}/{each.lstrip('/')}" for each in pattern.spellings))
    return f"{prefix}/{pattern.text.removeprefix('./').lstrip('/')}" if some_matching_files(site, moved) else None


def _unmatched_patterns(site: Site, contract: Contract) -> Iterator[Problem]:
    sources = [("source", assertion.source) for assertion in contract.assertions if assertion.source]
    for key, pattern in (*sources, *(("ignore", pattern) for pattern in contract.ignore)):
        is_outside = any(spelling.startswith(("~/", "../")) for spelling in pattern.spellings)
        if not is_outside and not some_matching_files(site, pattern):
            message = f"The {key} pattern {pattern.text} matches no file here."
            fix = "Check its spelling: it is relative to the root. Keep it if the files exist only on some machines."
            if meant := meant_from_own_folder(site, contract, pattern):
                fix = f"Write {meant}: patterns are relative to the root."
            yield Problem(Code.UNMATCHED_PATTERN, Place(contract.path, pattern.line), message, fix)
