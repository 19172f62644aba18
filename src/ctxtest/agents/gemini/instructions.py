"""The instructions that load at the start: the user's, private memory, the project's, and the system prompt."""

import re
from collections.abc import Iterator

from ctxtest.agents.gemini import AGENT
from ctxtest.agents.gemini.extensions import Extension
from ctxtest.agents.gemini.imports import boundary_of, with_imports
from ctxtest.agents.gemini.settings import DEFAULT_NAME, Settings, literal_path, path_key, path_with_home, read_config
from ctxtest.agents.kit.nodes import already_has, cannot_read, combine, ignored, refuses_to_start, withheld
from ctxtest.agents.kit.repository import files_with_text, hidden_by_inner_repository, marked_folder
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.formats.text import UTF8, line_number, read_text
from ctxtest.graph import Cause, Excerpt, Gap, Graph, Kind, Node, Place, Reason, Scope, State

_USER = Reason(Cause.DISCOVERED, "It is in the user's Gemini folder.")
_MEMORY = Reason(Cause.DISCOVERED, "It is the user's private memory for this folder.")
_EXTENSION = Reason(Cause.DISCOVERED, "An extension brings it.")
_PROJECT = Reason(Cause.DISCOVERED, "It is in a workspace folder, or between one and its repository's root.")
_CONFIGURED = Reason(Cause.CONFIGURED, "context.fileName lists its name.")
_SUBAGENTS_PLACEHOLDER = "${SubAgents}"
_SUBAGENT_TOOL = "invoke_agent"
_SKILLS_PLACEHOLDER = "${AgentSkills}"


class Loader:
    """The instruction files that one session has met.

    A file loads once, under the first name by which it is found. Imports do not count for this.
    """

    def __init__(self, project: Project, settings: Settings) -> None:
        self.project = project
        self.settings = settings
        self._first_names: dict[str, str] = {}
        self._met: set[str] = set()

    def at_start(self, extensions: list[Extension]) -> Graph:
        """Return the files of the first request. They are loaded in one order, and sent in another."""
        project, settings = self.project, self.settings
        user = [self.load(path, Scope.USER, _USER) for path in files_in(project, settings.user_folder, settings.names)]
        active = {path: each.scope for each in extensions if not each.barred for path in each.context_files}
        added = [self.load(path, active[path], _EXTENSION) for path in sorted(active, key=_as_utf16)]
        by_path = {path: self._load_project(path) for path in dict.fromkeys(self._project_files())}
        own = [by_path[path] for path in sorted(by_path, key=_as_utf16)]
        memory = [self.load(path, Scope.USER, _MEMORY, Kind.MEMORY) for path in memory_files(project, settings)]
        barred = (
            ignored(path, Kind.INSTRUCTION, each.scope, each.barred)
            for each in extensions
            if each.barred
            for path in each.context_files
        )
        return combine([*user, *memory, *added, *own, *barred])

    def load(self, path: str, scope: Scope, reason: Reason, kind: Kind = Kind.INSTRUCTION) -> Graph:
        """Return what one more file adds, with its imports."""
        project = self.project
        if path in self._met:
            return Graph()
        self._met.add(path)
        first = self._first_names.setdefault(project.tree.resolve(path), path)
        if first != path and project.tree.exists(path):
            return ignored(path, kind, scope, already_has(project, AGENT, first))
        is_flat = self.settings.is_flat and reason.cause is not Cause.TOUCHED
        return with_imports(project, Node(path, kind, scope, State.SENT, reason), self.settings.markers, is_flat)

    def has(self, path: str) -> bool:
        """Return whether the file was met, under this name or another."""
        if path in self._met:
            return True
        tree = self.project.tree
        return tree.exists(path) and tree.resolve(path) in self._first_names

    def _project_files(self) -> Iterator[str]:
        for folder in self.settings.workspace:
            top = boundary_of(self.project, folder, self.settings.markers)
            yield from files_down_to(self.project, self.settings, top, folder)

    def _load_project(self, path: str) -> Graph:
        reason = _PROJECT if paths.name_of(path) == DEFAULT_NAME else _CONFIGURED
        return self.load(path, Scope.PROJECT, reason)


