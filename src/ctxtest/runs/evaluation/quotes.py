"""Quotes the events behind a check that did not pass, so that a report can show them."""

import os
from collections.abc import Sequence

from ctxtest.runs.checking.matchers import summarize
from ctxtest.runs.checking.model import CheckResult, Citation, Verdict
from ctxtest.runs.events import Transcript
from ctxtest.runs.records import Quote
from ctxtest.runs.secrets import Masker
from ctxtest.wording import shorten

MAX_QUOTES = 3
MAX_QUOTE_LENGTH = 400


def quoted_events(
    results: Sequence[CheckResult], transcript: Transcript | None, masker: Masker
) -> list[tuple[Quote, ...]]:
    """Return for each result the masked events that it cites, or none unless it is FAIL or UNKNOWN."""
    cited = [_citations(result) for result in results]
    texts = _texts({citation for each in cited for citation in each}, transcript)

    def quote(citation: Citation, result: CheckResult) -> Quote:
        text = shorten(masker.text(texts.get(citation, "")), MAX_QUOTE_LENGTH)
        summary = masker.message(citation.summary)
        return Quote(os.path.basename(citation.file), citation.line, summary, text, citation in result.nearest)

    return [tuple(quote(citation, result) for citation in each) for result, each in zip(results, cited, strict=True)]


def _citations(result: CheckResult) -> list[Citation]:
    if result.status not in (Verdict.FAIL, Verdict.UNKNOWN):
        return []
    return [*result.evidence[:MAX_QUOTES], *result.nearest[:MAX_QUOTES]]


def _texts(citations: set[Citation], transcript: Transcript | None) -> dict[Citation, str]:
    """Return the command, the words or the arguments of each cited event."""
    texts: dict[Citation, str] = {}
    if transcript is None or not citations:
        return texts
    places = {(citation.file, citation.line) for citation in citations}
    for event in transcript.events():
        if (event.file, event.line) in places:
            citation = Citation(event.file, event.line, summarize(event, transcript.cwd))
            text = event.commands[0] if event.commands else event.text or event.input
            # Like calls on one line have one citation, which may mean any of them.
            texts[citation] = f"{texts[citation]}\n{text}" if citation in texts else text
    return texts
