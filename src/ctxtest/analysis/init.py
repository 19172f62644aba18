"""`init`: a short contract from what the repository has. Each assertion is judged before it is written."""

import json
import re
from collections.abc import Iterator
from math import ceil
from typing import Any

from ctxtest.analysis.request import ResolvedRequest
from ctxtest.contract.absence import Explainer
from ctxtest.contract.model import Assertion, Compared, Expect
from ctxtest.contract.patterns import parse_pattern
from ctxtest.contract.verdicts import agents_involved, judge
from ctxtest.discovery.comparing import INSTRUCTION_KINDS
from ctxtest.discovery.scenarios import StartConditions, open_scenario
from ctxtest.discovery.view import is_projects, project_bytes
from ctxtest.files.project import Project
from ctxtest.files.versions import isolated
from ctxtest.graph import Assumption, Kind, Node, State
from ctxtest.results.check import Status

SCHEMA_FILE = ".context-tests.schema.json"
MAX_OF_A_KIND = 3
_HEAD = """\
# yaml-language-server: $schema=./{schema}
# What coding agents must, and must not, receive here. Check it with `context-test`.
version: 1
targets: [{targets}]
assume: {{trust: true}}  # People trust the project when their agent asks.
cwd: {cwd}  # Where the agents start. "**" is every folder with context of its own.
assertions:
"""
_TAIL = """
  # Keep private notes out, and check a rule that loads only with certain files:
  # - {id: no-notes, expect: unavailable, source: "personal/**"}
  # - {id: sql, expect: available, contains: "Never drop a column", touching: [db/001.sql], targets: [claude]}
"""


def starter_contract(resolved: ResolvedRequest) -> str:
    """Return the text of a first contract, all of whose assertions pass today."""
    project = resolved.project
    conditions = StartConditions(resolved.directory, ((Assumption.TRUST, True),))
    starter = _Starter(project, resolved.targets, conditions)
    cwd = _quoted(project.display_path(resolved.directory))
    sections = {
        "These files arrive.": starter.sources(),
        "A late line is the first that a size limit takes. Put in the rules that matter most to you.": starter.texts(),
        "The model is told of these skills.": starter.skills(),
        "All agents get the same.": starter.parities(),
        "The context stays lean: today's size, and a quarter more.": starter.budget(),
    }
    text = _HEAD.format(schema=SCHEMA_FILE, targets=", ".join(resolved.targets), cwd=cwd)
    for comment, lines in sections.items():
        block = "".join(f"  - {line}\n" for line in lines)
        if block:
            text += f"  # {comment}\n{block}"
    return text + _TAIL


def _quoted(value: str | int | list[str]) -> str:
    """Return `value` as YAML, in quotes unless it is a plain word."""
    if isinstance(value, list):
        return f"[{', '.join(value)}]"
    if isinstance(value, str) and re.fullmatch(r"[a-z][a-z0-9-]{2,}", value) and value not in ("null", "true", "false"):
        return value
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


class _Starter:
    """Proposes assertions for a project. Each public method yields those of one kind, as lines of YAML."""

    def __init__(self, project: Project, agents: tuple[str, ...], conditions: StartConditions) -> None:
        self._project, self._agents, self._conditions = project, agents, conditions
        self._scenarios = [open_scenario(project, agent, conditions) for agent in agents]
        self._ids: set[str] = set()
        sent = (node for scenario in self._scenarios for node in scenario.graph.nodes if node.state is State.SENT)
        self._nodes = [n for n in sent if is_projects(project, n) and not project.origin.inventory.is_ignored(n.path)]
        self._files = {node.path: node for node in self._nodes if node.kind in INSTRUCTION_KINDS}
        # Teammates and CI see only what is tracked, unless nothing is yet.
        is_tracked = any(project.inventory.is_tracked(node.path) for node in self._nodes)
        self._projects = [project, isolated(project)] if is_tracked and not project.is_isolated else [project]

    def sources(self) -> Iterator[str]:
        shown = map(self._project.display_path, self._files)
        plain = [path for path in shown if not re.search(r"[*?{}\\\0-\x1f]", path)]
        for path in plain[:MAX_OF_A_KIND]:
            anchored = path if "/" in path else f"/{path}"
            yield from self._where_it_passes(path, expect="available", source=anchored)

    def texts(self) -> Iterator[str]:
        largest = max(self._files.values(), key=lambda node: node.sent_bytes, default=None)
        line = _late_line(largest) if largest else None
        if line:
            yield from self._where_it_passes("last-rule", expect="available", contains=line)

    def skills(self) -> Iterator[str]:
        names = sorted({node.name for node in self._nodes if node.kind is Kind.SKILL and node.name.isprintable()})
        for name in names[:MAX_OF_A_KIND]:
            yield from self._where_it_passes(f"skill-{name}", expect="skill", name=name)

    def parities(self) -> Iterator[str]:
        if self._files:
            yield from self._where_it_passes("same-instructions", expect="parity", of="instructions")
        if any(node.kind is Kind.SKILL for node in self._nodes):
            yield from self._where_it_passes("same-skills", expect="parity", of="skills")

    def budget(self) -> Iterator[str]:
        used = max(map(project_bytes, self._scenarios))
        limit = ceil(used * 1.25 / 1000) * 1000
        yield from self._where_it_passes("lean", expect="budget", max_bytes=max(2000, limit))

    def _where_it_passes(self, label: str, **written: Any) -> Iterator[str]:
        """Yield the assertion with these keys, limited to the agents that it passes for, if there are any."""
        source = parse_pattern(written["source"], 0) if "source" in written else None
        assertion = Assertion(
            label,
            Expect(written["expect"]),
            source=source,
            contains=written.get("contains"),
            name=written.get("name"),
            of=Compared(written["of"]) if "of" in written else None,
            max_bytes=written.get("max_bytes"),
        )
        agents = [agent for agent in self._agents if self._passes(assertion, agent)]
        if not agents:
            return
        identifier = re.sub(r"[^a-z0-9]+", "-", label.lower()).strip("-") or "source"
        while identifier in self._ids:
            identifier += "-2"
        self._ids.add(identifier)
        keys = {"id": identifier, **written}
        if len(agents) < len(self._agents):
            keys["targets"] = agents
        yield "{" + ", ".join(f"{key}: {_quoted(value)}" for key, value in keys.items()) + "}"

    def _passes(self, assertion: Assertion, agent: str) -> bool:
        agents = agents_involved(assertion, agent, self._agents)
        outcomes = (
            judge(project, assertion, agents, self._conditions, Explainer(searches=0)) for project in self._projects
        )
        return all(outcome.status is Status.PASS for outcome in outcomes)


def _late_line(node: Node) -> str | None:
    """Return the first words of the last line of prose in `node`, or None if it has none."""
    for line in reversed(node.text.text.splitlines()[-200:]):
        words = line.strip().lstrip("-*+ ").split()[:8]
        text = " ".join(words)
        if len(words) >= 3 and text[0].isalpha() and text.isprintable() and len(text) < 120:
            return text
    return None
