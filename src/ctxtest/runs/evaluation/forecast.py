"""Which instruction files an agent loads in a workspace. Its stream does not say, and the linter knows."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ctxtest.discovery.scenarios import Scenario, StartConditions, open_scenario
from ctxtest.files.machine import Machine
from ctxtest.files.project import open_project
from ctxtest.files.store import DiskStore
from ctxtest.graph import Kind, Node, State
from ctxtest.host import with_slashes
from ctxtest.runs.checking.model import Check
from ctxtest.runs.spec.model import AgentCommand

_ADAPTERS = {"claude-stream": "claude", "codex-stream": "codex", "codex-rollout": "codex", "opencode": "opencode"}
_MAY_LOAD = (State.SENT, State.CONDITIONAL, State.MANUAL, State.UNREADABLE)
_INVOKED = (Kind.SKILL, Kind.SUBAGENT)
# The linter does not read the command line.
_CHANGES_LOADING = (
    r"(?<![\w-])(--(bare|safe-mode|settings|setting-sources|add-dir|plugin-dir|worktree|cd|dir|profile|attach"
    r"|ignore-user-config)|-C)(?![\w-])|project_doc|project_root_markers|trust_level|instructions_file"
)


class Forecast(NamedTuple):
    """Paths are absolute."""

    sent: tuple[str, ...]
    """At the start."""
    possible: tuple[str, ...]
    """Later, or on conditions that are not known."""
    with_skills: tuple[str, ...]
    """If a skill or a subagent is invoked."""


def forecasts(cwd: str, machine: Machine, agent: AgentCommand, checks: Sequence[Check]) -> dict[str, Forecast]:
    """By the format of the transcript, which is the one sure sign of the agent behind a command."""
    if not any(map(_asks_about_reads, checks)) or re.search(_CHANGES_LOADING, " ".join(agent.command)):
        return {}
    added = dict(agent.env)
    project = open_project(
        cwd, machine._replace(env={**machine.env, **added}, home=added.get("HOME", machine.home)), DiskStore()
    )
    found = {name: _forecast(open_scenario(project, name, StartConditions(cwd))) for name in set(_ADAPTERS.values())}
    return {format: found[name] for format, name in _ADAPTERS.items()}


def _asks_about_reads(check: Check) -> bool:
    groups = (check.match, check.first, check.then, check.guarded, check.when, check.unless, *check.sets)
    return any(matcher.read for group in groups for matcher in group)


def _forecast(scenario: Scenario) -> Forecast:
    nodes = [node for node in (*scenario.graph.nodes, *scenario.later_with_ignored().nodes) if _may_load(node)]
    sent = dict.fromkeys(node.path for node in scenario.graph.nodes if _may_load(node) and _is_sent_whole(node))
    possible = _with_targets(node.path for node in nodes if node.kind not in _INVOKED)
    invoked = (path for node in nodes if node.kind in _INVOKED for path in (node.path, *node.attachments))
    return Forecast(tuple(sent), possible, _with_targets(invoked))


def _may_load(node: Node) -> bool:
    return node.state in _MAY_LOAD and not node.is_mention


def _is_sent_whole(node: Node) -> bool:
    """As a file, and not as a line in a listing or a value in a config."""
    return node.state is State.SENT and node.kind not in (*_INVOKED, Kind.CONFIG_TEXT)


def _with_targets(files: Iterable[str]) -> tuple[str, ...]:
    """A check may name the file behind a link."""
    return tuple(sorted({name for path in files for name in (path, with_slashes(os.path.realpath(path)))}))
