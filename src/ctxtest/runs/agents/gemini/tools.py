"""What each of Gemini CLI's tools does."""

from ctxtest.runs.events import CallStatus, Event, PathUse
from ctxtest.runs.shell.effects import searched_file, skills_read, with_shell_effects
from ctxtest.runs.transcripts.records import as_text, list_at, named_file, resolve, text_at, texts_at

SHELL = "run_shell_command"
_BUILT_IN_SUBAGENTS = ("codebase_investigator", "cli_help", "generalist", "browser_agent")
"""Older releases offer each subagent as a tool of its own."""
_CLASSES = {
    **dict.fromkeys(("read_file", "read_many_files"), "read"),
    **dict.fromkeys(("glob", "grep_search", "search_file_content", "list_directory"), "search"),
    **dict.fromkeys(("web_fetch", "google_web_search"), "web"),
    **dict.fromkeys(("invoke_agent", "delegate_to_agent", *_BUILT_IN_SUBAGENTS), "subagent"),
    "write_file": "write",
    "replace": "edit",
    "activate_skill": "skill",
    SHELL: "shell",
}
TOOL_NAMES = frozenset([*_CLASSES, "ask_user", "write_todos", "save_memory"])


def describe(call: Event, arguments: object, folder: str | None) -> Event:
    """Return `call`, which has its status, with what its arguments say that it does."""
    kind = _CLASSES.get(call.name)
    call = call._replace(classes=frozenset([kind] if kind else []), input=as_text(arguments))
    path = text_at(arguments, "file_path") or text_at(arguments, "absolute_path") or text_at(arguments, "path")
    if call.name == SHELL:
        workdir = text_at(arguments, "dir_path") or text_at(arguments, "directory")
        place = resolve(workdir, folder) if workdir else folder
        return with_shell_effects(call, text_at(arguments, "command"), place, succeeded=call.status is CallStatus.OK)
    if call.name == "read_many_files":
        # An entry may be a folder or a glob, and ignored files are left out without an error.
        entries = [resolve(each, folder) for each in texts_at(arguments, "paths") + texts_at(arguments, "include")]
        globs = (glob for entry in entries for glob in (entry, f"{entry}/**"))
        return call._replace(reads=tuple(PathUse(glob, is_glob=True, is_certain=False) for glob in globs))
    if kind == "read":
        reads = named_file(path, folder)
        return call._replace(reads=reads, skills=skills_read(reads))
    if kind in ("write", "edit"):
        return call._replace(writes=named_file(path, folder))
    if call.name in ("grep_search", "search_file_content"):
        return call._replace(reads=searched_file(resolve(text_at(arguments, "dir_path") or path, folder)))
    if kind == "skill":
        return call._replace(skills=(text_at(arguments, "name"),))
    if kind == "subagent":
        name = call.name if call.name in _BUILT_IN_SUBAGENTS else text_at(arguments, "agent_name")
        return call._replace(subagent=name)
    if call.name == "ask_user":
        questions = (text_at(each, "question") for each in list_at(arguments, "questions"))
        return call._replace(is_question=True, text="\n".join(questions))
    return call


def may_have_started(call: Event) -> bool:
    """Return whether a call may have started a subagent."""
    is_refused = call.status is CallStatus.ERROR and call.output.endswith("' not found.")
    return call.subagent is not None and not is_refused
