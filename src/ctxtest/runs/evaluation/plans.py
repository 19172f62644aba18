"""All that comes before any money is spent: the inputs are pinned, the variants linted, and the plan made."""

import contextlib
import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.files.machine import Machine
from ctxtest.host import Host
from ctxtest.runs.evaluation.launcher import filled, find_program, neutral
from ctxtest.runs.evaluation.matrix import Matrix, list_slots, select, share_of, unplanned, unused_models
from ctxtest.runs.records import (
    AgentRecord,
    CaseRecord,
    Invocation,
    Manifest,
    Metadata,
    Row,
    RowStatus,
    Slot,
    VariantRecord,
)
from ctxtest.runs.secrets import Masker, find_secrets
from ctxtest.runs.spec.model import AgentCommand, Case, Spec, Variant
from ctxtest.runs.watchdog import Leftover, watching
from ctxtest.runs.workspaces import Inputs, WorkspaceFactory, pin_inputs
from ctxtest.runs.workspaces.folders import remove_folder, temporary_base
from ctxtest.wording import series, shorten


class Plan(NamedTuple):
    """All that an evaluation will do, with its inputs pinned. It holds no open file or folder."""

    invocation: Invocation
    spec: Spec
    matrix: Matrix
    manifest: Manifest
    metadata: Metadata
    share: tuple[Slot, ...]
    """The slots of this shard."""
    inputs: Inputs
    machine: Machine
    """With the variables that a run gets."""
    masker: Masker
    check_ids: dict[str, str]
    """What each check's id is stored as."""
    parent: str
    """The folder that holds the run folder, or will."""
    resumed: str | None = None
    """The run folder to complete, or None to make a new one."""
    earlier_rows: tuple[Row, ...] = ()
    """What the resumed folder held when the plan was made."""

    def pending(self, rows: Sequence[Row]) -> list[Slot]:
        """Return the slots of this shard that have no row among `rows`, or only an error."""
        done = {row.slot for row in rows if row.status is not RowStatus.ERROR}
        return [slot for slot in self.share if slot not in done]


def make_plan(host: Host, invocation: Invocation, spec: Spec, parent: str) -> Plan:
    """Return the plan for a new run folder in `parent`. Raises ContextTestError if it could not be run."""
    selection = invocation.selection
    matrix = select(spec, selection)
    env = neutral(host.machine.env, host.disk.native(invocation.directory))
    masker = Masker(find_secrets(host.machine.env, spec))
    refs = list(dict.fromkeys(case.settings.ref for case in matrix.cases.values()))
    inputs = pin_inputs(host, invocation.directory, spec, list(matrix.variants.values()), refs, matrix.cases.values())
    with open_factory(inputs) as factory:
        missing = dict.fromkeys(_missing_programs(matrix, env, factory))
        if missing:
            raise ContextTestError(*missing)
        lint = factory.lint(list(matrix.agents.values()))

    slots = list_slots(matrix, lint.skills)
    left_out = unplanned(matrix, slots)
    if not slots:
        raise ContextTestError("there is nothing to run.", *left_out)
    metadata = Metadata(
        tool_version=version("ctxtest"),
        started=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        shard=selection.shard,
        discoveries=lint.discoveries,
        project=os.path.basename(inputs.root),
        context_files=lint.files,
        shared_context=tuple(map(masker.text, lint.shared_context)),
        warnings=tuple(map(masker.message, (*spec.warnings, *lint.warnings, *left_out, *unused_models(matrix)))),
    )
    return Plan(
        invocation=invocation,
        spec=spec,
        matrix=matrix,
        manifest=_manifest(matrix, slots, inputs, masker),
        metadata=metadata,
        share=share_of(slots, selection.shard),
        inputs=inputs,
        machine=inputs.machine._replace(env=env),
        masker=masker,
        check_ids=_masked_ids(spec, masker),
        parent=parent,
    )


