"""The figures of a report. Rates run from 0 to 1, intervals are 95%, and what is not known is None, never 0."""

from enum import StrEnum
from typing import NamedTuple

from ctxtest.runs.records import Discovery, Slot, VariantRecord
from ctxtest.runs.summary.reviews import Review


class Verdict(StrEnum):
    """How a variant compares with the baseline."""

    BETTER = "better"
    WORSE = "worse"
    INCONCLUSIVE = "inconclusive"


class Counts(NamedTuple):
    """The number of runs with each status."""

    planned: int
    passed: int
    failed: int
    timeout: int
    unknown: int
    error: int
    missing: int
    """Planned, with no row."""


class Rate(NamedTuple):
    """k of n, with Wilson's interval."""

    k: int
    n: int
    rate: float | None
    low: float | None
    high: float | None


class Mean(NamedTuple):
    """Over the n finished runs that report a value. Too few runs give no interval."""

    n: int
    mean: float | None
    low: float | None
    high: float | None


class CheckRate(NamedTuple):
    """How often one check passed."""

    id: str
    passed: Rate
    unknown: int
    skipped: int


class TriggerRate(NamedTuple):
    """How often one skill fired."""

    skill: str
    recall: Rate
    """How often it fired where it should."""
    false_triggers: Rate
    """How often it fired where it should not."""
    unknown: int


class Group(NamedTuple):
    """The runs of one agent on one variant."""

    agent: str
    variant: str
    case: str | None
    """None where the cases are pooled."""
    counts: Counts
    success: Rate
    """By `validate` alone."""
    passed: Rate
    """By `validate` and the checks together."""
    checks: tuple[CheckRate, ...]
    triggers: tuple[TriggerRate, ...]
    tokens: Mean
    cost_usd: Mean
    seconds: Mean
    denied: int | None
    models: tuple[str, ...]
    """Those that answered in the finished runs, as far as the transcripts say."""


class Difference(NamedTuple):
    """The variant's rate minus the baseline's, over the pairs that have both, with Newcombe's interval."""

    baseline: Rate
    variant: Rate
    difference: float | None
    low: float | None
    high: float | None
    verdict: Verdict
    runs_to_tell: int | None
    """For `inconclusive`: the runs a side, in all, that would probably show a gap of `gap_to_tell`."""
    gap_to_tell: float | None
    reason: str | None = None
    """Why it is `inconclusive` though the interval excludes 0: the runs with no result could overturn it.

    Or why more runs are not asked for: within each case, all came out alike.
    """


class Ratio(NamedTuple):
    """The variant's mean over the baseline's, over the pairs that have both."""

    pairs: int
    baseline: float | None
    variant: float | None
    ratio: float | None
    low: float | None
    high: float | None


class CheckDifference(NamedTuple):
    """One check's rate against the baseline's."""

    id: str
    passed: Difference


class TriggerDifference(NamedTuple):
    """One skill's rates against the baseline's."""

    skill: str
    recall: Difference
    false_triggers: Difference
    """Fewer is `better`."""


class Comparison(NamedTuple):
    """One variant against the baseline, for one agent."""

    agent: str
    variant: str
    baseline: str
    case: str | None
    """None where the cases are pooled."""
    verdict: Verdict
    """That of `success`."""
    pairs: int
    """The case and trial pairs that both variants finished."""
    success: Difference
    checks: tuple[CheckDifference, ...]
    triggers: tuple[TriggerDifference, ...]
    tokens: Ratio
    cost_usd: Ratio
    seconds: Ratio


class UniformCase(NamedTuple):
    """A case whose finished runs all failed, or all passed."""

    case: str
    outcome: str
    """passed or failed."""
    runs: int
    failing_line: str | None
    """The commonest, from the log of `validate` or from a check."""
    runs_with_line: int
    message: str


class Summary(NamedTuple):
    """Nothing here depends on the number or order of the folders. Lists are in the order of the plan."""

    fingerprint: str
    trials: int
    extended_from: int | None
    """The trials that were first planned, if a resume has raised them."""
    cases: tuple[str, ...]
    agents: tuple[str, ...]
    variants: tuple[VariantRecord, ...]
    """The first is the baseline."""
    counts: Counts
    spent_usd: float | None
    groups: tuple[Group, ...]
    """One for each agent and variant that the plan has runs for."""
    case_groups: tuple[Group, ...]
    """The matrix: one for each case, agent and variant that the plan has runs for."""
    comparisons: tuple[Comparison, ...]
    """One for each agent and each variant but the baseline."""
    case_comparisons: tuple[Comparison, ...]
    discoveries: tuple[Discovery, ...]
    shared_context: tuple[str, ...]
    missing: tuple[Slot, ...]
    min_pass_faults: tuple[str, ...]
    """A sentence for each `min_pass` that is not met. Empty while a run is missing. They are among the warnings too."""
    warnings: tuple[str, ...]
    caveats: tuple[str, ...]
    uniform_cases: tuple[UniformCase, ...] = ()
    reviews: tuple[Review, ...] = ()
    """Opinions, which none of the figures above depends on."""
