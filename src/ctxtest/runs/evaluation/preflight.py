"""Tries each case's `validate` with no agent, so that an experiment that cannot work is stopped before it costs."""

import contextlib
import io
import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.git import Git, GitError
from ctxtest.runs.evaluation.launcher import Launcher, RunError, filled
from ctxtest.runs.evaluation.plans import Plan, open_factory
from ctxtest.runs.evaluation.uncommitted import Missing, commands_in, only_in_work_tree
from ctxtest.runs.records import PATCH, SETUP_LOG, VALIDATION_LOG
from ctxtest.runs.spec.model import Case
from ctxtest.runs.summary.failing_lines import last_lines
from ctxtest.runs.workspaces import Workspace, WorkspaceFactory
from ctxtest.runs.workspaces.solutions import Solution
from ctxtest.wording import series, shorten

MAX_QUOTED_LINES = 12
_NEEDS_AN_AGENT = ("CONTEXT_TEST_TRANSCRIPT", "CONTEXT_TEST_EVENTS")
_COMMAND_NOT_FOUND = re.compile(r": (command )?not found$")


class Failure(NamedTuple):
    """How `setup` or `validate` failed."""

    step: str
    outcome: str
    """The shell line, and how it ended."""
    output: Sequence[str]
    """The last lines that it printed, masked."""


def preflight(
    plan: Plan, announce: Callable[[str], None], *, is_dry_run: bool = False, stop: threading.Event | None = None
) -> Plan:
    """Return the plan with the warnings from trying its cases. Raises ContextTestError if one cannot work.

    `announce` gets the names of cases before their commands run. A dry run runs only those of cases with a solution.
    Setting `stop` ends them, and raises Stopped.
    """
    if plan.resumed:
        return plan
    warnings: list[str] = []
    with open_factory(plan.inputs) as factory:
        for cases in _alike_cases(plan):
            rehearsal = _Rehearsal(plan, factory, cases, stop or threading.Event())
            if is_dry_run and not cases[0].solution:
                rehearsal.check_without_running()
            else:
                warnings += rehearsal.run(announce)
    masked = map(plan.masker.message, warnings)
    return plan._replace(metadata=replace(plan.metadata, warnings=(*plan.metadata.warnings, *masked)))


def _alike_cases(plan: Plan) -> list[list[Case]]:
    """Return this shard's cases, in groups for which one try will do."""
    groups: dict[object, list[Case]] = {}
    for name in dict.fromkeys(slot.case for slot in plan.share):
        case = plan.matrix.cases[name]
        hidden = tuple(pattern.text for pattern in case.hidden)
        groups.setdefault((case.settings, case.solution, hidden), []).append(case)
    return list(groups.values())


