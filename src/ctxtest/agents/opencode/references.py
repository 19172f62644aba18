"""`references`: other folders that OpenCode tells the model of, each with its description."""

from ctxtest.agents.opencode.config import Config
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Reason, State

LISTED = Reason(
    Cause.CONFIGURED, "OpenCode lists each entry of `references` that has a description, even a hidden one."
)


def references(config: Config) -> Graph:
    """Return a node for each reference that has a description. A stronger layer replaces an entry whole."""
    nodes: dict[str, Node] = {}
    for layer, entries in config.each("references"):
        if not isinstance(entries, dict):
            continue
        for name, entry in entries.items():
            nodes.pop(name, None)
            description = entry.get("description") if isinstance(entry, dict) else None
            if isinstance(description, str):
                text = Excerpt(description, ((0, layer.place("references", name, "description").line or 1),))
                nodes[name] = Node(layer.path, Kind.CONFIG_TEXT, layer.scope, State.SENT, LISTED, text)
    return Graph(tuple(nodes[name] for name in sorted(nodes)))
