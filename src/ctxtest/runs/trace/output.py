"""The report of `trace` as a page for people, and as JUnit XML."""

from collections.abc import Iterator

from ctxtest.render.junit import Case, junit_text
from ctxtest.render.page import Block, Closing, Entry, Folding, Heading, Line, Page, Table, Title, Tone, dotted
from ctxtest.results.states import Status
from ctxtest.runs.checking.model import Verdict
from ctxtest.runs.spec.sections import collapsed
from ctxtest.runs.trace.report import CaseRate, Checked, Counts, Result, TraceReport, TriggerRate, share
from ctxtest.wording import count, located, series, shorten

_TONES = {Verdict.PASS: Tone.GOOD, Verdict.FAIL: Tone.BAD, Verdict.UNKNOWN: Tone.WARY, Verdict.SKIP: Tone.QUIET}
_TROUBLE = (Verdict.FAIL, Verdict.UNKNOWN)
_MAX_LISTED = 10


def trace_page(report: TraceReport, folding: Folding) -> Page:
    """Return the report as a page for people."""
    return [
        Title("context-test trace", report.spec),
        *_transcripts(report, folding),
        *([_check_table(report)] if len(report.transcripts) > 1 else []),
        *_section("Cases", [_case(case) for case in report.cases]),
        *_section("Triggers", [block for trigger in report.triggers for block in _trigger(trigger, folding)]),
        *_section("Unmatched", list(_unmatched(report, folding))),
        _closing(report),
    ]


def _section(heading: str, blocks: list[Block]) -> list[Block]:
    """Return the blocks under a heading, or nothing if there are none."""
    return [Heading(heading), *blocks] if blocks else []


def _transcripts(report: TraceReport, folding: Folding) -> Iterator[Block]:
    """Yield each transcript's results. Of several, only FAIL and UNKNOWN are shown, unless the page is unfolded."""
    shown = list(report.transcripts)
    if len(shown) > 1 and not folding.unfolded:
        shown = _only_trouble(shown)
    limit = folding.most(_MAX_LISTED)
    for transcript in shown[:limit]:
        yield Heading(dotted(transcript.path, transcript.format))
        for result in transcript.results:
            yield Entry(result.status, _TONES[result.status], dotted(result.case, result.id), result_lines(result))
    if len(shown) > limit:
        yield Line(folding.rest(len(shown) - limit, "transcripts with FAIL or UNKNOWN"), Tone.QUIET)


def _only_trouble(transcripts: list[Checked]) -> list[Checked]:
    """Return the transcripts that have a FAIL or an UNKNOWN, with those results alone, and failures first."""
    troubled = []
    for transcript in transcripts:
        results = tuple(result for result in transcript.results if result.status in _TROUBLE)
        if results:
            troubled.append(transcript._replace(results=results))
    return sorted(troubled, key=_has_failure, reverse=True)


def _has_failure(transcript: Checked) -> bool:
    return any(result.status is Verdict.FAIL for result in transcript.results)


def result_lines(result: Result) -> tuple[str, ...]:
    """Return a result's explanation, and a line for each event that it cites."""
    evidence = [f"{located(each.file, each.line)} {each.summary}" for each in result.evidence]
    nearest = [f"Nearest: {located(each.file, each.line)} {each.summary}" for each in result.nearest]
    return (result.explanation, *evidence, *nearest)


def _k_of_n(counts: Counts, of: str = "pass") -> str:
    """Return "3 of 4", counting only passes and failures."""
    return f"{counts[of]:,} of {counts['pass'] + counts['fail']:,}"


def _with_rate(counts: Counts, of: str = "pass") -> str:
    """Return "3 of 4 (75%, 1 unknown)"."""
    rate = share(counts, of)
    notes = []
    if rate is not None:
        notes.append(f"{round(rate * 100, 1):g}%")
    if counts["unknown"]:
        notes.append(f"{counts['unknown']:,} unknown")
    if counts["skip"]:
        notes.append(f"{counts['skip']:,} skipped")
    if not notes:
        return _k_of_n(counts, of)
    return f"{_k_of_n(counts, of)} ({', '.join(notes)})"