class _Rehearsal:
    """The steps of a run without its agent, for cases that differ only in their prompts and checks."""

    def __init__(self, plan: Plan, factory: WorkspaceFactory, cases: Sequence[Case], stop: threading.Event) -> None:
        self._stop = stop
        self._plan = plan
        self._factory = factory
        self._cases = cases
        self._names = series([case.id for case in cases])
        self._settings = cases[0].settings
        self._solution = plan.inputs.solutions.get(cases[0].id)
        self._validate = [line for line in self._settings.validate if not any(name in line for name in _NEEDS_AN_AGENT)]
        # The baseline is often `none`, which lacks the scripts of skills.
        self._variants = list(reversed(plan.matrix.variants))
        self._committed_later: Missing | None = None
        """What `validate` starts, if `ref` lacks it and HEAD has it."""

    def check_without_running(self) -> None:
        """Raise ContextTestError for a command that no workspace has. With a `setup`, it may yet be made."""
        if not self._settings.setup:
            with self._workspace(self._variants[0]) as workspace:
                self._refuse_uncommitted_agents(workspace)
                self._refuse_uncommitted_validate(workspace)

    def run(self, announce: Callable[[str], None]) -> Iterator[str]:
        """Yield the warnings from trying `validate`. Raises ContextTestError if the cases cannot work."""
        if not self._validate:
            self.check_without_running()
            if self._solution and not self._settings.validate:
                yield f"Nothing tells whether {self._names} is solved, as it has no validate. Add your test command."
            return
        announce(self._names)
        if self._solution:
            self._require_solution_to_pass(self._solution)
        failure = self._attempt(self._variants[0], None)
        if failure and failure.step == "setup":
            yield f"The validate of {self._names} could not be tried: in setup, {failure.outcome}."
        elif failure and not self._solution:
            yield from self._doubts(failure)
        elif failure is None and len(self._validate) == len(self._settings.validate):
            yield (
                f"The validate of {self._names} passes on untouched code, so an agent that does nothing succeeds. "
                "Add a test that fails until the task is done."
            )

    def _doubts(self, failure: Failure) -> Iterator[str]:
        """Yield a warning if `validate` fails on untouched code for a reason that an agent is unlikely to remove."""
        unknown = next(filter(_COMMAND_NOT_FOUND.search, failure.output), None)
        if self._committed_later:
            yield (
                f"The validate of {self._names} runs {self._committed_later}, which is newer than its ref. "
                "Unless the agent is to write it, name the case's solution, and list the file under hidden."
            )
        elif unknown:
            yield (
                f"The validate of {self._names} starts a command that is not there: {shorten(unknown, 200)}. "
                "Unless the agent is to provide it, install it in setup."
            )

    def _require_solution_to_pass(self, solution: Solution) -> None:
        """Raise ContextTestError unless `validate` passes on the solution in some variant."""
        failures = []
        for variant in self._variants:
            failure = self._attempt(variant, solution)
            if failure is None:
                return
            failures.append(failure)
        step, outcome, output = failures[0]
        if step == "setup":
            opening = f"the setup of {self._names} fails"
        else:
            opening = f"the validate of {self._names} fails on its solution, {solution.commit[:12]}"
        message = f"{opening}: {outcome}. No agent was started. Correct it, or install what it needs in setup."
        raise ContextTestError(self._plan.masker.message(message), *(f"> {shorten(line, 300)}" for line in output))

    def _attempt(self, variant: str, solution: Solution | None) -> Failure | None:
        """Return how a run would fail whose agent made the change of `solution`, or did nothing."""
        with self._workspace(variant) as workspace:
            failure = self._run_lines(workspace, "setup", self._settings.setup, SETUP_LOG)
            if failure:
                self._refuse_uncommitted("setup", list(commands_in(self._settings.setup)), workspace)
                return failure
            is_first_variant = variant == self._variants[0]
            if is_first_variant:
                self._refuse_uncommitted_agents(workspace)
            workspace.mark()
            if solution:
                workspace.apply(solution.change)
            workspace.write_patch(os.path.join(workspace.output_dir, PATCH))
            if self._solution:
                workspace.apply(self._solution.hidden)
            failure = self._run_lines(workspace, "validate", self._validate, VALIDATION_LOG)
            # A script that untouched code lacks may be what the solution adds.
            if failure and is_first_variant and solution is self._solution:
                self._refuse_uncommitted_validate(workspace)
            return failure

    @contextlib.contextmanager
    def _workspace(self, variant: str) -> Iterator[Workspace]:
        workspace = self._factory.create(self._settings.ref, variant)
        try:
            yield workspace
        finally:
            workspace.remove()

    def _run_lines(self, workspace: Workspace, step: str, lines: Sequence[str], log_name: str) -> Failure | None:
        env = {**self._plan.machine.env, "PWD": workspace.cwd}
        if step == "validate":
            env |= dict.fromkeys(_NEEDS_AN_AGENT, os.devnull)
            env["CONTEXT_TEST_PATCH"] = os.path.join(workspace.output_dir, PATCH)
        launcher = Launcher(workspace.cwd, env, self._stop)
        with open(os.path.join(workspace.output_dir, log_name), "a+b") as log:
            try:
                outcome = launcher.run_lines(lines, self._settings.timeout, log)
            except RunError as error:
                outcome = str(error).removesuffix(".")
            if outcome is None:
                return None
            log.seek(0)
            masked = io.BytesIO()
            self._plan.masker.copy(log, masked)
        return Failure(step, outcome, last_lines(masked)[-MAX_QUOTED_LINES:])

    def _refuse_uncommitted_agents(self, workspace: Workspace) -> None:
        for agent in self._plan.matrix.agents.values():
            command = filled(agent.command, {"workspace": os.path.relpath(workspace.path, workspace.cwd)})
            self._refuse_uncommitted(f"the agent {agent.name}", [command], workspace)

    def _refuse_uncommitted_validate(self, workspace: Workspace) -> None:
        self._refuse_uncommitted("validate", list(commands_in(self._validate)), workspace)

    def _refuse_uncommitted(self, user: str, commands: Sequence[Sequence[str]], workspace: Workspace) -> None:
        """Raise ContextTestError if a command starts something that is in the work tree alone."""
        inputs = self._plan.inputs
        work_tree = os.path.join(inputs.root, inputs.start)
        for command in commands:
            missing = only_in_work_tree(command, work_tree, workspace.cwd)
            if missing is None or (user == "validate" and self._may_be_the_task(missing.name)):
                continue
            if user == "validate" and not self._solution and self._is_committed_later(missing):
                self._committed_later = missing
                continue
            commit = inputs.commits[self._settings.ref][:12]
            message = (
                f"for {self._names}, {user} runs {missing}, which your work tree has and the commit {commit} lacks. "
                "No agent was started. Commit it, make it in setup, or give its full path."
            )
            raise ContextTestError(self._plan.masker.message(message))

    def _is_committed_later(self, missing: Missing) -> bool:
        """Return whether HEAD has the file, and `ref` is another commit. The task may then be to write it again."""
        inputs = self._plan.inputs
        git = Git(inputs.root, inputs.machine.env)
        relative = paths.normalize(paths.join(inputs.start, missing.task_file or missing.name))
        try:
            is_head = git.commit_of("HEAD") == inputs.commits[self._settings.ref]
            return not is_head and relative in git.files_of("HEAD", with_sizes=False)
        except GitError as error:
            raise ContextTestError(f"Git cannot read {inputs.root}: {error}.") from error

    def _may_be_the_task(self, missing: str) -> bool:
        """Return whether the agent may be meant to write this script or task, since a prompt names it."""
        name = os.path.basename(missing)
        return not self._solution and any(name in prompt for case in self._cases for prompt in case.prompts)
