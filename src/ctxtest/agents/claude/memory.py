"""Auto memory: where a project's or an agent's MEMORY.md is, and how much of it loads."""

import re

from ctxtest.agents.claude import reasons
from ctxtest.agents.claude.documents import read_document
from ctxtest.agents.claude.excerpts import fitting, trim
from ctxtest.agents.claude.settings import Settings
from ctxtest.agents.claude.sources import Source
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Excerpt, Kind, Node, Reason, Scope, State

PROJECT_MEMORIES = {"project": ".claude/agent-memory", "local": ".claude/agent-memory-local"}

_MAX_LINES = 200
_MAX_CHARACTERS = 25_000
_QUOTED = 80
_MAX_KEY = 200
_LIMIT = f"the first {_MAX_LINES} lines and {_MAX_CHARACTERS:,} characters of MEMORY.md"
_SWITCH = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"


def load_memory(project: Project, settings: Settings) -> list[Source]:
    path = paths.join(memory_folder(project, settings), "MEMORY.md")
    if project.tree.entry(path) in (Entry.MISSING, Entry.LOOP, Entry.FOLDER):
        return []
    real = project.tree.resolve(path)
    document = read_document(project, real)
    node = Node(path, Kind.MEMORY, Scope.USER, State.SENT, reasons.MEMORY, document.text, document.omissions)
    source = Source(node, real, problems=document.problems)
    if off := _turned_off(project, settings):
        return [source.switched_off(off)]
    if fault := document.fault:
        return [source.withheld(fault, State.UNREADABLE if fault.cause is Cause.UNREADABLE else State.IGNORED)]
    return [source.cut(project, _sent_length(document.text.text), _LIMIT)]


def load_agent_memory(launch: Launch, settings: Settings, name: str, kind: object) -> list[Source]:
    """Unlike the project's memory, it keeps its frontmatter and comments."""
    project = launch.project
    if kind == "user":
        path, scope = agent_memory(settings.config_dir, "agent-memory", name), Scope.USER
    elif isinstance(kind, str) and kind in PROJECT_MEMORIES:
        path, scope = agent_memory(launch.cwd, PROJECT_MEMORIES[kind], name), Scope.PROJECT
    else:
        return []
    if project.tree.entry(path) in (Entry.MISSING, Entry.LOOP, Entry.FOLDER):
        return []
    reason = Reason(Cause.CONFIGURED, f"It is the `memory` of the main agent, `{name}`.")
    source = Source(Node(path, Kind.MEMORY, scope, State.SENT, reason), project.tree.resolve(path))
    if off := _turned_off(project, settings):
        return [source.switched_off(off)]
    stays_inside = paths.is_inside(source.real, project.tree.resolve(launch.cwd))
    if scope is Scope.PROJECT and (project.tree.is_link(path) or not stays_inside):
        why = "Claude Code skips an agent's MEMORY.md that is a link, or that a link places outside the start folder."
        return [source.withheld(Reason(Cause.NOT_SEARCHED, why, "Replace the link with a copy."))]
    try:
        text = trim(Excerpt(project.tree.read(path).decode(errors="replace")))
    except Unreadable as error:
        return [source.withheld(reasons.unreadable(project, path, error), State.UNREADABLE)]
    if not text.text:
        return [source.withheld(reasons.EMPTY)]
    return [source._replace(node=source.node._replace(text=text)).cut(project, _sent_length(text.text), _LIMIT)]


def agent_memory(base: str, folder: str, name: str) -> str:
    return paths.join(base, f"{folder}/{re.sub(r'[^A-Za-z0-9_-]', '-', name)}/MEMORY.md")


def _sent_length(text: str) -> int:
    """The warning that follows a cut quotes the start of the first dropped line, so that arrives too."""
    kept = fitting("\n".join(text.split("\n", _MAX_LINES)[:_MAX_LINES]), _MAX_CHARACTERS)
    if not text.startswith("\n", kept):
        return kept
    line = text[kept + 1 : kept + 2 + _QUOTED].partition("\n")[0]
    return kept + 1 + (len(line) if len(line) <= _QUOTED else _QUOTED - 1)  # An ellipsis takes the last place.


def memory_folder(project: Project, settings: Settings) -> str:
    chosen = settings.value("autoMemoryDirectory")
    if chosen and is_usable_folder(chosen.value):
        return paths.normalize(project.machine.expand_home(chosen.value))
    name = settings.env.get("CLAUDE_CODE_PROJECT_DIR_NAME") if settings.env.get("CLAUDE_CONFIG_DIR") else None
    return paths.join(settings.config_dir, f"projects/{name or _project_key(settings.checkout.project_root)}/memory")


def is_usable_folder(written: str) -> bool:
    return paths.is_absolute(written) or written.startswith("~/")


def _turned_off(project: Project, settings: Settings) -> Reason | None:
    if settings.flag(_SWITCH) is not None:
        return settings.switch(_SWITCH)
    enabled = settings.value("autoMemoryEnabled")
    if enabled and not enabled.value:
        return reasons.turned_off(project, "autoMemoryEnabled", "auto memory", enabled.place)
    return None


def _project_key(root: str) -> str:
    encoded = root.encode("utf-16-le", "surrogatepass")
    units = [int.from_bytes(encoded[at : at + 2], "little") for at in range(0, len(encoded), 2)]
    key = re.sub(r"[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    return key if len(key) <= _MAX_KEY else f"{key[:_MAX_KEY]}-{_hash(units)}"


def _hash(units: list[int]) -> str:
    """The absolute value of Java's string hash, in base 36."""
    value, digits = 0, ""
    for unit in units:
        value = (value * 31 + unit) % 2**32
    value = min(value, 2**32 - value)
    while value:
        value, digit = divmod(value, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return digits or "0"
