"""The map as the templates need it, and as an offline page."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from hashlib import sha256
from typing import NamedTuple

from ctxtest.agents import AGENTS
from ctxtest.graph import Basis, Kind
from ctxtest.render.check_page import closing
from ctxtest.render.html.map_tiles import Glance, Tile, glance_at, tile_of
from ctxtest.render.html.pages import environment, offline_page
from ctxtest.render.page import Closing, Entry, Folding, where_and_when
from ctxtest.render.set_aside import set_aside_notices
from ctxtest.render.verdict_entries import group_traces, trace_entry
from ctxtest.results.check import Finding, Report
from ctxtest.results.context_map import Cell, CellFinding, ContextMap, Source
from ctxtest.results.states import Status, state_word
from ctxtest.results.verdicts import Trace
from ctxtest.wording import series

_FOLDED = Folding(False)
_GRAVEST_FIRST = (Status.FAIL, Status.UNKNOWN, Status.PASS)


class Column(NamedTuple):
    """One agent."""

    target: str
    title: str
    is_documented: bool
    """Its rules rest on its manual alone."""


class SourceItem(NamedTuple):
    """A source as a cell's panel lists it."""

    source: Source
    state: str


class ResultItem(NamedTuple):
    """A result as a cell's panel lists it."""

    anchor: str
    status: Status
    assertion_id: str
    explanation: str


class CellView(NamedTuple):
    """A cell, with the numbers of the items that its panel lists."""

    cell: Cell
    anchor: str
    """The same for this folder and agent in every run, so that a link to it lasts."""
    folder_name: str
    folder_json: str
    """For scripts. A page writes a control code in a name as an escape, so its text does not give the name back."""
    title: str
    tile: Tile
    entries: str
    """The anchors of its findings and results, with spaces between."""
    remarks: list[int]
    load_order: list[int]
    skills: list[int]
    not_sent: list[int]


class RowView(NamedTuple):
    """One start folder."""

    parent: str
    """With a closing slash, or empty."""
    name: str
    cells: list[CellView]


class Fold(NamedTuple):
    """Start folders that are alike. One that is like no other has a fold to itself, with no `tiles`."""

    anchor: str
    parent: str
    names: str
    tiles: list[Tile]
    rows: list[RowView]


class ListedResult(NamedTuple):
    """Results of one assertion that read the same."""

    anchor: str
    entry: Entry


class MapView(NamedTuple):
    """All that the macros of `map_parts.html` draw."""

    report: Report
    name: str
    where: list[str]
    closing: Closing
    columns: list[Column]
    folds: list[Fold]
    folder_count: int
    is_empty: bool
    """No agent has a source or a finding anywhere."""
    findings: dict[str, Finding]
    """By anchor."""
    results: list[ListedResult]
    cells_of: dict[str, list[CellView]]
    """By the anchor of a finding or a result."""
    sources: dict[int, SourceItem]
    cell_findings: dict[int, CellFinding]
    cell_results: dict[int, ResultItem]
    """These three hold each item of the panels once, by its number. Most are in many cells."""
    notes: list[str]


