"""One run in its workspace (set-up, agent, patch, validation and checks), and the masked files that it leaves."""

import contextlib
import json
import os
import shutil
import stat
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from ctxtest.errors import ContextTestError
from ctxtest.files.machine import Machine
from ctxtest.files.store import with_slashes
from ctxtest.runs.agents.experiments import AGENT_OF_FORMAT, EXPERIMENT_RULES
from ctxtest.runs.checking.descriptions import describe
from ctxtest.runs.checking.model import Check, CheckResult, Verdict
from ctxtest.runs.checking.patch import Patch, judge_patch
from ctxtest.runs.checking.running import run_checks
from ctxtest.runs.evaluation.conversation import Conversation, read_through
from ctxtest.runs.evaluation.events import Step
from ctxtest.runs.evaluation.launcher import Launcher, RunError
from ctxtest.runs.evaluation.observed import Forecast, Observed, forecasts
from ctxtest.runs.evaluation.quotes import quoted_events
from ctxtest.runs.events import Blind, CallStatus, EventKind, Transcript
from ctxtest.runs.records import (
    EVENTS,
    PATCH,
    PROMPT,
    SETUP_LOG,
    STDERR,
    STDOUT,
    TRANSCRIPT,
    VALIDATION_LOG,
    CheckRecord,
    Row,
    RowStatus,
    Slot,
)
from ctxtest.runs.secrets import Masker, copy_patch
from ctxtest.runs.spec.model import AgentCommand, Case
from ctxtest.runs.transcripts.native import closing_record, event_record, header_record
from ctxtest.runs.workspaces import Workspace
from ctxtest.runs.workspaces.folders import remove_folder
from ctxtest.runs.workspaces.solutions import Solution
from ctxtest.wording import shorten

_NO_TRANSCRIPT = "The agent's output is in no transcript format that is known."
_MASKED_EVENTS = "masked-events.jsonl"


class Task(NamedTuple):
    """What one run does, and what it is checked for."""

    case: Case
    agent: AgentCommand
    prompts: Sequence[str]
    checks: Sequence[Check]
    check_ids: Mapping[str, str]
    """What each check's id is stored as."""
    machine: Machine
    solution: Solution | None = None


def error_row(slot: Slot, folder: str, error: str | None = None) -> Row:
    """Return a row with the status `error` and no figures."""
    blank = (None, (), None, None, None, None, None, None)
    return Row(slot.case, slot.variant, slot.agent, slot.trial, RowStatus.ERROR, *blank, folder, error)


