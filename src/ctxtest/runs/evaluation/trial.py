"""One run in its workspace: set-up, agent, patch, validation and checks."""

import os
import shutil
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.files.machine import Machine
from ctxtest.host import with_slashes
from ctxtest.runs.checking.model import Check, Verdict
from ctxtest.runs.checking.running import run_checks
from ctxtest.runs.evaluation.artifacts import copy_logs, last_line, write_events
from ctxtest.runs.evaluation.conversation import Conversation, read_through
from ctxtest.runs.evaluation.launcher import Launcher, RunError
from ctxtest.runs.evaluation.observed import Forecast, Observed, forecasts
from ctxtest.runs.events import Blind, CallStatus
from ctxtest.runs.records import (
    EVENTS,
    PATCH,
    PROMPT,
    SETUP_LOG,
    STDERR,
    VALIDATION_LOG,
    CheckRecord,
    Row,
    RowStatus,
    Slot,
)
from ctxtest.runs.secrets import Masker, copy_patch
from ctxtest.runs.spec.model import AgentCommand, Case
from ctxtest.runs.workspaces import Workspace
from ctxtest.wording import shorten

_NO_TRANSCRIPT = "The agent's output is in no transcript format that is known."
_MASKED_EVENTS = "masked-events.jsonl"


class Task(NamedTuple):
    case: Case
    agent: AgentCommand
    prompts: Sequence[str]
    checks: Sequence[Check]
    check_ids: Mapping[str, str]
    """What each check's id is stored as."""
    machine: Machine


def error_row(slot: Slot, folder: str, error: str | None = None) -> Row:
    blank = (None, (), None, None, None, None, None, None)
    return Row(slot.case, slot.variant, slot.agent, slot.trial, RowStatus.ERROR, *blank, folder, error)


class Trial:
    """Logs grow beside the workspace, since a program can ask which file its output goes to."""

    def __init__(self, task: Task, workspace: Workspace, launcher: Launcher, masker: Masker, row: Row) -> None:
        self._task, self._workspace, self._launcher, self._masker, self._row = task, workspace, launcher, masker, row
        self._cwd, self._logs = with_slashes(workspace.cwd), os.path.join(workspace.output_dir, ".logs")
        values = {"workspace": workspace.path, "output_dir": workspace.output_dir, "agent": task.case.agent or ""}
        self._conversation = Conversation(task.agent, launcher, self._logs, values)

    def run(self, folder: str) -> Row:
        """Leaves the run's files in `folder`."""
        try:
            self._take_steps()
            fault = None
        except (RunError, ContextTestError, OSError) as error:
            fault = self._masker.message(str(error))
        os.makedirs(folder, exist_ok=True)
        copy_logs(self._logs, folder, self._masker)
        if os.path.isfile(self._log(PATCH)):
            is_masked = copy_patch(self._log(PATCH), os.path.join(folder, PATCH), self._masker)
            self._row = self._row._replace(is_patch_masked=is_masked)
        if os.path.isfile(self._log(_MASKED_EVENTS)):
            shutil.move(self._log(_MASKED_EVENTS), os.path.join(folder, EVENTS))
        if fault is None:
            return self._row
        complaint = shorten(last_line(os.path.join(folder, STDERR)), 300)
        return self._row._replace(error=f"{fault} It said: {complaint}" if complaint else fault)

    def _take_steps(self) -> None:
        os.mkdir(self._logs)
        with open(self._log(PROMPT), "wb") as file:
            file.write("\n\n".join(self._task.prompts).encode(errors="replace"))
        settings = self._task.case.settings
        if failure := self._run_lines(self._launcher, settings.setup, SETUP_LOG):
            raise RunError(f"In setup, {failure}.")
        self._workspace.mark()
        predicted = forecasts(self._cwd, self._task.machine, self._task.agent, self._task.checks)
        try:
            self._conversation.hold(self._task.prompts, settings.timeout)
        except RunError:
            self._observe(predicted)  # What an earlier turn cost is spent.
            raise
        transcript = self._observe(predicted)
        if transcript and transcript.service_error:
            raise RunError(transcript.service_error)
        diff = self._workspace.write_patch(self._log(PATCH))
        checks, validation = self._check(transcript), self._validate()
        status = RowStatus.TIMEOUT if self._conversation.has_timed_out else _status(validation, checks)
        self._row = self._row._replace(status=status, validation=validation, checks=checks, diff=diff)

    def _observe(self, predicted: dict[str, Forecast]) -> Observed | None:
        conversation = self._conversation
        self._row = self._row._replace(seconds=round(conversation.seconds, 3))
        if (own := read_through(conversation.transcript_path)) is None:
            return None
        if own.format == "opencode" and any(each.what is Blind.SUBAGENT_STEPS for each in own.blindness):
            conversation.add_opencode_subagent_usage()
            own = read_through(conversation.transcript_path) or own
        transcript = Observed(own, conversation, self._cwd, predicted.get(own.format))
        calls = write_events(transcript, self._log(EVENTS), self._log(_MASKED_EVENTS), self._masker)
        self._row = self._row._replace(
            tokens=transcript.usage.tokens,
            cost_usd=transcript.usage.cost_usd,
            tool_calls=calls.total(),
            denied=calls[CallStatus.DENIED],
            models=tuple(map(self._masker.text, transcript.models)),
        )
        return transcript

    def _check(self, transcript: Observed | None) -> tuple[CheckRecord, ...]:
        checks, ids = self._task.checks, self._task.check_ids
        if transcript is None or not checks:
            return tuple(CheckRecord(ids[check.id], Verdict.UNKNOWN.value, _NO_TRANSCRIPT) for check in checks)
        return tuple(
            CheckRecord(ids[result.id], result.status.value, self._masker.message(result.explanation))
            for result in run_checks(transcript, checks)
        )

    def _validate(self) -> str | None:
        if not (lines := self._task.case.settings.validate):
            return None
        if self._conversation.has_timed_out:
            return "failed"
        files = {"CONTEXT_TEST_TRANSCRIPT": self._conversation.transcript_path, "CONTEXT_TEST_PATCH": self._log(PATCH)}
        files |= {"CONTEXT_TEST_EVENTS": self._log(EVENTS)} if os.path.isfile(self._log(EVENTS)) else {}
        return "failed" if self._run_lines(self._launcher.with_env(files), lines, VALIDATION_LOG) else "passed"

    def _run_lines(self, launcher: Launcher, lines: Sequence[str], name: str) -> str | None:
        if not lines:
            return None
        with open(self._log(name), "ab") as log:
            return launcher.run_lines(lines, self._task.case.settings.timeout, log)

    def _log(self, name: str) -> str:
        return os.path.join(self._logs, name)


def _status(validation: str | None, checks: Sequence[CheckRecord]) -> RowStatus:
    verdicts = {check.status for check in checks}
    if validation == "failed" or Verdict.FAIL in verdicts:
        return RowStatus.FAILED
    return RowStatus.UNKNOWN if Verdict.UNKNOWN in verdicts else RowStatus.PASSED
