"""The shortest streamed answer in each model API. It is always plain text, so no tool is ever asked for."""

import json
from typing import Any

Event = dict[str, Any]
_TEXT = "ok"


def reply_for(path: str) -> bytes | None:
    """None for a path that is no model call."""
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
    names = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
    return "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True)).encode()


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
    chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "recorder"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return [
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", "content": _TEXT}, "finish_reason": None}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": usage},
    ]
