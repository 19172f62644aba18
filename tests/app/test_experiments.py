import html
import json
import re
import shlex

import pytest

from ctxtest.runs.run_folder import read_runs
from tests.runs.evaluation.project import STAND_IN, Project, is_alive, wait_until
from tests.support.run_folders import row, rows, write_run

SPEC = "version: 1\n# Mine\ncases:\n  - id: one\n    prompt: Do it.\n    timeout: 5\n"
TRIAL = "experiments/runs/old/trial?case=fix&agent=claude&variant=current&trial=1"
EVERYTHING = {"cases": ["c0", "c1"], "variants": "current", "agents": "bot"}


@pytest.fixture
def project(workspace):
    return Project(workspace)


def hidden_fields(text):
    return {name: html.unescape(value) for name, value in re.findall(r'"hidden" name="(.*?)" value="(.*?)"', text)}


def planned(app, path="experiments/preflight", form=EVERYTHING):
    """Returns the form that confirms the plan."""
    assert app.post(path, form).status == 303
    wait_until(lambda: "data-busy" not in app.get("experiments/plan").text)
    return {"evaluation": re.search(r'name="evaluation" value="(\w+)"', app.get("experiments/plan").text)[1]}


def test_a_refused_form_keeps_what_was_typed(app, workspace):
    workspace.write({".context-evals.yml": SPEC})
    form = hidden_fields(app.get("experiments/edit/cases", entry="one").text)
    answer = app.post("experiments/edit/cases?entry=one", form | {"id": "one", "prompt": "<b>New", "timeout": "soon"})
    assert answer.status == 422
    assert "&lt;b&gt;New</textarea>" in answer.text and 'value="soon"' in answer.text
    assert 'id="timeout-error"' in answer.text
    assert (workspace.repo / ".context-evals.yml").read_text() == SPEC


def test_after_an_outside_edit_the_form_has_both_changes_and_nothing_is_saved(app, workspace):
    workspace.write({".context-evals.yml": SPEC})
    form = hidden_fields(app.get("experiments/edit/cases", entry="one").text)
    outside = SPEC.replace("timeout: 5", "timeout: 9")
    workspace.write({".context-evals.yml": outside})
    answer = app.post("experiments/edit/cases?entry=one", form | {"id": "one", "prompt": "New", "timeout": "5"})
    assert answer.status == 409
    assert "New</textarea>" in answer.text and 'value="9" autocomplete' in answer.text
    assert app.post("experiments/edit/text", {"stamp": form["stamp"], "text": SPEC}).status == 409
    assert (workspace.repo / ".context-evals.yml").read_text() == outside


def test_the_starter_replaces_no_file(app, workspace):
    workspace.write({".context-evals.yml": SPEC}).commit()
    assert app.post("experiments/starter").status == 422
    assert (workspace.repo / ".context-evals.yml").read_text() == SPEC


def test_only_the_plan_that_was_shown_can_start(serve, project):
    app = serve(project.spec("solve", "solve").workspace)
    confirmation = planned(app)
    assert app.post("experiments/start", {"evaluation": "other"}).status == 422
    assert app.get("experiments/start", **confirmation).status == 405
    project.spec("solve", "something else")
    app.post("experiments/start", confirmation)
    wait_until(lambda: "have changed since the preflight" in app.get("experiments/plan").text)
    assert not project.notes("launches") and not project.folders()


def test_the_end_of_the_app_ends_its_agents_and_keeps_the_finished_rows(serve, project):
    app = serve(project.spec("solve", "leak hang").workspace.with_env(MY_API_KEY="sesame-0123456789"))
    app.post("experiments/start", planned(app))
    wait_until(lambda: project.notes("pids"))
    (folder,) = project.folders()
    live = app.get(f"experiments/runs/{folder.name}/live").text
    assert "MY_API_KEY=" in live and "sesame-0123456789" not in live
    assert app.post("experiments/preflight", EVERYTHING).status == 422

    app.state.close()
    assert not is_alive(project.notes("pids")[0])
    assert [each.case for each in read_runs([str(folder)]).rows] == ["c0"]


def test_stop_ends_a_preflight(serve, project):
    app = serve(project.spec("a", "b", validate=['echo $$ > "$RECORD/pids"; sleep 120']).workspace)
    app.post("experiments/preflight", EVERYTHING)
    wait_until(lambda: project.notes("pids"))
    evaluation = re.search(r'name="evaluation" value="(\w+)"', app.get("experiments/plan").text)[1]
    app.post("experiments/stop", {"evaluation": evaluation})
    assert not is_alive(project.notes("pids")[0])
    assert "Cancelled" in app.get("experiments/plan").text


