"""A scripted model for a real agent in the sandbox. It speaks the APIs of OpenAI, Anthropic and Gemini.

    python scripted_model.py SCRIPT PORT COMMAND...

It serves on the loopback address while COMMAND runs. SCRIPT is JSON that maps a prompt to its replies, in order. A
reply has `text`, `calls` (pairs of a tool and its arguments) or both; or `status`, to refuse with that HTTP status and
the `error` object. A refusal with `then` gives way to that reply on a retry, or, if it names a `model`, for any other.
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


def after_refusal(reply, model):
    """Return the reply under `then` if the refusal no longer holds, and else the reply itself."""
    if "then" not in reply:
        return reply
    if "model" in reply:
        return reply if model == reply["model"] else reply["then"]
    if reply.get("was_given"):
        return reply["then"]
    reply["was_given"] = True
    return reply


def streamed(reply, number, model):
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


def named_events(events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def as_anthropic_message(reply, number, model):
    """The first call, or else the text."""
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.get("text")}
    for tool, arguments in reply.get("calls", [])[:1]:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    usage = {"input_tokens": 100, "cache_read_input_tokens": 300, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": [], "usage": usage}
    stop = {"stop_reason": "tool_use" if "calls" in reply else "end_turn"}
    return named_events(
        [
            {"type": "message_start", "message": message | {"model": model}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 10}},
            {"type": "message_stop"},
        ]
    )


def as_response(reply, number, model):
    """The first call, whose arguments are raw text, or else the text."""
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.get("text")}]}
    for tool, arguments in reply.get("calls", [])[:1]:
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": tool, "input": arguments}
    usage = {
        "input_tokens": 400,
        "input_tokens_details": {"cached_tokens": 300},
        "output_tokens": 10,
        "total_tokens": 410,
    }
    return named_events(
        [
            {"type": "response.created", "response": {"id": f"r{number}"}},
            {"type": "response.output_item.done", "item": item | {"id": f"item_{number}"}},
            {"type": "response.completed", "response": {"id": f"r{number}", "usage": usage}},
        ]
    )


def as_gemini_content(reply, number, model):
    parts = [{"text": reply["text"]}] if "text" in reply else []
    parts += [{"functionCall": {"name": tool, "args": arguments}} for tool, arguments in reply.get("calls", [])]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 400, "cachedContentTokenCount": 300, "candidatesTokenCount": 10}
    return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage | {'totalTokenCount': 410}})}\n\n"


def conversation(request):
    if "contents" in request:
        roles = {"model": "assistant", "user": "user"}
        return [{"role": roles[each["role"]], "content": each["parts"]} for each in request["contents"]]
    if "messages" in request:
        return request["messages"]
    calls = {"custom_tool_call": "assistant"}
    return [
        {"role": item.get("role") or calls.get(item.get("type")), "content": item.get("content")}
        for item in request["input"]
    ]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        messages, model = conversation(request), request.get("model")
        route = self.path.partition("?")[0].rpartition("/")[2]
        encode = {"messages": as_anthropic_message, "responses": as_response}.get(route, streamed)
        if "contents" in request:
            encode = as_gemini_content
        reply = after_refusal(next_reply(self.server.script, messages), model)
        is_refusal = "status" in reply
        self.send_response(reply.get("status", 200))
        self.send_header("Content-Type", "application/json" if is_refusal else "text/event-stream")
        if is_refusal:
            self.send_header("Retry-After-Ms", "10")
        self.end_headers()
        error = reply.get("error", {"message": "Refused."})
        body = json.dumps({"error": error}) if is_refusal else encode(reply, len(messages), model)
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
