"""The report of `usage`, which joins sessions with the graph. `schema/usage.schema.json` describes it as JSON."""

from collections import Counter
from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from ctxtest.analysis.request import ResolvedRequest
from ctxtest.contract.verdicts import BYTES_A_TOKEN
from ctxtest.discovery.view import viewed_nodes
from ctxtest.errors import ContextTestError
from ctxtest.files.project import Project
from ctxtest.graph import Node, State
from ctxtest.runs.agents.transcript_formats import Found
from ctxtest.runs.usage.sessions import Catalog, Item, Session, Sort, agent_of, item_of

_AVAILABLE = (State.SENT, State.CONDITIONAL, State.MANUAL)
Offers = dict[str, list[Node]]
"""For each agent, the nodes of one item."""


class Use(NamedTuple):
    """How often one skill, subagent or context file was used."""

    name: str
    path: str | None
    """None for one that the sessions used and the graph lacks, such as a built-in one."""
    sessions: int
    unknown: int
    """The sessions that do not show a use, and could hide one."""
    agents: tuple[str, ...]
    """Those that can get it today."""
    estimated_tokens: int
    """What it adds to the start of a conversation, for the agent to which it adds most."""
    is_unused: bool
    """A skill or a subagent that an agent with sessions lists at the start, and that no session shows in use."""


class AgentUse(NamedTuple):
    """The sessions of one agent, and what each of them pays for listing what is unused."""

    agent: str
    sessions: int
    unused_tokens: int


class UsageReport(NamedTuple):
    """All that `usage` found. Its fields are those of the JSON report."""

    sessions: int
    gapped: int
    passed_over: int
    agents: tuple[AgentUse, ...]
    skills: tuple[Use, ...]
    subagents: tuple[Use, ...]
    files: tuple[Use, ...]


def usage(resolved: ResolvedRequest, found: Found) -> UsageReport:
    """Return what these transcripts used. Raises ContextTestError if none is a session that the model answered."""
    wanted = resolved.request.targets
    transcripts = [each for each in found.transcripts if not wanted or agent_of(each.format) in (None, *wanted)]
    seen_agents = filter(None, (agent_of(each.format) for each in transcripts))
    offers = _offers(resolved, list(dict.fromkeys([*resolved.targets, *seen_agents])))
    all_nodes = (node for by_agent in offers.values() for nodes in by_agent.values() for node in nodes)
    catalog = Catalog(resolved.project.root, all_nodes)
    sessions = []
    for transcript in transcripts:
        agent = agent_of(transcript.format)
        own_files = [item.name for item in offers if item.sort is Sort.FILE and agent in offers[item]]
        session = catalog.read(transcript, own_files)
        if transcript.has_reply and not transcript.is_subagent:
            sessions.append(session)
    sessions = _each_once(sessions)
    if not sessions:
        raise ContextTestError("none of the transcripts is a session that the model answered. Name others.")
    items = {*offers, *(item for session in sessions for item in session.used)}
    uses = {item: _use(resolved.project, item, offers.get(item, {}), sessions) for item in items}
    unused = [offers[item] for item, use in uses.items() if use.is_unused]

    def listed(sort: Sort) -> tuple[Use, ...]:
        chosen = (use for item, use in uses.items() if item.sort is sort)
        return tuple(sorted(chosen, key=lambda use: (-use.sessions, -use.estimated_tokens, use.name)))

    by_agent = Counter(session.agent for session in sessions if session.agent)
    return UsageReport(
        sessions=len(sessions),
        gapped=sum(session.has_gap for session in sessions),
        passed_over=len(found.passed_over) + len(found.transcripts) - len(sessions),
        agents=tuple(
            AgentUse(agent, number, sum(_tokens(each.get(agent, [])) for each in unused))
            for agent, number in by_agent.most_common()
        ),
        skills=listed(Sort.SKILL),
        subagents=listed(Sort.SUBAGENT),
        files=listed(Sort.FILE),
    )


def _offers(resolved: ResolvedRequest, agents: Sequence[str]) -> dict[Item, Offers]:
    """Return all that these agents can get today."""
    offers: dict[Item, Offers] = {}
    for agent in agents:
        for node in viewed_nodes(resolved.project, agent, resolved.own_conditions):
            item = item_of(node)
            if node.state in _AVAILABLE and item.name and not node.is_mention:
                offers.setdefault(item, {}).setdefault(agent, []).append(node)
    return offers


def _each_once(sessions: list[Session]) -> list[Session]:
    """Return the sessions, with one form of a session that is there in two: the one that shows more."""
    best_formats: dict[str | None, str] = {}
    for session in sorted(sessions, key=lambda each: len(each.blind)):
        best_formats.setdefault(session.id, session.format)
    return [session for session in sessions if not session.id or session.format == best_formats[session.id]]


def _use(project: Project, item: Item, offers: Offers, sessions: list[Session]) -> Use:
    """Return how often one item was used."""
    used = sum(item in session.used for session in sessions)
    offered_in = [session for session in sessions if not offers or session.agent in (None, *offers)]
    listing_agents = {agent for agent, nodes in offers.items() if any(node.state is State.SENT for node in nodes)}
    was_listed = bool(listing_agents) and any(session.agent in (None, *listing_agents) for session in sessions)
    path = next((project.display_path(nodes[0].path) for nodes in offers.values()), None)
    return Use(
        name=project.display_path(item.name) if item.sort is Sort.FILE else item.name,
        path=path,
        sessions=used,
        unknown=sum(session.may_hide(item) for session in offered_in),
        agents=tuple(offers),
        estimated_tokens=max(map(_tokens, offers.values()), default=0),
        is_unused=item.sort is not Sort.FILE and was_listed and not used,
    )


def _tokens(nodes: list[Node]) -> int:
    """Return about how many tokens these nodes add to the start of a conversation."""
    return ceil(sum(node.sent_bytes for node in nodes if node.state is State.SENT) / BYTES_A_TOKEN)
