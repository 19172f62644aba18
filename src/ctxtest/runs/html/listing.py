"""The runs as the page lists them, and the matrix that leads to them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.runs import records
from ctxtest.runs.html.excerpts import Excerpt, read_excerpts
from ctxtest.runs.html.log_lines import Log, numbered_log
from ctxtest.runs.records import Row, RowStatus
from ctxtest.runs.run_folder import RunData
from ctxtest.runs.secrets import Masker
from ctxtest.runs.summary.model import Group, Summary

MAX_RUNS = 3_000
FILE_LABELS = {
    records.PATCH: "Patch",
    records.VALIDATION_LOG: "Validation",
    records.PROMPT: "Prompt",
    records.TRANSCRIPT: "Transcript",
    records.STDOUT: "Agent's output",
    records.STDERR: "Agent's errors",
    records.SETUP_LOG: "Set-up",
}

CellKey = tuple[str, str, str]
"""Case, agent and variant."""


class ShownFile(NamedTuple):
    """One of a run's files on the page."""

    label: str
    name: str
    excerpt: Excerpt
    log: Log | None
    """None for the patch, whose hunks have line numbers of their own."""


class ListedRun(NamedTuple):
    """One run on the page, with its files."""

    number: int
    row: Row
    files: tuple[ShownFile, ...]
    missing: tuple[str, ...]
    """The names of the files that the run wrote, and its folder lacks."""


class Listing(NamedTuple):
    """The runs on the page, and how much was left out."""

    runs: tuple[ListedRun, ...]
    unlisted: int
    file_limit: int
    cut_files: int


class Mark(NamedTuple):
    """One planned trial in the matrix."""

    trial: int
    status: str
    """`missing` where it has no row."""
    run: int | None
    """Its number, if the page lists it."""


class Cell(NamedTuple):
    """The trials of one case, agent and variant."""

    group: Group
    marks: tuple[Mark, ...]
    first_run: int | None


def list_runs(run: RunData, masker: Masker) -> Listing:
    """Return the runs that fit on the page, in the order of the matrix."""
    # Where there are too many, people look for the runs that did not pass.
    chosen = sorted(run.rows, key=lambda row: row.status is RowStatus.PASSED)[:MAX_RUNS]
    rows = _in_matrix_order(run, chosen)
    paths = [{name: path for name in FILE_LABELS if (path := run.artifact(row, name))} for row in rows]
    excerpts, limit = read_excerpts([path for files in paths for path in files.values()], masker)
    validate = {case.id: case.validate for case in run.manifest.cases}
    listed = []
    for number, (row, files) in enumerate(zip(rows, paths, strict=True), 1):
        commands = validate.get(row.case, ())
        shown = tuple(_shown_file(name, excerpts[path], row, commands) for name, path in files.items())
        missing = tuple(name for name in _written_files(row) if name not in files)
        listed.append(ListedRun(number, row, shown, missing))
    cut = sum(excerpt.left_out > 0 for excerpt in excerpts.values())
    return Listing(tuple(listed), len(run.rows) - len(rows), limit, cut)


def _shown_file(name: str, excerpt: Excerpt, row: Row, validate: Sequence[str]) -> ShownFile:
    log = None if name == records.PATCH else numbered_log(name, excerpt, row, validate)
    return ShownFile(FILE_LABELS[name], name, excerpt, log)


def _written_files(row: Row) -> list[str]:
    """Return the names of the files that a run with this row is sure to have left."""
    if row.status is RowStatus.ERROR:
        return []
    names = [records.PROMPT, records.STDOUT, records.STDERR]
    if row.diff:
        names.append(records.PATCH)
    if row.validation and row.status is not RowStatus.TIMEOUT:
        names.append(records.VALIDATION_LOG)
    return names


def _in_matrix_order(run: RunData, rows: list[Row]) -> list[Row]:
    cases = {case.id: index for index, case in enumerate(run.manifest.cases)}
    agents = {agent.name: index for index, agent in enumerate(run.manifest.agents)}
    variants = {variant.name: index for index, variant in enumerate(run.manifest.variants)}
    return sorted(
        rows,
        key=lambda row: (cases.get(row.case, 0), agents.get(row.agent, 0), variants.get(row.variant, 0), row.trial),
    )


def matrix_cells(summary: Summary, run: RunData, listing: Listing) -> dict[CellKey, Cell]:
    """A trigger case has no cell for a variant that lacks its skill."""
    found = {row.slot: row.status.value for row in run.rows}
    first_runs = {listed.row.slot.cell: listed.number for listed in reversed(listing.runs)}
    numbers = {listed.row.slot: listed.number for listed in listing.runs}
    marks: dict[CellKey, list[Mark]] = defaultdict(list)
    for slot in sorted(run.manifest.slots, key=lambda slot: slot.trial):
        marks[slot.cell].append(Mark(slot.trial, found.get(slot, "missing"), numbers.get(slot)))
    groups = {(group.case or "", group.agent, group.variant): group for group in summary.case_groups}
    return {key: Cell(group, tuple(marks[key]), first_runs.get(key)) for key, group in groups.items()}
