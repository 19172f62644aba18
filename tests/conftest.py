import gc
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.system_limits import is_impossible_name, skip_on_making_a_fifo, why_skipped
from tests.support.workspace import Workspace

CHECKOUT = Path(__file__).parents[1]
_OFF_LIMITS = (f"{Path.home()}/", "/etc/")
_OURS = tuple(f"{folder}/" for folder in (CHECKOUT, sys.prefix, sys.base_prefix))
_trespasses = []
_BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--no-first-run"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def _watch(event, arguments):
    path = arguments[0] if event in ("open", "os.scandir", "os.listdir") else None
    if isinstance(path, str) and path.startswith(_OFF_LIMITS) and not path.startswith(_OURS):
        _trespasses.append(path)


gc.set_threshold(200_000, 50, 100)  # As the command does. The default costs a twelfth of the run.
sys.addaudithook(_watch)
skip_on_making_a_fifo()


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("takes seconds, or needs real agents or a browser: run make test SLOW=1")
    reason = why_skipped(item.nodeid)
    if reason:
        pytest.skip(reason)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except OSError as error:
        if is_impossible_name(pytest.ExceptionInfo.from_exception(error)):
            pytest.skip(f"this system does not allow the name {error.filename!a}")
        raise


@pytest.fixture(autouse=True)
def keep_off_the_real_machine(tmp_path_factory, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GIT_", "CLAUDE_", "CODEX_", "GITHUB_", "XDG_"))]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path_factory.getbasetemp() / "unused-home"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("CONTEXT_TEST_DEBUG", "1")
    _trespasses.clear()
    yield
    assert not [path for path in _trespasses if not path.startswith(str(tmp_path_factory.getbasetemp()))]


@pytest.fixture
def workspace(tmp_path):
    """An empty Git repository at /case/repo, on a machine of its own."""
    return Workspace(tmp_path)


@pytest.fixture
def snapshot(request):
    """Compares text with a file in tests/snapshots. UPDATE_SNAPSHOTS=1 writes the file instead."""

    def compare(name, text):
        path = CHECKOUT / "tests/snapshots" / name
        if os.environ.get("UPDATE_SNAPSHOTS"):
            path.write_text(text, encoding="utf-8")
        assert text == path.read_text(encoding="utf-8")

    return compare


def _give_up(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        _give_up("needs Playwright: pip install playwright")
    program = shutil.which("chromium") or shutil.which("chromium-browser") or _give_up("needs chromium on PATH")
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("browser-home"))}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_BROWSER_FLAGS, env=environment)
