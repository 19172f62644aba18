"""What a JSON config adds to a graph: its faults, and the hooks and MCP servers that it names."""

from collections.abc import Iterator

from ctxtest.agents.kit.adapter import Agent
from ctxtest.agents.kit.nodes import combine, unreadable_config
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.formats.json_file import JsonDialect, JsonFault, JsonFile, parse_json_file
from ctxtest.graph import Cause, Graph, Place, Problem, Reason, Runtime, WantedSetting

HOOK = "{} hook"
MCP_SERVER = "MCP server {}"
_MAX_LOCATED_RUNTIMES = 200


def refuse_if_faulty(project: Project, file: JsonFile, dialect: JsonDialect) -> Graph:
    """Return what a config adds to the graph of an agent that will not start with a faulty one."""
    if file.fault is None:
        return consulted(project, file)
    why = f"{project.display_path(file.path)} {file.fault}."
    place = Place(file.path, file.fault_line)
    refusal = Reason(Cause.INVALID, why, fix_for(file.fault, dialect), place, _syntax_repair(file, dialect))
    return combine([consulted(project, file), Graph(refusal=refusal)])


def ignore_if_faulty(project: Project, agent: Agent, file: JsonFile, dialect: JsonDialect) -> Graph:
    """Return what a config adds to the graph of an agent that goes on without a faulty one."""
    if file.fault is None:
        return consulted(project, file)
    place = Place(file.path, file.fault_line)
    problem = whole_file_ignored(agent, place, f"it {file.fault}", fix_for(file.fault, dialect))
    return consulted(project, file)._replace(problems=(problem._replace(wanted=_syntax_repair(file, dialect)),))


def _syntax_repair(file: JsonFile, dialect: JsonDialect) -> WantedSetting | None:
    """Return the repair of a file whose only faults are a byte-order mark and trailing commas."""
    if file.fault not in (JsonFault.BYTE_ORDER_MARK, JsonFault.SYNTAX):
        return None
    repaired = parse_json_file(file.path, file.text.removeprefix("\ufeff"), dialect._replace(trailing_commas=True))
    return None if repaired.fault or repaired.unreadable else WantedSetting(file.path)


def consulted(project: Project, file: JsonFile) -> Graph:
    """Return the graph which says that a config was read, with a gap if we could not read it."""
    if not file.exists:
        return Graph()
    graph = unreadable_config(project, file.path, file.unreadable) if file.unreadable else Graph()
    return graph._replace(configs=(file.path,))


def whole_file_ignored(agent: Agent, place: Place, because: str, fix: str) -> Problem:
    """Return the problem of a config that one fault makes void."""
    return Problem(Code.IGNORED_SETTING, place, f"{agent.title} ignores this whole file, because {because}.", fix)


def fix_for(fault: JsonFault, dialect: JsonDialect) -> str:
    """Return the sentence that tells how to repair a config."""
    if fault is JsonFault.FOLDER:
        return "Replace it with a file."
    if fault is JsonFault.BYTE_ORDER_MARK:
        return "Save it as UTF-8 without the mark."
    if fault is JsonFault.NOT_AN_OBJECT:
        return "Put its keys inside { and }."
    if not dialect.comments:
        return "Correct the JSON. Comments and trailing commas are not allowed."
    if not dialect.trailing_commas:
        return "Correct the JSON. Comments are allowed, but a trailing comma is not."
    return "Correct the JSON."


def runtimes_under(file: JsonFile, label: str, *keys: str) -> Iterator[Runtime]:
    """Yield a runtime for each entry of the map under `keys`. `label` is HOOK or MCP_SERVER."""
    entries = file.get(*keys)
    if not isinstance(entries, dict):
        return
    # Finding a name's line searches the file, so the entries of a huge map get the line of the map.
    shared_place = file.place(*keys) if len(entries) > _MAX_LOCATED_RUNTIMES else None
    for name, entry in entries.items():
        if entry:
            yield Runtime(label.format(name), shared_place or file.place(*keys, name))


def hooks_and_servers(file: JsonFile) -> tuple[Runtime, ...]:
    """Return the runtimes under the usual keys, `hooks` and `mcpServers`."""
    return (*runtimes_under(file, HOOK, "hooks"), *runtimes_under(file, MCP_SERVER, "mcpServers"))
