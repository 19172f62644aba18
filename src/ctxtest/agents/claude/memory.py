"""Auto memory: where a project's MEMORY.md is, and how much of it loads."""

import re

from ctxtest.agents.claude import reasons
from ctxtest.agents.claude.documents import read_document
from ctxtest.agents.claude.excerpts import fitting
from ctxtest.agents.claude.settings import Settings
from ctxtest.agents.claude.sources import Source
from ctxtest.files import paths
from ctxtest.files.site import Site
from ctxtest.files.store import Entry
from ctxtest.graph import Cause, Kind, Node, Reason, Scope, State

_MAX_LINES = 200
_MAX_CHARACTERS = 25_000
_QUOTED = 80
_MAX_KEY = 200
_SWITCH = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"


def load_memory(site: Site, settings: Settings) -> list[Source]:
    path = paths.join(memory_folder(site, settings), "MEMORY.md")
    if site.tree.entry(path) in (Entry.MISSING, Entry.LOOP, Entry.FOLDER):
        return []
    real = site.tree.resolve(path)
    document = read_document(site, real)
    node = Node(path, Kind.MEMORY, Scope.USER, State.SENT, reasons.MEMORY, document.text, document.omissions)
    source = Source(node, real, problems=document.problems)
    if off := _turned_off(site, settings):
        return [source.switched_off(off)]
    if fault := document.fault:
        return [source.withheld(fault, State.UNREADABLE if fault.cause is Cause.UNREADABLE else State.IGNORED)]
    limit = f"the first {_MAX_LINES} lines and {_MAX_CHARACTERS:,} characters of MEMORY.md"
    return [source.cut(site, _sent_length(document.text.text), limit)]


def _sent_length(text: str) -> int:
    """The warning that follows a cut quotes the start of the first dropped line, so that arrives too."""
    kept = fitting("\n".join(text.split("\n", _MAX_LINES)[:_MAX_LINES]), _MAX_CHARACTERS)
    if not text.startswith("\n", kept):
        return kept
    line = text[kept + 1 : kept + 2 + _QUOTED].partition("\n")[0]
    return kept + 1 + (len(line) if len(line) <= _QUOTED else _QUOTED - 1)  # An ellipsis takes the last place.


def memory_folder(site: Site, settings: Settings) -> str:
    chosen = settings.value("autoMemoryDirectory")
    if chosen and is_usable_folder(chosen.value):
        return paths.normalize(site.machine.expand_home(chosen.value))
    name = settings.env.get("CLAUDE_CODE_PROJECT_DIR_NAME") if settings.env.get("CLAUDE_CONFIG_DIR") else None
    return paths.join(settings.config_dir, f"projects/{name or _project_key(settings.checkout.project_root)}/memory")


def is_usable_folder(written: str) -> bool:
    return paths.is_absolute(written) or written.startswith("~/")


def _turned_off(site: Site, settings: Settings) -> Reason | None:
    if settings.flag(_SWITCH) is not None:
        return settings.switch(_SWITCH)
    enabled = settings.value("autoMemoryEnabled")
    if enabled and not enabled.value:
        return reasons.turned_off(site, "autoMemoryEnabled", "auto memory", enabled.place)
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
