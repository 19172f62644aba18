"""What each of Claude Code's tools does, and how a call ended."""

import re

from ctxtest.files import paths
from ctxtest.formats.value_types import value_at
from ctxtest.runs.events import CallStatus, Event, PathUse
from ctxtest.runs.shell.effects import searched_file, skills_read, with_shell_effects
from ctxtest.runs.transcripts.records import Record, as_text, list_at, resolve, text_at

TOOL_NAMES = frozenset(
    [
        "agent",
        "askuserquestion",
        "bash",
        "glob",
        "grep",
        "multiedit",
        "notebookedit",
        "task",
        "todowrite",
        "webfetch",
        "websearch",
    ]
)
PLAN_TOOL = "ExitPlanMode"
PLAN_ACCEPTED = "User has approved"
"""How the result of PLAN_TOOL begins once the user has accepted the plan."""
SHELLS = ("Bash", "Monitor")
BODY_START = "Base directory for this skill: "
_CLASSES = {
    **dict.fromkeys(("Read", "NotebookRead"), frozenset({"read"})),
    **dict.fromkeys(("Glob", "Grep", "LS"), frozenset({"search"})),
    "Write": frozenset({"write"}),
    **dict.fromkeys(("Edit", "MultiEdit", "NotebookEdit"), frozenset({"edit"})),
    **dict.fromkeys(("Bash", "PowerShell"), frozenset({"shell"})),
    **dict.fromkeys(("Agent", "Task"), frozenset({"subagent"})),
    **dict.fromkeys(("Skill", "SlashCommand"), frozenset({"skill"})),
    **dict.fromkeys(("WebFetch", "WebSearch", "web_fetch", "web_search"), frozenset({"web"})),
}
_ANY_FILE = (PathUse("*", is_glob=True, is_certain=False),)


def describe(call: Event, arguments: object, folder: str | None) -> Event:
    """Return `call` with what its arguments say that it does, before its result is known."""
    classes = _CLASSES.get(call.name, frozenset())
    call = call._replace(classes=classes, input=as_text(arguments))
    command = text_at(arguments, "command")
    if call.name in SHELLS and command:
        return with_shell_effects(call, command, folder, succeeded=False)
    if "shell" in classes:  # PowerShell is not parsed, so it may have touched any file.
        return call._replace(commands=(command,), reads=_ANY_FILE, writes=_ANY_FILE)
    if classes & {"read", "write", "edit"}:
        path = text_at(arguments, "file_path") or text_at(arguments, "notebook_path")
        uses = (PathUse(resolve(path, folder)),) if path else _ANY_FILE
        if "read" in classes:
            return call._replace(reads=uses, skills=skills_read(uses))
        return call._replace(writes=uses)
    if call.name == "Grep" and text_at(arguments, "output_mode") == "content" and text_at(arguments, "path"):
        return call._replace(reads=searched_file(resolve(text_at(arguments, "path"), folder)))
    if "skill" in classes:
        return call._replace(skills=skill_names(text_at(arguments, "skill") or command.partition(" ")[0]))
    if "subagent" in classes:
        return call._replace(subagent=text_at(arguments, "subagent_type") or "general-purpose")
    return _as_question(call, arguments)


def _as_question(call: Event, arguments: object) -> Event:
    """Return `call` with the text that it puts to the user, if it is a tool that asks."""
    if call.name == "AskUserQuestion":
        questions = (text_at(each, "question") for each in list_at(arguments, "questions"))
        return call._replace(is_question=True, text="\n".join(questions))
    if call.name == PLAN_TOOL:
        return call._replace(is_question=True, text=text_at(arguments, "plan"))
    return call


def skill_names(*written: str) -> tuple[str, ...]:
    """Return the names that a skill answers to: each as written but with no `/`, then `name` for each `plugin:name`."""
    stripped = [each.strip().lstrip("/") for each in written]
    names = [name for name in stripped if name]
    bare_names = [name.rpartition(":")[2] for name in names]
    return tuple(dict.fromkeys(names + bare_names))


def folder_of_skill(body: str) -> str:
    """Return the name of the folder that a skill's body came from, or "" for a legacy command."""
    found = re.search(f"^{BODY_START}(.+)", body[:5000], re.MULTILINE)
    return paths.name_of(resolve(found[1].strip())) if found else ""


def status_of(result: object, decision: Record) -> CallStatus:
    """Return how a call ended, from its result block and its permission decision."""
    if decision.get("decision") == "reject":
        return CallStatus.DENIED
    return CallStatus.ERROR if value_at(result, "is_error") else CallStatus.OK


def is_by_user(decision: Record) -> bool:
    """Return whether the user made this permission decision.

    A rule that the user once added from a dialog is still a rule.
    """
    reason = text_at(decision, "reasonType") or text_at(decision, "reason_type")
    return text_at(decision, "source").startswith("user") and reason not in ("rule", "mode")
