import re
from html import unescape

import pytest

from ctxtest.runs.html import excerpts, listing, render_html
from ctxtest.runs.run_folder import read_runs
from ctxtest.runs.summary.report import summarize
from tests.support.run_folders import case_record, plan, row, rows, sample, write_run


def section(page, name):
    return re.search(f'<section id="{name}">.*?</section>', page, re.S)[0]


def words(markup):
    return " ".join(re.sub("<[^>]*>", " ", markup).split())


def page_of(*folders):
    run = read_runs(folders)
    return render_html(summarize(run), run)


def test_the_verdict_comes_first(render):
    page = render(rows("none", "FFFFFFFFPP") + rows("current", "PPPPPPPPPF"))
    assert re.search('<section id="(.*?)"', page)[1] == "verdicts"
    assert "better +70 points (+27 to +87) 9/10 succeeded, against 2/10." in words(section(page, "verdicts"))


def test_a_plot_draws_the_figures_that_it_spells(render):
    figure = re.search("<figure>.*?</figure>", render(rows("none", "FFFFFFFFPP")), re.S)[0]
    assert "none 20% (2/10) 6% to 51% 0% 25% 50% 75% 100%" in words(figure)
    assert 'class="interval" x1="5.7%" x2="51.0%"' in figure
    assert 'cx="20.0%"' in figure


def test_checks_triggers_and_context_are_shown(render):
    made, manifest, metadata = sample()
    page = render(made, manifest, **metadata)
    checks = words(section(page, "checks"))
    assert "standards-first check passed none 30% (3/10)" in checks
    assert "release fired where it should current 80% (4/5)" in checks
    assert "release fired where it should not current 0% (0/5)" in checks
    configuration = words(section(page, "configuration"))
    assert "added AGENTS.md instructions added release skill This run stored only the names" in configuration
    assert re.search("Timeouts.*no sandbox", words(section(page, "warnings")))


def test_what_is_not_reported_is_not_zero(render):
    page = render(rows("none", "PF", cost_usd=None) + rows("current", "PP", cost_usd=None))
    assert "Cost mean of a run none not reported current not reported" in words(page)
    assert "$" not in words(section(page, "outcomes") + section(page, "runs"))


def test_a_plan_with_no_rows_has_a_page(render):
    page = words(render([], plan(rows("none", "PP") + rows("current", "PP"))))
    assert "No run has finished." in page
    assert "2 missing" in page


def test_shards_in_any_order_give_the_page_of_one_run(tmp_path):
    made, manifest, metadata = sample()

    def write(name, some, **more):
        return write_run(tmp_path / name, some, manifest, lambda r: {"stdout.log": r.folder}, **metadata, **more)

    shards = [write(str(i), made[i::3][::-1], shard=f"{i + 1}/3", started=f"2026-01-0{i + 2}") for i in (2, 0, 1)]
    assert page_of(*shards) == page_of(write("whole", made, started="2026-01-02"))


@pytest.mark.parametrize("line", [b'"', b"\0", b"+\n-\n", b"::"])
def test_the_bound_holds_for_text_that_grows_on_the_page(render, monkeypatch, line):
    monkeypatch.setattr(excerpts, "MAX_TOTAL_BYTES", 50_000)
    page = render(rows("none", "PPPPP"), None, lambda _: {"patch.diff": line * 30_000})
    shown = re.findall('<pre tabindex="0">\n(.*?)</pre>', re.sub('<span class="gap">.*?</span>', "", page), re.S)
    assert 25_000 < len("".join(shown)) <= 50_000
    assert "only the start and end of 5 files" in page


def test_no_bound_is_stated_where_none_applies(render):
    assert "To bound" not in render([row()], None, lambda _: {"stdout.log": "short"})


def test_of_too_many_runs_those_that_did_not_pass_are_listed(render, monkeypatch):
    monkeypatch.setattr(listing, "MAX_RUNS", 2)
    page = render(rows("none", "PPP") + rows("current", "PFT"))
    assert re.findall('data-status="(.*?)"', page) == ["failed", "timeout"]
    assert re.findall('href="#(run-.*?)"', section(page, "matrix")) == ["run-1", "run-1", "run-2"]
    assert "The figures above include the other 4." in page


