"""The default report."""

from collections import Counter
from collections.abc import Iterator

from ctxtest.graph import PROJECT_SCOPES, SCOPES, Cause, Scope
from ctxtest.render.allowances import allow_entries
from ctxtest.render.entries import finding_entry, group_traces, trace_entry
from ctxtest.render.page import (
    Block,
    Closing,
    Entry,
    Folding,
    Heading,
    Line,
    Page,
    Table,
    Title,
    Tone,
    Verbatim,
    dotted,
)
from ctxtest.results.check import Inspection, Report, Severity, Skill, Status, Surface
from ctxtest.wording import count, series

_MOST_DETAILED_RESULTS = 50
_MOST_WARNINGS = 50


def check_page(report: Report, scope: str, folding: Folding) -> Page:
    where = report.project_root if report.cwd == "." else f"{report.project_root.rstrip('/')}/{report.cwd}"
    page: Page = [Title("context-test", dotted(where, "isolated" if report.isolated else None)), _overview(report)]
    contract = dotted("Contract", report.contract_path, report.task)
    if report.contract_paths:
        contract = dotted("Contracts", *report.contract_paths)
    for heading, blocks in (
        (contract, list(_results(report, folding))),
        ("Sources", list(_sources(report, scope, folding))),
        ("Differences", _differences(report, SCOPES[scope], folding)),
        ("Findings", _findings(report, folding)),
        ("To accept these warnings, add to the contract", list(_acceptance(report, folding))),
        ("Notes", list(_notes(report, folding))),
    ):
        page += [Heading(heading), *blocks] if blocks else []
    return [*page, closing(report)]


def _overview(report: Report) -> Table:
    def figures(target: Inspection) -> tuple[str, ...]:
        warnings = (f for f in report.findings if f.severity is Severity.WARNING and target.target in f.targets)
        return (
            str(sum(s.disposition == "applied" for s in _files(target, PROJECT_SCOPES))),
            str(sum(s.disposition == "available" and s.scope in PROJECT_SCOPES for s in target.skills)),
            str(len(list(warnings))),
            f"{target.project_bytes:,}",
        )

    names = ("Applied project sources", "Available project skills", "Warnings", "Size in bytes")
    header = ("", *(target.target for target in report.targets))
    return Table(header, tuple(zip(names, *map(figures, report.targets), strict=True)))


def _results(report: Report, folding: Folding) -> Iterator[Block]:
    yield from (Entry("warning", Tone.WARY, warning) for warning in report.contract_warnings[: folding.most(20)])
    passed = group_traces([trace for trace in report.traces if trace.status is Status.PASS], folding)
    # A PASS with a caveat must not be the one that is folded away.
    passed.sort(key=lambda same: len(same[0].sentences) == 1)
    most = folding.most(max(4, min(_MOST_DETAILED_RESULTS, sum(len(same[0].sentences) > 1 for same in passed))))
    yield from (trace_entry(same, folding) for same in passed[:most])
    if hidden := sum(map(len, passed[most:])):
        yield Line(folding.rest(hidden, "passed"), Tone.QUIET)
    others = group_traces([trace for trace in report.traces if trace.status is not Status.PASS], folding)
    most = folding.most(_MOST_DETAILED_RESULTS)
    if len(others) > most:
        others.sort(key=lambda same: same[0].status is not Status.FAIL)
    yield from (trace_entry(same, folding) for same in others[:most])
    if hidden := sum(map(len, others[most:])):
        yield Line(folding.rest(hidden, "that did not pass"), Tone.QUIET)
    if report.contract_path and not report.traces:
        yield Line("No assertions for these agents.", Tone.QUIET)


def _sources(report: Report, scope: str, folding: Folding) -> Iterator[Block]:
    scopes, width = SCOPES[scope], max(len(target.target) for target in report.targets)
    for target in report.targets:
        label = target.target.ljust(width)
        lines = list(_source_lines(target, scopes, folding)) or [("no sources", Tone.QUIET)]
        yield from (Entry(label, tone, line) for line, tone in lines)
    outside = [summary for target in report.targets if (summary := _user_summary(target))]
    if scope == "project" and outside:
        yield Line(f"User and managed: {'; '.join(outside)} (--scope all lists them)", Tone.QUIET)


def _source_lines(target: Inspection, scopes: tuple[Scope, ...], folding: Folding) -> Iterator[tuple[str, Tone]]:
    if target.refusal:
        yield "will not start", Tone.BAD
        return
    surfaces = _files(target, scopes)
    # What loads only further down is summed up, however little of it there is.
    shown = [s for s in surfaces if folding.unfolded or s.scope is not Scope.NESTED or s.disposition == "applied"]
    shown = shown[: folding.most(5)]
    yield from map(_source_line, shown)
    if hidden := Counter(map(_state_word, surfaces)) - Counter(map(_state_word, shown)):
        yield f"... and {series([f'{n:,} {word}' for word, n in hidden.items()], 5)} (--all lists them)", Tone.QUIET
    yield from _skill_lines([skill for skill in target.skills if skill.scope in scopes], folding)


