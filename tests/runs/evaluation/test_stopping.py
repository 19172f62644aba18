import contextlib
import os
import signal
import sys

import pytest

from tests.runs.evaluation.project import STAND_IN, is_alive, wait_until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
# A child in the group, and on Linux one that has lost both group and parent.
ORPHAN = """(setsid sh -c 'echo $$ >> "$RECORD/pids"; exec sleep 120' &);""" * (sys.platform == "linux")
FAMILY = f'{ORPHAN} sleep 120 & echo $! $$ >> "$RECORD/pids"; wait'
SIZE = 2 + bool(ORPHAN)
# eval tries setup and validate once before the first run.
PASS_FIRST_TRY = 'mkdir "$RECORD/tried" 2> /dev/null && exit;'


def with_family(project, step, **section):
    steps = (
        {"command": ["sh", "-c", FAMILY]} if step == "agent" else {"command": ["true"], step: [PASS_FIRST_TRY + FAMILY]}
    )
    return project.spec("x", **{"validate": ["true"]} | steps, **section)


def assert_all_ended(project, number):
    assert len(project.notes("pids")) == number
    wait_until(lambda: not any(map(is_alive, project.notes("pids"))))
    assert not list(project.temporary.iterdir())


@pytest.mark.parametrize(
    ("step", "status", "validation"),
    [
        ("agent", "timeout", "failed"),
        pytest.param("setup", "error", None, marks=pytest.mark.slow),
        pytest.param("validate", "failed", "failed", marks=pytest.mark.slow),
    ],
)
def test_a_timeout_ends_all_children(project, step, status, validation):
    with_family(project, step, timeout=1).eval(code=2 if status == "error" else 0)
    assert (project.row().status, project.row().validation) == (status, validation)
    assert_all_ended(project, SIZE)


@pytest.mark.parametrize(
    "step", ["agent", pytest.param("setup", marks=pytest.mark.slow), pytest.param("validate", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("name", ["SIGINT", pytest.param("SIGTERM", marks=pytest.mark.slow)])
def test_a_signal_ends_the_children_of_every_job(project, step, name):
    process = with_family(project, step, trials=3, jobs=2).start()
    wait_until(lambda: len(project.notes("pids")) == 2 * SIZE)
    process.send_signal(number := getattr(signal, name))
    assert process.wait(60) == 128 + number
    assert_all_ended(project, 2 * SIZE)
    (project.folder,) = project.folders()
    assert project.rows() == ()


@pytest.mark.parametrize(
    "step", ["agent", pytest.param("setup", marks=pytest.mark.slow), pytest.param("validate", marks=pytest.mark.slow)]
)
def test_a_kill_of_our_group_ends_the_children_of_every_job_and_removes_the_workspaces(project, step):
    process = with_family(project, step, trials=3, jobs=2).start(start_new_session=True)
    wait_until(lambda: len(project.notes("pids")) == 2 * SIZE)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    wait_until(lambda: not list(project.temporary.iterdir()))
    assert_all_ended(project, 2 * SIZE)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_signal_while_validate_is_tried_leaves_nothing(project, name):
    process = project.spec("x", validate=[FAMILY]).start()
    wait_until(lambda: len(project.notes("pids")) == SIZE)
    process.send_signal(getattr(signal, name))
    process.wait(60)
    wait_until(lambda: not list(project.temporary.iterdir()))
    assert_all_ended(project, SIZE)
    assert not project.folders()


@pytest.mark.slow
def test_a_conversation_that_timed_out_proves_no_absence(project):
    case = {"prompt": ["look", "solve"], "checks": [{"expect": "unused", "write": "done"}]}
    project.spec(case, agent={"command": STAND_IN, "resume": ["sleep", "120"]}, timeout=2).eval()
    assert (project.row().status, project.row().checks[0].status) == ("timeout", "UNKNOWN")


@pytest.mark.slow
def test_resume_after_a_kill_runs_nothing_twice(project):
    process = project.spec("first", "hang", "last").start()
    wait_until(lambda: project.notes("pids"))
    process.kill(), process.wait()
    wait_until(lambda: not is_alive(project.notes("pids")[0]))
    (project.folder,) = project.folders()
    with open(project.folder / "results.jsonl", "a") as file:
        file.write('{"format_version": 1, "case": "c1", "var')
    assert [row.case for row in project.rows()] == ["c0"]
    (project.record / "go-on").touch()
    assert project.start("--resume", str(project.folder)).wait(60) == 0
    assert [(row.case, row.status) for row in project.rows()] == [(f"c{index}", "passed") for index in range(3)]
    assert project.notes("launches") == ["first", "hang", "hang", "last"]


@pytest.mark.slow
def test_a_terminal_gets_a_bar_with_passes_and_cost(project):
    ours, theirs = os.openpty()
    process, shown = project.spec("solve", trials=2).start(stderr=theirs), b""
    os.close(theirs)
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    assert process.wait(60) == 0
    assert all(part in shown.decode() for part in ("━", "2/2", "2 passed · $0.50")) and b"[2/2]" not in shown