def test_a_row_cannot_show_a_file_outside_its_run_folder(render, tmp_path):
    (tmp_path / "stdout.log").write_text("elsewhere")
    assert "elsewhere" not in render([row(folder="..")])


def test_a_printed_page_gives_a_ci_runner_no_command(render):
    log = "ok\n::error::x\n:::a\n###[error]x ##vso[task]"
    page = render([row()], None, lambda _: {"stdout.log": log})
    assert not re.search(r"(?m)^\s*::|##(vso)?\[", page)
    assert log in unescape(re.sub("</?span[^>]*>", "", page))


def trigger_rows(variant, verdict):
    made = rows(variant, ("P" if verdict == "PASS" else "F") * 5, validation=None, checks={"used": verdict})
    return made, case_record("fix", validate=(), trigger_skill="release", should_trigger=True)


def test_a_trigger_gets_a_verdict_of_its_own(render):
    (old, case), (new, _) = trigger_rows("old", "FAIL"), trigger_rows("new", "PASS")
    verdicts = words(section(render(old + new, plan(old + new, case)), "verdicts"))
    assert "release recall better +100 points (+39 to +100) 5/5, against 0/5." in verdicts
    assert "inconclusive" not in verdicts


def test_a_trigger_with_no_baseline_shows_its_rate(render):
    made, case = trigger_rows("current", "PASS")
    assert "release on current: fired in 5/5 where it should" in words(render(made, plan(made, case))).replace(
        " :", ":"
    )


def test_a_check_with_a_verdict_comes_before_inconclusive_success(render):
    made = rows("none", "PPPPP", checks={"tidy": "PASS"}) + rows("current", "PPPPP", checks={"tidy": "FAIL"})
    assert re.search("check tidy worse.*task success inconclusive", words(section(render(made), "verdicts")))


def test_a_case_that_always_fails_is_named_with_the_verdicts(render):
    page = render(rows("none", "FF") + rows("current", "FF"), None, lambda _: {"validation.log": "pytest: not found\n"})
    assert re.search("Every run of fix failed.*pytest: not found", words(section(page, "verdicts")))


def test_a_timeout_does_not_claim_that_validation_failed(render):
    runs = words(section(render([row(status="timeout")]), "runs"))
    assert "Validation not run: the agent ran out of time" in runs
    assert "validation.log" not in runs


def test_a_written_transcript_is_shown_and_a_missing_file_is_named(render):
    files = dict.fromkeys(("prompt.txt", "stdout.log", "stderr.log", "validation.log"), "")
    runs = words(section(render([row()], None, lambda _: {**files, "transcript.jsonl": "said"}), "runs"))
    assert "Transcript transcript.jsonl, 4 bytes said patch.diff is missing from the run folder." in runs


def test_a_cut_log_keeps_its_line_numbers_and_marks_the_failure(render):
    log = "".join(f"line {number}\n" for number in range(1, 20_000)) + "\x1b[31mAssertionError\x1b[0m\n1 failed\n"
    page = render([row(status="failed")], None, lambda _: {"validation.log": log})
    numbered = re.findall(r'data-line="(\d+)">line (\d+)\n', page)
    assert 1_000 < len(numbered) < 19_000 and all(shown == real for shown, real in numbered)
    assert re.findall(r'data-line="(\d+)" class="failing">(.*)', page) == [("20000", "AssertionError")]


def test_the_bound_counts_the_markup_of_a_logs_lines(render, monkeypatch):
    monkeypatch.setattr(excerpts, "MAX_TOTAL_BYTES", 50_000)
    page = render([row()], None, lambda _: {"stdout.log": "\n" * 30_000})
    assert 25_000 < len("".join(re.findall("<span data-line.*?</span>", page, re.S))) <= 50_000
