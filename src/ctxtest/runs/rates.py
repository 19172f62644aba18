"""The one rule for `min_pass`, which `trace`, `eval` and `report` share."""

from ctxtest.runs.checking.model import Verdict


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
