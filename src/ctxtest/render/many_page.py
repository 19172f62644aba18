"""The page of a check of several repositories."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ctxtest.findings import FINDINGS, Code
from ctxtest.render.entries import STATUS_TONES
from ctxtest.render.page import Block, Closing, Entry, Folding, Page, Table, Title, Tone, dotted, sections, tone_for
from ctxtest.render.set_aside import waiver_entry
from ctxtest.results.many import RepositoryRow
from ctxtest.results.states import Status
from ctxtest.wording import count, series

_HEADER = ("Repository", "passed", "failed", "unknown", "waived", "left out", "warnings", "allowed", "exit")


def many_page(rows: Sequence[RepositoryRow], folding: Folding, *, quiet: bool) -> Page:
    """Return a row for each repository, then what is commonest across them. With `quiet`, only what needs action."""
    troubled = [
        row for row in rows if row.error or row.warnings or row.unpassed or row.waivers or row.contract_warnings
    ]
    if quiet and not troubled:
        return []
    table = Table(_HEADER, tuple(map(_cells, troubled if quiet else rows)))
    body = sections(
        ("Not checked", _errors(rows, folding)),
        ("Assertions that did not pass", folding.fold(list(_assertions(rows, folding)), 20)),
        ("Waivers", _waivers(rows)),
        ("Contract warnings", _contract_warnings(rows, folding)),
        ("Commonest findings", _findings(rows, folding)),
    )
    return [Title("context-test", _repositories(len(rows))), table, *body, _closing(rows)]


def _repositories(number: int) -> str:
    return "1 repository" if number == 1 else f"{number:,} repositories"


def _cells(row: RepositoryRow) -> tuple[str, ...]:
    summary = row.summary
    if summary is None:
        return (row.directory, *["-"] * (len(_HEADER) - 2), str(row.exit_code))
    assertions = (summary.passed, summary.failed, summary.unknown, summary.waived, summary.left_out)
    figures = (*assertions, summary.warnings, summary.allowed, row.exit_code)
    return (row.directory, *(f"{figure:,}" for figure in figures))


def _errors(rows: Sequence[RepositoryRow], folding: Folding) -> Iterator[Block]:
    by_error: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        if row.error:
            by_error[row.error].append(row.directory)
    for error, directories in by_error.items():
        yield Entry("error", Tone.BAD, series(directories, folding.most(3)), (error,))


def _assertions(rows: Sequence[RepositoryRow], folding: Folding) -> Iterator[Block]:
    places: dict[tuple[Status, str], list[str]] = defaultdict(list)
    for row in rows:
        for result in row.unpassed:
            places[result].append(row.directory)
    for (status, assertion), directories in sorted(places.items(), key=lambda item: (item[0][0], -len(item[1]))):
        headline = dotted(assertion, _repositories(len(directories)))
        yield Entry(status, STATUS_TONES[status], headline, (series(directories, folding.most(3)),))


def _waivers(rows: Sequence[RepositoryRow]) -> Iterator[Block]:
    for row in rows:
        for entry in map(waiver_entry, row.waivers):
            yield entry._replace(headline=dotted(row.directory, entry.headline))


def _contract_warnings(rows: Sequence[RepositoryRow], folding: Folding) -> Iterator[Block]:
    by_warning: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        for warning in row.contract_warnings:
            by_warning[warning].append(row.directory)
    for warning, directories in by_warning.items():
        yield Entry("warning", Tone.WARY, series(directories, folding.most(3)), (warning,))


def _findings(rows: Sequence[RepositoryRow], folding: Folding) -> Iterator[Block]:
    totals = Counter(code for row in rows for code in row.warnings)
    places: dict[Code, list[str]] = {code: [row.directory for row in rows if code in row.warnings] for code in totals}
    for code, directories in sorted(places.items(), key=lambda item: -len(item[1])):
        headline = dotted(code, f"{totals[code]:,} in {_repositories(len(directories))}")
        yield Entry("warning", Tone.WARY, headline, (FINDINGS[code].summary, series(directories, folding.most(3))))


def _closing(rows: Sequence[RepositoryRow]) -> Closing:
    codes = Counter(row.exit_code for row in rows)
    warnings = sum(len(row.warnings) for row in rows)
    text = dotted(f"{codes[0]:,} passed, {codes[1]:,} failed, {codes[2]:,} not checked", count(warnings, "warning"))
    return Closing(text, tone_for(has_failed=codes[0] < len(rows), needs_attention=warnings > 0))
