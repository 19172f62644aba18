"""Serves the site on this computer alone."""

import logging
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from ctxtest.app.guard import ADDRESS, Guard
from ctxtest.app.site import MAX_REQUEST_BYTES, create_site
from ctxtest.app.state import AppState
from ctxtest.errors import ContextTestError
from ctxtest.runs.processes import signals_postponed

_THREADS = 8
_POLL_SECONDS = 0.1


@contextmanager
def serving(state: AppState, port: int = 0) -> Iterator[str]:
    """Serve the app in the background, and yield its address. Leaving the block ends it and cleans up its pages."""
    token = secrets.token_urlsafe(24)
    application = Guard(create_site(state), token)
    listener = _listen(port)
    # Waitress warns whenever a request has to wait for a thread.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    connections: dict[int, Any] = {}
    server = create_server(
        application, map=connections, sockets=[listener], threads=_THREADS, max_request_body_size=MAX_REQUEST_BYTES
    )
    ending = threading.Event()

    def answer_requests() -> None:
        while not ending.is_set():
            wasyncore.loop(timeout=_POLL_SECONDS, map=connections, count=1)

    thread = threading.Thread(target=answer_requests, daemon=True)
    thread.start()
    try:
        yield f"http://{ADDRESS}:{listener.getsockname()[1]}/{token}/"
    finally:
        # Requests end first, so that none starts an agent after the clean-up.
        with signals_postponed():
            ending.set()
            thread.join()
            server.task_dispatcher.shutdown()
            wasyncore.close_all(connections)
            state.close()


def _listen(port: int) -> socket.socket:
    """Return a socket that listens on `port`, or on a free one for 0."""
    try:
        return socket.create_server((ADDRESS, port))
    except OSError as error:
        raise ContextTestError(
            f"cannot listen on port {port}: {error.strerror}. Name another, or leave out --port to take a free one."
        ) from error
