"""What a change does to the contracts themselves, and what the base's contracts would now object to.

To watch one more key of a contract, write a function that yields its `_Step`s and list it in `_COMPARISONS`.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ctxtest.agents import DEFAULT_TARGETS
from ctxtest.analysis.assertions import plan_jobs, run_jobs
from ctxtest.analysis.check import contracts_of
from ctxtest.analysis.findings import Occurrence, merge
from ctxtest.analysis.request import ResolvedRequest, in_commit
from ctxtest.analysis.suppressions import covers
from ctxtest.analysis.whole_sweep import sort_out_sweeps
from ctxtest.contract.entries import Allowance, Assertion
from ctxtest.contract.model import Contract, is_left_out
from ctxtest.contract.setting_aside import applies_to, left_out_assertions
from ctxtest.contract.verdicts import BYTES_A_TOKEN
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.results.check import has_own_warning
from ctxtest.results.diff import Loosening, LooseningType
from ctxtest.results.states import Status
from ctxtest.results.verdicts import Trace
from ctxtest.wording import series, shorten

_BUDGET_KEYS = ("max_bytes", "max_tokens")
_FOR_EVER = "9999-12-31"
_DEMANDING_KEYS = ("every", "whole", "once")
_KEYS_THAT_HOLD_FOR_EACH = ("contains", "name", "targets", "cwd")


def _always(_: object) -> bool:
    return True


def _never(_: object) -> bool:
    return False


class _Step(NamedTuple):
    """One edit that may loosen a contract, with tests for the results and warnings that it could hide."""

    change: LooseningType
    message: str
    id: str | None = None
    key: str | None = None
    hides_result: Callable[[Trace], bool] = _never
    hides_warning: Callable[[Occurrence], bool] = _never
    written_in: str | None = None
    """The file that has the edit, where that may be an extended one."""


class _Objections(NamedTuple):
    """What makes a check exit 1."""

    results: list[Trace]
    warnings: list[Occurrence]


def find_loosenings(base: Project, after: ResolvedRequest) -> tuple[Loosening, ...]:
    """Return each edit that may let more through the contracts of `base`. Raises the errors of those contracts."""
    old_runs = in_commit(after, base).per_contract()
    new_contracts = {_slot(after, each): each for run in after.per_contract() for each in contracts_of(run)}
    loosenings: list[Loosening] = []
    for old_run in old_runs:
        old_run_now = old_run._replace(project=after.project)
        for old in contracts_of(old_run):
            new = new_contracts.get(_slot(after, old))
            steps = list(_steps(after.project, old, new))
            if new is not None:
                steps += _newly_left_out(base, after.project, old, new)
            if steps:
                objections = _hidden_objections(base, old_run_now, old, after)
                loosenings += (_loosening(after.project, old, step, objections) for step in steps)
    return tuple(sorted(loosenings, key=lambda loosening: not loosening.would_fail))


def _slot(resolved: ResolvedRequest, contract: Contract) -> str:
    """Return what pairs a contract with its other version. A folder has one, whichever of the two names it takes."""
    return contract.folder if resolved.request.contract is None else contract.path


def _hidden_objections(base: Project, run: ResolvedRequest, old: Contract, after: ResolvedRequest) -> _Objections:
    """Return what `old` objects to in the new files, except the warnings that still fail the check."""
    failing = (Status.FAIL, Status.UNKNOWN) if run.is_strict else (Status.FAIL,)
    traces = run_jobs(run.project, plan_jobs(run, [old], base=base))
    results = [trace for trace in traces if trace.status in failing]
    if not run.is_strict or old is not run.contract:  # Only the governing contract has a say on warnings.
        return _Objections(results, [])
    still_failing: set[Occurrence] = set()
    if after.is_strict:
        still_failing.update(sort_out_sweeps([(each, ()) for each in after.per_contract()]).reported)
    reported = sort_out_sweeps([(run, ())]).reported
    return _Objections(results, [each for each in reported if each not in still_failing])


def _loosening(project: Project, old: Contract, step: _Step, objections: _Objections) -> Loosening:
    results = tuple(filter(step.hides_result, objections.results))
    findings = merge(project, list(filter(step.hides_warning, objections.warnings)), among=objections.warnings)
    warnings = tuple(finding for finding in findings if has_own_warning((finding,)))
    return Loosening(
        change=step.change,
        contract_path=project.display_path(step.written_in or old.path),
        id=step.id,
        key=step.key,
        message=step.message,
        would_fail=bool(results or warnings),
        results=results,
        findings=warnings,
    )


def _steps(project: Project, old: Contract, new: Contract | None) -> Iterator[_Step]:
    """Yield the edits from `old` to `new`, which is None if the contract no longer runs."""
    if new is not None:
        for compare in _COMPARISONS:
            for step in compare(project, old, new):
                yield step._replace(written_in=step.written_in or _file_that_sets(step.key, old, new))
        return
    message = "The contract no longer runs." if project.tree.exists(old.path) else "The contract is deleted."
    yield _Step(LooseningType.DELETED, message, key="contract", hides_result=_always, hides_warning=_always)
    for assertion in old.assertions:
        yield _assertion_step(LooseningType.REMOVED, assertion, "The assertion goes with its contract.")


def _file_that_sets(key: str | None, old: Contract, new: Contract) -> str | None:
    """Return the nearest file that writes the setting `key` now, or else the one that wrote it before."""
    for contract in (new, old):
        for file in (contract, *reversed(contract.extended)):
            if key in file.stated:
                return file.path
    return None


def _extends(project: Project, old: Contract, new: Contract) -> Iterator[_Step]:
    """Yield the files that are no longer extended. What that takes away, the other comparisons find."""
    before, after = ([file.path for file in contract.extended] for contract in (old, new))
    added = [project.display_path(path) for path in after if path not in before]
    for file in old.extended:
        if file.path in after:
            continue
        message = f"It no longer extends {project.display_path(file.path)}."
        if added:
            message += f" It now extends {series(added)}."
        yield _Step(
            LooseningType.CHANGED if added else LooseningType.DROPPED,
            message,
            key="extends",
            hides_result=partial(_is_result_of, _ids_not_kept(file, new)),
        )


def _ids_not_kept(file: Contract, new: Contract) -> set[str]:
    """Return the assertions of `file` that `new` lacks, or has in another form."""
    written = {assertion.id: assertion.written for assertion in new.assertions}
    return {assertion.id for assertion in file.assertions if written.get(assertion.id) != assertion.written}


def _waivers(project: Project, old: Contract, new: Contract) -> Iterator[_Step]:
    """Yield each waiver that is new or lasts longer. One for an unknown id counts: a policy given later may have it."""
    last_days: dict[str, str] = {}
    for waiver in old.waivers:
        last_days[waiver.id] = max(last_days.get(waiver.id, ""), waiver.until or _FOR_EVER)
    for waiver in new.waivers:
        if waiver.has_expired or (waiver.until or _FOR_EVER) <= last_days.get(waiver.id, ""):
            continue
        message = f"It is now waived {_duration(waiver.until)}"
        if waiver.id in last_days:
            message += f", and was until {last_days[waiver.id]}"
        yield _Step(
            LooseningType.WAIVED,
            f"{message}. Reason: {' '.join(waiver.reason.split())}",
            id=waiver.id,
            hides_result=partial(_is_result_of, {waiver.id}),
            written_in=waiver.contract_path,
        )


def _duration(until: str | None) -> str:
    return f"until {until}" if until else "with no end"


def _newly_left_out(base: Project, project: Project, old: Contract, new: Contract) -> Iterator[_Step]:
    """Yield the assertions that the change takes out with no edit, by removing all that their `if_exists` matched."""
    conditions = {each.id: each.written.get("if_exists") for each in old.assertions}
    for assertion in left_out_assertions(project, new):
        pattern = assertion.written["if_exists"]
        if conditions.get(assertion.id) == pattern and applies_to(base, assertion):
            message = f"Its if_exists, {pattern}, no longer matches a file, so it is left out."
            yield _assertion_step(LooseningType.REMOVED, assertion, message)


def _assertions(project: Project, old: Contract, new: Contract) -> Iterator[_Step]:
    by_id = {assertion.id: assertion for assertion in new.assertions}
    for before in old.assertions:
        after = by_id.get(before.id)
        if after is None:
            yield _assertion_step(LooseningType.REMOVED, before, "The assertion is removed.")
            continue
        keys = [key for key in {**before.written, **after.written} if _may_loosen(key, before, after)]
        if not keys:
            continue
        edits = "; ".join(_edit(key, before.written.get(key), after.written.get(key)) for key in keys)
        is_budget = all(key in _BUDGET_KEYS for key in keys)
        yield _assertion_step(LooseningType.RAISED if is_budget else LooseningType.CHANGED, before, f"{edits}.")


def _may_loosen(key: str, before: Assertion, after: Assertion) -> bool:
    """Return whether `key` has changed, other than in a way that plainly asks for as much or more."""
    old, new = before.written.get(key), after.written.get(key)
    if key in _BUDGET_KEYS and _byte_limit(after) <= _byte_limit(before):
        return False
    if key in _DEMANDING_KEYS:
        return bool(old) and not new
    if key == "compacted":
        return bool(old) != bool(new)
    if key == "if_exists" and new is None:
        return False
    if old is None or new is None:
        return old != new
    if key in _KEYS_THAT_HOLD_FOR_EACH:
        return not _as_set(old) <= _as_set(new)
    return _as_set(old) != _as_set(new)


def _as_set(value: object) -> set[object]:
    return set(value) if isinstance(value, list) else {value}


def _byte_limit(assertion: Assertion) -> int:
    return assertion.max_bytes or (assertion.max_tokens or 0) * BYTES_A_TOKEN


def _assertion_step(change: LooseningType, assertion: Assertion, message: str) -> _Step:
    hides_result = partial(_is_result_of, {assertion.id})
    return _Step(change, message, id=assertion.id, hides_result=hides_result, written_in=assertion.contract_path)


def _edit(key: str, old: object, new: object) -> str:
    """Return the words for one key's change. None stands for a key that is not written."""
    before, after = (
        "not set" if value is None else shorten(json.dumps(value, ensure_ascii=False)) for value in (old, new)
    )
    return f"{key} was {before}, and is {after}"


