"""What a reader must know before trusting the figures."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ctxtest.runs.records import Row, RowStatus
from ctxtest.runs.run_folder import RunData
from ctxtest.runs.summary.figures import paired
from ctxtest.runs.summary.model import Counts
from ctxtest.runs.summary.outcomes import USAGES, is_finished
from ctxtest.wording import count, series, shorten

CAVEATS = (
    "A verdict holds for these cases, on this machine, only.",
    "A workspace is no sandbox: the agent could reach whatever its user can.",
)


def warnings(run: RunData, counts: Counts) -> Iterator[str]:
    if counts.missing:
        yield (
            f"No result yet for {counts.missing:,} of {count(counts.planned, 'run')}. "
            "Name the folders of the other shards too, or finish with eval --resume."
        )
        if any(case.min_pass for case in run.manifest.cases):
            yield "min_pass is not judged until every run has a result."
    yield from _different_models(run)
    yield from _unsound_runs(run.rows)
    yield from _unreported_usage(list(filter(is_finished, run.rows)))
    if bare := [case.id for case in run.manifest.cases if not case.validate and case.trigger_skill is None]:
        yield f"Task success leaves out {count(len(bare), 'case')} with no validate: {series(bare)}."
    if masked := [row for row in run.rows if row.is_patch_masked]:
        yield f"A secret was masked in the patch, which may no longer apply: {_where(masked)}."
    yield from sorted({*run.warnings, *(warning for each in run.metadata for warning in each.warnings)})


def _unsound_runs(rows: Sequence[Row]) -> Iterator[str]:
    if errors := [row for row in rows if row.status is RowStatus.ERROR]:
        cause = next((f" The first: {shorten(row.error, 200)}" for row in errors if row.error), "")
        yield f"Errors, left out of the rates and means: {_where(errors)}. eval --resume retries them.{cause}"
    if timeouts := [row for row in rows if row.status is RowStatus.TIMEOUT]:
        yield f"Timeouts, counted as failures: {_where(timeouts)}. Their time and usage are cut short."
    if unknown := [row for row in rows if is_finished(row) and any(each.status == "UNKNOWN" for each in row.checks)]:
        yield f"UNKNOWN checks, left out of their rates: {_where(unknown)}."
    if denied := [row for row in rows if row.denied]:
        calls = count(sum(row.denied or 0 for row in denied), "denied call")
        yield f"{calls} in {_where(denied)}. The figures may measure the agent's permissions, not its context."


def _unreported_usage(rows: Sequence[Row]) -> Iterator[str]:
    """An agent that never reports a figure is plain to see. One that does so only at times is not."""
    for name, usage in zip(("tokens", "cost", "time"), USAGES, strict=True):
        reporting = {row.agent for row in rows if usage(row) is not None}
        if silent := [row for row in rows if row.agent in reporting and usage(row) is None]:
            yield f"No {name} reported, and so left out of that mean: {_where(silent)}."


def _different_models(run: RunData) -> Iterator[str]:
    """Return a warning for each variant whose runs had other models than their partners in the baseline."""
    named: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in run.rows:
        if row.models and is_finished(row):
            named[row.agent, row.variant].append(row)
    for (agent, variant), rows in named.items():
        baseline = run.manifest.variants[0].name
        pairs = paired(named.get((agent, baseline), []), rows)
        baseline_models = Counter(_models(first) for first, _ in pairs)
        variant_models = Counter(_models(second) for _, second in pairs)
        if baseline_models != variant_models:
            yield (
                f"{agent} did not run {baseline} and {variant} on the same models, so a gap may come from the model. "
                f"{baseline}: {_tally(baseline_models)}. {variant}: {_tally(variant_models)}."
            )


def _models(row: Row) -> str:
    return " + ".join(sorted(row.models))


def _tally(runs_by_models: Counter[str]) -> str:
    return series([f"{count(runs, 'run')} on {models}" for models, runs in sorted(runs_by_models.items())])


def _where(rows: Sequence[Row]) -> str:
    return f"{count(len(rows), 'run')} of {series(dict.fromkeys(f'{row.agent} on {row.variant}' for row in rows))}"
