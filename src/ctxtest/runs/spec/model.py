"""A spec, once it is known to be valid."""

from typing import NamedTuple

from ctxtest.contract.patterns import PathPattern
from ctxtest.runs.checking.model import Check

SPEC_NAME = ".context-evals.yml"


class Settings(NamedTuple):
    """What `eval` sets for all cases, and a case may set for itself."""

    ref: str = "HEAD"
    setup: tuple[str, ...] = ()
    validate: tuple[str, ...] = ()
    timeout: float = 600.0
    min_pass: float | None = None
    line_timeout: float | None = None
    """The seconds for each line of `validate`, in place of `timeout` for all. Only context-eval's files set it."""


class Trigger(NamedTuple):
    """The skill that a trigger's case is about, and whether its prompt should fire it."""

    skill: str
    should_fire: bool


class Case(NamedTuple):
    """One task: its prompts, and the checks on a run of them."""

    id: str
    """Any text, so it need not be a valid file name."""
    prompts: tuple[str, ...]
    """Empty only for an OpenAgentsControl file that is the whole spec."""
    checks: tuple[Check, ...] = ()
    """Its own. Their ids differ from those of the top-level checks."""
    settings: Settings = Settings()
    """With those of `eval` filled in."""
    tags: tuple[str, ...] = ()
    trigger: Trigger | None = None
    agent: str | None = None
    """The `agent` of an OpenAgentsControl file, for `{agent}` in a command."""
    model: str | None = None
    """Its `model`, for `{model}`."""
    delays: tuple[float, ...] = ()
    """The seconds to wait before each prompt."""
    solution: str | None = None
    """The commit that solves it."""
    hidden: tuple[PathPattern, ...] = ()
    """The files of that commit that are put in place only for `validate`."""


class AgentCommand(NamedTuple):
    """How `eval` starts an agent, and how it sends a later prompt."""

    name: str
    command: tuple[str, ...]
    resume: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    is_told_its_run: bool = False
    """`{task_id}` and `{variant}` are placeholders, as in context-eval's files."""


class Copy(NamedTuple):
    """A file or folder that a variant copies into the workspace."""

    target: str
    """Normalized and relative. As written, it stays inside the workspace."""
    source: str
    """Normalized. It may not exist, as `trace` has no need of it."""
    line: int


class Variant(NamedTuple):
    """One version of the project's context, which `eval` compares with the others."""

    name: str
    from_ref: str | None = None
    remove: tuple[PathPattern, ...] = ()
    copy: tuple[Copy, ...] = ()
    removes_all_context: bool = False
    """The default `none`."""
    keeps_context: bool = False
    """It starts from the context in the case's own commit, as in context-eval's files."""


class Eval(NamedTuple):
    """The `eval` section, with its defaults filled in."""

    agents: tuple[AgentCommand, ...] = ()
    variants: tuple[Variant, ...] = (Variant("none", removes_all_context=True), Variant("current"))
    """The first is the baseline."""
    prompt_template: str = "{prompt}"
    settings: Settings = Settings()
    trials: int = 5
    jobs: int = 1

    def first_prompt(self, case: Case) -> str:
        """Return a case's first prompt within the template. Braces in the prompt itself stay as they are."""
        around = [part.replace("{case}", case.id) for part in self.prompt_template.split("{prompt}")]
        return case.prompts[0].join(around)


class Spec(NamedTuple):
    """A valid `.context-evals.yml`, with the files that it includes."""

    path: str
    name: str
    """The path as messages show it."""
    checks: tuple[Check, ...] = ()
    cases: tuple[Case, ...] = ()
    """Those written out, then the included ones, then the triggers."""
    eval: Eval = Eval()
    files: tuple[str, ...] = ()
    """The absolute paths of the spec and of the files that it includes."""
    warnings: tuple[str, ...] = ()
    is_single_test: bool = False
    """It is an OpenAgentsControl file, whose one case applies to every transcript."""
    project: str | None = None
    """The absolute path of the repository that a context-eval config names."""
    output_dir: str | None = None
    """The absolute path of the folder that it names for runs."""
