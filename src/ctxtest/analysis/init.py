"""`init`: a contract that holds what the repository has today. Each assertion is judged before it is written."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil

from ctxtest.analysis.assertions import judge_job, plan_jobs
from ctxtest.analysis.check import contracts_of
from ctxtest.analysis.expected_outputs import propose_generated
from ctxtest.analysis.findings import merge
from ctxtest.analysis.in_use import agents_in_use
from ctxtest.analysis.request import ResolvedRequest, with_generated
from ctxtest.analysis.sweep import start_folders
from ctxtest.analysis.whole_sweep import sort_out_sweeps
from ctxtest.contract.absence import Explainer
from ctxtest.contract.loading import parse_contract
from ctxtest.contract.locating import CONTRACT_NAMES
from ctxtest.contract.model import Contract
from ctxtest.discovery.comparing import INSTRUCTION_KINDS
from ctxtest.discovery.scenarios import Scenario, StartConditions, open_scenario
from ctxtest.discovery.view import is_projects, project_bytes
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.versions import isolated
from ctxtest.graph import Assumption, Kind, Node, State
from ctxtest.results.check import Finding
from ctxtest.results.init import Section, Starter, Written
from ctxtest.results.states import Status

# These keep the contract short enough to read.
MAX_FILES = 40
MAX_SKILLS = 40
MAX_NAMED_FOLDERS = 40

Passes = dict[str, bool]
"""Whether one assertion passes for one agent, by start folder."""


def plan_starter(resolved: ResolvedRequest) -> Starter:
    """Return a first contract that passes today, on this machine and in a fresh clone."""
    generated = propose_generated(resolved.project.origin)
    if generated:
        resolved = with_generated(resolved, generated.patterns)
    targets = resolved.request.targets or agents_in_use(resolved) or resolved.targets
    resolved = resolved._replace(request=resolved.request._replace(targets=targets))
    proposer = _Proposer(resolved)
    proposed = {
        "These files arrive.": proposer.sources(),
        "A late line is the first that a size limit takes. Put in the rules that matter most to you.": proposer.texts(),
        "The model is told of these skills.": proposer.skills(),
        "All agents get the same.": proposer.parities(),
        "The context stays lean: today's largest size, and a quarter more.": proposer.budgets(),
    }
    draft = _draft(resolved, [assertion for assertions in proposed.values() for assertion in assertions])
    runs = [resolved._replace(project=project, contract=draft) for project in proposer.versions()]
    passes = _judge(runs, draft)

    sections = []
    for comment, assertions in proposed.items():
        passing = tuple(each for assertion in assertions for each in _where_it_passes(assertion, targets, passes))
        if passing:
            sections.append(Section(comment, passing))
    findings = tuple(finding for run in runs for finding in _findings(run, draft))
    return Starter(targets, tuple(sections), findings, generated)


def _draft(resolved: ResolvedRequest, assertions: list[Written]) -> Contract:
    """Return the contract with all proposed assertions, read as a file of it would be."""
    keys = {"version": 1, "targets": resolved.targets, "strict": True, "assume": {"trust": True}, "cwd": "**"}
    content = json.dumps(keys | {"assertions": assertions}, ensure_ascii=False).encode()
    path = paths.join(resolved.directory, CONTRACT_NAMES[0])
    return parse_contract(resolved.project, content, path, resolved.directory)


def _findings(run: ResolvedRequest, draft: Contract) -> tuple[Finding, ...]:
    run = run._replace(contract=draft._replace(assertions=()))
    return merge(run.project, sort_out_sweeps([(run, contracts_of(run))]).reported)


def _judge(runs: Sequence[ResolvedRequest], draft: Contract) -> dict[tuple[str, str], Passes]:
    """Return where each assertion passes in all `runs`, by its id and the agent."""
    passes: dict[tuple[str, str], Passes] = defaultdict(dict)
    for run in runs:
        for job in plan_jobs(run, [draft]):
            status = judge_job(run.project, job, Explainer(searches=0)).status
            by_folder = passes[job.assertion.id, job.agents[0]]
            folder = run.project.display_path(job.conditions.cwd)
            by_folder[folder] = by_folder.get(folder, True) and status is Status.PASS
    # Only the last run may be a fresh clone. To name a folder that it lacks would be an error there.
    clone = runs[-1].project
    for by_folder in passes.values():
        if not all(by_folder.values()):
            for folder in by_folder:
                by_folder[folder] &= _can_be_named(clone, paths.join(clone.root, folder))
    return passes


def _where_it_passes(
    assertion: Written, targets: tuple[str, ...], passes: dict[tuple[str, str], Passes]
) -> Iterator[Written]:
    """Yield `assertion` limited to where it passes: once for each group of agents that pass in the same folders."""
    agents_by_folders: dict[tuple[str, ...], list[str]] = defaultdict(list)  # No folders stands for all.
    for agent in targets:
        by_folder = passes[str(assertion["id"]), agent]
        passing = tuple(folder for folder, has_passed in by_folder.items() if has_passed)
        if len(passing) == len(by_folder):
            agents_by_folders[()].append(agent)
        elif passing:
            agents_by_folders[passing[:MAX_NAMED_FOLDERS]].append(agent)
    for index, (folders, agents) in enumerate(sorted(agents_by_folders.items())):
        limited = dict(assertion)
        if index:
            limited["id"] = f"{assertion['id']}.{agents[0]}"  # No proposed id has a dot.
        if len(agents) < len(targets):
            limited["targets"] = agents
        if folders:
            limited["cwd"] = list(folders)
        yield limited


def _can_be_named(project: Project, path: str) -> bool:
    """Return whether `path` exists, and a contract can write it with no escapes."""
    shown = project.display_path(path)
    is_plain = shown.isprintable() and shown == shown.strip() and not re.search(r"[*?{}\[\]\\]|^[~!]", shown)
    return is_plain and project.tree.exists(paths.normalize(path))


class _Proposer:
    """Proposes assertions from what the agents are sent today. Some may not pass for every agent or folder."""

    def __init__(self, resolved: ResolvedRequest) -> None:
        self._project = project = resolved.project
        self._directory = resolved.directory
        self._ids: set[str] = set()
        self._scenarios = [
            open_scenario(project, agent, StartConditions(folder, ((Assumption.TRUST, True),)))
            for folder in sorted(start_folders(resolved), key=lambda folder: folder.count("/"))
            for agent in resolved.targets
        ]
        self._sent = [(each.launch.cwd, node) for each in self._scenarios for node in _shared_nodes(each)]
        self._at_top = [node for folder, node in self._sent if folder == self._directory]

    def versions(self) -> list[Project]:
        """Return the project, and then a fresh clone of it unless no context is tracked yet."""
        project = self._project
        is_tracked = any(project.inventory.is_tracked(node.path) for _, node in self._sent)
        if project.is_isolated or not is_tracked or not isolated(project).tree.is_folder(self._directory):
            return [project]
        return [project, isolated(project)]

    def sources(self) -> list[Written]:
        """Return an assertion for each file: in all folders if the top one gets it, else in the first that does."""
        project, clone = self._project, self.versions()[-1]
        first_folders: dict[str, str] = {}
        for folder, node in self._sent:
            if node.kind in INSTRUCTION_KINDS and _can_be_named(clone, node.path) and _can_be_named(clone, folder):
                first_folders.setdefault(node.path, folder)
        assertions = []
        for path, folder in list(first_folders.items())[:MAX_FILES]:
            shown = project.display_path(path)
            keys = {"source": shown if "/" in shown else f"/{shown}"}
            if folder != self._directory:
                keys["cwd"] = project.display_path(folder)
            assertions.append(self._assertion(shown, expect="available", **keys))
        return assertions

    def texts(self) -> list[Written]:
        """Return an assertion on a late line of the largest file."""
        files = (node for node in self._at_top if node.kind in INSTRUCTION_KINDS)
        largest = max(files, key=lambda node: node.sent_bytes, default=None)
        line = _late_line(largest) if largest else None
        return [self._assertion("last-rule", expect="available", contains=line)] if line else []

    def skills(self) -> list[Written]:
        """Return an assertion for each group of skills that the same agents list."""
        clone = self.versions()[-1]
        agents_by_name: dict[str, set[str]] = defaultdict(set)
        for scenario in self._scenarios:
            if scenario.launch.cwd != self._directory:
                continue
            for node in _shared_nodes(scenario):
                is_plain = node.name.strip() and node.name.isprintable()
                if node.kind is Kind.SKILL and is_plain and clone.tree.exists(node.path):
                    agents_by_name[node.name].add(scenario.agent.id)
        names_by_agents: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in sorted(agents_by_name)[:MAX_SKILLS]:
            names_by_agents[tuple(sorted(agents_by_name[name]))].append(name)
        return [
            self._assertion(f"skills of {' '.join(agents)}", expect="skill", name=names)
            for agents, names in names_by_agents.items()
        ]

    def parities(self) -> list[Written]:
        """Return a parity assertion for each kind of context that there is."""
        kinds = {node.kind for _, node in self._sent}
        assertions = []
        if kinds.intersection(INSTRUCTION_KINDS):
            assertions.append(self._assertion("same-instructions", expect="parity", of="instructions"))
        if Kind.SKILL in kinds:
            assertions.append(self._assertion("same-skills", expect="parity", of="skills"))
        return assertions

    def budgets(self) -> list[Written]:
        """Return a budget that fits the start folder with the most context."""
        used = max(map(project_bytes, self._scenarios))
        limit = ceil(used * 1.25 / 1000) * 1000
        return [self._assertion("lean", expect="budget", max_bytes=max(2000, limit))]

    def _assertion(self, label: str, **keys: str | int | list[str]) -> Written:
        """Return the keys with an id of their own, which is made from `label`."""
        identifier = re.sub(r"[^a-z0-9]+", "-", label.lower()).strip("-") or "source"
        while identifier in self._ids:
            identifier += "-2"
        self._ids.add(identifier)
        return {"id": identifier, **keys}


def _shared_nodes(scenario: Scenario) -> Iterator[Node]:
    """Yield what is sent from the project's own files, except those that Git ignores."""
    project = scenario.project
    for node in scenario.graph.nodes:
        is_own = node.state is State.SENT and is_projects(project, node)
        if is_own and not project.origin.inventory.is_ignored(node.path):
            yield node


def _late_line(node: Node) -> str | None:
    """Return the first words of the last line of prose in `node`, or None if it has none."""
    for line in reversed(node.text.text.splitlines()[-200:]):
        words = line.strip().lstrip("-*+ ").split()[:8]
        text = " ".join(words)
        if len(words) >= 3 and text[0].isalpha() and text.isprintable() and len(text) < 120:
            return text
    return None