class Trial:
    """One run. Logs grow beside the workspace, since a program can ask which file its output goes to."""

    def __init__(
        self,
        task: Task,
        workspace: Workspace,
        launcher: Launcher,
        masker: Masker,
        row: Row,
        on_step: Callable[[Step], None],
    ) -> None:
        self._task = task
        self._workspace = workspace
        self._launcher = launcher
        self._masker = masker
        self._row = row
        """It starts as an error, and each step fills in what it has learned."""
        self._on_step = on_step
        self._cwd = with_slashes(workspace.cwd)
        self.logs = os.path.join(workspace.output_dir, ".logs")
        values = {"workspace": workspace.path, "output_dir": workspace.output_dir, "agent": task.case.agent or ""}
        if task.agent.is_told_its_run:
            values |= {"task_id": task.case.id, "variant": row.variant}
        if task.case.model:
            values["model"] = task.case.model
        self._conversation = Conversation(task.agent, launcher, self.logs, values)

    def run(self, folder: str) -> Row:
        """Return the run's row, and leave its files in `folder`."""
        try:
            self._take_steps()
            fault = None
        except (RunError, ContextTestError, OSError) as error:
            fault = self._masker.message(str(error))
        os.makedirs(folder, exist_ok=True)
        copy_logs(self.logs, folder, self._masker)
        if os.path.isfile(self._log(PATCH)):
            is_masked = copy_patch(self._log(PATCH), os.path.join(folder, PATCH), self._masker)
            self._row = replace(self._row, is_patch_masked=is_masked)
        if os.path.isfile(self._log(_MASKED_EVENTS)):
            shutil.move(self._log(_MASKED_EVENTS), os.path.join(folder, EVENTS))
        if fault is None:
            return self._row
        complaint = shorten(last_line(os.path.join(folder, STDERR)), 300)
        return replace(self._row, error=f"{fault} It said: {complaint}" if complaint else fault)

    def _take_steps(self) -> None:
        os.mkdir(self.logs)
        with open(self._log(PROMPT), "wb") as file:
            file.write("\n\n".join(self._task.prompts).encode(errors="replace"))
        settings = self._task.case.settings
        if settings.setup:
            self._on_step(Step.SETUP)
            failure = self._run_lines(self._launcher, settings.setup, SETUP_LOG)
            if failure:
                raise RunError(f"In setup, {failure}.")
        self._workspace.mark()
        predicted = forecasts(self._cwd, self._task.machine, self._task.agent, self._task.checks)
        self._on_step(Step.AGENT)
        try:
            self._conversation.hold(self._task.prompts, settings.timeout, self._task.case.delays)
        except RunError:
            self._observe(predicted)  # What an earlier turn cost is spent.
            raise
        transcript = self._observe(predicted)
        if transcript and transcript.service_error:
            raise RunError(transcript.service_error)
        diff = self._workspace.write_patch(self._log(PATCH))
        patch = Patch(with_slashes(self._workspace.path), self._workspace.changed_paths, diff.added, diff.removed)
        checks = self._check(transcript, patch)
        validation = self._validate()
        status = RowStatus.TIMEOUT if self._conversation.has_timed_out else _status(validation, checks)
        self._row = replace(self._row, status=status, validation=validation, checks=checks, diff=diff)

    def _observe(self, predicted: dict[str, Forecast]) -> Observed | None:
        conversation = self._conversation
        self._row = replace(self._row, seconds=round(conversation.seconds, 3))
        survey = read_through(conversation.transcript_path)
        if survey is None:
            return None
        own = survey.transcript
        agent = AGENT_OF_FORMAT.get(own.format, "")
        add_usage = EXPERIMENT_RULES[agent].add_subagent_usage if agent else None
        if add_usage and any(each.what is Blind.SUBAGENT_STEPS for each in own.blindness):
            add_usage(conversation.transcript_path, self._task.agent.command, conversation.ask)
            survey = read_through(conversation.transcript_path) or survey
        transcript = Observed(survey, conversation, self._cwd, predicted.get(agent))
        calls = write_events(transcript, self._log(EVENTS), self._log(_MASKED_EVENTS), self._masker)
        self._row = replace(
            self._row,
            tokens=transcript.usage.tokens,
            cost_usd=transcript.usage.cost_usd,
            tool_calls=calls.total(),
            denied=calls[CallStatus.DENIED],
            models=tuple(map(self._masker.text, transcript.models)),
        )
        return transcript

    def _check(self, transcript: Observed | None, patch: Patch) -> tuple[CheckRecord, ...]:
        checks, ids = self._task.checks, self._task.check_ids
        if not checks:
            return ()
        self._on_step(Step.CHECKS)
        if self._task.case.settings.validate:  # That checks the work, so a check of the time alone may pass.
            checks = [check._replace(is_not_enough=False) for check in checks]
        results = [CheckResult(check.id, check.expect, Verdict.UNKNOWN, _NO_TRANSCRIPT) for check in checks]
        if transcript is not None:
            results = run_checks(transcript, checks)
        for index, check in enumerate(checks):
            if check.expect == "patch":
                results[index] = judge_patch(check, patch)
        mask = self._masker.message
        quotes = quoted_events(results, transcript, self._masker)
        return tuple(
            CheckRecord(ids[result.id], result.status.value, mask(result.explanation), mask(describe(check)), events)
            for check, result, events in zip(checks, results, quotes, strict=True)
        )

    def _validate(self) -> str | None:
        lines = self._task.case.settings.validate
        if not lines:
            return None
        if self._conversation.has_timed_out:
            return "failed"
        self._on_step(Step.VALIDATION)
        if self._task.solution:
            self._workspace.apply(self._task.solution.hidden)
        files = {"CONTEXT_TEST_TRANSCRIPT": self._conversation.transcript_path, "CONTEXT_TEST_PATCH": self._log(PATCH)}
        if os.path.isfile(self._log(EVENTS)):
            files["CONTEXT_TEST_EVENTS"] = self._log(EVENTS)
        return "failed" if self._run_lines(self._launcher.with_env(files), lines, VALIDATION_LOG) else "passed"

    def _run_lines(self, launcher: Launcher, lines: Sequence[str], name: str) -> str | None:
        with open(self._log(name), "ab") as log:
            settings = self._task.case.settings
            line_timeout = settings.line_timeout if name == VALIDATION_LOG else None
            return launcher.run_lines(lines, settings.timeout, log, line_timeout)

    def _log(self, name: str) -> str:
        return os.path.join(self.logs, name)


