import re
from html import unescape

import pytest

from ctxtest.runs.html import excerpts, listing, render_html
from ctxtest.runs.run_folder import read_runs
from ctxtest.runs.summary.report import summarize
from tests.support.run_folders import plan, row, rows, sample, write_run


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
    assert "CLAUDE.md and AGENTS.md (5,120 bytes) · skills: release" in words(section(page, "configuration"))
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
    assert page_of(*shards) == page_of(write("whole", made))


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
    assert re.findall('href="#(run-.*?)"', page) == ["run-1"]
    assert "The figures above include the other 4." in page


def test_a_row_cannot_show_a_file_outside_its_run_folder(render, tmp_path):
    (tmp_path / "stdout.log").write_text("elsewhere")
    assert "elsewhere" not in render([row(folder="..")])


def test_a_printed_page_gives_a_ci_runner_no_command(render):
    log = "ok\n::error::x\n:::a\n###[error]x ##vso[task]"
    page = render([row()], None, lambda _: {"stdout.log": log})
    assert not re.search(r"(?m)^\s*::|##(vso)?\[", page)
    assert log in unescape(page)
