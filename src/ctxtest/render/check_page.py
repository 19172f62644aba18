"""The default report."""

from collections import Counter
from collections.abc import Iterator

from ctxtest.findings import Severity
from ctxtest.graph import PROJECT_SCOPES, SCOPES, Basis, Kind, Scope
from ctxtest.render.entries import finding_entry
from ctxtest.render.page import (
    Block,
    Closing,
    Entry,
    Folding,
    Line,
    Page,
    Table,
    Title,
    Tone,
    Verbatim,
    dotted,
    sections,
    tone_for,
)
from ctxtest.results.check import Inspection, Report, Skill, Surface
from ctxtest.results.states import Disposition, state_word
from ctxtest.wording import count, series

_MAX_WARNINGS = 50
_ACCEPTANCE_HEADING = "To accept these warnings, add to the contract"


def check_page(report: Report, scope: str, folding: Folding) -> Page:
    """Return the report of `check`, with the sources of `scope` in detail."""
    where = report.project_root
    if report.cwd != ".":
        where = f"{report.project_root.rstrip('/')}/{report.cwd}"
    title = Title("context-test", dotted(where, "isolated" if report.isolated else None))
    body = sections(
        (_contract_heading(report), _results(report, folding)),
        ("Sources", _sources(report, scope, folding)),
        ("Plugins, each as if installed alone", _plugins(report, folding)),
        ("Differences", _differences(report, SCOPES[scope], folding)),
        ("Findings", [*_warnings(report, folding), *_infos(report, folding)]),
        (_ACCEPTANCE_HEADING, _acceptance(report, folding)),
        ("Notes", _notes(report, folding)),
    )
    return [title, _overview(report), *body, closing(report)]


def quiet_page(report: Report, folding: Folding) -> Page:
    """Return only the waivers and what needs action, which for a healthy repository is an empty page."""
    from ctxtest.render.verdict_entries import results_to_act_on

    body = sections(
        (_contract_heading(report), results_to_act_on(report, folding)),
        ("Findings", _warnings(report, folding)),
        (_ACCEPTANCE_HEADING, _acceptance(report, folding)),
        ("Notes", map(Line, report.notes_to_act_on)),
    )
    return [*body, closing(report)] if body else []


def _contract_heading(report: Report) -> str:
    if report.contract_paths:
        return dotted("Contracts", *report.contract_paths)
    return dotted("Contract", report.contract_path, report.task)


def _results(report: Report, folding: Folding) -> Iterator[Block]:
    if any((report.contract_path, report.traces, report.contract_warnings, report.waivers, report.left_out)):
        from ctxtest.render.verdict_entries import all_results

        yield from all_results(report, folding)


def _overview(report: Report) -> Table:
    """Return the table of figures, with a column for each agent."""

    def figures(target: Inspection) -> tuple[str, ...]:
        warnings = (f for f in report.findings if f.severity is Severity.WARNING and target.target in f.targets)
        return (
            str(sum(s.disposition is Disposition.APPLIED for s in _files(target, PROJECT_SCOPES))),
            str(sum(s.disposition is Disposition.AVAILABLE and s.scope in PROJECT_SCOPES for s in target.skills)),
            str(len(list(warnings))),
            f"{target.project_bytes:,}",
        )

    names = ("Project sources sent", "Project skills listed", "Warnings", "Size in bytes")
    header = ("", *map(_column_title, report.targets))
    return Table(header, tuple(zip(names, *map(figures, report.targets), strict=True)))


def _column_title(target: Inspection) -> str:
    return target.target if target.basis is Basis.RECORDED else f"{target.target} ({target.basis})"


