"""A chat-completions model that follows a script, for a real agent in the sandbox.

    python scripted_model.py SCRIPT PORT COMMAND...

It serves on the loopback address while COMMAND runs. SCRIPT is JSON that maps a prompt to its replies, in order. A
reply has `text`, `calls` (pairs of a tool and its arguments) or both; or `status`, to refuse with that HTTP status.
"""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {
    "prompt_tokens": 400,
    "prompt_tokens_details": {"cached_tokens": 300},
    "completion_tokens": 10,
    "completion_tokens_details": {"reasoning_tokens": 4},
    "total_tokens": 410,
}


def next_reply(script, messages):
    """The reply that is due for the latest prompt that the script knows."""
    given = 0
    for message in reversed(messages):
        given += message["role"] == "assistant"
        for prompt, replies in script.items():
            if message["role"] == "user" and prompt in json.dumps(message["content"]):
                return replies[min(given, len(replies) - 1)]
    return {"text": "No script."}


def streamed(reply, number):
    calls = [
        {
            "index": index,
            "id": f"call_{number}_{index}",
            "type": "function",
            "function": {"name": tool, "arguments": json.dumps(arguments)},
        }
        for index, (tool, arguments) in enumerate(reply.get("calls", []))
    ]
    delta = {"role": "assistant", "content": reply.get("text"), "tool_calls": calls}
    chunks = [
        {"choices": [{"index": 0, "delta": delta}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}], "usage": USAGE},
    ]
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        reply = next_reply(self.server.script, messages)
        is_refusal = "status" in reply
        self.send_response(reply.get("status", 200))
        self.send_header("Content-Type", "application/json" if is_refusal else "text/event-stream")
        self.end_headers()
        body = json.dumps({"error": {"message": "Refused."}}) if is_refusal else streamed(reply, len(messages))
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


def main(script, port, *command):
    server = ThreadingHTTPServer(("127.0.0.1", int(port)), Handler)
    server.script = json.loads(script)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
