import pytest
from msgspec.structs import replace

from ctxtest.runs.records import CheckRecord
from ctxtest.runs.summary.report import summarize
from tests.support.run_folders import case_record, plan, row, rows, run_data


@pytest.fixture
def summary_of(tmp_path):
    return lambda *arguments, **metadata: summarize(run_data(tmp_path, *arguments, **metadata))


def test_success_is_by_validate_alone(summary_of):
    checked = row("none", 6, "failed", validation="passed", checks={"a": "FAIL"})
    (group,) = summary_of([*rows("none", "PFTUE"), checked]).groups
    assert (group.success[:2], group.passed[:2]) == ((3, 5), (1, 4))
    assert group.counts == (6, 1, 2, 1, 1, 1, 0)


def test_a_check_that_is_unknown_or_skipped_is_shown_and_left_out(summary_of):
    verdicts = ("PASS", "FAIL", "UNKNOWN", "SKIP", "PASS")
    summary = summary_of([row("none", trial, checks={"a": each}) for trial, each in enumerate(verdicts, 1)])
    (check,) = summary.groups[0].checks
    assert (check.passed[:2], check.unknown, check.skipped) == ((2, 3), 1, 1)


def test_only_pairs_that_both_finished_are_compared(summary_of):
    easy = rows("none", "EEEEE", case="easy") + rows("current", "PPPPP", case="easy", tokens=9)
    summary = summary_of(rows("none", "FFFFFP") + rows("current", "FFFFF") + easy)
    (pooled,) = summary.comparisons
    assert (pooled.pairs, pooled.verdict, pooled.success.difference, pooled.tokens.ratio) == (5, "inconclusive", 0, 1)
    assert [(each.case, each.pairs) for each in summary.case_comparisons] == [("fix", 5), ("easy", 0)]


def test_agents_are_kept_apart(summary_of):
    other = rows("none", "PPPPP", agent="codex") + rows("current", "FFTFF", agent="codex")
    summary = summary_of(rows("none", "FFFFF") + rows("current", "PPPPP") + other)
    assert [(each.agent, each.verdict) for each in summary.comparisons] == [("claude", "better"), ("codex", "worse")]


def test_usage_that_is_not_reported_is_never_zero(summary_of):
    made = rows("none", "PP", cost_usd=None, denied=None) + rows("current", "PP", cost_usd=None, tokens=3000)
    made[0] = replace(made[0], tokens=None)
    summary = summary_of(made)
    baseline, (pooled,) = summary.groups[0], summary.comparisons
    assert (baseline.tokens[:2], pooled.tokens[:4]) == ((1, 1000), (1, 1000, 3000, 3))
    assert (summary.spent_usd, baseline.cost_usd.mean, baseline.denied, pooled.cost_usd.ratio) == (None,) * 4
    assert summary.warnings == ("No tokens reported, and so left out of that mean: 1 run of claude on none.",)


def test_more_false_triggers_are_worse_and_trigger_prompts_stay_out_of_the_means(summary_of):
    made = rows("old", "P") + rows("new", "P")
    for variant, letters, verdict in (("old", "PPPPP", "PASS"), ("new", "FFFFF", "FAIL")):
        made += rows(variant, letters, case="no", validation=None, tokens=1, checks={"unused skill s": verdict})
    summary = summary_of(made, plan(made, case_record("no", validate=(), trigger_skill="s", should_trigger=False)))
    (pooled,) = summary.comparisons
    assert [group.triggers[0].false_triggers[:2] for group in summary.groups] == [(0, 5), (5, 5)]
    assert (pooled.triggers[0].false_triggers.verdict, pooled.checks, summary.warnings) == ("worse", (), ())
    assert (summary.groups[0].tokens.mean, pooled.tokens.pairs, summary.case_groups[-1].tokens.mean) == (1000, 1, 1)