def _check_table(report: TraceReport) -> Table:
    rows = (
        (dotted(each.case, each.id), _k_of_n(each.counts), f"{each.counts['unknown']:,}", f"{each.counts['skip']:,}")
        for each in report.checks
    )
    return Table(("Check", "Passed", "Unknown", "Skipped"), tuple(rows))


def _case(case: CaseRate) -> Block:
    headline = dotted(case.id, f"passed {_with_rate(case.counts)}", f"min_pass {case.min_pass:g}")
    return Entry(case.status, _TONES[case.status], headline)


def _trigger(trigger: TriggerRate, folding: Folding) -> Iterator[Block]:
    recall = f"recall {_with_rate(trigger.should)}" if any(trigger.should.values()) else None
    false = f"false triggers {_with_rate(trigger.should_not, 'fail')}" if any(trigger.should_not.values()) else None
    yield Entry("SKILL", Tone.INFO, dotted(trigger.skill, recall, false))
    for label, prompts in (("MISSED", trigger.missed), ("FIRED", trigger.falsely_triggered)):
        entries = [Entry(label, Tone.BAD, shorten(collapsed(each), folding.most(200)), depth=1) for each in prompts]
        yield from folding.fold(entries, _MAX_LISTED)


def _unmatched(report: TraceReport, folding: Folding) -> Iterator[Block]:
    entries = [Entry("NO CASE", Tone.WARY, each.path, (each.reason,)) for each in report.unmatched_transcripts]
    yield from folding.fold(entries, _MAX_LISTED)
    if report.unmatched_cases:
        yield Entry("NO TRANSCRIPT", Tone.WARY, series(report.unmatched_cases, folding.most(_MAX_LISTED)))


def _closing(report: TraceReport) -> Closing:
    summary = report.summary
    words = {"pass": "passed", "fail": "failed", "unknown": "unknown", "skip": "skipped"}
    figures = ", ".join(f"{summary[key]:,} {word}" for key, word in words.items())
    note = "every case meets its min_pass" if summary["fail"] and not report.exit_code else None
    if report.exit_code:
        tone = Tone.BAD
    elif summary["unknown"] or not summary["pass"]:
        tone = Tone.WARY
    else:
        tone = Tone.GOOD
    passed_over = f"{count(report.passed_over, 'other file')} passed over" if report.passed_over else None
    return Closing(dotted(count(len(report.transcripts), "transcript"), figures, note, passed_over), tone)


_SKIPPED = Status.UNKNOWN


def trace_junit(report: TraceReport) -> str:
    """Return JUnit XML with a suite for each transcript. Only what can change the exit code is a failure."""
    return junit_text(_cases(report))


def _cases(report: TraceReport) -> Iterator[Case]:
    tolerant = {case.id for case in report.cases if case.status is not Verdict.FAIL}
    statuses = {Verdict.PASS: Status.PASS, Verdict.FAIL: Status.FAIL}
    if report.strict:
        statuses[Verdict.UNKNOWN] = Status.FAIL
    for transcript in report.transcripts:
        for result in transcript.results:
            status, lines = statuses.get(result.status, _SKIPPED), result_lines(result)
            if result.status is Verdict.FAIL and result.case in tolerant:
                status, lines = _SKIPPED, ("It failed, but its case meets min_pass.", *lines)
            yield Case(transcript.path, result.case or "checks", result.id, status, lines)
    for each in report.unmatched_transcripts:
        yield Case("unmatched", "transcripts", each.path, _SKIPPED, (each.reason,))
    for case in report.unmatched_cases:
        yield Case("unmatched", "cases", case, _SKIPPED, ("No transcript starts with its prompt.",))
