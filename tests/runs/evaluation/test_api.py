import threading
from unittest.mock import ANY

import pytest

from ctxtest.errors import ContextTestError
from ctxtest.runs.evaluation import api
from ctxtest.runs.evaluation.events import Finished, LogsOpened, Opened, Started, StepStarted
from ctxtest.runs.records import Selection, Slot
from tests.runs.evaluation.project import is_alive, wait_until


def plan(project, **options):
    return api.plan(api.EvalRequest(project.workspace.host, **options))


def test_a_plan_leaves_nothing_behind_and_its_run_announces_each_step(project):
    case = {"prompt": "solve", "checks": [{"expect": "used", "write": "done"}]}
    made = plan(project.spec(case, setup=["true"], validate=["test -f done"]))
    assert not project.folders() and not project.notes("launches") and not list(project.temporary.iterdir())

    events, stop = [], threading.Event()
    result = api.run(made, events.append, stop)

    slot = Slot("c0", "bot", "current", 1)
    steps = [StepStarted(slot, step) for step in ("setup", "agent", "checks", "validation")]
    assert events[:-1] == [Opened(result.folder, (slot,), (), 0), Started(slot), LogsOpened(slot, ANY), *steps]
    assert events[-1].row.status == "passed"
    assert (result.unfinished, result.summary.counts.passed, stop.is_set()) == ((), 1, False)


def test_a_stop_ends_the_agent_and_a_resume_runs_only_the_rest(project):
    made, stop = plan(project.spec("first", "hang", "last")), threading.Event()

    def stop_once_it_hangs():
        wait_until(lambda: project.notes("pids"))
        stop.set()

    threading.Thread(target=stop_once_it_hangs).start()
    stopped = api.run(made, lambda _: None, stop)
    assert [slot.case for slot in stopped.unfinished] == ["c1", "c2"]
    assert not is_alive(project.notes("pids")[0])

    with pytest.raises(ContextTestError, match="Leave out --shard"):
        plan(project, resume=project.workspace.host.show(stopped.folder), selection=Selection(shard="1/2"))
    (project.record / "go-on").touch()
    events = []
    result = api.run(
        plan(project, resume=project.workspace.host.show(stopped.folder)), events.append, threading.Event()
    )
    assert [event.row.case for event in events if isinstance(event, Finished)] == ["c1", "c2"]
    assert (result.folder, result.unfinished, result.summary.counts.passed) == (stopped.folder, (), 3)
    assert project.notes("launches") == ["first", "hang", "hang", "last"]