def _sources(report: Report, scope: str, folding: Folding) -> Iterator[Block]:
    """Yield what each agent gets in the inspected folder."""
    scopes, width = SCOPES[scope], max(len(target.target) for target in report.targets)
    for target in report.targets:
        label = target.target.ljust(width)
        lines = list(_source_lines(target, scopes, folding)) or [("no sources", Tone.QUIET)]
        yield from (Entry(label, tone, line) for line, tone in lines)
    outside = [summary for target in report.targets if (summary := _user_summary(target))]
    if scope == "project" and outside:
        yield Line(f"User and managed: {'; '.join(outside)} (--scope all lists them)", Tone.QUIET)


def _plugins(report: Report, folding: Folding) -> Iterator[Block]:
    """Yield what each agent gets from the project's plugins: a line for each, or one for all where there are many."""
    width = max(len(target.target) for target in report.targets)
    for target in report.targets:
        plugins = [plugin for plugin in report.plugins or () if plugin.target == target.target]
        rows = [(dotted(each.name, each.path), each.sources, each.skills) for each in plugins]
        if len(rows) > folding.most(2):
            total = f"{count(len(plugins), 'plugin')} (--all lists them)"
            rows = [(total, sum(each.sources for each in plugins), sum(each.skills for each in plugins))]
        for what, sources, skills in rows:
            tone = Tone.GOOD if sources or skills else Tone.QUIET
            yield Entry(
                target.target.ljust(width), tone, dotted(what, count(sources, "source"), count(skills, "skill"))
            )


def _source_lines(target: Inspection, scopes: tuple[Scope, ...], folding: Folding) -> Iterator[tuple[str, Tone]]:
    """Yield the lines of one agent under Sources, each with its tone."""
    if target.refusal:
        yield "will not start", Tone.BAD
        return
    surfaces = _files(target, scopes)
    # What loads only further down is summed up, however little of it there is.
    shown = [
        s for s in surfaces if folding.unfolded or s.scope is not Scope.NESTED or s.disposition is Disposition.APPLIED
    ]
    shown = shown[: folding.most(5)]
    yield from map(_source_line, shown)
    if hidden := Counter(map(_state_word, surfaces)) - Counter(map(_state_word, shown)):
        yield f"... and {series([f'{n:,} {word}' for word, n in hidden.items()], 5)} (--all lists them)", Tone.QUIET
    yield from _skill_lines([skill for skill in target.skills if skill.scope in scopes], folding)


def _files(target: Inspection, scopes: tuple[Scope, ...]) -> list[Surface]:
    """Return the surfaces of these scopes, with one for a file that is sent twice or in pieces."""
    files: dict[tuple[str, str, str | None], Surface] = {}
    for surface in (surface for surface in target.surfaces if surface.scope in scopes):
        key = (surface.path, surface.disposition, surface.name)
        first = files.get(key)
        if first is None:
            files[key] = surface
        elif surface.bytes:
            files[key] = first._replace(bytes=(first.bytes or 0) + surface.bytes)
    return list(files.values())


def _state_word(item: Surface | Skill) -> str:
    kind = item.kind if isinstance(item, Surface) else Kind.SKILL
    return state_word(item.disposition, kind, item.cause)


def _source_line(surface: Surface) -> tuple[str, Tone]:
    size = None if surface.bytes is None else count(surface.bytes, "byte")
    loss = f"{count(surface.lost_bytes, 'byte')} lost" if surface.lost_bytes else None
    tone = Tone.GOOD if surface.disposition is Disposition.APPLIED else Tone.QUIET
    if loss:
        tone = Tone.WARY
    return dotted(surface.path, _state_word(surface), surface.kind, size, loss), tone


def _skill_lines(skills: list[Skill], folding: Folding) -> Iterator[tuple[str, Tone]]:
    if folding.unfolded:
        yield from ((dotted(skill.path, _state_word(skill), f"skill {skill.name}"), Tone.PLAIN) for skill in skills)
    elif skills:
        listed = [skill.name for skill in skills if skill.disposition is Disposition.AVAILABLE]
        others = Counter(_state_word(skill) for skill in skills if skill.disposition is not Disposition.AVAILABLE)
        names = count(len(listed), "skill")
        if listed:
            names += f": {series(listed, 2)}"
        yield dotted(names, *(f"{n:,} {word}" for word, n in others.items())), Tone.GOOD if listed else Tone.QUIET


