"""The timeline that `--events` prints. It comes in pieces, since that of a long transcript may not fit in memory."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ctxtest.render.escaping import json_text
from ctxtest.render.json_report import SCHEMA_VERSION
from ctxtest.render.page import Block, Entry, Folding, Heading, Line, Page, Tone, dotted
from ctxtest.render.plain import paint_plain
from ctxtest.runs.checking.matchers import summarize
from ctxtest.runs.checking.path_patterns import shown_path
from ctxtest.runs.events import CLASSES, Event, Transcript
from ctxtest.runs.trace.report import View
from ctxtest.wording import located, series, shorten

_MAX_QUOTED = 200


class Timeline(NamedTuple):
    """The events of some transcripts, and how much of each to show."""

    transcripts: Sequence[Transcript]
    view: View
    with_text: bool
    folding: Folding

    def pieces(self, format_name: str) -> Iterator[str]:
        """Return the timeline's text in a format, piece by piece."""
        if format_name == "json":
            return self._json()
        if format_name == "markdown":
            from ctxtest.render.markdown import paint_markdown

            return self._painted(paint_markdown)
        return self._painted(paint_plain)

    def _painted(self, paint: Callable[[Page], str]) -> Iterator[str]:
        """Yield each transcript's heading, its events, and what it cannot show."""
        for index, transcript in enumerate(self.transcripts):
            if index > 0:
                yield "\n"
            yield paint([Heading(dotted(self.view.show(transcript.path), transcript.format))])
            for event in transcript.events():
                yield paint([self._entry(transcript, event)])
            notes = [Line(f"Not shown: {each.what}. {each.why}") for each in transcript.blindness]
            if notes:
                yield "\n" + paint([*dict.fromkeys(notes)])

    def _entry(self, transcript: Transcript, event: Event) -> Block:
        place = str(event.line) if event.file == transcript.path else located(os.path.basename(event.file), event.line)
        summary = summarize(event, self.view.root or transcript.cwd)
        classes = series([name for name in CLASSES if name in event.classes], len(CLASSES))
        quoted = (f"{key}: {shorten(text, self.folding.most(_MAX_QUOTED))}" for key, text in self._quotes(event))
        headline = f"{event.kind} {summary}" if event.name else summary
        if classes:
            headline += f" (as {classes})"
        return Entry(place, Tone.PLAIN, headline, tuple(quoted))

    def _quotes(self, event: Event) -> list[tuple[str, str]]:
        """Return the name and content of each text that an event has, or nothing without `--text`."""
        if not self.with_text:
            return []
        command = event.commands[0] if event.commands else ""
        texts = (("text", event.text), ("command", command), ("input", event.input), ("output", event.output))
        return [(key, text) for key, text in texts if text]

    def _json(self) -> Iterator[str]:
        """Yield one JSON document, with an event a line."""
        yield f'{{"schemaVersion": {SCHEMA_VERSION}, "transcripts": ['
        for index, transcript in enumerate(self.transcripts):
            path, name = _one_line(self.view.show(transcript.path)), _one_line(transcript.format)
            yield _separator(index) + f'{{"path": {path}, "format": {name}, "events": ['
            for position, event in enumerate(transcript.events()):
                yield _separator(position) + _one_line(self._record(event, self.view.root or transcript.cwd))
            hidden = [{"what": each.what, "why": each.why} for each in transcript.blindness]
            yield f'\n], "notShown": {_one_line(hidden)}}}'
        yield "\n]}\n"

    def _record(self, event: Event, root: str | None) -> dict[str, Any]:
        """Return an event as JSON data."""
        record: dict[str, Any] = {
            "file": self.view.show(event.file),
            "line": event.line,
            "kind": event.kind,
            "agent": event.agent,
            "status": event.status,
            "name": event.name,
            "skills": event.skills,
            "classes": sorted(event.classes),
            "reads": [shown_path(use.path, root) for use in event.reads],
            "writes": [shown_path(use.path, root) for use in event.writes],
        }
        if event.time is not None:
            record["time"] = event.time
        if event.subagent is not None:
            record["subagent"] = event.subagent
        record.update(self._quotes(event))
        return record


def _separator(index: int) -> str:
    """Return what comes before the item at `index` of a JSON list."""
    return ",\n" if index > 0 else "\n"


def _one_line(data: object) -> str:
    """Return `data` as JSON on one line."""
    return " ".join(line.lstrip(" ") for line in json_text(data).split("\n")).rstrip(" ")
