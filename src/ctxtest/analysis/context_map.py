"""The map: what each agent gets in each start folder, with the findings and results that belong there."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from ctxtest.analysis.check import Checked
from ctxtest.analysis.findings import with_findings
from ctxtest.analysis.inspection import cut_line, disposition
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.discovery.scenarios import open_scenario
from ctxtest.discovery.view import viewed_nodes
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.findings import Severity
from ctxtest.graph import PROJECT_SCOPES, Node, Scope, State
from ctxtest.results.context_map import Cell, CellFinding, ContextMap, Row, Source, Symptom
from ctxtest.results.verdicts import Trace

_Position = tuple[str, str]
"""A start folder as reports write it, and an agent."""


def map_context(resolved: ResolvedRequest, checked: Checked, scopes: Collection[Scope] = PROJECT_SCOPES) -> ContextMap:
    """Return the map of a check, with the sources of `scopes`."""
    project, report = resolved.project, checked.report
    findings = _findings_by_position(project, checked)
    traces: dict[_Position, list[Trace]] = defaultdict(list)
    for trace in report.traces:
        traces[trace.cwd, trace.target].append(trace)

    # An assertion can name a folder or an agent that the sweep leaves out, and its result needs a cell too.
    warned = [position for position, found in findings.items() if _has_warning(found)]
    swept = {report.cwd, *report.start_folders}
    folders = swept | {folder for folder, _ in (*traces, *warned)}
    targets = tuple(dict.fromkeys((*resolved.targets, *(target for _, target in traces))))
    swept_targets = resolved.targets

    def cell(folder: str, target: str) -> Cell:
        conditions = resolved.shared_conditions(paths.normalize(paths.join(project.root, folder)))
        graph = open_scenario(project, target, conditions).graph
        nodes = [node for node in viewed_nodes(project, target, conditions) if node.scope in scopes]
        unreadable = [node for node in nodes if node.state is State.UNREADABLE or node.is_undocumented]
        reasons = [gap.reason for gap in graph.gaps] + [node.reason for node in unreadable]
        return Cell(
            folder=folder,
            target=target,
            sources=tuple(_sources(project, nodes)),
            budgets=graph.budgets,
            refusal=graph.refusal.why if graph.refusal else None,
            gaps=tuple(dict.fromkeys(reason.why for reason in reasons)),
            findings=tuple(findings.get((folder, target), ())),
            traces=tuple(traces.get((folder, target), ())),
            is_swept=folder in swept and target in swept_targets,
        )

    ordered = sorted(folders, key=lambda folder: (folder != report.cwd, folder.split("/")))
    rows = (Row(folder, tuple(cell(folder, target) for target in targets)) for folder in ordered)
    return ContextMap(report, targets, tuple(rows))


def _has_warning(findings: Iterable[CellFinding]) -> bool:
    return any(each.finding.severity is Severity.WARNING for each in findings)


def _findings_by_position(project: Project, checked: Checked) -> dict[_Position, list[CellFinding]]:
    """Return the findings of each cell.

    A finding's own lists will not do, since not each of its agents need meet it in each of its folders.
    """
    by_position: dict[_Position, list[CellFinding]] = defaultdict(list)
    for finding, occurrences in with_findings(project, checked.occurrences):
        symptoms: dict[_Position, dict[Symptom, None]] = defaultdict(dict)
        for problem, agent, start, _ in occurrences:
            if agent is None:
                continue
            # As in the other reports, a fault of no start folder in particular counts for the inspected one.
            folder = project.display_path(start) if start else checked.report.cwd
            path = project.display_path(problem.place.path)
            symptoms[folder, agent][Symptom(path, problem.place.line, problem.message, problem.subject)] = None
        for position, found in symptoms.items():
            by_position[position].append(CellFinding(finding, tuple(found)))
    return by_position


def _sources(project: Project, nodes: Iterable[Node]) -> Iterator[Source]:
    depths: dict[str, int] = {}
    for node in nodes:
        is_sent = node.state is State.SENT
        depths[node.path] = depths.get(node.imported_by.path, -1) + 1 if node.imported_by else 0
        yield Source(
            path=project.display_path(node.path),
            kind=node.kind,
            name=node.name,
            disposition=disposition(node),
            cause=node.reason.cause,
            reason=node.reason.why,
            depth=depths[node.path],
            is_sent=is_sent,
            sent_bytes=node.sent_bytes if is_sent else 0,
            lost_bytes=node.lost_bytes,
            cut_line=cut_line(node),
        )
