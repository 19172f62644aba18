import pytest

from ctxtest.runs.summary.building import summarize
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
    made[0] = made[0]._replace(tokens=None)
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
    starts = ("No result yet for 1 of 5", "Errors", "Timeouts", "2 denied", "Task success leaves", "fix misses", "Two")
    assert [text[: len(start)] for text, start in zip(summary.warnings, starts, strict=True)] == list(starts)
    assert summary.missing == (made[-1].slot,)