def _targets(project: Project, old: Contract, new: Contract) -> Iterator[_Step]:
    dropped = [agent for agent in old.targets or DEFAULT_TARGETS if agent not in (new.targets or DEFAULT_TARGETS)]
    inheriting = _ids_without(old, "targets")
    if dropped:
        yield _Step(
            LooseningType.DROPPED,
            f"It no longer checks {series(dropped, len(dropped))}.",
            key="targets",
            hides_result=lambda trace: trace.target in dropped and trace.assertion_id in inheriting,
            hides_warning=lambda occurrence: occurrence.agent in dropped,
        )


def _strict(project: Project, old: Contract, new: Contract) -> Iterator[_Step]:
    if old.strict and not new.strict:
        yield _Step(
            LooseningType.OFF,
            "Warnings and UNKNOWN results no longer fail the check.",
            key="strict",
            hides_result=lambda trace: trace.status is Status.UNKNOWN,
            hides_warning=_always,
        )


def _allow(project: Project, old: Contract, new: Contract) -> Iterator[_Step]:
    last_days: dict[tuple[str, tuple[str, ...] | None], str] = {}
    for entry in old.allow:
        subject = (entry.finding, entry.path.spellings if entry.path else None)
        last_days[subject] = max(last_days.get(subject, ""), entry.until or _FOR_EVER)
    for entry in new.allow:
        spellings = entry.path.spellings if entry.path else None
        last_day = max(last_days.get((entry.finding, spellings), ""), last_days.get((entry.finding, None), ""))
        if (entry.until or _FOR_EVER) <= last_day:
            continue
        message = f"It now allows {entry.finding} in {entry.path.text if entry.path else 'every file'}"
        if last_day:
            message += f" {_duration(entry.until)}, and did until {last_day}"
        yield _Step(
            LooseningType.ADDED,
            f"{message}.",
            key="allow",
            hides_warning=partial(_is_allowed, project, entry),
            written_in=entry.contract_path,
        )


