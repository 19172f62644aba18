"""What a folder's rows say of `min_pass`."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ctxtest.runs.evaluation.records import Manifest, Row, RowStatus

_UNHELD_VARIANT = "none"


def min_pass_faults(manifest: Manifest, rows: Sequence[Row]) -> tuple[list[str], list[str]]:
    """The misses, and the places where no run says."""
    least = {case.id: case.min_pass for case in manifest.cases if case.min_pass}
    cells: dict[tuple[str, str, str], Counter[RowStatus]] = defaultdict(Counter)
    for row in rows:
        if row.case in least and row.variant != _UNHELD_VARIANT:
            cells[row.case, row.agent, row.variant][row.status] += 1
    missed, undecided = [], []
    for (case, agent, variant), counts in cells.items():
        passed, place = counts[RowStatus.PASSED], f"{case} with {agent} on {variant}"
        decided = passed + counts[RowStatus.FAILED] + counts[RowStatus.TIMEOUT]
        if not decided:
            undecided.append(f"No run of {place} passed or failed, so its min_pass is not tested.")
        elif passed / decided < least[case]:
            missed.append(f"{place} passed {passed:,} of {decided:,}, under its min_pass of {least[case]:g}.")
    return missed, undecided