def test_warnings(summary_of):
    made = [*rows("none", "ET"), row(status="failed", denied=2), row(case="bare", validation=None), row(trial=2)]
    manifest = plan(made, case_record("bare", validate=()), case_record("fix", min_pass=0.5))
    summary = summary_of(made[:-1], manifest, warnings=("Two variants look the same.",))
    starts = ("No result yet for 1 of 5", "min_pass is not judged", "Errors", "Timeouts", "2 denied", "Task", "Two")
    assert [text[: len(start)] for text, start in zip(summary.warnings, starts, strict=True)] == list(starts)
    assert summary.missing == (made[-1].slot,)


@pytest.mark.parametrize(
    ("baseline", "variant", "verdict", "reason"),
    [
        ("F" * 5 + "P" * 10, "P" * 5 + "E" * 10, "inconclusive", "10 error runs could overturn the verdict."),
        ("P" * 5 + "E" * 10, "F" * 5 + "P" * 10, "inconclusive", "10 error runs could overturn the verdict."),
        ("F" * 5 + "E" * 2, "P" * 5 + "E" * 2, "inconclusive", "4 error runs could overturn the verdict."),
        ("F" * 15, "P" * 14 + "E", "better", None),
        ("P" * 15, "F" * 14 + "E", "worse", None),
    ],
)
def test_a_verdict_stands_only_if_the_errors_could_not_overturn_it(summary_of, baseline, variant, verdict, reason):
    made = [
        replace(each, checks=(CheckRecord("a", "PASS" if each.status == "passed" else "FAIL", ""),))
        if each.status != "error"
        else each
        for each in rows("none", baseline) + rows("current", variant)
    ]
    summary = summary_of(made)
    for each in (*summary.comparisons, *summary.case_comparisons):
        assert each.verdict == verdict
        assert {(change.verdict, change.reason) for change in (each.success, each.checks[0].passed)} == {
            (verdict, reason)
        }


@pytest.mark.parametrize(("should", "check"), [(True, "used skill s"), (False, "unused skill s")])
def test_errors_can_overturn_a_trigger(summary_of, should, check):
    made = rows("old", "F" * 10, validation=None, checks={check: "FAIL"})
    made[5:] = rows("old", "P" * 10, validation=None, checks={check: "PASS"})[5:]
    made += rows("new", "P" * 5, validation=None, checks={check: "PASS"}) + rows("new", "E" * 10)[5:]
    case = case_record("fix", validate=(), trigger_skill="s", should_trigger=should)
    (trigger,) = summary_of(made, plan(made, case)).comparisons[0].triggers
    change = trigger.recall if should else trigger.false_triggers
    assert (change.verdict, change.reason) == ("inconclusive", "5 error runs could overturn the verdict.")


def test_unknown_results_can_overturn_a_check(summary_of):
    results = {"none": ["FAIL"] * 5 + ["PASS"] * 10, "current": ["PASS"] * 5 + ["UNKNOWN"] * 10}
    made = [row(name, trial, checks={"a": each}) for name in results for trial, each in enumerate(results[name], 1)]
    change = summary_of(made).comparisons[0].checks[0].passed
    assert (change.verdict, change.reason) == ("inconclusive", "10 UNKNOWN results could overturn the verdict.")


def test_errors_in_a_case_without_the_measure_overturn_nothing(summary_of):
    made = rows("none", "FFFFF", checks={"a": "FAIL"}) + rows("current", "PPPPP", checks={"a": "PASS"})
    made += rows("none", "PPPPP", case="bare", validation=None) + rows("current", "EEEEE", case="bare")
    (pooled,) = summary_of(made, plan(made, case_record("bare", validate=()))).comparisons
    assert (pooled.verdict, pooled.checks[0].passed.verdict) == ("better", "better")


@pytest.mark.parametrize(
    ("baseline", "variant", "is_warned"),
    [("aaa", "aab", True), ("aab", "abb", True), ("aab", "baa", False), ("aaa", "aa-", False)],
)
def test_variants_that_ran_on_different_models_are_named(summary_of, baseline, variant, is_warned):
    made = [
        row(name, trial, models=() if model == "-" else (model,))
        for name, models in (("none", baseline), ("current", variant))
        for trial, model in enumerate(models, 1)
    ]
    starts = [text.partition(",")[0] for text in summary_of(made).warnings]
    assert starts == (["claude did not run none and current on the same models"] if is_warned else [])