def _is_allowed(project: Project, entry: Allowance, occurrence: Occurrence) -> bool:
    return covers(project, entry, occurrence.problem)


def _ignore(project: Project, old: Contract, new: Contract) -> Iterator[_Step]:
    known = {pattern.spellings for pattern in old.ignore}
    for pattern in new.ignore:
        if pattern.spellings not in known:
            alone = new._replace(ignore=(pattern,))
            yield _Step(
                LooseningType.ADDED,
                f"It now ignores {pattern.text}.",
                key="ignore",
                hides_result=partial(_is_result_ignored, project, alone),
                hides_warning=partial(_is_warning_ignored, project, alone),
                written_in=next((file.path for file in new.extended if pattern in file.ignore), new.path),
            )


def _generated(project: Project, old: Contract, new: Contract) -> Iterator[_Step]:
    """Yield each new pattern of `generated`: while it matches nothing, a FAIL can become UNKNOWN."""
    known = {pattern.spellings for pattern in old.generated}
    for pattern in new.generated:
        if pattern.spellings not in known:
            yield _Step(
                LooseningType.ADDED,
                f"It now takes {pattern.text} as generated.",
                key="generated",
                written_in=next((file.path for file in new.extended if pattern in file.generated), new.path),
            )


def _is_result_ignored(project: Project, contract: Contract, trace: Trace) -> bool:
    return is_left_out(project, contract, paths.normalize(paths.join(project.root, trace.cwd)), is_folder=True)