def _user_summary(target: Inspection) -> str | None:
    """Return how much an agent gets from outside the project, or None if it gets nothing."""
    sources = sum(surface.disposition is Disposition.APPLIED for surface in _files(target, SCOPES["user"]))
    skills = sum(s.disposition is Disposition.AVAILABLE and s.scope not in PROJECT_SCOPES for s in target.skills)
    return f"{target.target} {count(sources, 'source')}, {count(skills, 'skill')}" if sources or skills else None


def _differences(report: Report, scopes: tuple[Scope, ...], folding: Folding) -> Iterator[Block]:
    """Yield a line for each set of agents that has sources, or skills, which the others lack."""
    groups: dict[tuple[tuple[str, ...], str], list[str]] = {}
    for difference in report.differences:
        if difference.scope in scopes:
            groups.setdefault((difference.present_in, difference.kind), []).append(difference.item)
    for (agents, kind), items in groups.items():
        names = series(items, folding.most(3))
        if kind == "skill":
            names = f"skills {names}" if len(items) > 1 else f"skill {names}"
        yield Entry(f"only {', '.join(agents)}", Tone.INFO, names)


def _warnings(report: Report, folding: Folding) -> Iterator[Block]:
    """Yield the warnings. Where there are very many, a flood of one code must not hide the others."""
    warnings = [finding for finding in report.findings if finding.severity is Severity.WARNING]
    most_of_a_code = folding.most(10 if len(warnings) > _MAX_WARNINGS else _MAX_WARNINGS)
    seen: Counter[str] = Counter()
    for finding in warnings:
        seen[finding.code] += 1
        if seen[finding.code] <= most_of_a_code:
            yield finding_entry(finding, folding)
    for code, number in seen.items():
        if number > most_of_a_code:
            yield Line(folding.rest(number - most_of_a_code, code), Tone.QUIET)


def _infos(report: Report, folding: Folding) -> Iterator[Block]:
    """Yield the info findings, with one line for a code that has many."""
    infos = [finding for finding in report.findings if finding.severity is Severity.INFO]
    for code, number in Counter(finding.code for finding in infos).items():
        same = [finding for finding in infos if finding.code is code]
        if number <= folding.most(2):
            yield from (finding_entry(finding, folding) for finding in same)
        else:
            places = series(dict.fromkeys(finding.path for finding in same), 1)
            yield Entry("info", Tone.INFO, f"{dotted(f'{code} ({number:,})', places)} (--all lists them)")


def _acceptance(report: Report, folding: Folding) -> Iterator[Block]:
    """Yield the `allow` entries that would accept a strict run's warnings."""
    if not report.strict:
        return
    from ctxtest.render.allowances import allow_entries

    entries = allow_entries(report.findings)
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
    """Return the line that sums a check up."""
    summary = report.summary
    results = f"{summary.passed:,} passed, {summary.failed:,} failed, {summary.unknown:,} unknown"
    if summary.waived:
        results += f", {summary.waived:,} waived"
    if summary.left_out:
        results += f", {summary.left_out:,} left out"
    fixable = f" (`fix` can try {summary.fixable:,})" if summary.fixable else ""
    findings = [count(summary.warnings, "warning") + fixable]
    findings += (f"{n:,} {word}" for n, word in ((summary.infos, "info"), (summary.allowed, "allowed")) if n)
    text = dotted(
        results if report.contract_path or report.traces or summary.waived or summary.left_out else "No contract",
        ", ".join(findings),
        count(len(report.start_folders), "start folder"),
        "strict" if report.strict else None,
    )
    needs_attention = summary.warnings > 0 or summary.unknown > 0
    return Closing(text, tone_for(has_failed=report.exit_code != 0, needs_attention=needs_attention))
