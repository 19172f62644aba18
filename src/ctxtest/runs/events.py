"""The one event model that every transcript is read into."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple, Protocol

MAIN = "main"
CLASSES = ("read", "search", "write", "edit", "shell", "subagent", "skill", "web")


class EventKind(StrEnum):
    """Who or what an event comes from."""

    USER = "user"
    """A person's prompt, or their answer to a question. The task that a subagent is given is CONTEXT."""
    MESSAGE = "message"
    TOOL = "tool"
    CONTEXT = "context"
    """Text that the program injected: instructions, a listing, an attached file, a skill's body."""


class CallStatus(StrEnum):
    """How a tool call ended."""

    OK = "ok"
    ERROR = "error"
    DENIED = "denied"
    UNFINISHED = "unfinished"
    """The transcript holds no result for the call."""


class PathUse(NamedTuple):
    """One read or write of a file."""

    path: str
    """Normalized, with `/`. Absolute, unless the format does not say which folder it is relative to."""
    is_glob: bool = False
    """The shell would expand it. `path` is then a glob over what it may be, with `*` for a variable."""
    is_certain: bool = True
    """False where the call's status says nothing of this use, as in `a || cat x`, or `cat x; b` that failed."""


class Event(NamedTuple):
    """One prompt, message, piece of injected text or tool call.

    A call and its result are one event, at the place where the call was made.
    """

    file: str
    line: int
    kind: EventKind
    agent: str = MAIN
    """MAIN, or the type or name of the subagent that it happened in."""
    time: float | None = None
    """Seconds since the epoch."""
    status: CallStatus = CallStatus.OK
    name: str = ""
    """The tool's own name, or the kind of context."""
    classes: frozenset[str] = frozenset()
    """Those of CLASSES that a call answers to."""
    text: str = ""
    """A prompt, a message, a question that a tool asks the user, or injected text."""
    input: str = ""
    """A call's arguments: JSON, or raw text."""
    output: str = ""
    commands: tuple[str, ...] = ()
    """A shell call's whole line with `bash -lc` unwrapped, and then each simple command in it."""
    reads: tuple[PathUse, ...] = ()
    """Files read, attached, or loaded as instructions, whether or not that succeeded."""
    writes: tuple[PathUse, ...] = ()
    skills: tuple[str, ...] = ()
    """The names of a skill that this invokes, preloads or reads the SKILL.md of."""
    subagent: str | None = None
    """The type or name of the subagent that this call starts. Empty where the format does not say."""
    is_read_only: bool = False
    """A shell call in which every command is known to change nothing."""
    is_question: bool = False
    """A call that asks the user. Their answer follows as a USER event that `is_answer`."""
    is_answer: bool = False
    is_accepted: bool = False
    """The user accepted a permission dialog for this very call. An allow rule does not count."""
    waited: float = 0.0
    """The seconds that this call, or this prompt, kept the agent waiting for the user."""


class Blind(StrEnum):
    """What a transcript may hold no trace of, although it happened."""

    PROMPTS = "prompts"
    INSTRUCTIONS = "injected text"
    INSTRUCTION_PATHS = "which files were loaded as instructions"
    AGENTS_MD = "which AGENTS.md files were loaded"
    """As INSTRUCTION_PATHS, for an agent that loads no other file, and none from below its working folder."""
    USER_SKILLS = "skills that the user names or that are preloaded"
    SUBAGENT_STEPS = "the steps of subagents"
    BLOCKED_CALLS = "blocked calls"
    OUTPUTS = "what calls returned"
    ANYTHING = "anything"


class Blindness(NamedTuple):
    """One thing that a transcript may not show, and why. With a position, it is a gap."""

    what: Blind
    why: str
    """A whole sentence that quotes nothing, such as "Line 12 is not JSON."."""
    position: int | None = None
    """How many events come before a gap. None where it holds for the whole transcript."""


class Usage(NamedTuple):
    """The tokens, money and time that a run took."""

    tokens: int | None = None
    """Input, cached included, plus output, with subagents. None where any of that is not visible."""
    cost_usd: float | None = None
    seconds: float | None = None
    """From the first record to the last, except the waits for the user."""


class Transcript(Protocol):
    """One run, with its subagents. Reading it never holds more than a few records in memory."""

    path: str
    format: str
    """The name of its reader, such as claude-session or events."""
    is_subagent: bool
    """It is a subagent's own file, read without its parent."""

    def events(self) -> Iterator[Event]:
        """Yield the events in order, with those of subagents merged in by time. Each call reads the files anew."""

    # These fill in as `events` runs. `cwd` and `session` are set before the first event, where the format has them.
    cwd: str | None
    """The first working folder."""
    session: str | None
    usage: Usage
    blindness: list[Blindness]
    """Only what could matter here: SUBAGENT_STEPS, for instance, only once a subagent's steps are really missing."""
    has_reply: bool
    """The model answered at least once. Text that the program makes up, such as a sign-in error, does not count."""
    service_error: str | None
    """Why the model's service ended the run early, such as a rate limit, as a sentence. None if it did not.

    A context overflow or a turn limit is the run's own doing, and so is no service error.
    """
    models: tuple[str, ...]
    """The models that answered the main agent, in order of first use. Empty where the format does not say."""
