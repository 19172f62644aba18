"""What a subagent sends when the `agent` setting makes it the main agent: its body, first prompt and memory."""

from typing import NamedTuple

from ctxtest.agents.claude.attachments import mentioned_files
from ctxtest.agents.claude.extensions.document import MAX_MARKDOWN_BYTES, Document, read_document
from ctxtest.agents.claude.memory import load_agent_memory
from ctxtest.agents.claude.settings import Settings
from ctxtest.agents.claude.sources import to_graph
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Place, Reason, State


class MainAgent(NamedTuple):
    first_prompt: Graph = Graph()
    system_prompt: Graph = Graph()


def main_agent(launch: Launch, settings: Settings, agent: Node, chosen_at: Place, *, of_plugin: bool) -> MainAgent:
    document = read_document(launch.project, agent.path, MAX_MARKDOWN_BYTES)
    if isinstance(document, Reason):
        return MainAgent()
    why = f"The `agent` setting makes `{agent.name}` the main agent, so its body is the system prompt."
    reason = Reason(Cause.CONFIGURED, why, None, chosen_at)
    body = Node(agent.path, Kind.SUBAGENT, agent.scope, State.SENT, reason, agent.body, name=agent.name)
    memory = load_agent_memory(launch, settings, agent.name, document.fields.values.get("memory"))
    first = Graph() if of_plugin else _first_prompt(launch, agent, document)
    return MainAgent(first, combine([Graph((body,)), to_graph(memory)]))


def _first_prompt(launch: Launch, agent: Node, document: Document) -> Graph:
    text, place = document.fields.values.get("initialPrompt"), document.place("initialPrompt")
    if not isinstance(text, str) or not text.strip():
        return Graph()
    why = f"`{agent.name}` is the main agent, so its `initialPrompt` comes before the first prompt."
    reason = Reason(Cause.CONFIGURED, why, None, place)
    node = Node(agent.path, Kind.CONFIG_TEXT, agent.scope, State.SENT, reason, document.excerpt("initialPrompt", text))
    if not text.lstrip().startswith("/") and not mentioned_files(launch, text):
        return Graph((node,))
    why = f"The `initialPrompt` of `{agent.name}` runs a command or attaches a file, and what that adds is unknown."
    doubt = Reason(Cause.UNREADABLE, why, "Move that text into the agent's body.", place)
    return Graph((node,), gaps=(Gap(doubt, instructions=True, skills=True),))
