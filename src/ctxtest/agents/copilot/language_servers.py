"""Language servers, whose names Copilot CLI puts in its system prompt."""

from ctxtest.agents.copilot.settings import Places
from ctxtest.agents.kit.nodes import cannot_read, combine
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.formats.json_file import JsonDialect, read_json
from ctxtest.graph import Cause, Excerpt, Gap, Graph, Kind, Node, Reason, Scope, State

NAMED_SERVER = Reason(Cause.CONFIGURED, "Copilot CLI tells the model the name of each language server.")
_PROJECT_FILE = ".github/lsp.json"
_JSON = JsonDialect(comments=True, trailing_commas=True)


def language_servers(project: Project, places: Places) -> Graph:
    """Return the servers of the user and of the start folder. The root's file does not count from below."""
    user = _names_in(project, paths.join(places.user, "lsp-config.json"), Scope.USER)
    own = _names_in(project, paths.join(places.cwd, _PROJECT_FILE), Scope.PROJECT)
    return combine([user, own, Graph(start_patterns=(_PROJECT_FILE,))])


def _names_in(project: Project, path: str, scope: Scope) -> Graph:
    file = read_json(project, path, _JSON)
    if file.unreadable:
        return Graph(gaps=(Gap(cannot_read(project, path, file.unreadable), instructions=True),))
    servers = file.get("lspServers")
    if not isinstance(servers, dict) or not servers:
        return Graph()
    names = Excerpt(", ".join(servers), ((0, file.place("lspServers").line or 1),))
    return Graph((Node(path, Kind.CONFIG_TEXT, scope, State.SENT, NAMED_SERVER, names, is_mention=True),))
