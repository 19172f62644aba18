"""The text that Claude Code injects, from a session file's `attachment` records."""

from collections.abc import Iterator

from ctxtest.runs.transcripts.records import Record, content_at, list_at, record_at, text_at

_TEXT_KEYS = {
    "skill_listing": "content",
    "agent_listing_delta": "addedLines",
    "hook_success": "content",
    "hook_additional_context": "content",
    "prompt_snapshot": "systemPrompt",
}


def injected(record: Record) -> Iterator[tuple[str, str]]:
    """Each piece of text, with the file that it is from, if any."""
    attachment = record_at(record, "attachment")
    match kind := text_at(attachment, "type"):
        case "instructions":
            yield from ((text_at(file, "content"), text_at(file, "path")) for file in list_at(attachment, "files"))
        case "nested_memory":
            yield text_at(attachment, "content", "content"), text_at(attachment, "path")
        case "file":
            yield text_at(attachment, "content", "file", "content"), text_at(attachment, "filename")
        case "invoked_skills":
            yield from ((text_at(skill, "content"), "") for skill in list_at(attachment, "skills"))
        case _:
            rendered = (content_at(each, "content") for each in list_at(record, "rendered"))
            own = content_at(attachment, _TEXT_KEYS[kind]) if kind in _TEXT_KEYS else ""
            if text := own or "\n".join(rendered):
                yield text, ""