def _status(validation: str | None, checks: Sequence[CheckRecord]) -> RowStatus:
    verdicts = {check.status for check in checks}
    if validation == "failed" or Verdict.FAIL in verdicts:
        return RowStatus.FAILED
    return RowStatus.UNKNOWN if Verdict.UNKNOWN in verdicts else RowStatus.PASSED


_LOGS = (PROMPT, STDOUT, STDERR, TRANSCRIPT, SETUP_LOG, VALIDATION_LOG)
_VOCABULARY = ("format", "kind", "status", "classes", "what")


def write_events(transcript: Transcript, plain_path: str, masked_path: str, masker: Masker) -> Counter[CallStatus]:
    """Return how the tool calls ended. The plain events are for `validate`, and the masked ones for the run folder."""
    calls: Counter[CallStatus] = Counter()

    def records() -> Iterator[dict[str, Any]]:
        yield header_record(transcript)
        for event in transcript.events():
            if event.kind is EventKind.TOOL:
                calls[event.status] += 1
            yield event_record(event._replace(file=os.path.basename(event.file)))
        yield closing_record(transcript)

    with (
        open(plain_path, "w", encoding="utf-8", newline="") as plain,
        open(masked_path, "w", encoding="utf-8", newline="") as masked,
    ):
        for record in records():
            plain.write(json.dumps(record) + "\n")
            masked.write(json.dumps(_masked(record, masker.text)) + "\n")
    return calls


def _masked(value: Any, mask: Callable[[str], str]) -> Any:
    """Text by text, so that the file stays a transcript whatever is masked."""
    if isinstance(value, dict):
        return {key: item if key in _VOCABULARY else _masked(item, mask) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value


def copy_logs(logs: str, folder: str, masker: Masker) -> None:
    """Copy a run's logs into its folder, masked."""
    for name in _LOGS:
        if os.path.isfile(path := os.path.join(logs, name)):
            with open(path, "rb") as source, open(os.path.join(folder, name), "wb") as destination:
                masker.copy(source, destination)


def mask_workspace(top: str, masker: Masker) -> None:
    """Mask the files of a workspace that is to be kept. Its `.git` goes if the agent put a secret there."""
    if os.path.islink(top):
        return
    for folder, inner, names in os.walk(top):
        git_folder = os.path.join(folder, ".git")
        if ".git" in inner:
            inner.remove(".git")
            if not os.path.islink(git_folder) and _has_secret_in_git(git_folder, masker):
                remove_folder(git_folder)
        for name in names:
            path = os.path.join(folder, name)
            if _is_readable_file(path) and masker.is_in_file(path):
                _replace_with_masked(path, masker)


def _has_secret_in_git(git_folder: str, masker: Masker) -> bool:
    """Return whether a secret is in Git's own files, or in a loose object, which is what `git add` writes."""
    for folder, _, names in os.walk(git_folder):
        holds_objects = os.path.dirname(folder) == os.path.join(git_folder, "objects")
        for path in filter(_is_readable_file, (os.path.join(folder, name) for name in names)):
            if masker.is_in_file(path) or (holds_objects and masker.is_in(_inflated(path))):
                return True
    return False


def _inflated(path: str) -> bytes:
    """Return the content of a loose object, or nothing for another file, such as a pack."""
    with open(path, "rb") as file, contextlib.suppress(zlib.error):
        return zlib.decompress(file.read())
    return b""


def _is_readable_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path) and os.access(path, os.R_OK)


def _replace_with_masked(path: str, masker: Masker) -> None:
    """Put a new file in its place, since the old one may be a hard link into a package manager's store."""
    folder = os.path.dirname(path)
    os.chmod(folder, os.stat(folder).st_mode | stat.S_IWUSR)
    with open(path, "rb") as source, tempfile.NamedTemporaryFile(dir=folder, delete=False) as destination:
        masker.copy(source, destination)
    shutil.copymode(path, destination.name)
    os.replace(destination.name, path)


def last_line(path: str) -> str:
    """Return the last line of a file, or nothing if there is no file."""
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 4096, 0))
        return file.read().decode(errors="replace").strip().rpartition("\n")[2]
