"""What each of Claude Code's tools does, and how a call ended."""

import re

from ctxtest.files import paths
from ctxtest.files.nested import value_at
from ctxtest.runs.events import CallStatus, Event, PathUse
from ctxtest.runs.shell.effects import searched_file, skills_read, with_shell_effects
from ctxtest.runs.transcripts.records import Record, as_text, list_at, resolve, text_at

SHELLS = ("Bash", "Monitor")
BODY_START = "Base directory for this skill: "
_CLASSES = {
    name: frozenset({kind})
    for kind, names in {
        "read": "Read NotebookRead",
        "search": "Glob Grep LS",
        "write": "Write",
        "edit": "Edit MultiEdit NotebookEdit",
        "shell": "Bash PowerShell",
        "subagent": "Agent Task",
        "skill": "Skill SlashCommand",
        "web": "WebFetch WebSearch web_fetch web_search",
    }.items()
    for name in names.split()
}
_ANY_FILE = (PathUse("*", is_glob=True, is_certain=False),)


def describe(call: Event, arguments: object, folder: str | None) -> Event:
    """The call as it stands before its result."""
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
        return call._replace(reads=uses, skills=skills_read(uses)) if "read" in classes else call._replace(writes=uses)
    if call.name == "Grep" and text_at(arguments, "output_mode") == "content" and text_at(arguments, "path"):
        return call._replace(reads=searched_file(resolve(text_at(arguments, "path"), folder)))
    if "skill" in classes:
        return call._replace(skills=skill_names(text_at(arguments, "skill") or command.partition(" ")[0]))
    if "subagent" in classes:
        return call._replace(subagent=text_at(arguments, "subagent_type") or "general-purpose")
    return _as_question(call, arguments)


def _as_question(call: Event, arguments: object) -> Event:
    if call.name == "AskUserQuestion":
        questions = (text_at(each, "question") for each in list_at(arguments, "questions"))
        return call._replace(is_question=True, text="\n".join(questions))
    return call._replace(is_question=True, text=text_at(arguments, "plan")) if call.name == "ExitPlanMode" else call


def skill_names(*spellings: str) -> tuple[str, ...]:
    """Each spelling, and then the bare name of each `plugin:skill`."""
    names = [name for spelling in spellings if (name := spelling.strip().lstrip("/"))]
    return tuple(dict.fromkeys([*names, *(name.rpartition(":")[2] for name in names)]))


def folder_of_skill(body: str) -> str:
    """The name of the folder that a skill's body came from. A legacy command has none."""
    found = re.search(f"^{BODY_START}(.+)", body[:5000], re.MULTILINE)
    return paths.name_of(resolve(found[1].strip())) if found else ""


def status_of(result: object, decision: Record) -> CallStatus:
    if decision.get("decision") == "reject":
        return CallStatus.DENIED
    return CallStatus.ERROR if value_at(result, "is_error") else CallStatus.OK


def is_by_user(decision: Record) -> bool:
    """A rule that the user once added from a dialog is still a rule."""
    reason = text_at(decision, "reasonType") or text_at(decision, "reason_type")
    return text_at(decision, "source").startswith("user") and reason not in ("rule", "mode")
