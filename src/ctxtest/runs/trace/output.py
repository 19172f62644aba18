"""The report of `trace` as a page for people, and as JUnit XML."""

from collections.abc import Iterator

from ctxtest.render.junit import Case, junit_text
from ctxtest.render.page import Block, Closing, Entry, Folding, Heading, Line, Page, Table, Title, Tone, dotted
from ctxtest.results.check import Status
from ctxtest.runs.checking.model import Verdict
from ctxtest.runs.spec.sections import collapsed
from ctxtest.runs.trace.report import CaseRate, Checked, Counts, Result, TraceReport, TriggerRate, share
from ctxtest.wording import count, located, series, shorten

_TONES = {Verdict.PASS: Tone.GOOD, Verdict.FAIL: Tone.BAD, Verdict.UNKNOWN: Tone.WARY, Verdict.SKIP: Tone.QUIET}
_TROUBLE = (Verdict.FAIL, Verdict.UNKNOWN)
_MAX_LISTED = 10


def trace_page(report: TraceReport, folding: Folding) -> Page:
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
    return [Heading(heading), *blocks] if blocks else []


def _transcripts(report: TraceReport, folding: Folding) -> Iterator[Block]:
    """Of several transcripts, only the results that need a look are spelled out, failures first."""
    shown = list(report.transcripts)
    if len(shown) > 1 and not folding.unfolded:
        cut = (each._replace(results=tuple(r for r in each.results if r.status in _TROUBLE)) for each in shown)
        shown = sorted((each for each in cut if each.results), key=lambda each: not _has_failure(each))
    most = folding.most(_MAX_LISTED)
    for transcript in shown[:most]:
        yield Heading(dotted(transcript.path, transcript.format))
        for result in transcript.results:
            yield Entry(result.status, _TONES[result.status], dotted(result.case, result.id), result_lines(result))
    if len(shown) > most:
        yield Line(folding.rest(len(shown) - most, "transcripts with FAIL or UNKNOWN"), Tone.QUIET)


def _has_failure(transcript: Checked) -> bool:
    return any(result.status is Verdict.FAIL for result in transcript.results)


def result_lines(result: Result) -> tuple[str, ...]:
    cited = [*(("", each) for each in result.evidence), *(("Nearest: ", each) for each in result.nearest)]
    return result.explanation, *(f"{lead}{located(each.file, each.line)} {each.summary}" for lead, each in cited)


def _k_of_n(counts: Counts, of: str = "pass") -> str:
    return f"{counts[of]:,} of {counts['pass'] + counts['fail']:,}"


def _with_rate(counts: Counts, of: str = "pass") -> str:
    rate = share(counts, of)
    notes = [] if rate is None else [f"{round(rate * 100, 1):g}%"]
    notes += [f"{counts['unknown']:,} unknown"] if counts["unknown"] else []
    notes += [f"{counts['skip']:,} skipped"] if counts["skip"] else []
    return _k_of_n(counts, of) + f" ({', '.join(notes)})" * bool(notes)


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
    tone = Tone.BAD if report.exit_code else Tone.WARY if summary["unknown"] or not summary["pass"] else Tone.GOOD
    return Closing(dotted(count(len(report.transcripts), "transcript"), figures, note), tone)


_SKIPPED = Status.UNKNOWN


def trace_junit(report: TraceReport) -> str:
    return junit_text(_cases(report))


def _cases(report: TraceReport) -> Iterator[Case]:
    tolerant = {case.id for case in report.cases if case.status is not Verdict.FAIL}
    statuses = {Verdict.PASS: Status.PASS, Verdict.FAIL: Status.FAIL}
    statuses |= {Verdict.UNKNOWN: Status.FAIL} if report.strict else {}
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