def _files(target: Inspection, scopes: tuple[Scope, ...]) -> list[Surface]:
    """One surface for a file that is sent twice, or in pieces around its imports."""
    files: dict[tuple[str, str, str | None], Surface] = {}
    for surface in (surface for surface in target.surfaces if surface.scope in scopes):
        key = (surface.path, surface.disposition, surface.name)
        first = files.get(key)
        files[key] = first._replace(bytes=(first.bytes or 0) + (surface.bytes or 0) or None) if first else surface
    return list(files.values())


def _state_word(surface: Surface) -> str:
    is_waiting = surface.disposition == "available"
    return "conditional" if is_waiting else "duplicate" if surface.cause is Cause.DUPLICATE else surface.disposition


def _source_line(surface: Surface) -> tuple[str, Tone]:
    size = None if surface.bytes is None else count(surface.bytes, "byte")
    loss = f"{count(surface.lost_bytes, 'byte')} lost" if surface.lost_bytes else None
    tone = Tone.WARY if loss else Tone.GOOD if surface.disposition == "applied" else Tone.QUIET
    return dotted(surface.path, _state_word(surface), surface.kind, size, loss), tone


def _skill_lines(skills: list[Skill], folding: Folding) -> Iterator[tuple[str, Tone]]:
    if folding.unfolded:
        yield from ((dotted(skill.path, skill.disposition, f"skill {skill.name}"), Tone.PLAIN) for skill in skills)
    elif skills:
        listed = [skill.name for skill in skills if skill.disposition == "available"]
        others = Counter(skill.disposition for skill in skills if skill.disposition != "available")
        names = f"{count(len(listed), 'skill')}{': ' * bool(listed)}{series(listed, 2)}"
        yield dotted(names, *(f"{n:,} {word}" for word, n in others.items())), Tone.GOOD if listed else Tone.QUIET


def _user_summary(target: Inspection) -> str | None:
    sources = sum(surface.disposition == "applied" for surface in _files(target, SCOPES["user"]))
    skills = sum(s.disposition == "available" and s.scope not in PROJECT_SCOPES for s in target.skills)
    return f"{target.target} {count(sources, 'source')}, {count(skills, 'skill')}" if sources or skills else None


def _differences(report: Report, scopes: tuple[Scope, ...], folding: Folding) -> list[Block]:
    groups: dict[tuple[tuple[str, ...], str], list[str]] = {}
    for difference in (each for each in report.differences if each.scope in scopes):
        groups.setdefault((difference.present_in, difference.kind), []).append(difference.item)
    return [
        Entry(
            f"only {', '.join(agents)}",
            Tone.INFO,
            f"{'skill' + 's' * (len(items) > 1) + ' ' if kind == 'skill' else ''}{series(items, folding.most(3))}",
        )
        for (agents, kind), items in groups.items()
    ]


def _findings(report: Report, folding: Folding) -> list[Block]:
    warnings = [finding for finding in report.findings if finding.severity is Severity.WARNING]
    # A flood of one code must not hide the others.
    seen: Counter[str] = Counter()
    shown = []
    for finding in warnings:
        seen[finding.code] += 1
        if seen[finding.code] <= folding.most(10 if len(warnings) > _MOST_WARNINGS else _MOST_WARNINGS):
            shown.append(finding)
    blocks: list[Block] = [finding_entry(finding, folding) for finding in shown]
    for code, hidden in (seen - Counter(finding.code for finding in shown)).items():
        blocks.append(Line(folding.rest(hidden, code), Tone.QUIET))
    infos = [finding for finding in report.findings if finding.severity is Severity.INFO]
    for code, number in Counter(finding.code for finding in infos).items():
        same = [finding for finding in infos if finding.code is code]
        if number <= folding.most(2):
            blocks += (finding_entry(finding, folding) for finding in same)
        else:
            places = series(dict.fromkeys(finding.path for finding in same), 1)
            blocks.append(Entry("info", Tone.INFO, f"{dotted(f'{code} ({number:,})', places)} (--all lists them)"))
    return blocks


def _acceptance(report: Report, folding: Folding) -> Iterator[Block]:
    entries = allow_entries(report.findings) if report.strict else []
    most = folding.most(20)
    if entries:
        yield Verbatim("allow:\n" + "".join(f"  - {entry}\n" for entry in entries[:most]))
    if len(entries) > most:
        yield Line(folding.rest(len(entries) - most), Tone.QUIET)


def _notes(report: Report, folding: Folding) -> Iterator[Block]:
    yield from map(Line, report.notes)
    for target in report.targets:
        yield from (Line(f"{target.target}: {note}") for note in target.notes)
        if target.runtimes:
            labels = series(dict.fromkeys(runtime.label for runtime in target.runtimes), folding.most(3))
            yield Line(f"{target.target}: not checked, and may add context: {labels}.", Tone.QUIET)


def closing(report: Report) -> Closing:
    summary = report.summary
    results = f"{summary.passed:,} passed, {summary.failed:,} failed, {summary.unknown:,} unknown"
    findings = [count(summary.warnings, "warning")]
    findings += (f"{n:,} {word}" for n, word in ((summary.infos, "info"), (summary.allowed, "allowed")) if n)
    text = dotted(
        results if report.contract_path or report.traces else "No contract",
        ", ".join(findings),
        count(len(report.start_folders), "start folder"),
        "strict" if report.strict else None,
    )
    return Closing(
        text, Tone.BAD if report.exit_code else Tone.WARY if summary.warnings or summary.unknown else Tone.GOOD
    )
