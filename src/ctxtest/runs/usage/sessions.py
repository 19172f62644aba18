"""What one session used of all that the agents are offered."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from glob import escape
from typing import NamedTuple

from ctxtest.agents import AGENTS
from ctxtest.files import paths
from ctxtest.graph import Kind, Node
from ctxtest.runs.checking.matchers import Seen, match_any, was_opened
from ctxtest.runs.checking.model import Matcher
from ctxtest.runs.checking.path_patterns import Match
from ctxtest.runs.events import Blind, CallStatus, Event, EventKind, Transcript
from ctxtest.runs.shell.effects import skills_read
from ctxtest.runs.transcripts.records import resolve

MIN_TELLING_CHARACTERS = 20
"""A shorter text could be in a system prompt by chance."""


class Sort(StrEnum):
    """The three sorts of thing whose use is counted."""

    SKILL = "skill"
    SUBAGENT = "subagent"
    FILE = "file"


class Item(NamedTuple):
    """One thing that can be used. The name of a file is its absolute path."""

    sort: Sort
    name: str


_GAPS = (Blind.ANYTHING, Blind.SUBAGENT_STEPS)
_HIDDEN_BY = {
    Sort.SKILL: (*_GAPS, Blind.USER_SKILLS),
    Sort.SUBAGENT: _GAPS,
    Sort.FILE: (*_GAPS, Blind.INSTRUCTION_PATHS, Blind.AGENTS_MD),
}


class Session(NamedTuple):
    """What one transcript shows."""

    id: str | None
    format: str
    used: frozenset[Item]
    doubted: frozenset[Item]
    """A call may have used them, or may not have worked."""
    blind: frozenset[Blind]

    @property
    def agent(self) -> str | None:
        return agent_of(self.format)

    @property
    def has_gap(self) -> bool:
        return not self.blind.isdisjoint(_GAPS)

    def may_hide(self, item: Item) -> bool:
        """Return whether it does not show a use of the item, and there may have been one."""
        return item not in self.used and (item in self.doubted or not self.blind.isdisjoint(_HIDDEN_BY[item.sort]))


def agent_of(transcript_format: str) -> str | None:
    """Return the agent that writes a format, whose name begins with that agent's id. None for our own events."""
    agent = transcript_format.partition("-")[0]
    return agent if agent in AGENTS else None


def item_of(node: Node) -> Item:
    """Return the item that a node of the graph stands for."""
    if node.kind is Kind.SKILL:
        return Item(Sort.SKILL, node.name)
    if node.kind is Kind.SUBAGENT:
        return Item(Sort.SUBAGENT, node.name)
    return Item(Sort.FILE, node.path)


class Catalog:
    """The items in the agents' graphs, by what a transcript may call them."""

    def __init__(self, root: str, nodes: Iterable[Node]) -> None:
        self._root = root
        self._named: dict[tuple[Sort, str], Item] = {}
        self._skill_files: dict[str, Item] = {}
        self._texts: dict[str, str] = {}
        """What each context file sends, by its path."""
        aliases = {}
        for node in nodes:
            item = item_of(node)
            if item.sort is Sort.FILE:
                self._texts[node.path] = node.text.text.strip()
                continue
            self._named[item.sort, item.name.lower()] = item
            if item.sort is Sort.SKILL:
                self._skill_files[node.path] = item
            for alias in node.aliases:
                aliases[item.sort, alias.lower()] = item
        self._named = aliases | self._named

    def read(self, transcript: Transcript, own_files: Iterable[str]) -> Session:
        """Return what a session used. `own_files` are those that its agent may load without naming them."""
        found: dict[Item, Match] = {}
        unseen = {path for path in own_files if len(self._texts[path]) >= MIN_TELLING_CHARACTERS}
        for event in transcript.events():
            uses = [*self._skills(event, transcript.cwd), *self._subagent(event), *self._files(event, transcript.cwd)]
            if event.kind is EventKind.CONTEXT and not (event.reads or event.skills):
                quoted = {path for path in unseen if self._texts[path] in event.text}
                uses += [(Item(Sort.FILE, path), Match.YES) for path in quoted]
                unseen -= quoted
            for item, match in uses:
                found[item] = max(match, found.get(item, Match.NO))
        return Session(
            id=transcript.session,
            format=transcript.format,
            used=frozenset(item for item, match in found.items() if match is Match.YES),
            doubted=frozenset(item for item, match in found.items() if match is Match.MAYBE),
            blind=frozenset(each.what for each in transcript.blindness),
        )

    def _item(self, sort: Sort, name: str) -> Item:
        return self._named.get((sort, name.lower()), Item(sort, name))

    def _skills(self, event: Event, cwd: str | None) -> Iterator[tuple[Item, Match]]:
        """Yield the skills that an event uses, as the matcher `skill` of `trace` counts them."""
        if not event.skills:
            return
        items = {}
        for use in event.reads:
            for folder in skills_read([use]):
                items[folder] = self._skill_files.get(self._here(use.path, cwd)) or self._item(Sort.SKILL, folder)
        if not items and event.skills[0]:  # Its other names are those of the same skill.
            items[event.skills[0]] = self._item(Sort.SKILL, event.skills[0])
        for name, item in items.items():
            yield item, match_any((Matcher(skill=(escape(name),)),), Seen(event, 0, cwd), successes=True)

    def _subagent(self, event: Event) -> Iterator[tuple[Item, Match]]:
        if event.subagent:
            yield self._item(Sort.SUBAGENT, event.subagent), _worked(event)

    def _files(self, event: Event, cwd: str | None) -> Iterator[tuple[Item, Match]]:
        """Yield the context files that an event loads or reads."""
        for use in event.reads:
            path = self._here(use.path, cwd)
            if path in self._texts:
                is_sure = use.is_certain and not use.is_glob
                match = min(_worked(event), was_opened(event, use), Match.YES if is_sure else Match.MAYBE)
                yield Item(Sort.FILE, path), match

    def _here(self, path: str, cwd: str | None) -> str:
        """Return a path of a transcript as one of this project. A session from elsewhere began at its own root."""
        if cwd and not paths.is_inside(cwd, self._root) and paths.is_inside(path, cwd):
            path = paths.relative(path, cwd)
        return resolve(path, self._root)


def _worked(event: Event) -> Match:
    return {CallStatus.OK: Match.YES, CallStatus.UNFINISHED: Match.MAYBE}.get(event.status, Match.NO)