def _as_utf16(path: str) -> bytes:
    """Return a sort key for the order of JavaScript's plain `sort`."""
    return path.encode("utf-16-be", errors="surrogatepass")


@cached
def files_in(project: Project, folder: str, names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the instruction files that one folder has, links that lead nowhere included."""
    candidates = (literal_path(project, folder, name) for name in names)
    return tuple(filter(project.tree.is_present, candidates))


def files_down_to(project: Project, settings: Settings, top: str, folder: str) -> list[str]:
    """Return the instruction files from `top` down to `folder`. The search never passes the user's own folder."""
    chain = paths.upwards(folder, top)
    if settings.user_folder in chain:
        chain = chain[: chain.index(settings.user_folder)]
    return [path for each in reversed(chain) for path in files_in(project, each, settings.names)]


def hidden_by_inner_git(project: Project, settings: Settings) -> Graph:
    """Return the outer repository's instruction files that a `.git` nearer the start folder hides."""
    inner = boundary_of(project, settings.cwd, settings.markers)
    outer = marked_folder(project, paths.parent(inner))
    if ".git" not in settings.markers or outer is None:
        return Graph()
    if any(paths.is_inside(folder, outer) for folder in settings.workspace[1:]):
        return Graph()  # The search from an included folder reaches them.

    def context_in(folder: str) -> list[Node]:
        if paths.is_inside(inner, settings.user_folder) and paths.is_inside(settings.user_folder, folder):
            return []
        return files_with_text(project, files_in(project, folder, settings.names))

    return hidden_by_inner_repository(project, AGENT, inner, context_in)


def memory_files(project: Project, settings: Settings) -> tuple[str, ...]:
    """Return the private notes for the start folder: MEMORY.md, or else files with the usual names."""
    folder = memory_folder(project, settings)
    if folder is None:
        return ()
    index = paths.join(folder, "MEMORY.md")
    return (index,) if project.tree.exists(index) else files_in(project, folder, settings.names)


def memory_folder(project: Project, settings: Settings) -> str | None:
    """Return where Gemini CLI keeps private notes for the start folder, or None if it has no such folder yet."""
    store = paths.join(settings.user_folder, "tmp")
    if not project.tree.is_folder(store):
        return None
    registered = read_config(project, paths.join(settings.user_folder, "projects.json")).get("projects")
    slugs = registered if isinstance(registered, dict) else {}
    own_key = path_key(project, settings.cwd)
    slug = next((slug for folder, slug in slugs.items() if path_key(project, folder) == own_key), None)
    if isinstance(slug, str) and _owner(project, f"{store}/{slug}") in (own_key, None):
        return f"{store}/{slug}/memory"
    for name in project.inventory.listing(store):
        if _owner(project, f"{store}/{name}") == own_key:
            return f"{store}/{name}/memory"
    slug = re.sub(r"[^a-z0-9]+", "-", paths.name_of(settings.cwd).lower()).strip("-") or "project"
    if slug in slugs.values() or _owner(project, f"{store}/{slug}"):
        return None
    return f"{store}/{slug}/memory"


def _owner(project: Project, folder: str) -> str | None:
    """Return the key of the start folder that a folder of notes says it belongs to."""
    try:
        return path_key(project, read_text(project, f"{folder}/.project_root", UTF8).strip())
    except Unreadable:
        return None


def prompt_file(project: Project, settings: Settings) -> str | None:
    """Return the file that GEMINI_SYSTEM_MD puts in the place of the built-in prompt, or None."""
    written = settings.layers.env.get("GEMINI_SYSTEM_MD", "").strip()
    if written.lower() in ("", "0", "false"):
        return None
    if written.lower() in ("1", "true"):
        written = ".gemini/system.md"
    return path_with_home(project, settings.cwd, settings.home, written)


def with_system_prompt(project: Project, settings: Settings, subagents: Graph, skills: Graph) -> Graph:
    """Return the two lists inside the user's own system prompt, if there is one. It may leave them out."""
    path = prompt_file(project, settings)
    if path is None:
        subagents = _if_invocable(settings, subagents)
        return combine([_section(settings, "AGENTCONTEXTS", subagents), _section(settings, "AGENTSKILLS", skills)])
    shown = project.display_path(path)
    if project.tree.entry(path) in (Entry.MISSING, Entry.LOOP, Entry.FOLDER):
        why = f"GEMINI_SYSTEM_MD asks for {shown}, and there is no such file."
        return combine([subagents, skills, refuses_to_start(why, "Create it, or unset the variable.", Place(path))])
    scope = Scope.PROJECT if paths.is_inside(path, project.root) else Scope.USER
    node = Node(path, Kind.CONFIG_TEXT, scope, State.SENT, Reason(Cause.CONFIGURED, "GEMINI_SYSTEM_MD selects it."))
    try:
        text = read_text(project, path, UTF8)
    except Unreadable as error:
        reason = cannot_read(project, path, error)
        gap = Gap(reason, instructions=bool(subagents.nodes), skills=True, removes=True)
        return combine([Graph((withheld(node, reason, State.UNREADABLE),), gaps=(gap,)), subagents, skills])
    return _filled_in(project, node, text, {_SUBAGENTS_PLACEHOLDER: subagents, _SKILLS_PLACEHOLDER: skills})


def _section(settings: Settings, name: str, graph: Graph) -> Graph:
    """Return one list of the built-in prompt, withheld if a variable turns its section off."""
    variable = f"GEMINI_PROMPT_{name}"
    if settings.layers.env.get(variable, "").strip().lower() not in ("0", "false"):
        return graph
    why = f"{variable} turns off the part of the system prompt that would list it."
    return _unlisted(graph, Reason(Cause.EXCLUDED, why, f"Unset {variable}, which a .env file can also set."))


def _if_invocable(settings: Settings, subagents: Graph) -> Graph:
    """Return the built-in prompt's list of subagents, withheld if settings take away the tool that starts one."""
    excluded = [tool for tool, _ in settings.layers.gathered("tools", "exclude")]
    core = settings.layers.strings("tools", "core")
    if _SUBAGENT_TOOL in excluded:
        why = f"tools.exclude names {_SUBAGENT_TOOL}, so Gemini CLI lists no subagents."
        return _unlisted(subagents, Reason(Cause.EXCLUDED, why, "Remove it from tools.exclude."))
    if core and not any(tool.startswith((_SUBAGENT_TOOL, "AgentTool", "*")) for tool in core):
        why = f"tools.core leaves out {_SUBAGENT_TOOL}, so Gemini CLI lists no subagents."
        return _unlisted(subagents, Reason(Cause.EXCLUDED, why, "Add it to tools.core."))
    return subagents


def _unlisted(graph: Graph, reason: Reason) -> Graph:
    """Return `graph` with all that it would list withheld."""
    nodes = (withheld(node, reason) if node.state is State.SENT else node for node in graph.nodes)
    return graph._replace(nodes=tuple(nodes))


def _filled_in(project: Project, prompt: Node, text: str, lists: dict[str, Graph]) -> Graph:
    """Return a system prompt in pieces, with each of `lists` at its placeholder. One that has none is withheld."""
    parts = []
    start = 0
    for placeholder in sorted((each for each in lists if each in text), key=text.find):
        end = text.find(placeholder)
        piece = Excerpt(text[start:end], ((0, line_number(text, start)),))
        parts += [Graph((prompt._replace(text=piece),)), lists[placeholder]]
        start = end + len(placeholder)
    parts.append(Graph((prompt._replace(text=Excerpt(text[start:], ((0, line_number(text, start)),))),)))
    for placeholder, graph in lists.items():
        if placeholder not in text:
            what = "skills" if placeholder == _SKILLS_PLACEHOLDER else "subagents"
            why = f"{project.display_path(prompt.path)} replaces the system prompt, and leaves out the list of {what}."
            reason = Reason(Cause.EXCLUDED, why, f"Write {placeholder} in it.", Place(prompt.path))
            parts.append(_unlisted(graph, reason))
    return combine(parts)
