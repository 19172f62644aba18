"""The one rule for `min_pass`, which `trace`, `eval` and `report` share."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ctxtest.runs.checking.model import Verdict
from ctxtest.runs.records import Manifest, Row, RowStatus


def judge_min_pass(min_pass: float, *, passed: int, failed: int, unknown: int) -> Verdict:
    """Return whether these runs reach `min_pass`, or SKIP if there are none.

    It is PASS only if they would reach it with every unknown run counted as a failure.
    """
    decided = passed + failed
    if decided == 0:
        return Verdict.UNKNOWN if unknown else Verdict.SKIP
    if passed / decided < min_pass:
        return Verdict.FAIL
    if passed / (decided + unknown) < min_pass:
        return Verdict.UNKNOWN
    return Verdict.PASS


_EXEMPT_VARIANT = "none"


def min_pass_faults(manifest: Manifest, rows: Sequence[Row]) -> list[str]:
    """Return a sentence for each case, agent and variant that does not meet its `min_pass`.

    A part of the plan, such as a shard, is not judged. An `unknown` or `error` run cannot help to meet it.
    """
    if not {row.slot for row in rows}.issuperset(manifest.slots):
        return []
    minimums = {case.id: case.min_pass for case in manifest.cases if case.min_pass}
    cells: dict[tuple[str, str, str], Counter[RowStatus]] = defaultdict(Counter)
    for row in rows:
        if row.case in minimums and row.variant != _EXEMPT_VARIANT:
            cells[row.case, row.agent, row.variant][row.status] += 1
    faults = []
    for (case, agent, variant), counts in cells.items():
        passed = counts[RowStatus.PASSED]
        failed = counts[RowStatus.FAILED] + counts[RowStatus.TIMEOUT]
        unknown = counts[RowStatus.UNKNOWN] + counts[RowStatus.ERROR]
        if judge_min_pass(minimums[case], passed=passed, failed=failed, unknown=unknown) is Verdict.PASS:
            continue
        score = f"{case} with {agent} on {variant} passed {passed:,} of {counts.total():,}"
        doubt = f" {unknown:,} of them neither passed nor failed." if unknown else ""
        faults.append(f"{score}, under its min_pass of {minimums[case]:g}.{doubt}")
    return faults
