"""The vocabulary: what an adapter says about one agent in one start folder. All paths are absolute, as found."""

from bisect import bisect_right
from enum import StrEnum
from typing import NamedTuple

from ctxtest.findings import Code


class Kind(StrEnum):
    INSTRUCTION = "instruction"
    RULE = "rule"
    IMPORT = "import"
    MEMORY = "memory"
    CONFIG_TEXT = "config-text"
    SUBAGENT = "subagent"
    OUTPUT_STYLE = "output-style"
    SKILL = "skill"


LISTED_KINDS = (Kind.SKILL, Kind.SUBAGENT)
"""The model gets a name and a description of these, and the body only when it invokes one."""


class Scope(StrEnum):
    MANAGED = "managed"
    USER = "user"
    PROJECT = "project"
    NESTED = "nested"


PROJECT_SCOPES = (Scope.PROJECT, Scope.NESTED)
SCOPES = {"project": PROJECT_SCOPES, "user": (Scope.MANAGED, Scope.USER), "all": tuple(Scope)}
"""What each word of `--scope` covers."""


class State(StrEnum):
    SENT = "sent"
    """The model gets `Node.text`. For a skill or a subagent: it is listed."""
    CONDITIONAL = "conditional"
    """It would be sent after a touch, or under an answer, that nobody has stated."""
    MANUAL = "manual"
    """A skill that only a person can invoke."""
    SHADOWED = "shadowed"
    IGNORED = "ignored"
    UNREADABLE = "unreadable"
    """The agent may load it, and we cannot read it."""


class Cause(StrEnum):
    DISCOVERED = "discovered"
    IMPORTED = "imported"
    CONFIGURED = "configured"
    TOUCHED = "touched"
    NEEDS_TOUCH = "needs-touch"
    NEEDS_TRUST = "needs-trust"
    NEEDS_APPROVAL = "needs-approval"
    MANUAL_ONLY = "manual-only"
    SHADOWED = "shadowed"
    """Another file, at `Reason.place`, takes its turn."""
    OVERRIDDEN = "overridden"
    """The same, by a file whose very purpose is to replace it."""
    DUPLICATE = "duplicate"
    """The same file or text already arrives from `Reason.place`, so nothing is lost."""
    OVER_BUDGET = "over-budget"
    TOO_LARGE = "too-large"
    EMPTY = "empty"
    EXCLUDED = "excluded"
    """A setting or a variable turns it off."""
    INVALID = "invalid"
    GARBLED = "garbled"
    STRIPPED = "stripped"
    NOT_LISTED = "not-listed"
    """A part of a skill or a subagent that the listing leaves out."""
    NOT_IMPORTED = "not-imported"
    NOT_SEARCHED = "not-searched"
    """The agent does not look there, from this start folder."""
    MISPLACED = "misplaced"
    DANGLING_LINK = "dangling-link"
    UNREADABLE = "unreadable"
    ON_REQUEST = "on-request"
    """The model is told of it, and may fetch it."""
    UNDOCUMENTED = "undocumented"
    """The agent cannot be recorded, and its manual does not say whether this loads."""


class Basis(StrEnum):
    """What an adapter's rules rest on."""

    RECORDED = "recorded"
    DOCUMENTED = "documented"


class Assumption(StrEnum):
    TRUST = "trust"
    IMPORTS = "imports"


class Place(NamedTuple):
    path: str
    line: int | None = None


class WantedSetting(NamedTuple):
    """A change to a config that would end a problem."""

    path: str
    keys: tuple[str, ...] = ()
    """The way to the setting from the top. With none, the byte-order mark and trailing commas are to go."""
    value: int | str | tuple[str, ...] | None = None
    """A tuple is what a list must hold. None takes over the value of `old_keys`."""
    caveat: str = ""
    """A sentence on what else the setting needs to take effect."""
    old_keys: tuple[str, ...] = ()
    """Where the setting is written now, to no effect."""
    old_item: str = ""
    """The entry of the list that `value` replaces."""


class Reason(NamedTuple):
    """Why something arrives or does not. `why` and `fix` are whole sentences that quote no instruction text."""

    cause: Cause
    why: str
    fix: str | None = None
    place: Place | None = None
    """What is responsible: the file that shadows, the setting that excludes, the line that imports."""
    wanted: WantedSetting | None = None
    meant: str | None = None
    """The path that a misplaced file should have, if it can be moved there."""


