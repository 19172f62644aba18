"""What `trace` found. `schema/trace.schema.json` describes it as JSON."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ctxtest.runs.checking.model import Citation, Verdict

Counts = Mapping[str, int]
"""By pass, fail, unknown and skip."""


def counted(verdicts: Iterable[Verdict]) -> Counts:
    counter = Counter(verdicts)
    return {verdict.lower(): counter[verdict] for verdict in Verdict}


def share(counts: Counts, of: str = "pass") -> float | None:
    decided = counts["pass"] + counts["fail"]
    return counts[of] / decided if decided else None


class Result(NamedTuple):
    id: str
    expect: str
    status: Verdict
    explanation: str
    evidence: tuple[Citation, ...]
    nearest: tuple[Citation, ...]
    case: str | None


class Checked(NamedTuple):
    path: str
    format: str
    cases: tuple[str, ...]
    results: tuple[Result, ...]


class CheckRate(NamedTuple):
    id: str
    case: str | None
    counts: Counts
    rate: float | None


class CaseRate(NamedTuple):
    id: str
    status: Verdict
    counts: Counts
    rate: float | None
    min_pass: float


class TriggerRate(NamedTuple):
    skill: str
    should: Counts
    should_not: Counts
    recall: float | None
    false_trigger_rate: float | None
    missed: tuple[str, ...]
    falsely_triggered: tuple[str, ...]


class Unmatched(NamedTuple):
    path: str
    reason: str


class TraceReport(NamedTuple):
    spec: str
    strict: bool
    transcripts: tuple[Checked, ...]
    checks: tuple[CheckRate, ...]
    cases: tuple[CaseRate, ...]
    triggers: tuple[TriggerRate, ...]
    unmatched_transcripts: tuple[Unmatched, ...]
    unmatched_cases: tuple[str, ...]
    warnings: tuple[str, ...]
    summary: Counts
    exit_code: int
