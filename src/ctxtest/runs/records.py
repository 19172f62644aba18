"""What a run folder holds. Users keep these folders, so every later release must read every format version."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated

import msgspec

FORMAT_VERSION = 1
MANIFEST = "run_manifest.json"
METADATA = "run_metadata.json"
RESULTS = "results.jsonl"
REPORT = "report.md"
REVIEWS = "reviews.jsonl"
PROMPT, STDOUT, STDERR, EVENTS = "prompt.txt", "stdout.log", "stderr.log", "events.jsonl"
PATCH, SETUP_LOG, VALIDATION_LOG = "patch.diff", "setup.log", "validation.log"
TRANSCRIPT = "transcript.jsonl"


Number = Annotated[float, msgspec.Meta(gt=-1e300, lt=1e300)]
"""Neither NaN nor infinite."""
Positive = Annotated[int, msgspec.Meta(ge=1)]


class Record(msgspec.Struct, frozen=True, order=True):
    """A stored record. Keys that this release does not know are passed over, so give every new field a default."""


class Slot(Record, frozen=True):
    """One run's place in the matrix."""

    case: str
    agent: str
    variant: str
    trial: int
    """From 1."""

    @property
    def cell(self) -> tuple[str, str, str]:
        """The case, agent and variant, which its trials share."""
        return self.case, self.agent, self.variant


class CaseRecord(Record, frozen=True):
    """A case as it was planned, with its secrets masked."""

    id: str
    prompts: tuple[str, ...]
    tags: tuple[str, ...]
    validate: tuple[str, ...]
    commit: str
    timeout: Number
    min_pass: Number | None
    trigger_skill: str | None
    should_trigger: bool | None
    solution: str | None = None
    """The commit that solves it."""


class AgentRecord(Record, frozen=True):
    """An agent's name and command, with its secrets masked."""

    name: str
    command: tuple[str, ...]
    env_names: tuple[str, ...]
    """Never the values."""


class VariantRecord(Record, frozen=True):
    """A variant's name and description."""

    name: str
    description: str
    """What it does, in a few words."""
    commit: str | None = None
    """The commit that its context comes from, if it names one."""


class Manifest(Record, frozen=True):
    """The plan. It is the same in every shard."""

    fingerprint: str
    """A hash of the commits and of all inputs. Folders merge, and a run resumes, only where it is equal."""
    trials: int
    cases: tuple[CaseRecord, ...]
    agents: tuple[AgentRecord, ...]
    variants: tuple[VariantRecord, ...]
    """The first is the baseline."""
    slots: tuple[Slot, ...]
    """The whole matrix, in the order of launch."""
    extended_from: int | None = None
    """The trials that were first planned, if a resume has raised them."""


class Discovery(Record, frozen=True):
    """What the linter says that an agent finds in one variant's workspace."""

    agent: str
    variant: str
    sources: tuple[str, ...]
    skills: tuple[str, ...]
    bytes: int


class ContextFile(Record, frozen=True):
    """A file that an agent can load in one variant, or one in which the variants differ."""

    agent: str
    variant: str
    path: str
    """Relative to the project."""
    role: str
    """What it is to the agent, in a few words."""
    bytes: int | None
    digest: str | None
    """Of its content. None, like `bytes`, if it cannot be read."""


class Metadata(Record, frozen=True):
    """What belongs to this one folder."""

    tool_version: str
    started: str
    """ISO 8601, UTC."""
    shard: str | None
    """`I/N`."""
    discoveries: tuple[Discovery, ...]
    shared_context: tuple[str, ...]
    """User-level files that every variant gets."""
    warnings: tuple[str, ...]
    project: str | None = None
    """The name of the project's top folder."""
    context_files: tuple[ContextFile, ...] | None = None


class RowStatus(StrEnum):
    """How a run ended."""

    PASSED = "passed"
    FAILED = "failed"
    TIMEOUT = "timeout"
    UNKNOWN = "unknown"
    ERROR = "error"


class Quote(Record, frozen=True):
    """An event of a transcript that a check cites."""

    file: str
    line: int
    summary: str
    text: str
    """The start of its command, words or arguments."""
    is_near: bool
    """It did not match, but came closest."""


class CheckRecord(Record, frozen=True):
    """The verdict of one check in one run."""

    id: str
    status: str
    """PASS, FAIL, UNKNOWN or SKIP."""
    explanation: str
    looked_for: str = ""
    events: tuple[Quote, ...] = ()
    """For FAIL and UNKNOWN."""


class DiffStat(Record, frozen=True):
    """The size of a patch, in files and lines."""

    files: int
    added: int
    removed: int


class Row(Record, frozen=True):
    """One finished run. A slot has a second row only after an `error`, and the last one counts."""

    case: str
    variant: str
    agent: str
    trial: int
    status: RowStatus
    validation: str | None
    """passed or failed; None for a case with no `validate`, and after an error. A timeout fails it."""
    checks: tuple[CheckRecord, ...]
    seconds: Number | None
    tokens: int | None
    cost_usd: Number | None
    tool_calls: int | None
    denied: int | None
    diff: DiffStat | None
    folder: str
    """Its files, relative to the run folder: `cases/CASE/AGENT/VARIANT/TRIAL`, with each name made safe."""
    error: str | None = None
    models: tuple[str, ...] = ()
    """The models that answered. Empty where the transcript does not say."""
    is_patch_masked: bool = False
    """A secret was masked in the patch, so it may no longer apply."""

    @property
    def slot(self) -> Slot:
        """The run's place in the matrix."""
        return Slot(self.case, self.agent, self.variant, self.trial)


class Selection(Record, frozen=True):
    """The part of the matrix that the user chose. An empty list selects all."""

    cases: Sequence[str] = ()
    tags: Sequence[str] = ()
    variants: Sequence[str] = ()
    agents: Sequence[str] = ()
    trials: Positive | None = None
    shard: Annotated[str, msgspec.Meta(pattern="^[1-9][0-9]*/[1-9][0-9]*$")] | None = None


class Invocation(Record, frozen=True):
    """The options that a run folder was made with, which a resume needs."""

    directory: str
    """The start folder, as the host names it."""
    spec: str
    """Relative to it."""
    selection: Selection
    jobs: Positive | None
    keep: str
    budget: Annotated[float, msgspec.Meta(gt=0)] | None = None
    """In dollars, for all the runs of the folder."""