class _Items:
    """Numbers the distinct items of the panels."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self.sources: dict[int, SourceItem] = {}
        self.findings: dict[int, CellFinding] = {}
        self.results: dict[int, ResultItem] = {}

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def add_source(self, source: Source) -> int:
        number = self._number(source)
        if number not in self.sources:
            self.sources[number] = SourceItem(source, state_word(source.disposition, source.kind, source.cause))
        return number

    def add_finding(self, found: CellFinding) -> int:
        number = self._number((found.finding.fingerprint, found.symptoms))
        self.findings[number] = found
        return number

    def add_result(self, result: ResultItem) -> int:
        number = self._number(result)
        self.results[number] = result
        return number


def render_map(context_map: ContextMap) -> str:
    """Return the map as one offline page."""
    return offline_page(environment(), "map.html", ["map.css"], ["map.js"], view=map_view(context_map))


def map_view(context_map: ContextMap) -> MapView:
    """Return the map, folded and worded."""
    report = context_map.report
    results, results_by_cell = _results(report.traces)
    glances = [[glance_at(cell) for cell in row.cells] for row in context_map.rows]
    full_width = max(1, *(each.sent_bytes + each.lost_bytes for row in glances for each in row))

    items = _Items()
    rows = []
    cells_of: dict[str, list[CellView]] = defaultdict(list)
    for row, row_glances in zip(context_map.rows, glances, strict=True):
        views = [
            _cell_view(cell, tile_of([glance], full_width), results_by_cell[cell.folder, cell.target], items)
            for cell, glance in zip(row.cells, row_glances, strict=True)
        ]
        parent, slash, name = _folder_name(row.folder).rpartition("/")
        rows.append(RowView(parent + slash, name, views))
        for view in views:
            for anchor in view.entries.split():
                cells_of[anchor].append(view)

    cells = [cell for row in context_map.rows for cell in row.cells]
    return MapView(
        report=report,
        name=posixpath.basename(report.project_root) or report.project_root,
        where=where_and_when(report.cwd, None, False),
        closing=closing(report),
        columns=[_column(target) for target in context_map.targets],
        folds=_folds(rows, glances, full_width),
        folder_count=len(rows),
        is_empty=not any(cell.sources or cell.findings for cell in cells),
        findings={_finding_anchor(finding): finding for finding in report.findings},
        results=results,
        cells_of=dict(cells_of),
        sources=items.sources,
        cell_findings=items.findings,
        cell_results=items.results,
        notes=_notes(report),
    )


def _column(target: str) -> Column:
    agent = AGENTS[target]
    return Column(target, agent.title, agent.basis is not Basis.RECORDED)


def _anchor(kind: str, *names: str) -> str:
    digest = sha256("\0".join(names).encode(errors="backslashreplace")).hexdigest()
    return f"{kind}-{digest[:12]}"


def _finding_anchor(finding: Finding) -> str:
    return f"finding-{finding.fingerprint}"


def _folder_name(folder: str) -> str:
    return "(root)" if folder == "." else folder


def _results(traces: Sequence[Trace]) -> tuple[list[ListedResult], dict[tuple[str, str], list[ResultItem]]]:
    """Return the contract's results as the page lists them, and those of each folder and agent."""
    groups = sorted(group_traces(traces, _FOLDED), key=lambda same: _GRAVEST_FIRST.index(same[0].status))
    listed = []
    by_cell = defaultdict(list)
    for number, same in enumerate(groups, 1):
        anchor = f"result-{number}"
        listed.append(ListedResult(anchor, trace_entry(same, _FOLDED)))
        for trace in same:
            by_cell[trace.cwd, trace.target].append(
                ResultItem(anchor, trace.status, trace.assertion_id, trace.explanation)
            )
    return listed, by_cell


def _cell_view(cell: Cell, tile: Tile, results: Sequence[ResultItem], items: _Items) -> CellView:
    load_order, skills, not_sent = [], [], []
    for source in cell.sources:
        number = items.add_source(source)
        if source.kind is Kind.SKILL and source.is_sent:
            skills.append(number)
        elif source.kind is not Kind.SKILL and (source.is_sent or source.lost_bytes):
            # A file that a budget drops whole still has its place in the order.
            load_order.append(number)
        else:
            not_sent.append(number)
    unpassed = [items.add_result(each) for each in results if each.status is not Status.PASS]
    passed = [items.add_result(each) for each in results if each.status is Status.PASS]
    entries = [each.anchor for each in results] + [_finding_anchor(each.finding) for each in cell.findings]
    return CellView(
        cell=cell,
        anchor=_anchor("cell", cell.folder, cell.target),
        folder_name=_folder_name(cell.folder),
        folder_json=json.dumps(cell.folder),
        title=AGENTS[cell.target].title,
        tile=tile,
        entries=" ".join(dict.fromkeys(entries)),
        remarks=[*unpassed, *map(items.add_finding, cell.findings), *passed],
        load_order=load_order,
        skills=skills,
        not_sent=not_sent,
    )


def _folds(rows: Sequence[RowView], glances: Sequence[Sequence[Glance]], full_width: int) -> list[Fold]:
    """Return the rows in groups whose cells differ only in their numbers. The inspected folder stays alone."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for index, row_glances in enumerate(glances):
        groups[index == 0, *(each.likeness for each in row_glances)].append(index)

    folds = []
    for indexes in groups.values():
        members = [rows[index] for index in indexes]
        tiles = []
        if len(members) > 1:
            columns = zip(*(glances[index] for index in indexes), strict=True)
            tiles = [tile_of(column, full_width) for column in columns]
        parent = _common_parent(row.parent for row in members)
        names = series([(row.parent + row.name).removeprefix(parent) for row in members], 2)
        folds.append(Fold(_anchor("fold", members[0].cells[0].anchor), parent, names, tiles, members))
    return folds


def _common_parent(parents: Iterable[str]) -> str:
    shared = posixpath.commonprefix(list(parents))
    return shared[: shared.rfind("/") + 1]


def _notes(report: Report) -> list[str]:
    notes = [*report.contract_warnings, *set_aside_notices(report), *report.notes]
    for target in report.targets:
        notes += (f"{target.target}: {note}" for note in target.notes)
        if target.runtimes:
            labels = series(dict.fromkeys(runtime.label for runtime in target.runtimes))
            notes.append(f"{target.target}: not checked, and may add context: {labels}.")
    return notes