@contextlib.contextmanager
def open_factory(inputs: Inputs) -> Iterator[WorkspaceFactory]:
    """Yield a factory whose files are all in one temporary folder, which goes even if we are killed."""
    folder = tempfile.mkdtemp(dir=temporary_base(inputs.machine, inputs.root))
    machine = inputs.machine._replace(env={**inputs.machine.env, "TMPDIR": folder})
    with watching(Leftover(folder=folder)):
        try:
            with WorkspaceFactory(inputs._replace(machine=machine)) as factory:
                yield factory
        finally:
            remove_folder(folder)


def _masked_ids(spec: Spec, masker: Masker) -> dict[str, str]:
    """Return what each check's id is stored as."""
    checks = [*spec.checks, *(check for case in spec.cases for check in case.checks)]
    # A trigger's id quotes only the name of a skill, which the manifest holds too.
    trigger_ids = {check.id for case in spec.cases if case.trigger for check in case.checks}
    ids = {check.id: check.id for check in checks}
    return ids | masker.ids(each for each in ids if each not in trigger_ids)


def _missing_programs(matrix: Matrix, env: Mapping[str, str], factory: WorkspaceFactory) -> Iterator[str]:
    is_scripted = any(len(case.prompts) > 1 for case in matrix.cases.values())
    for agent in matrix.agents.values():
        commands = (agent.command, agent.resume) if is_scripted else (agent.command,)
        for program in dict.fromkeys(command[0] for command in commands):
            opening = f"the agent {agent.name} cannot be started: {shorten(program, 200)}"
            if os.path.dirname(program) and not os.path.isabs(program):
                if not _is_in_every_workspace(program, matrix, factory):
                    yield f"{opening} is no program in the workspace. Commit it as executable, or give its full path."
            elif not find_program(program, os.devnull, {**env, **dict(agent.env)}):
                yield f"{opening} is not found, or not executable. Install it, or correct the command."


def _is_in_every_workspace(program: str, matrix: Matrix, factory: WorkspaceFactory) -> bool:
    """A case's `setup` may yet install it."""
    for ref in dict.fromkeys(case.settings.ref for case in matrix.cases.values() if not case.settings.setup):
        for variant in matrix.variants:
            workspace = factory.create(ref, variant)
            found = find_program(filled([program], {"workspace": workspace.path})[0], workspace.cwd, {})
            workspace.remove()
            if not found:
                return False
    return True


def _manifest(matrix: Matrix, slots: tuple[Slot, ...], inputs: Inputs, masker: Masker) -> Manifest:
    planned = {slot.case for slot in slots}
    return Manifest(
        inputs.fingerprint,
        matrix.trials,
        tuple(_case_record(case, inputs, masker) for case in matrix.cases.values() if case.id in planned),
        tuple(_agent_record(agent, masker) for agent in matrix.agents.values()),
        tuple(_variant_record(variant, inputs) for variant in matrix.variants.values()),
        slots,
    )


def _case_record(case: Case, inputs: Inputs, masker: Masker) -> CaseRecord:
    settings, (skill, should_fire) = case.settings, case.trigger or (None, None)
    prompts, validate = (tuple(map(masker.text, texts)) for texts in (case.prompts, settings.validate))
    commit = inputs.commits[settings.ref]
    solution = inputs.commits[case.solution] if case.solution else None
    return CaseRecord(
        case.id,
        prompts,
        case.tags,
        validate,
        commit,
        settings.timeout,
        settings.min_pass,
        skill,
        should_fire,
        solution=solution,
    )


def _agent_record(agent: AgentCommand, masker: Masker) -> AgentRecord:
    return AgentRecord(agent.name, tuple(map(masker.text, agent.command)), tuple(name for name, _ in agent.env))


def _variant_record(variant: Variant, inputs: Inputs) -> VariantRecord:
    commit = inputs.commits[variant.from_ref] if variant.from_ref else None
    return VariantRecord(variant.name, _description(variant), commit)


def _description(variant: Variant) -> str:
    if variant.removes_all_context:
        return "none of the project's context"
    origin = "the case's commit" if variant.keeps_context else variant.from_ref or "the work tree"
    parts = [f"the context of {origin}"]
    parts += [f"without {series([pattern.text for pattern in variant.remove])}"] if variant.remove else []
    parts += [f"with {series([f'{copy.source} as {copy.target}' for copy in variant.copy])}"] if variant.copy else []
    return ", ".join(parts)
