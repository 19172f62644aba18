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

Event = dict[str, Any]
_TEXT = "ok"


class Recorder(ThreadingTCPServer):
    """A server that keeps the wanted requests. It is no HTTPServer, which looks its own name up in the DNS."""

    daemon_threads = True

    def __init__(self, is_wanted: Callable[[Body], bool]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{self.address}"
        self.is_wanted = is_wanted
        self.wanted: list[Body] = []
        self.has_recorded = threading.Event()
        self.is_closing = threading.Event()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Print nothing: the agent is ended in the middle of its calls, so broken connections are the rule."""


@contextlib.contextmanager
def recording(is_wanted: Callable[[Body], bool]) -> Iterator[Recorder]:
    """Yield a recorder that serves until the block ends."""
    with Recorder(is_wanted) as recorder:
        threading.Thread(target=recorder.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield recorder
        finally:
            recorder.is_closing.set()
            recorder.shutdown()


class _Handler(BaseHTTPRequestHandler):
    """Answers model calls, and refuses all that is meant for another host."""

    server: Recorder

    def do_CONNECT(self) -> None:
        self.send_error(HTTPStatus.FORBIDDEN)

    def do_GET(self) -> None:
        self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        target = urlsplit(self.path)
        body = self._body()
        reply = _reply_for(target.path)
        if target.netloc not in ("", self.server.address):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif reply is None:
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
        """Print nothing: the report is the only output."""

    def _answer(self, reply: bytes) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def _body(self) -> Body | None:
        """Return the request's JSON object, or None if it holds none."""
        try:
            if self.headers.get("Transfer-Encoding", "").lower() == "chunked":
                raw = b"".join(self._chunks())
            else:
                raw = self.rfile.read(int(self.headers["Content-Length"] or 0))
            if self.headers["Content-Encoding"] == "gzip":
                raw = gzip.decompress(raw)
            body = json.loads(raw)
        except (ValueError, OSError, EOFError):
            return None
        return body if isinstance(body, dict) else None

    def _chunks(self) -> Iterator[bytes]:
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()


def _reply_for(path: str) -> bytes | None:
    """Return the shortest streamed answer of the model API at `path`, or None. It never asks for a tool."""
    if path.endswith("/messages"):
        return _stream(_messages())
    if path.endswith("/responses"):
        return _stream(_responses())
    if path.endswith("/chat/completions"):
        return _stream(_chat()) + b"data: [DONE]\n\n"
    if path.endswith(":streamGenerateContent"):
        content = {"role": "model", "parts": [{"text": _TEXT}]}
        return _stream([{"candidates": [{"content": content, "finishReason": "STOP"}]}])
    return None


def _stream(events: list[Event]) -> bytes:
    lines = []
    for event in events:
        if "type" in event:
            lines.append(f"event: {event['type']}\n")
        lines.append(f"data: {json.dumps(event)}\n\n")
    return "".join(lines).encode()


def _messages() -> list[Event]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "content": [], "model": "recorder", "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": _TEXT}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses() -> list[Event]:
    item = {"id": "m", "type": "message", "role": "assistant", "content": [{"type": "output_text", "text": _TEXT}]}
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]


def _chat() -> list[Event]:
    """Return a fixed reply, as the stream of events of a chat completion."""
    chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "recorder"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return [
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", "content": _TEXT}, "finish_reason": None}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": usage},
    ]
