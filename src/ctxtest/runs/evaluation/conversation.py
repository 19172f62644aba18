"""Gives the agent each prompt in turn, and joins what it prints into one transcript."""

import contextlib
import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.runs.agents.experiments import is_instruction_file
from ctxtest.runs.agents.transcript_formats import open_transcript
from ctxtest.runs.evaluation.launcher import Launcher, RunError, filled, mentions
from ctxtest.runs.events import MAIN, EventKind, Transcript
from ctxtest.runs.records import STDERR, STDOUT, TRANSCRIPT
from ctxtest.runs.spec.model import AgentCommand

TURN = "turn"
"""The log that holds what the agent has printed so far in its latest turn."""
_CHUNK = 1 << 20
_MAX_ASK_SECONDS = 60


class Turn(NamedTuple):
    """One prompt, and when it was given."""

    prompt: str
    time: float
    lines_before: int
    """How many lines the transcript had when the turn began."""


class Survey(NamedTuple):
    """A transcript that has been read through, so that its totals are known, and what that pass found."""

    transcript: Transcript
    shows_prompts: bool
    has_subagents: bool
    written_instructions: list[str]
    """The instruction files that the agent wrote."""


class Conversation:
    """The turns of one run.

    Its files are in `logs`. `values` are those of the placeholders that hold for every turn.
    """

    def __init__(self, agent: AgentCommand, launcher: Launcher, logs: str, values: Mapping[str, str]) -> None:
        self._agent, self._launcher, self._logs = agent, launcher.with_env(dict(agent.env)), logs
        self._values = dict(values)
        self.words = (*agent.command, *agent.resume)
        self.turns: list[Turn] = []
        self.seconds = 0.0
        self.has_timed_out = False

    @property
    def transcript_path(self) -> str:
        """The transcript that the agent wrote as a file, or else its stdout."""
        return self._log(TRANSCRIPT if os.path.exists(self._log(TRANSCRIPT)) else STDOUT)

    def hold(self, prompts: Sequence[str], timeout: float, delays: Sequence[float] = ()) -> None:
        """Give the agent each prompt, each later one after its delay, until the timeout. Raises RunError."""
        for prompt, delay in zip_longest(prompts, delays):
            if self.turns and delay:
                self._launcher.stop.wait(min(delay, timeout))
            command = self._agent.resume if self.turns else self._agent.command
            if self.turns and mentions(command, "session") and "session" not in self._values:
                raise RunError("The agent's output names no session, so the conversation cannot go on.")
            self.turns.append(Turn(prompt, time.time(), _lines_in(self.transcript_path) if self.turns else 0))
            code = self._take_turn(command, prompt, timeout - self.seconds)
            self.has_timed_out = code is None
            self._collect(failure_code=code or None, goes_on=len(self.turns) < len(prompts))
            if self.has_timed_out:
                return

    def ask(self, command: Sequence[str]) -> bytes:
        """Return what a short command prints when it runs as the agent does, or nothing if it cannot start."""
        with open(self._log("answer"), "w+b") as output, contextlib.suppress(RunError):
            deadline = time.monotonic() + _MAX_ASK_SECONDS
            self._launcher.run(filled(command, self._values), deadline, output, subprocess.DEVNULL)
            output.seek(0)
            return output.read()
        return b""

    def _take_turn(self, command: Sequence[str], prompt: str, timeout: float) -> int | None:
        prompt_file = self._log(f"prompt-{len(self.turns)}.txt")
        with open(prompt_file, "wb") as file:
            file.write(prompt.encode(errors="replace"))
        words = filled(command, {**self._values, "prompt": prompt, "prompt_file": prompt_file})
        # Files, unlike pipes, never fill up, and need no reader.
        with (
            open(prompt_file, "rb") as given,
            open(self._log(TURN), "wb") as out,
            open(self._log(STDERR), "ab") as err,
        ):
            stdin = subprocess.DEVNULL if mentions(command, "prompt", "prompt_file") else given
            began = time.monotonic()
            code = self._launcher.run(words, began + timeout, out, err, stdin)
        self.seconds += time.monotonic() - began
        return code

    def _collect(self, failure_code: int | None, goes_on: bool) -> None:
        """Add the turn's output to the transcript. Raises RunError if the model did not answer."""
        written = os.path.join(self._values["output_dir"], TRANSCRIPT)
        latest = written if os.path.isfile(written) else self._log(TURN)
        survey = read_through(latest) if failure_code or goes_on else None
        transcript = survey.transcript if survey else None
        has_replied = bool(transcript and transcript.has_reply)
        if transcript and transcript.session:
            self._values["session"] = transcript.session
        if latest == written:
            has_grown = _add_written(written, self._log(TRANSCRIPT))
            has_replied = has_replied and has_grown
        _add(self._log(TURN), self._log(STDOUT))
        if transcript and transcript.service_error:
            raise RunError(transcript.service_error)
        if failure_code and not has_replied:
            raise RunError(f"The agent exited with {failure_code}, and the model had not replied.")

    def _log(self, name: str) -> str:
        return os.path.join(self._logs, name)


def read_through(path: str) -> Survey | None:
    """Return what one pass over a transcript shows, or None for output that is no transcript."""
    shows_prompts = has_subagents = False
    written: set[str] = set()
    try:
        transcript = open_transcript(path)
        for event in transcript.events():
            if event.kind is EventKind.USER and event.agent == MAIN and not event.is_answer:
                shows_prompts = True
            if event.subagent is not None or event.agent != MAIN:
                has_subagents = True
            written.update(use.path for use in event.writes if is_instruction_file(use.path))
    except ContextTestError:
        return None
    return Survey(transcript, shows_prompts, has_subagents, sorted(written))


def _add(piece: str, whole: str) -> None:
    if os.path.exists(whole):
        _append(piece, whole)
    else:
        os.replace(piece, whole)


def _add_written(written: str, whole: str) -> bool:
    """A wrapper may write each turn afresh, or all turns so far. Says whether anything was new."""
    size = os.path.getsize(whole) if os.path.exists(whole) else 0
    if size and not _begins_with(written, whole):
        _append(written, whole)
    else:
        shutil.copyfile(written, whole)
    return os.path.getsize(whole) > size


def _append(piece: str, whole: str) -> None:
    with open(piece, "rb") as source, open(whole, "a+b") as destination:
        destination.seek(max(destination.seek(0, os.SEEK_END) - 1, 0))
        destination.write(b"" if destination.read(1) in (b"", b"\n") else b"\n")
        shutil.copyfileobj(source, destination)


def _begins_with(path: str, beginning: str) -> bool:
    with open(path, "rb") as file:
        return all(file.read(len(chunk)) == chunk for chunk in _chunks(beginning))


def _lines_in(path: str) -> int:
    lines, last = 0, b"\n"
    for chunk in _chunks(path):
        lines, last = lines + chunk.count(b"\n"), chunk[-1:]
    return lines if last == b"\n" else lines + 1


def _chunks(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while chunk := file.read(_CHUNK):
            yield chunk
