"""From the rows of a run to its summary."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ctxtest.runs.rates import min_pass_faults
from ctxtest.runs.records import Discovery, Row
from ctxtest.runs.run_folder import RunData
from ctxtest.runs.summary.cautions import CAVEATS, warnings
from ctxtest.runs.summary.figures import compare, counts, group, paired
from ctxtest.runs.summary.masking import masked_run
from ctxtest.runs.summary.model import Comparison, Group, Summary


def summarize(run: RunData) -> Summary:
    run = masked_run(run)
    manifest, total = run.manifest, counts(len(run.manifest.slots), run.rows)
    case_ids = tuple(case.id for case in manifest.cases)
    groups, comparisons = _figures(run, [None])
    case_groups, case_comparisons = _figures(run, case_ids)
    finished = {row.slot for row in run.rows}
    has_cost = run.spent_usd or any(row.cost_usd is not None for row in run.rows)
    faults = tuple(min_pass_faults(manifest, run.rows))
    return Summary(
        fingerprint=manifest.fingerprint,
        trials=manifest.trials,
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
        warnings=(*faults, *warnings(run, total)),
        caveats=CAVEATS,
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
