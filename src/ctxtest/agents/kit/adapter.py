"""What an adapter is given, and what it must offer."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

from ctxtest.agents.kit.plugins import LocalPlugin
from ctxtest.files.project import Project
from ctxtest.graph import Assumption, Basis, Graph, Reason


class PeopleOnlyMark(NamedTuple):
    """The YAML entry with which an author keeps a skill off the model's list."""

    key: str
    value: bool
    file: str | None = None
    """Its file, from the skill's folder. None is the skill's own frontmatter."""
    is_the_only_way: bool = False
    """The agent has no setting that does the same."""


class RuleScope(NamedTuple):
    """How the frontmatter of an agent's rule names the files that the rule is for."""

    key: str
    is_list: bool
    """The usual value is a list. Otherwise it is one string with commas."""
    is_like_gitignore: bool
    """Otherwise a pattern must match a file's whole path from the root."""


class ListSetting(NamedTuple):
    """A list in a project's config that brings the agent more files."""

    configs: tuple[str, ...]
    """The files in the root that can hold it. The first is created if there is none."""
    keys: tuple[str, ...]
    takes_names: bool = False
    """It lists names that count in every folder, and not paths from the root."""
    default: tuple[str, ...] = ()
    """What the agent would no longer read if the list left it out."""
    caveat: str = ""
    """A sentence on what else it needs to take effect."""


class Agent(NamedTuple):
    """The facts about an agent that are needed without its adapter. All paths are relative to any one folder."""

    id: str
    title: str
    checked_version: str
    """The release of the agent that the rules were checked against."""
    instruction_file: str
    """Where a fix tells people to put a new instruction."""
    skill_folders: tuple[str, ...]
    """Where it looks for a project's skills. A fix names the first."""
    context_names: tuple[str, ...]
    """The files and folders that give it context or config."""
    own_folders: tuple[str, ...]
    """The folders that belong to it. Nobody starts an agent inside one."""
    own_names: tuple[str, ...] = ()
    """The files and folders which show that a team uses it."""
    other_instruction_files: tuple[str, ...] = ()
    """Further names for a folder's main instructions that are this agent's own."""
    import_line: str | None = None
    """How its instruction file imports the relative path `{}`, if it has imports."""
    rule_folder: str | None = None
    """Where its scoped rules go, if it has any."""
    rule_suffix: str = ".md"
    rule_scope: RuleScope | None = None
    basis: Basis = Basis.RECORDED
    people_only_mark: PeopleOnlyMark | None = None
    instructions_setting: ListSetting | None = None
    skills_setting: ListSetting | None = None
    privileged_settings: tuple[str, ...] = ()
    """The dotted keys that run commands or widen permissions. A fix that makes one take effect is unsafe."""
    plugin_names: tuple[str, ...] = ()
    """The files that make a folder a plugin or a marketplace for it. An agent with any has a `PluginReader`."""
    without_comments: Callable[[str], str] | None = None
    """If it strips comments from instructions, a function that does the same."""
    reads_parent_folders: bool = True
    """It takes instructions from folders above its start folder."""
    reads_through_links: bool = False
    """A read below a linked folder loads the instructions there, even where the link leaves the project."""
    knows_subagents: bool = False
    knows_compaction: bool = False
    """Its adapter follows that part of `Launch.moment`. Otherwise all results for such a moment are UNKNOWN."""
    subagent_with_less: str = ""
    """A built-in subagent that gets less than the main conversation. `why` tries it, beside those that have a file."""


class Moment(NamedTuple):
    """Whose context is asked about, and when. The default is the main conversation, before any compaction."""

    subagent: str | None = None
    """The name of a subagent that the main conversation starts, having read nothing itself."""
    compacted: bool = False
    """The conversation is compacted after its reads."""


MAIN_CONVERSATION = Moment()


class Launch:
    """One start of an agent: where, under which answers, and which files it then reads."""

    def __init__(
        self,
        project: Project,
        cwd: str,
        granted: Collection[Assumption] = (),
        touching: Sequence[str] = (),
        plugins: Sequence[LocalPlugin] = (),
        moment: Moment = MAIN_CONVERSATION,
    ) -> None:
        self.project = project
        self.tree = project.tree
        self.machine = project.machine
        self.cwd = cwd
        """The start folder, as a real path."""
        self.touching = tuple(touching)
        """Absolute paths as written. They need not exist."""
        self.plugins = tuple(plugins)
        """Taken as installed and enabled, beside what the machine has. Those for other agents are passed over."""
        self.moment = moment
        """For a subagent, `touching` is what it reads, and a graph's refusal says why it cannot start."""
        self.asked: set[Assumption] = set()
        self.granted = granted

    def assume(self, assumption: Assumption) -> bool:
        """Return the answer to a question that the machine has no record of.

        Ask only where the answer changes the graph: each question makes the caller discover again under the other.
        """
        self.asked.add(assumption)
        return assumption in self.granted


class Adapter(Protocol):
    """An agent's module `adapter.py`. Its functions are pure: they reach files through the project alone."""

    def discover(self, launch: Launch) -> Graph:
        """Return what the agent has after it starts and reads `launch.touching`.

        What it knows of but has not loaded, such as a scoped rule, is IGNORED with the cause NEEDS_TOUCH.
        """

    def reach(self, launch: Launch, folders: Sequence[str]) -> Graph:
        """Return all that reading some set of files could add to the start: nodes that are CONDITIONAL, and gaps.

        `folders` are those below the start folder that hold one of the agent's context names, sorted. Nodes in other
        states explain what no read would load. It must never leave out what some `touching` would send.
        """

    def why_unread(self, launch: Launch, path: str) -> Reason:
        """Return why a file that has no node is not read, and how to get its text or skill to this agent."""

    def near_miss(self, project: Project, path: str) -> Reason | None:
        """Return why a file that looks meant for this agent is never read, or None for any other file.

        The sweep asks it about each file in the root or below a hidden folder. Elsewhere it asks only about a name with
        `skill` in it, or with the first word of a file or folder in `Agent.context_names`, such as `agent`.
        """


def nothing_loads_later(launch: Launch, folders: Sequence[str]) -> Graph:
    """Return an empty graph: the `reach` of an agent that settles all of its context at the start."""
    return Graph()