def _is_warning_ignored(project: Project, contract: Contract, occurrence: Occurrence) -> bool:
    if occurrence.folder and is_left_out(project, contract, occurrence.folder, is_folder=True):
        return True
    return is_left_out(project, contract, occurrence.problem.place.path)


def _start_conditions(project: Project, old: Contract, new: Contract) -> Iterator[_Step]:
    """Yield the edits to the keys that say where and how the agents start, for all assertions at once."""
    before, after = _conditions_as_written(old), _conditions_as_written(new)
    for key in before:
        if before[key] != after[key]:
            yield _Step(
                LooseningType.CHANGED,
                f"{_edit(key, before[key], after[key])}.",
                key=key,
                hides_result=partial(_is_result_of, _ids_without(old, key)),
                hides_warning=_never if key == "cwd" else _always,  # The sweep does not follow cwd.
            )


def _conditions_as_written(contract: Contract) -> dict[str, object]:
    return {
        "cwd": sorted(pattern.text for pattern in contract.cwd) if contract.cwd else None,
        "touching": None if contract.touching is None else sorted(contract.touching),
        "assume": dict(contract.assume) or None,
    }


def _ids_without(contract: Contract, key: str) -> set[str]:
    """Return the assertions that take `key` from the top of the contract."""
    return {assertion.id for assertion in contract.assertions if key not in assertion.written}


def _is_result_of(ids: set[str], trace: Trace) -> bool:
    return trace.assertion_id in ids


_COMPARISONS: Sequence[Callable[[Project, Contract, Contract], Iterator[_Step]]] = (
    _extends,
    _assertions,
    _waivers,
    _targets,
    _strict,
    _allow,
    _ignore,
    _generated,
    _start_conditions,
)
