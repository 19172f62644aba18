"""The summary of a run folder, with what a reader must know before trusting its figures."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ctxtest.runs.rates import min_pass_faults
from ctxtest.runs.records import Discovery, Row, RowStatus
from ctxtest.runs.run_folder import RunData
from ctxtest.runs.summary.figures import compare, counts, group, paired
from ctxtest.runs.summary.masked_runs import masked_run, masker_for
from ctxtest.runs.summary.model import Comparison, Counts, Group, Summary
from ctxtest.runs.summary.outcomes import USAGES, is_finished
from ctxtest.runs.summary.reviews import read_reviews
from ctxtest.runs.summary.uniform_cases import uniform_cases
from ctxtest.wording import count, series, shorten


def summarize(run: RunData) -> Summary:
    """Return every figure and warning of a run, with its secrets masked."""
    masker = masker_for(run.manifest)
    run = masked_run(run)
    manifest, total = run.manifest, counts(len(run.manifest.slots), run.rows)
    case_ids = tuple(case.id for case in manifest.cases)
    groups, comparisons = _figures(run, [None])
    case_groups, case_comparisons = _figures(run, case_ids)
    finished = {row.slot for row in run.rows}
    has_cost = run.spent_usd or any(row.cost_usd is not None for row in run.rows)
    faults = tuple(min_pass_faults(manifest, run.rows))
    reviews, review_warnings = read_reviews(run, masker)
    return Summary(
        fingerprint=manifest.fingerprint,
        trials=manifest.trials,
        extended_from=manifest.extended_from,
        cases=case_ids,
        agents=tuple(agent.name for agent in manifest.agents),
        variants=manifest.variants,
        counts=total,
        # The last digits of a sum depend on the order of the folders.
        spent_usd=round(run.spent_usd, 9) if has_cost else None,
        groups=groups,
        case_groups=case_groups,
        comparisons=comparisons,
        case_comparisons=case_comparisons,
        discoveries=_discoveries(run),
        shared_context=tuple(sorted({path for each in run.metadata for path in each.shared_context})),
        missing=tuple(slot for slot in manifest.slots if slot not in finished),
        min_pass_faults=faults,
        warnings=(*faults, *warnings(run, total), *review_warnings),
        caveats=CAVEATS,
        uniform_cases=tuple(uniform_cases(run, masker)),
        reviews=reviews,
    )


def _figures(run: RunData, scopes: Sequence[str | None]) -> tuple[tuple[Group, ...], tuple[Comparison, ...]]:
    """A scope is a case, or None for all of them."""
    manifest, cases = run.manifest, {case.id: case for case in run.manifest.cases}
    planned = Counter((slot.agent, slot.variant, scope) for slot in manifest.slots for scope in (slot.case, None))
    rows: dict[tuple[str, str, str | None], list[Row]] = defaultdict(list)
    for row in run.rows:
        for scope in (row.case, None):
            rows[row.agent, row.variant, scope].append(row)
    keys = [
        (agent.name, each.name, scope) for scope in scopes for agent in manifest.agents for each in manifest.variants
    ]
    groups = tuple(group(cases, *key, planned[key], rows[key]) for key in keys if planned[key])
    comparisons = []
    for each in groups:
        baseline = manifest.variants[0].name
        if each.variant != baseline and (each.case is None or planned[each.agent, baseline, each.case]):
            pairs = paired(rows[each.agent, baseline, each.case], rows[each.agent, each.variant, each.case])
            comparisons.append(compare(cases, each, baseline, pairs))
    return groups, tuple(comparisons)


def _discoveries(run: RunData) -> tuple[Discovery, ...]:
    """Shards on different machines may disagree, and then each answer is kept."""
    order = {variant.name: index for index, variant in enumerate(run.manifest.variants)}
    found = {discovery for each in run.metadata for discovery in each.discoveries}
    return tuple(sorted(found, key=lambda each: (each.agent, order.get(each.variant, len(order)), each)))


CAVEATS = (
    "A verdict holds for these cases, on this machine, only.",
    "A workspace is no sandbox: the agent could reach whatever its user can.",
)


def warnings(run: RunData, counts: Counts) -> Iterator[str]:
    """Yield each reason to doubt the run's figures."""
    if counts.missing:
        yield (
            f"No result yet for {counts.missing:,} of {count(counts.planned, 'run')}. "
            "Name the folders of the other shards too, or finish with eval --resume."
        )
        if any(case.min_pass for case in run.manifest.cases):
            yield "min_pass is not judged until every run has a result."
    if run.manifest.extended_from:
        yield (
            f"The sample was extended from {run.manifest.extended_from:,} to {run.manifest.trials:,} trials. The "
            "intervals do not allow for that: adding trials until a verdict appears makes a chance one more likely."
        )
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
