"""All the problems of a run: those that the sweep finds, divided by what the contracts say of them."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.analysis.findings import Occurrence, sweep_problems
from ctxtest.analysis.generated_advice import with_advice_at_source
from ctxtest.analysis.letter_case import with_problems_on_linux
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.analysis.sweep import start_folders
from ctxtest.analysis.unread import folders_to_compare, unread_problems
from ctxtest.contract.model import Contract
from ctxtest.discovery.generated import may_lack_outputs
from ctxtest.files.project import cached_map


class SortedOut(NamedTuple):
    """Problems, divided into those to report and those that an `allow` entry accepts."""

    reported: list[Occurrence]
    allowed: list[Occurrence]


def sort_out_sweeps(runs: Sequence[tuple[ResolvedRequest, Sequence[Contract]]]) -> SortedOut:
    """Return the problems of the sweeps of all governing contracts. Each is given with the contracts that it runs.

    What a strict contract objects to is reported, whatever another allows. What all strict ones accept is not.
    """
    strict = [resolved.contract for resolved, _ in runs if resolved.is_strict and resolved.contract]
    reported: list[Occurrence] = []
    allowed: list[Occurrence] = []
    as_found: list[Occurrence] = []
    for resolved, contracts in runs:
        occurrences = with_problems_on_linux(resolved, _all_problems)
        own = SortedOut(occurrences, [])
        if contracts or resolved.contract:
            from ctxtest.analysis.suppressions import sort_out

            own = SortedOut(*sort_out(resolved, contracts, occurrences))
        if may_lack_outputs(resolved.project):
            from ctxtest.analysis.absent_outputs import without_premature

            own = own._replace(reported=without_premature(resolved.project, own.reported))
        allowed += own.allowed
        if strict and not resolved.is_strict:
            from ctxtest.analysis.suppressions import all_accept

            objected_to = [each for each in own.reported if not all_accept(resolved.project, strict, each.problem)]
            own = own._replace(reported=objected_to)
        as_found += own.reported
        advised = cached_map(resolved.project, with_advice_at_source, [each.problem for each in own.reported])
        reported += map(Occurrence.with_problem, own.reported, advised)
    problems = {occurrence.problem for occurrence in as_found} if allowed else set()
    return SortedOut(reported, [occurrence for occurrence in allowed if occurrence.problem not in problems])


def _all_problems(resolved: ResolvedRequest) -> list[Occurrence]:
    return sweep_problems(resolved, start_folders(resolved)) + unread_problems(resolved, folders_to_compare(resolved))
