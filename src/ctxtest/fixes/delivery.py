"""What one agent gets from one start, before and after a change: what it loses, gains, or now gets twice."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from ctxtest.candidates.layout import folder_served_by, is_prose
from ctxtest.discovery.comparing import content_lines
from ctxtest.discovery.folders import context_folders
from ctxtest.discovery.scenarios import Scenario
from ctxtest.files import paths
from ctxtest.graph import Graph, Kind, Node, State

_LISTED_KINDS = (Kind.SKILL, Kind.SUBAGENT)
_AT_LEAST = {
    State.SENT: (State.SENT,),
    State.CONDITIONAL: (State.SENT, State.CONDITIONAL),
    State.MANUAL: (State.SENT, State.CONDITIONAL, State.MANUAL),
}
"""For each state in which something arrives, the states that are as good."""


class Received:
    """All that an agent gets from one start, at once or after a read in or above one of `near`."""

    def __init__(self, scenario: Scenario, near: Iterable[str]) -> None:
        self.project = scenario.project
        self.nodes = [*scenario.graph.nodes, *_later(scenario, near).nodes]
        self.files = {*(node.path for node in self.nodes), *scenario.graph.configs}
        self.arriving = [node for node in self.nodes if node.state in _AT_LEAST and _has_content(node)]
        self._texts = {(node.state, node.name, node.text.text) for node in self.arriving}
        self._lost_bytes = {node.path: node.lost_bytes for node in self.nodes if node.lost_bytes}
        self._names = {(node.state, node.kind, node.name) for node in self.arriving if node.kind in _LISTED_KINDS}

    def lacking(self, node: Node) -> list[str]:
        """Return what is missing here of a node from the other side: its lines, or the name of a skill."""
        states = _AT_LEAST[node.state]
        if node.kind in _LISTED_KINDS:
            return [] if any((state, node.kind, node.name) in self._names for state in states) else [node.name]
        if any((state, node.name, node.text.text) in self._texts for state in states):
            return []
        lines = content_lines(self.project, node.text.text)
        missing = [line for line in lines if not any(line in self._lines[state] for state in states)]
        if node.lost_bytes and missing:
            # A size limit may cut a line in two. Its first part is not lost where the whole line arrives.
            cut_line = missing[-1].rstrip("\ufffd")
            if any(line.startswith(cut_line) for state in states for line in self._lines[state]):
                missing.pop()
        return missing

    def has_replaced(self, node: Node) -> bool:
        """Return whether a skill from the other side still exists, but a different one is listed under its name."""
        tree = self.project.tree
        if node.kind not in _LISTED_KINDS or not tree.is_file(node.path):
            return False
        listed = self._listed[node.kind, node.name]
        if any(each.path == node.path or tree.resolve(each.path) == tree.resolve(node.path) for each in listed):
            return False
        return not any((each.text.text, each.body.text) == (node.text.text, node.body.text) for each in listed)

    @cached_property
    def _listed(self) -> dict[tuple[Kind, str], list[Node]]:
        by_name = defaultdict(list)
        for node in self.arriving:
            by_name[node.kind, node.name].append(node)
        return by_name

    def is_new(self, node: Node) -> bool:
        """Return whether a node from the other side brings anything that is missing here, a new description too."""
        if node.kind in _LISTED_KINDS:
            return not any((state, node.name, node.text.text) in self._texts for state in _AT_LEAST[node.state])
        is_cut_less = node.lost_bytes < self._lost_bytes.get(node.path, 0)
        return is_cut_less or bool(self.lacking(node))

    @cached_property
    def _lines(self) -> dict[State, set[str]]:
        lines: dict[State, set[str]] = defaultdict(set)
        for node in self.arriving:
            if node.kind not in _LISTED_KINDS:
                lines[node.state].update(content_lines(self.project, node.text.text))
        return lines

    def source_texts(self) -> list[tuple[str, str]]:
        """Return the path and the text of each source that arrives."""
        return [(node.path, node.text.text) for node in self._sources()]

    def _sources(self) -> list[Node]:
        """Return the sources that are sent at the start, and those that can join them later."""
        sources = [node for node in self.arriving if node.kind not in _LISTED_KINDS and not node.is_undocumented]
        sent = [node for node in sources if node.state is State.SENT]
        sent_texts = {node.text.text for node in sent}
        # What reads could add lists equal texts under each name, though an agent may send only one of them.
        later = {(node.text.text, node.imported_by): node for node in sources if node.text.text not in sent_texts}
        return [*sent, *later.values()]

    def repeats(self) -> dict[str, list[Node]]:
        """Return each line that arrives more than once, with the source of each further copy.

        Any line of a file that arrives twice counts, and the prose that two files of one folder share.
        A line that people wrote into the files of two folders is their own choice.
        """
        seen_files: set[str] = set()
        seen_lines: set[tuple[str, str]] = set()
        repeats: dict[str, list[Node]] = defaultdict(list)
        for node in self._sources():
            real = self.project.tree.resolve(node.path)
            owner = folder_served_by(real) or real
            for line in set(content_lines(self.project, node.text.text)):
                if (owner, line) in seen_lines and (real in seen_files or is_prose(line)):
                    repeats[line].append(node)
                seen_lines.add((owner, line))
            seen_files.add(real)
        return repeats


def _has_content(node: Node) -> bool:
    # A mention of a file is the agent's own wording. That of a skill says that its name is surely listed.
    return not node.is_mention or node.kind in _LISTED_KINDS


def _later(scenario: Scenario, near: Iterable[str]) -> Graph:
    """Return what reads could add, from only the folders that a change near them can affect."""
    if scenario.is_settled:
        return Graph()
    folders = context_folders(scenario.project, scenario.agent.id, scenario.launch.cwd)
    return scenario.adapter.reach(scenario.launch, on_branches_of(near, folders))


def on_branches_of(tops: Iterable[str], folders: Iterable[str]) -> list[str]:
    """Return those of `folders` that are above, at or below one of `tops`."""
    tops = set(tops)
    above = {folder for top in tops for folder in paths.upwards(top)}
    return [folder for folder in folders if folder in above or not tops.isdisjoint(paths.upwards(folder))]
