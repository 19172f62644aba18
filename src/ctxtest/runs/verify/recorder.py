"""Stands in for the model, and for the proxy, on the loopback address. It never opens a connection itself."""

import contextlib
import gzip
import json
import threading
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

from ctxtest.runs.agents.recipe import Body
from ctxtest.runs.verify.replies import reply_for


class Recorder(ThreadingTCPServer):
    """Not an HTTPServer, which looks its own name up in the DNS."""

    daemon_threads = True

    def __init__(self, is_wanted: Callable[[Body], bool]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{self.address}"
        self.is_wanted = is_wanted
        self.wanted: list[Body] = []
        self.has_recorded, self.is_closing = threading.Event(), threading.Event()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The agent is ended in the middle of its calls, so broken connections are the rule."""


@contextlib.contextmanager
def recording(is_wanted: Callable[[Body], bool]) -> Iterator[Recorder]:
    with Recorder(is_wanted) as recorder:
        threading.Thread(target=recorder.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield recorder
        finally:
            recorder.is_closing.set()
            recorder.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Recorder

    def do_CONNECT(self) -> None:
        self.send_error(HTTPStatus.FORBIDDEN)

    def do_GET(self) -> None:
        self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        target, body = urlsplit(self.path), self._body()
        if target.netloc not in ("", self.server.address):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif (reply := reply_for(target.path)) is None:
            self.send_error(HTTPStatus.NOT_FOUND)
        elif body is None:
            self.send_error(HTTPStatus.BAD_REQUEST)
        elif self.server.is_wanted(body):
            self.server.wanted.append(body)
            self.server.has_recorded.set()
            # Left unanswered, the agent never gets to what it does at the end of a turn.
            self.server.is_closing.wait()
        else:
            self._answer(reply)

    def log_message(self, format: str, *args: Any) -> None:
        """The report is the only output."""

    def _answer(self, reply: bytes) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def _body(self) -> Body | None:
        try:
            is_chunked = self.headers.get("Transfer-Encoding", "").lower() == "chunked"
            raw = b"".join(self._chunks()) if is_chunked else self.rfile.read(int(self.headers["Content-Length"] or 0))
            body = json.loads(gzip.decompress(raw) if self.headers["Content-Encoding"] == "gzip" else raw)
        except (ValueError, OSError, EOFError):
            return None
        return body if isinstance(body, dict) else None

    def _chunks(self) -> Iterator[bytes]:
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