@pytest.mark.parametrize("ending, name", [("html", "html"), ("md", "markdown"), ("json", "json"), ("csv", "csv")])
def test_an_export_is_what_report_prints(app, workspace, ending, name):
    write_run(workspace.repo / ".context-evals/old", rows("none", "FP") + rows("current", "PP"))
    printed = workspace.run("report", ".context-evals/old", "--all", "--baseline", "current", "--format", name).stdout
    assert app.get(f"experiments/runs/old/report.{ending}", baseline="current").text == printed


def test_a_huge_log_is_shown_by_its_ends_and_as_text(app, workspace):
    log = "first\n" + "middle\n" * 500_000 + "<script>last\n"
    write_run(workspace.repo / ".context-evals/old", [row()], artifacts=lambda _: {"stdout.log": log})
    text = app.get(TRIAL).text
    assert "first" in text and "&lt;script&gt;last" in text
    assert len(text) < 100_000


def test_no_request_names_a_file(app, workspace):
    write_run(workspace.repo / "elsewhere", [row()])
    write_run(workspace.repo / ".context-evals/old", [row(folder="../..")])
    workspace.write({"stdout.log": "Outside"})
    assert app.get("experiments/runs/..%2Felsewhere").status == 404
    answer = app.get(TRIAL)
    assert answer.status == 200 and "Outside" not in answer.text


def test_a_damaged_run_folder_hides_no_other(app, workspace):
    write_run(workspace.repo / ".context-evals/old", [row()])
    workspace.write({".context-evals/torn/run_manifest.json": "{"})
    text = app.get("experiments").text
    assert "unreadable" in text and "1 run: 1 passed" in text


@pytest.mark.slow
def test_from_the_starter_to_a_reviewed_report(serve, project, visit):
    app = serve(project.workspace)
    page = visit(app, "experiments")

    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).click()

    def fill(**values):
        for key, value in values.items():
            page.locator(f"#field-{key}").fill(value)

    press("Write the starter")
    press("sample", "link")
    fill(prompt="obey", validate="test -f done", timeout="soon")
    press("Save")
    assert "number" in page.locator("#timeout-error").inner_text()
    fill(timeout="")
    press("Save")
    press("Add a case", "link")
    fill(id="slow", prompt="hang obey", validate="test -f done")
    press("Save")
    press("stand-in", "link")
    fill(name="bot", command=shlex.join(STAND_IN))
    press("Save")
    page.get_by_text("Saved .context-evals.yml").wait_for()
    assert "# Put a task of your own here." in (project.workspace.repo / ".context-evals.yml").read_text()

    fill(trials="1")
    press("Run the preflight")
    page.get_by_text(shlex.join(STAND_IN)).wait_for()
    assert not project.notes("launches")
    press("Start 4 runs")
    page.locator(".tail", has_text="claude_code_version").wait_for()
    wait_until(lambda: project.notes("pids"))

    page.close()
    page = visit(app, "experiments", width=375)
    press("Open it", "link")
    press("Stop")
    page.get_by_text("stopped", exact=True).wait_for()
    assert not is_alive(project.notes("pids")[0])
    (project.record / "go-on").touch()
    press("Resume")
    page.get_by_role("button", name="Start").click()
    page.get_by_text("complete", exact=True).wait_for()
    assert "4 of 4 runs done · 2 passed, 2 failed · $1.00 spent" in page.locator("#live").inner_text()
    assert len(project.notes("launches")) == 5
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    page.get_by_label("Baseline").select_option("current")
    press("Switch")
    page.get_by_text("none against current, with bot").wait_for()
    run_page = page.url
    press("Compare patches", "link")
    page.get_by_text("The agent changed nothing.").wait_for()
    assert "+done" in page.locator("article").first.inner_text()
    page.get_by_role("link", name="Logs and review").first.click()
    page.get_by_label("Unsure").check()
    fill(note="Too <i>easy</i>?")
    press("Save the review")
    page.get_by_text("The review is saved.").wait_for()

    page.goto(run_page)
    with page.expect_download() as download:
        press("JSON", "link")
    exported = json.loads(download.value.path().read_text())
    assert (exported["variants"][0]["name"], exported["reviews"][0]["opinion"]) == ("current", "unsure")
    press("Open the report", "link")
    assert "Too <i>easy</i>?" in page.locator("#reviews").inner_text()
