"""Auto memory: where a project's or an agent's MEMORY.md is, and how much of it loads."""

import re
from functools import lru_cache

from ctxtest.agents.claude.settings import Settings, turned_off_by
from ctxtest.agents.claude.sources import EMPTY, InstructionText, Source, length_that_fits, read_instructions, trim
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import cannot_read
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.formats.text import UTF8, read_text
from ctxtest.graph import Cause, Excerpt, Kind, Node, Reason, Scope, State

PROJECT_MEMORIES = {"project": ".claude/agent-memory", "local": ".claude/agent-memory-local"}
"""The folder, from the start folder, for each value of a subagent's `memory` except `user`."""

_MAX_LINES = 200
_MAX_CHARACTERS = 25_000
_MAX_QUOTED_CHARACTERS = 80
_MAX_KEY_LENGTH = 200
_SWITCH = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
_NO_FILE = (Entry.MISSING, Entry.LOOP, Entry.FOLDER)


def load_memory(project: Project, settings: Settings) -> list[Source]:
    """Return the project's MEMORY.md, or nothing if there is none."""
    path = paths.join(memory_folder(project, settings), "MEMORY.md")
    if project.tree.entry(path) in _NO_FILE:
        return []
    reason = Reason(Cause.DISCOVERED, "It is the index of this project's auto memory.")
    source = Source(Node(path, Kind.MEMORY, Scope.USER, State.SENT, reason), project.tree.resolve(path))
    off = why_memory_is_off(project, settings)
    if off:
        return [source.switched_off(off)]
    return [_within_limits(project, source.with_text(read_instructions(project, source.real)))]


def load_agent_memory(launch: Launch, settings: Settings, name: str, kind: object) -> list[Source]:
    """Return the MEMORY.md of the agent `name`, whose `memory` field is `kind`, or nothing if there is none.

    Unlike the project's memory, it keeps its frontmatter and comments.
    """
    project = launch.project
    if kind == "user":
        path, scope = agent_memory(settings.config_dir, "agent-memory", name), Scope.USER
    elif isinstance(kind, str) and kind in PROJECT_MEMORIES:
        path, scope = agent_memory(launch.cwd, PROJECT_MEMORIES[kind], name), Scope.PROJECT
    else:
        return []
    if project.tree.entry(path) in _NO_FILE:
        return []
    reason = Reason(Cause.CONFIGURED, f"It is the `memory` of the agent `{name}`.")
    source = Source(Node(path, Kind.MEMORY, scope, State.SENT, reason), project.tree.resolve(path))
    off = why_memory_is_off(project, settings)
    if off:
        return [source.switched_off(off)]
    stays_inside = paths.is_inside(source.real, project.tree.resolve(launch.cwd))
    if scope is Scope.PROJECT and (project.tree.is_link(path) or not stays_inside):
        why = "Claude Code skips an agent's MEMORY.md that is a link, or that a link places outside the start folder."
        return [source.withheld(Reason(Cause.NOT_SEARCHED, why, "Replace the link with a copy."))]
    try:
        text = trim(Excerpt(read_text(project, path, UTF8)))
    except Unreadable as error:
        return [source.withheld(cannot_read(project, path, error))]
    if not text.text:
        return [source.withheld(EMPTY)]
    return [_within_limits(project, source.with_text(InstructionText(text)))]


def agent_memory(base: str, folder: str, name: str) -> str:
    """Return the path of the MEMORY.md of the agent `name`."""
    safe_name = re.sub(r"[^A-Za-z0-9_-]", "-", name)
    return paths.join(base, f"{folder}/{safe_name}/MEMORY.md")


def memory_folder(project: Project, settings: Settings) -> str:
    """Return the folder of the project's auto memory."""
    chosen = settings.value("autoMemoryDirectory")
    if chosen and is_usable_folder(chosen.value):
        return project.machine.path_from(chosen.value, settings.config_dir)
    name = settings.env.get("CLAUDE_CODE_PROJECT_DIR_NAME")
    if not name or not settings.env.get("CLAUDE_CONFIG_DIR"):
        name = _project_key(settings.checkout.project_root)
    return project.machine.path_from(f"projects/{name}/memory", settings.config_dir)


def is_usable_folder(written: str) -> bool:
    """Return whether Claude Code accepts a value of `autoMemoryDirectory`. It ignores a relative path."""
    return paths.is_absolute(written) or written.startswith("~/") or written[1:3] == ":\\"


def why_memory_is_off(project: Project, settings: Settings) -> Reason | None:
    """Return why memory is off, or None. The variable, whether true or false, overrides the setting."""
    if settings.flag(_SWITCH) is not None:
        return settings.switch(_SWITCH)
    enabled = settings.value("autoMemoryEnabled")
    if enabled and not enabled.value:
        return turned_off_by(project, enabled, "autoMemoryEnabled", "auto memory")
    return None


def _within_limits(project: Project, source: Source) -> Source:
    limit = f"the first {_MAX_LINES} lines and {_MAX_CHARACTERS:,} characters of MEMORY.md"
    return source.cut(project, _sent_length(source.node.text.text), limit)


def _sent_length(text: str) -> int:
    """Return how much of a memory arrives. The warning after a cut quotes the start of the first dropped line."""
    first_lines = "\n".join(text.split("\n", _MAX_LINES)[:_MAX_LINES])
    kept = length_that_fits(first_lines, _MAX_CHARACTERS)
    if not text.startswith("\n", kept):
        return kept
    quoted_length = len(text[kept + 1 :].partition("\n")[0])
    if quoted_length > _MAX_QUOTED_CHARACTERS:
        quoted_length = _MAX_QUOTED_CHARACTERS - 1  # An ellipsis takes the last place.
    return kept + 1 + quoted_length


@lru_cache(maxsize=16)
def _project_key(root: str) -> str:
    """Return the name of a project's folder in `projects`: its path, with a dash for each other UTF-16 unit."""
    encoded = root.encode("utf-16-le", "surrogatepass")
    units = [int.from_bytes(encoded[index : index + 2], "little") for index in range(0, len(encoded), 2)]
    key = re.sub(r"[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(key) <= _MAX_KEY_LENGTH:
        return key
    return f"{key[:_MAX_KEY_LENGTH]}-{_hash(units)}"


def _hash(units: list[int]) -> str:
    """Return the absolute value of Java's string hash, in base 36."""
    value = 0
    for unit in units:
        value = (value * 31 + unit) % 2**32
    value = min(value, 2**32 - value)
    digits = ""
    while value:
        value, digit = divmod(value, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return digits or "0"
