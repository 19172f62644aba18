from contextlib import ExitStack

import pytest

from ctxtest.analysis.request import Request
from ctxtest.app.server import serving
from ctxtest.app.state import AppState
from tests.support.served import Served


@pytest.fixture
def serve():
    """Serves a workspace until the test ends. The keywords are those of `Request`."""
    with ExitStack() as stack:

        def start(workspace, **options):
            state = AppState(workspace.host, Request(**options))
            return Served(stack.enter_context(serving(state)), state)

        yield start


@pytest.fixture
def app(serve, workspace):
    """The app for `workspace`, which may be written before or after."""
    return serve(workspace)


@pytest.fixture
def visit(browser):
    """Opens a page of an app in Chromium. It must ask for nothing but the app, and break no rule of its policy."""
    pages, strangers, complaints = [], [], []

    def opened(app, path="", width=1280, **options):
        def note_request(request):
            if not request.url.startswith(app.address):
                strangers.append(request.url)

        def note_message(message):
            if not message.text.startswith("Failed to load resource"):  # A refused form has an error status.
                complaints.append(message.text)

        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        page.set_default_timeout(30_000)
        pages.append(page)
        page.on("request", note_request)
        page.on("console", note_message)
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.goto(app.address + path)
        return page

    yield opened
    for page in pages:
        page.close()
    assert strangers == []
    assert complaints == []
