"""Pi's own folders, their settings, and trust."""

from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine, refuses_to_start, switched_off
from ctxtest.agents.kit.settings import ignore_if_faulty, refuse_if_faulty, runtimes_under
from ctxtest.agents.pi import AGENT
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.formats.json_file import JsonDialect, JsonFile, read_json
from ctxtest.graph import Assumption, Cause, Gap, Graph, Place, Problem, Reason, Runtime

_SETTINGS = JsonDialect(blank_is_empty=True)
_JSON = JsonDialect()
_PATH_LISTS = ("skills", "extensions", "prompts", "themes")
_TRUST_FIX = "Trust the project when Pi asks. To test it as trusted, write `assume: {trust: true}` in the contract."


def user_folder(launch: Launch) -> str:
    """Return the folder of the user's instructions, skills and settings."""
    return launch.machine.path_from(launch.machine.env.get("PI_CODING_AGENT_DIR") or "~/.pi/agent", launch.cwd)


def load_settings(project: Project, folder: str) -> JsonFile:
    """Return the settings in the user's folder, or in a project's `.pi`."""
    return read_json(project, f"{folder}/settings.json", _SETTINGS)


def skill_entries(settings: JsonFile) -> list[str]:
    """Return the paths and patterns under `skills`, which older releases wrote as a map."""
    return settings.strings("skills") or settings.strings("skills", "customDirectories")


def settings_graph(project: Project, folder: str) -> Graph:
    """Return the faults of the settings in one of Pi's folders, and the code and packages that they bring."""
    settings = load_settings(project, folder)
    servers = read_json(project, f"{folder}/mcp.json", _JSON)
    runtimes = list(runtimes_under(servers, "MCP server {}", "mcpServers"))
    if project.tree.is_folder(f"{folder}/extensions"):
        runtimes.append(Runtime("extensions", Place(f"{folder}/extensions")))
    runtimes += [Runtime(key, settings.place(key)) for key in ("extensions", "packages") if settings.get(key)]
    parts = [ignore_if_faulty(project, AGENT, settings, _SETTINGS), Graph(runtimes=tuple(runtimes))]
    shown = project.display_path(settings.path)
    if settings.get("packages"):
        why = f"{shown} has `packages`, whose skills are not modelled."
        reason = Reason(Cause.UNREADABLE, why, "Name their folders under `skills`.", settings.place("packages"))
        parts.append(Graph(gaps=(Gap(reason, skills=True),)))
    for key in _PATH_LISTS:
        value = settings.get(key)
        if value and value != settings.strings(key) and not (key == "skills" and isinstance(value, dict)):
            why = f"`{key}` in {shown} is not a list of strings."
            parts.append(refuses_to_start(why, "Write it as a list of paths.", settings.place(key)))
    return combine(parts)


def trust_faults(launch: Launch) -> Graph:
    """Return the refusal of a faulty record of trust. Pi reads it at every start."""
    record = _trust_record(launch)
    for folder, decision in record.values.items():
        if decision is not None and not isinstance(decision, bool):
            why = f"{launch.project.display_path(record.path)} has a value other than true, false or null."
            return refuses_to_start(why, "Correct the value.", record.place(folder))
    return refuse_if_faulty(launch.project, record, _JSON)


def is_trusted(launch: Launch) -> bool:
    """Return whether Pi trusts the start folder: by the nearest recorded answer, by default, or as assumed."""
    answers = {launch.machine.path_from(key, "/"): value for key, value in _trust_record(launch).values.items()}
    for folder in paths.upwards(launch.cwd):
        if answers.get(folder) is not None:
            return answers[folder] is True
    default = load_settings(launch.project, user_folder(launch)).get("defaultProjectTrust")
    if default in ("always", "never"):
        return bool(default == "always")
    return launch.assume(Assumption.TRUST)


def if_trusted(launch: Launch, path: str, graph: Graph) -> Graph:
    """Return `graph`, which comes from the project's file or folder `path`, or withhold it for lack of trust."""
    if not any(graph) or is_trusted(launch):
        return graph
    why = f"Pi reads {launch.project.display_path(path)} only in a trusted project. A headless run does not ask."
    withheld = switched_off(graph, Reason(Cause.NEEDS_TRUST, why, _TRUST_FIX, Place(path)))
    if not withheld.nodes:
        return withheld
    return withheld._replace(problems=(Problem(Code.NEEDS_TRUST, Place(path), why, _TRUST_FIX),))


def _trust_record(launch: Launch) -> JsonFile:
    return read_json(launch.project, f"{user_folder(launch)}/trust.json", _JSON)
