"""What Codex's calls and items mean. Each function completes an event that has its place and time already."""

import json
import re
from urllib.parse import unquote

from ctxtest.formats.value_types import value_at
from ctxtest.runs.events import CallStatus, Event, PathUse
from ctxtest.runs.shell import analyze
from ctxtest.runs.shell.programs import patched_files
from ctxtest.runs.transcripts.records import (
    Record,
    as_text,
    is_failing_code,
    list_at,
    record_at,
    resolve,
    text_at,
    texts_at,
)

TOOL_NAMES = frozenset(
    ["apply_patch", "exec", "exec_command", "spawn_agent", "update_plan", "wait_agent", "web_search", "write_stdin"]
)
AGENTS_MD_NAMES = ("AGENTS.md", "AGENTS.override.md", ".codex/AGENTS.md")
"""The files that Codex may load from its working folder or one above it, without naming them in a transcript."""
SHELL_TOOLS = ("exec_command", "shell", "shell_command", "local_shell", "container.exec")
QUESTION_TOOLS = ("request_user_input", "request_user_input_async")
_WEB_ACTIONS = ("search", "open_page", "openPage", "find_in_page", "findInPage")
_STATUSES = {"completed": CallStatus.OK, "failed": CallStatus.ERROR, "declined": CallStatus.DENIED}
_BLOCKED = re.compile(
    r"Rejected\(|Read-only file system|Operation not permitted|rejected by user|patch rejected|approval request failed"
)
_EXIT_CODE = re.compile(r'^(?:Process exited with code|Exit code:) (-?\d+)|"exit_code": ?"?(-?\d+)', re.MULTILINE)
_FAILURE = re.compile(r"unsupported |error\b|aborted|(\w+ ){0,3}(failed|is unavailable)", re.IGNORECASE)
_UNKNOWN_FILES = (PathUse("*", is_glob=True, is_certain=False),)


