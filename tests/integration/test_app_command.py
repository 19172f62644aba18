"""`context-test app` as a process, from the checkout and from a wheel."""

import re
import signal
import socket
import subprocess
import sys

import pytest

from tests.support.served import Served

# The real command on the test's own machine, with a browser that says what it is given.
LAUNCHER = """
import os, signal, sys, webbrowser
from ctxtest.cli import run
from ctxtest.files.machine import Machine
from ctxtest.files.store import DiskStore
from ctxtest.host import Host

signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
webbrowser.open = lambda address: print("opened", address, flush=True)
host = Host(Machine(home="/case/home", env=dict(os.environ)), DiskStore(sys.argv[1]), "/case")
sys.exit(run(sys.argv[2:], host))
"""
needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")


@pytest.fixture
def start(workspace, shell_env):
    processes = []

    def started(*arguments, python=sys.executable):
        command = [python, "-c", LAUNCHER, str(workspace.base), "app", "-C", "repo", *arguments]
        process = subprocess.Popen(command, cwd=workspace.base, env=shell_env, stdout=subprocess.PIPE, text=True)
        processes.append(process)
        return process, Served(process.stdout.readline().strip())

    yield started
    for process in processes:
        process.kill()
        process.communicate()


@needs_signals
@pytest.mark.parametrize(("ending", "code"), [(signal.SIGINT, 0), (signal.SIGTERM, 143)])
def test_it_prints_its_address_opens_it_and_ends_on_a_signal(start, ending, code):
    process, app = start()
    assert process.stdout.readline() == f"opened {app.address}\n"
    assert app.get("context/").status == 200
    process.send_signal(ending)
    assert process.wait(30) == code


@needs_signals
def test_it_takes_the_named_port_and_can_leave_the_browser_closed(start):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process, app = start("--no-open", "--port", str(port))
    assert (app.parts.port, app.get("fixes/").status) == (port, 200)
    process.send_signal(signal.SIGINT)
    assert process.stdout.read() == ""


def test_whoever_meant_the_folder_named_app_is_told_how(workspace, start, capfd):
    workspace.write({"../app/AGENTS.md": "Be brief."})
    process, _ = start()
    process.stdout.readline()  # The browser is opened after all is said.
    assert "context-test ./app" in capfd.readouterr().err


def test_a_port_that_is_taken_and_a_missing_folder_are_refused(workspace):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = workspace.run("app", "--no-open", "--port", str(taken.getsockname()[1]))
    assert (result.code, result.stdout, "cannot listen on port" in result.stderr) == (2, "", True)
    assert "missing does not exist" in workspace.run("app", "--no-open", "-C", "missing").stderr


@pytest.mark.slow
@needs_signals
def test_every_page_works_from_a_wheel(workspace, published, shell_env, start, tmp_path):
    python = str(tmp_path / "installed/bin/python")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "installed"], env=shell_env, check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", published], env=shell_env, check=True)
    workspace.copy_demo()
    _, app = start("--no-open", python=python)
    navigation = re.search(r"<nav.*?</nav>", app.get("context/").text, re.DOTALL)[0]
    pages = [app.get(path) for path in re.findall(r'href="([^"]+)"', navigation)]
    assets = {path for page in pages for path in re.findall(r'"(/[^"]+/static/[^"]+)"', page.text)}
    assert f"{app.parts.path}static/map.js" in assets
    assert {answer.status for answer in [*pages, *map(app.get, assets)]} == {200}
