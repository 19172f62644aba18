"""Starting and ending the server."""

import pytest

from ctxtest.analysis.request import Request
from ctxtest.app.server import serving
from ctxtest.app.state import AppState


def test_ctrl_c_runs_every_clean_up_even_if_one_fails(workspace):
    state, done = AppState(workspace.host, Request()), []
    state.on_exit(lambda: done.append("first"))
    state.on_exit(lambda: 1 / 0)
    state.on_exit(lambda: done.append("last"))
    with pytest.raises(ZeroDivisionError), serving(state):
        assert done == []
        raise KeyboardInterrupt
    assert done == ["last", "first"]