def decoded(text: str) -> Record:
    """Return the JSON object in `text`, or an empty one."""
    try:
        return record_at(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def from_call(event: Event, argument: object, folder: str | None) -> Event:
    """Return `event` completed from what the model asked for. It is all there is of a call that has no item."""
    event = event._replace(input=event.input or as_text(argument))
    if event.name in SHELL_TOOLS:
        return _shell(event, argument, _working_folder(argument, folder))
    if event.name == "apply_patch":
        return _patch(event, patched_files(text_at(argument) or text_at(argument, "input")), folder)
    if event.name == "spawn_agent":
        name = text_at(argument, "agent_type") or text_at(argument, "task_name")
        return event._replace(classes=frozenset({"subagent"}), subagent=name)
    if event.name in QUESTION_TOOLS:
        questions = (text_at(each, "question") or text_at(each, "title") for each in list_at(argument, "questions"))
        return event._replace(text="\n".join(questions), is_question=True)
    if event.name == "view_image" and text_at(argument, "path"):
        image = PathUse(resolve(text_at(argument, "path"), folder))
        return event._replace(classes=frozenset({"read"}), reads=(image,))
    if event.name == "write_stdin" and text_at(argument, "chars"):
        return event._replace(classes=frozenset({"shell"}), commands=(text_at(argument, "chars"),))
    if event.name.startswith(("web_", "web.")):
        return event._replace(classes=frozenset({"web"}))
    return event


def _working_folder(argument: object, folder: str | None) -> str | None:
    """Return the folder that a shell call runs in, or None if a script computes it."""
    if record_at(argument).get("workdir", "") is None:
        return None
    workdir = text_at(argument, "workdir") or text_at(argument, "working_directory")
    return resolve(workdir, folder) if workdir else folder


def from_item(event: Event, kind: str, item: Record, folder: str | None) -> Event | None:
    """Return `event` completed from an item, which says what happened, or None if the item is no call.

    `kind` is in snake case, as in the stream.
    """
    event = event._replace(status=item_status(item))
    match kind:
        case "command_execution":
            output = text_at(item, "aggregated_output") or text_at(item, "stdout") + text_at(item, "stderr")
            cwd = _from_url(text_at(item, "cwd"))
            event = _shell(event._replace(name=event.name or "exec_command", output=output), item, cwd or folder)
            return event._replace(input=event.input or as_text({"cmd": "".join(event.commands[:1])}))
        case "file_change":
            event = event._replace(name="apply_patch", input=event.input or as_text(item.get("changes")))
            return _patch(event._replace(output=text_at(item, "stdout")), _changed_files(item), folder)
        case "mcp_tool_call":
            name = f"mcp__{text_at(item, 'server')}__{text_at(item, 'tool')}"
            output = as_text(item.get("result") or item.get("error"))
            return event._replace(name=name, input=as_text(item.get("arguments")), output=output)
        case "web_search":
            return from_call(event._replace(name="web_search"), item.get("action") or item.get("query"), folder)
        case "extension" if text_at(item, "action", "type") in _WEB_ACTIONS or text_at(item, "kind") == "web.search":
            return from_item(event, "web_search", item, folder)
        case "image_view":
            return from_call(event._replace(name="view_image"), {"path": _from_url(text_at(item, "path"))}, folder)
    return None


def is_blocked(output: str) -> bool:
    """Return whether an output says that the sandbox or the user stopped the call."""
    return bool(_BLOCKED.search(output))


def status_in(output: str, tool: str) -> CallStatus:
    """Return how a call ended, from the words of its output, which has no error flag."""
    header = output[:400].partition("\nOutput:")[0]
    code = _EXIT_CODE.search(header) or (_EXIT_CODE.search(output[-200:]) if output.startswith("{") else None)
    if code and "0" in code.groups():
        return CallStatus.OK
    if tool in (*SHELL_TOOLS, "apply_patch"):
        if "Process running" in header:
            return CallStatus.UNFINISHED
        if is_blocked(output):
            return CallStatus.DENIED
        if tool in SHELL_TOOLS and not code and not _FAILURE.match(header):
            return CallStatus.UNFINISHED  # Nothing says how it ended.
        return CallStatus.OK if output.startswith("Success") else CallStatus.ERROR
    if tool in (*QUESTION_TOOLS, "spawn_agent"):
        return CallStatus.OK if output.startswith("{") else CallStatus.ERROR
    return CallStatus.ERROR if _FAILURE.match(header) else CallStatus.OK


def item_status(item: Record) -> CallStatus:
    """Return how an item's call ended."""
    status = text_at(item, "status")
    if status and status != "completed":
        return _STATUSES.get(status, CallStatus.UNFINISHED)
    has_failed = is_failing_code(item.get("exit_code")) or item.get("success") is False
    return CallStatus.ERROR if has_failed else CallStatus.OK


def _shell(event: Event, holder: object, folder: str | None) -> Event:
    """Return `event` with the effects of the shell command in `holder`."""
    script = text_at(holder, "cmd") or text_at(holder, "command") or texts_at(holder, "command")
    if not script:
        return event._replace(classes=frozenset({"shell"}), reads=_UNKNOWN_FILES, writes=_UNKNOWN_FILES)
    return event._replace(**analyze(script, folder, succeeded=event.status is CallStatus.OK)._asdict())


def _patch(event: Event, files: list[str], folder: str | None) -> Event:
    """Return `event` as a patch of these files, or of any file if none is known."""
    writes = tuple(PathUse(resolve(file, folder)) for file in files)
    return event._replace(classes=frozenset({"write", "edit"}), writes=writes or _UNKNOWN_FILES)


def _changed_files(item: Record) -> list[str]:
    """Return the files of a `file_change` item. A rollout has them as keys, and the stream as a list."""
    changes = record_at(item, "changes")
    moved = (text_at(value_at(changes, path), "move_path") for path in changes)
    listed = (text_at(change, "path") for change in list_at(item, "changes"))
    return list(filter(None, (*sorted(changes), *moved, *listed)))


def _from_url(place: str) -> str:
    """Return the path that a `file://` URL or a plain path names."""
    path = place
    if place.startswith("file://"):
        path = unquote(place.removeprefix("file://"))
        path = re.sub(r"^/(?=\w:)", "", path)  # `/C:/src` is `C:/src`.
    return resolve(path) if path else ""
