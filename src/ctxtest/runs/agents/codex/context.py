"""The text that Codex injects as messages."""

import re
from collections.abc import Iterator

from ctxtest.runs.events import Event
from ctxtest.runs.transcripts.records import Record, list_at, text_at, texts_at

_SKILL = re.compile(r"<skill>\s*<name>([^<]*)</name>")
_INJECTED = ("# AGENTS.md instructions", "<user_instructions>", "<environment_context>", "<skill>")


def injected(blank: Event, message: Record) -> Iterator[Event]:
    """Older rollouts do not label a message's blocks, so there the text's beginning decides."""
    role = text_at(message, "role")
    kinds = texts_at(message, "internal_chat_message_metadata_passthrough", "content_item_kinds")
    for index, block in enumerate(list_at(message, "content") if role != "assistant" else ()):
        kind, text = "".join(kinds[index : index + 1]), text_at(block, "text")
        is_injected = not kind.startswith("user.") if kind else role != "user" or text.startswith(_INJECTED)
        if text and is_injected:
            skill = _SKILL.match(text)
            yield blank._replace(name=kind or "instructions", text=text, skills=(skill[1],) if skill else ())


def spoken(message: Record) -> str:
    """What the user or the model said, without injected blocks."""
    texts = (text_at(block, "text") for block in list_at(message, "content"))
    return "\n".join(text for text in texts if text and not text.startswith(_INJECTED))


def agent_message_text(message: Record) -> str:
    """A task is declared as encrypted, but is legible where the provider leaves it so."""
    blocks = list_at(message, "content")
    return "".join(text_at(block, "text") or text_at(block, "encrypted_content") for block in blocks)
