"""A case's solution and hidden files, and what is tried before the first run."""

import pytest

pytestmark = pytest.mark.slow
FIX = ["sh", "-c", 'echo started >> "$RECORD/launches"; cat tests/* >> "$RECORD/seen"; echo fixed > app.py']
TEST = "grep -q fixed app.py || { echo 'Error: app is broken'; exit 1; }\n"


@pytest.fixture
def case(project):
    """A case whose solution fixes the app, adds one test and deletes another."""
    workspace = project.workspace
    workspace.write({"tests/old.sh": "old\n"}).commit()
    (workspace.repo / "tests/old.sh").unlink()
    workspace.write({"app.py": "fixed\n", "tests/new.sh": TEST}).commit().git("branch", "solved")
    validate = ["sh tests/new.sh", "test ! -e tests/old.sh"]
    return {"prompt": "Fix it.", "ref": "HEAD^", "solution": "solved", "hidden": ["tests/"], "validate": validate}


def test_hidden_files_are_there_for_validate_alone_even_if_the_context_imports_them(project, case):
    project.workspace.write({"CLAUDE.md": "See @tests/new.sh\n"})
    result = project.spec(case, command=FIX).eval()
    assert (project.row().status, project.notes("seen")) == ("passed", ["old"])
    assert "tests/" not in project.file("patch.diff").read_text()
    assert "warning" not in result.stderr


def test_an_agent_cannot_pass_with_a_test_of_its_own_or_have_files_written_through_a_link(project, case):
    (project.record / "old.sh").touch()
    script = 'rm -r tests; ln -s "$RECORD" tests; echo true > tests/new.sh'
    project.spec(case, command=["sh", "-c", script]).eval()
    assert (project.row().status, project.notes("new.sh")) == ("failed", ["true"])
    assert (project.record / "old.sh").exists()


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_a_validate_that_fails_on_the_solution_is_quoted_and_starts_nothing(project, case, flags):
    project.workspace.with_env(MY_TOKEN="hunter2-hunter2")
    case["validate"] = ["printf 'no %s: %s' database $MY_TOKEN; exit 3"]
    result = project.spec(case, command=FIX).eval(*flags, code=2)
    assert "fails on its solution" in result.stderr
    assert "no database: ***" in result.stderr
    assert not project.notes("launches") and not project.folders() and not list(project.temporary.iterdir())


def test_the_solution_has_a_patch_and_lines_that_need_a_transcript_are_not_tried(project, case):
    case["validate"] = ['grep -q "^+fixed" "$CONTEXT_TEST_PATCH"', 'grep -q Done "$CONTEXT_TEST_TRANSCRIPT"']
    assert "warning" not in project.spec(case, command=FIX).eval("--dry-run").stderr


def test_a_validate_that_passes_untouched_is_a_stored_warning_and_a_dry_run_does_not_run_it(project):
    project.spec("solve", "solve too", validate=['echo ran >> "$RECORD/validations"']).eval("--dry-run")
    assert not project.notes("validations")
    assert "c0 and c1 passes on untouched code" in project.eval().stderr
    assert "passes on untouched code" in (project.folder / "report.md").read_text()
    project.resume()
    assert len(project.notes("validations")) == 3


@pytest.mark.parametrize(
    ("section", "named"),
    [
        ({"validate": ["./check.sh"]}, "validate runs ./check.sh"),
        ({"validate": ["true && CI=1 sh -e check.sh"]}, "validate runs check.sh"),
        ({"validate": ["make check"]}, "validate runs check in Makefile"),
        ({"setup": ["sh check.sh"], "validate": ["false"]}, "setup runs check.sh"),
        ({"command": ["sh", "{workspace}/check.sh"]}, "the agent bot runs ./check.sh"),
    ],
)
def test_a_command_that_is_only_in_the_work_tree_is_refused(project, section, named):
    project.workspace.write({"check.sh": "true\n", "Makefile": "check:\n\ttrue\n"})
    assert named in project.spec("solve", **section).eval(code=2).stderr
    assert not project.folders()


@pytest.mark.parametrize(
    "case",
    [
        {"prompt": "Write check.sh.", "validate": ["sh check.sh"]},
        {"prompt": "solve", "validate": ["test -f check.sh"]},
        {"prompt": "solve", "setup": ["echo false > check.sh"], "validate": ["sh check.sh"]},
    ],
)
def test_an_uncommitted_file_that_the_agent_or_setup_may_write_is_no_fault(project, case):
    project.workspace.write({"check.sh": "true\n"})
    project.spec(case).eval()
    assert project.row().status == "failed"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"solution": "nowhere"}, ":1: Git knows no commit nowhere"),
        ({"hidden": ["spec/**"]}, "hidden: spec/** matches no file"),
        ({"solution": None}, "Add solution"),
    ],
)
def test_a_wrong_solution_or_pattern_is_an_error(project, case, change, message):
    case = {key: value for key, value in (case | change).items() if value}
    assert message in project.spec(case).eval(code=2).stderr


@pytest.mark.parametrize(
    ("line", "warning"),
    [("sh tests/new.sh", "runs tests/new.sh, which is newer than its ref"), ("no-such-tool", "no-such-tool: ")],
)
def test_a_command_that_the_agent_might_yet_provide_is_a_warning(project, case, line, warning):
    assert warning in project.spec({"prompt": "solve", "ref": case["ref"], "validate": [line]}).eval().stderr


def test_context_that_brings_a_file_of_the_solution_is_a_warning(project, case):
    project.workspace.write({"CLAUDE.md": "See @app.py\n"})
    assert "changes app.py, which the context brings too" in project.spec(case).eval("--dry-run").stderr


def test_a_run_does_not_resume_once_its_solution_has_moved(project, case):
    project.spec(case | {"ref": project.workspace.git("rev-parse", "HEAD^")}, command=FIX).eval()
    project.workspace.write({"tests/new.sh": "true\n"}).commit().git("branch", "-f", "solved")
    assert "the inputs have changed" in project.resume(code=2).stderr


def test_the_report_quotes_why_every_run_failed_and_asks_for_no_more(project, case):
    result = project.spec(case, command=["true"], variants=None, trials=2).eval()
    assert "Every run of c0 failed (4 of 4)" in result.stdout
    assert "in 4: `sh tests/new.sh` exited with 1: Error: app is broken" in result.stdout
    assert "runs a side" not in result.stdout
