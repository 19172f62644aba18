"""Applies a contract's `ignore` and `allow`, and reports the patterns that match nothing."""

from collections.abc import Iterator, Sequence

from ctxtest.agents import DEFAULT_TARGETS
from ctxtest.analysis.findings import Occurrence
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.contract.entries import Allowance, Assertion
from ctxtest.contract.model import Contract, is_left_out
from ctxtest.contract.patterns import PathPattern, matches_name, some_matching_files
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.graph import Place, Problem


def all_accept(project: Project, contracts: Sequence[Contract], problem: Problem) -> bool:
    """Return whether each of the contracts allows or ignores `problem`."""
    return all(_accepts(project, contract, problem) for contract in contracts)


def _accepts(project: Project, contract: Contract, problem: Problem) -> bool:
    is_allowed = any(covers(project, entry, problem) for entry in contract.allow)
    return is_allowed or is_left_out(project, contract, problem.place.path)


def sort_out(
    resolved: ResolvedRequest, contracts: Sequence[Contract], occurrences: list[Occurrence]
) -> tuple[list[Occurrence], list[Occurrence]]:
    """Return which of one sweep's problems are to report, with the contracts' own, and which `allow` accepts."""
    project, contract = resolved.project, resolved.contract
    unmatched = (problem for each in contracts for problem in _unmatched_patterns(project, each))
    occurrences = occurrences + [Occurrence(problem, None, None) for problem in unmatched]
    if contract is None:
        return occurrences, []
    reported: list[Occurrence] = []
    allowed: list[Occurrence] = []
    used = {entry for each in contracts for entry in contract.allow if _settles_a_guard(project, entry, each)}
    for occurrence in occurrences:
        if is_left_out(project, contract, occurrence.problem.place.path):
            continue
        entries = [entry for entry in contract.allow if covers(project, entry, occurrence.problem)]
        used.update(entries)
        if entries:
            allowed.append(occurrence)
        else:
            reported.append(occurrence)
    # A run on a part of the project cannot tell that an entry is stale.
    if resolved.directory == contract.folder and set(resolved.targets) >= set(contract.targets or DEFAULT_TARGETS):
        # An extended file serves many repositories, and another may need its entry.
        written_here = [entry for entry in contract.allow if entry.contract_path == contract.path]
        stale = [_stale_entry(project, contract, entry, reported) for entry in written_here if entry not in used]
        reported.extend(stale)
    return reported, allowed


def _stale_entry(project: Project, contract: Contract, entry: Allowance, reported: list[Occurrence]) -> Occurrence:
    """Return the problem of an `allow` entry that accepts nothing."""
    message, fix = f"The allow entry for {entry.finding} matches no finding.", "Remove the entry."
    causes = {
        each.problem.shared.place.path
        for each in reported
        if each.problem.shared and each.problem.code is entry.finding
    }
    if entry.path and any(_names(project, entry.path, cause) for cause in causes):
        message = f"The allow entry for {entry.finding} names the cause, and path accepts only files that lose context."
        fix = "Name those files instead. With --strict, the report prints the entries to paste."
    subject = f"allow:{entry.finding}:{entry.path.text if entry.path else ''}"
    problem = Problem(Code.UNMATCHED_PATTERN, Place(contract.path, entry.line), message, fix, subject=subject)
    return Occurrence(problem, None, None)


def covers(project: Project, entry: Allowance, problem: Problem) -> bool:
    """Return whether `entry` accepts `problem`."""
    # Never by the shared cause: that would also accept each file that it comes to harm later.
    return entry.finding is problem.code and (entry.path is None or _names(project, entry.path, problem.place.path))


def _names(project: Project, pattern: PathPattern, path: str) -> bool:
    """Return whether `pattern` matches `path`, or is that path as a report shows it."""
    if pattern.text == project.display_path(path):
        return True
    return matches_name(project, pattern, path, is_folder=project.tree.is_folder(path))


def confirms_guard(project: Project, entry: Allowance, contract: Contract, guard: Assertion) -> bool:
    """Return whether `entry` says that a guard of `contract` is meant to match nothing here."""
    if entry.finding is not Code.UNMATCHED_PATTERN:
        return False
    if entry.path is None or entry.path.text == guarded_name(guard):
        return True
    return any(_names(project, entry.path, path) for path in (contract.path, guard.contract_path))


def guarded_name(assertion: Assertion) -> str | None:
    """Return the `source` or `name` of a guard as it is written, or None for any other assertion."""
    if not assertion.is_guard:
        return None
    return assertion.source.text if assertion.source else assertion.name


def _settles_a_guard(project: Project, entry: Allowance, contract: Contract) -> bool:
    """Return whether `entry` may be there for a near match that raises no finding: a skill, or one brace of several."""
    if entry.finding is not Code.UNMATCHED_PATTERN:
        return False
    items = (item for assertion in contract.assertions for item in assertion.items())
    for guard in filter(guarded_name, items):
        raises_no_finding = guard.source is None or len(guard.source.spellings) > 1
        is_named = entry.path is not None and entry.path.text == guarded_name(guard)
        if is_named or (raises_no_finding and confirms_guard(project, entry, contract, guard)):
            return True
    return False


def meant_from_own_folder(project: Project, contract: Contract, pattern: PathPattern) -> str | None:
    """Return `pattern` as written from the root, if it matches files only from the contract's folder."""
    if contract.folder == project.root or pattern.text.startswith(("~", "..")) or some_matching_files(project, pattern):
        return None
    prefix = project.display_path(contract.folder)
    moved = pattern._replace(spellings=tuple(f"{prefix}/{each.lstrip('/')}" for each in pattern.spellings))
    return f"{prefix}/{pattern.text.removeprefix('./').lstrip('/')}" if some_matching_files(project, moved) else None


def _unmatched_patterns(project: Project, contract: Contract) -> Iterator[Problem]:
    """Yield a problem for each `source` or `ignore` pattern that matches no file of the project."""
    from ctxtest.contract.setting_aside import judged_assertions

    judged = judged_assertions(project, contract)
    sources = [("source", each.source, each.contract_path) for each in judged if each.source]
    inherited = {pattern for file in contract.extended for pattern in file.ignore}
    ignored = [("ignore", pattern, contract.path) for pattern in contract.ignore if pattern not in inherited]
    for key, pattern, written_in in (*sources, *ignored):
        is_outside = any(spelling.startswith(("~/", "../")) for spelling in pattern.spellings)
        if not is_outside and not some_matching_files(project, pattern):
            message = f"The {key} pattern {pattern.text} matches no file here."
            fix = "Check its spelling: it is relative to the root. Keep it if the files exist only on some machines."
            if meant := meant_from_own_folder(project, contract, pattern):
                fix = f"Write {meant}: patterns are relative to the root."
            place = Place(written_in, pattern.line)
            yield Problem(Code.UNMATCHED_PATTERN, place, message, fix, subject=f"{key}:{pattern.text}")