class Excerpt(NamedTuple):
    """Text taken from a file, with a map back to that file's lines."""

    text: str
    marks: tuple[tuple[int, int], ...] = ((0, 1),)
    """(offset in `text`, line in the file) for offset 0 and after each removal. Lines run on in between."""

    def line_at(self, offset: int) -> int:
        start, line = self.marks[bisect_right(self.marks, offset, key=lambda mark: mark[0]) - 1]
        return line + self.text.count("\n", start, offset)


NO_TEXT = Excerpt("")


class Omission(NamedTuple):
    """Lines of a loaded file that do not reach the model, wholly or in part. The first that fits explains a loss."""

    first_line: int
    last_line: int | None
    """None is the end of the file."""
    reason: Reason


class Node(NamedTuple):
    """A file that the agent considered, loaded or not."""

    path: str
    kind: Kind
    scope: Scope
    state: State
    reason: Reason
    text: Excerpt = NO_TEXT
    """What the model gets when this is sent, before the agent's own prefixes and escapes.

    For a skill or a subagent it is the listed description. It is empty unless SENT or CONDITIONAL.
    """
    omissions: tuple[Omission, ...] = ()
    lost_bytes: int = 0
    """What a size limit took. The omission with the cause OVER_BUDGET says where."""
    size: int | None = None
    """The bytes charged for it, where that is not the UTF-8 length of `text`."""
    imported_by: Place | None = None
    name: str = ""
    """A skill's or a subagent's listed name. Empty for an unreadable skill whose name is inside it."""
    aliases: tuple[str, ...] = ()
    body: Excerpt = NO_TEXT
    """What invoking a skill or a subagent delivers."""
    attachments: tuple[str, ...] = ()
    """Files that invoking it delivers with the body."""
    is_mention: bool = False
    """The model is only told of the file, as in a table of scoped rules. That does not make the file a source."""
    patterns: tuple[str, ...] | None = None
    """A rule's scope, for `fix` to give to other agents. Empty if it always applies, None if it cannot be shared."""

    @property
    def is_undocumented(self) -> bool:
        """Whether it may be sent at this very moment, for all that the agent's manual says."""
        return self.state is State.CONDITIONAL and self.reason.cause is Cause.UNDOCUMENTED

    @property
    def sent_bytes(self) -> int:
        return len(self.text.text.encode(errors="replace")) if self.size is None else self.size


class SharedCause(NamedTuple):
    """What several problems have in common. Problems with an equal one become a single finding, worded like this."""

    place: Place
    message: str
    fix: str
    subject: str = ""
    """What tells it from other causes at this place. One that has a subject and no file of its own gives the root."""


class Problem(NamedTuple):
    """A fault as one start folder sees it. Equal problems from several folders become a single finding."""

    code: Code
    place: Place
    message: str
    """The consequence, in whole sentences that quote no instruction text."""
    fix: str
    harmless: bool = False
    """Lowers a code that is usually a warning to `info`."""
    shared: SharedCause | None = None
    subject: str = ""
    """What tells it from other problems of this code in this file, such as a key or a pattern. Never a sentence."""
    meant: str | None = None
    """The path that a misplaced file should have, or that a link which became text should lead to."""
    wanted: WantedSetting | None = None


class Gap(NamedTuple):
    """Evidence that we lack, beyond an UNREADABLE node's own text: a config, a folder, a file's imports."""

    reason: Reason
    instructions: bool = False
    """It could add sources other than skills."""
    skills: bool = False
    """It could add skills."""
    removes: bool = False
    """It could also take away what seems to be sent, of those kinds."""


class Budget(NamedTuple):
    label: str
    used: int
    limit: int
    unit: str


class Runtime(NamedTuple):
    """A configured hook or MCP server. It may add context that no static tool sees."""

    label: str
    place: Place


class Graph(NamedTuple):
    nodes: tuple[Node, ...] = ()
    """Those that are sent come in the order in which the model gets them."""
    problems: tuple[Problem, ...] = ()
    gaps: tuple[Gap, ...] = ()
    configs: tuple[str, ...] = ()
    """The config files that exist and were consulted."""
    runtimes: tuple[Runtime, ...] = ()
    budgets: tuple[Budget, ...] = ()
    notes: tuple[str, ...] = ()
    """Caveats about the prediction itself, such as a model whose limits were never observed."""
    refusal: Reason | None = None
    """Why the agent exits before any request. No node is then sent."""
    configured_names: tuple[str, ...] = ()
    """Instruction file names that config adds to `Agent.context_names`."""
    start_patterns: tuple[str, ...] = ()
    """Paths and globs that the agent resolves from its start folder, so that another start may load other files."""
