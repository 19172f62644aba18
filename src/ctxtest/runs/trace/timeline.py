"""`--events`. It comes in pieces, since the timeline of a long transcript need not fit in memory."""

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
    transcripts: Sequence[Transcript]
    view: View
    with_text: bool
    folding: Folding

    def pieces(self, format_name: str) -> Iterator[str]:
        if format_name == "json":
            return self._json()
        if format_name == "markdown":
            from ctxtest.render.markdown import paint_markdown

            return self._painted(paint_markdown)
        return self._painted(paint_plain)

    def _painted(self, paint: Callable[[Page], str]) -> Iterator[str]:
        for index, transcript in enumerate(self.transcripts):
            yield "\n" * bool(index) + paint([Heading(dotted(self.view.show(transcript.path), transcript.format))])
            yield from (paint([self._entry(transcript, event)]) for event in transcript.events())
            notes = [Line(f"Not shown: {each.what}. {each.why}") for each in transcript.blindness]
            yield from ("\n" + paint([*dict.fromkeys(notes)]),) if notes else ()

    def _entry(self, transcript: Transcript, event: Event) -> Block:
        place = str(event.line) if event.file == transcript.path else located(os.path.basename(event.file), event.line)
        summary = summarize(event, self.view.root or transcript.cwd)
        classes = series([name for name in CLASSES if name in event.classes], len(CLASSES))
        quoted = (f"{key}: {shorten(text, self.folding.most(_MAX_QUOTED))}" for key, text in self._quotes(event))
        headline = f"{event.kind} {summary}" if event.name else summary
        return Entry(place, Tone.PLAIN, headline + f" (as {classes})" * bool(classes), tuple(quoted))

    def _quotes(self, event: Event) -> list[tuple[str, str]]:
        command = event.commands[0] if event.commands else ""
        texts = (("text", event.text), ("command", command), ("input", event.input), ("output", event.output))
        return [(key, text) for key, text in texts if text and self.with_text]

    def _json(self) -> Iterator[str]:
        yield f'{{"schemaVersion": {SCHEMA_VERSION}, "transcripts": ['
        for index, transcript in enumerate(self.transcripts):
            path, name = _one_line(self.view.show(transcript.path)), _one_line(transcript.format)
            yield "," * bool(index) + f'\n{{"path": {path}, "format": {name}, "events": ['
            for position, event in enumerate(transcript.events()):
                yield "," * bool(position) + "\n" + _one_line(self._record(event, self.view.root or transcript.cwd))
            hidden = [{"what": each.what, "why": each.why} for each in transcript.blindness]
            yield f'\n], "notShown": {_one_line(hidden)}}}'
        yield "\n]}\n"

    def _record(self, event: Event, root: str | None) -> dict[str, Any]:
        return {
            "file": self.view.show(event.file),
            **{key: getattr(event, key) for key in ("line", "kind", "agent", "status", "name", "skills")},
            "classes": sorted(event.classes),
            "reads": [shown_path(use.path, root) for use in event.reads],
            "writes": [shown_path(use.path, root) for use in event.writes],
            **{key: value for key in ("time", "subagent") if (value := getattr(event, key)) is not None},
            **dict(self._quotes(event)),
        }


def _one_line(data: object) -> str:
    return " ".join(line.lstrip(" ") for line in json_text(data).split("\n")).rstrip(" ")
