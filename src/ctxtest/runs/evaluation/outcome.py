"""What a folder's rows say of `min_pass`."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ctxtest.runs.checking.model import Verdict
from ctxtest.runs.rates import judge_min_pass
from ctxtest.runs.records import Manifest, Row, RowStatus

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
